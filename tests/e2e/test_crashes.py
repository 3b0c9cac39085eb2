"""The daemon is killed at each reconciler step in turn, and nothing may end up stuck or leaked.

The steps are not listed here. Each case runs once undisturbed and reads them from the daemon's step log, so a
new step is covered as soon as it exists.
"""

import signal

import grpc
import pytest

from harness import ensure_image, wait_until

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


def creation(daemon, kind, name, **spec):
    return kind, name, lambda: daemon.api.create(kind, name, wait=False, **spec)


class Scenario:
    """Creates some resources in order and deletes them again, restarting the daemon whenever it dies."""

    def __init__(self, daemon, case):
        self.daemon = daemon
        self.resources = case(daemon)
        self.crashed = False

    def create(self):
        for kind, name, request in self.resources:
            self._across_crash(lambda: self.daemon.api.find(kind, name) or request())
            self._across_crash(lambda: self.daemon.api.wait_ready(kind, name))

    def delete(self):
        everything = [(kind, name) for kind, name, _ in reversed(self.resources)] + [("network", "default")]
        for kind, name in everything:
            self._across_crash(lambda: self._request_deletion(kind, name))
            self._across_crash(
                lambda: wait_until(lambda: not self.daemon.api.find(kind, name), f"{kind} {name} to go"))

    def _request_deletion(self, kind, name):
        resource = self.daemon.api.find(kind, name)
        if resource and not resource.metadata.HasField("delete_time"):
            self.daemon.api.delete(kind, name, wait=False)

    def _across_crash(self, action):
        """A request is sent again only if the store has no trace of it, so recovery is the daemon's own."""
        try:
            action()
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.UNAVAILABLE:
                raise
            self._recover()
            action()

    def _recover(self):
        assert self.daemon.wait_exit() == -signal.SIGKILL
        self.crashed = True
        self.daemon.start()

    def steps_of(self, action):
        before = len(self.daemon.steps())
        action()
        steps = list(dict.fromkeys(self.daemon.steps()[before:]))
        assert steps, "the step log is empty"
        return steps

    def crash_during(self, action, step):
        self.daemon.stop()
        self.crashed = False
        self.daemon.spawn(TUTTI_CRASH_AT=step)
        # A starting daemon visits every resource, so it can reach the step before the action begins.
        wait_until(lambda: not self.daemon.is_running() or self.daemon.answers(), "the daemon to start")
        action()
        if not self.crashed:  # The step comes after the status that was waited for.
            self._recover()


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
