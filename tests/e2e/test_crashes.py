"""The daemon is killed at each reconciler step in turn, and nothing may end up stuck or leaked.

The steps are not listed here. Each case runs once undisturbed and reads them from the daemon's step log, so a
new step is covered as soon as it exists.
"""

import pytest

from harness import ensure_image
from harness.crashes import Scenario, creation

MIB = 1 << 20


def vm(daemon):
    """With its volume, its port and the default network."""
    ensure_image(daemon)
    return [("vm", "web", lambda: daemon.launch("web", wait=False))]


def network_and_port(daemon):
    return [creation(daemon, "network", "lan", ipv4_cidr="10.7.0.0/24"),
            creation(daemon, "port", "plug", network="lan")]


def volume_snapshot_and_clone(daemon):
    return [creation(daemon, "volume", "data", size_bytes=64 * MIB),
            creation(daemon, "snapshot", "monday", volumes=["data"]),
            creation(daemon, "volume", "copy", source={"volume": "data"})]


def iscsi_target(daemon):
    return [creation(daemon, "network", "lan", ipv4_cidr="10.7.0.0/24"),
            creation(daemon, "volume", "data", size_bytes=MIB, flat=True),
            creation(daemon, "iscsi-target", "disks", network="lan", luns=[{"volume": "data"}])]


@pytest.mark.parametrize("case", [vm, network_and_port, volume_snapshot_and_clone, iscsi_target])
def test_a_kill_at_each_step_of_create_and_delete(daemon, case):
    scenario = Scenario(daemon, case)
    create_steps = scenario.steps_of(scenario.create)
    delete_steps = scenario.steps_of(scenario.delete)
    at_rest = daemon.footprint()

    for step in create_steps:
        print(f"killing at {step} of create")
        scenario.crash_during(scenario.create, step)
        daemon.check_health()
        scenario.delete()
        assert daemon.footprint() == at_rest

    for step in delete_steps:
        print(f"killing at {step} of delete")
        scenario.create()
        scenario.crash_during(scenario.delete, step)
        daemon.check_health()
        assert daemon.footprint() == at_rest
