"""The daemon is killed at each step of building a stack into a running guest, and of taking it away."""

import contextlib

from harness.blockd import MIB, Blockd, null
from harness.crashes import Scenario, creation
from harness.daemon import free_address

NQN = "nqn.2024-01.com.example:far"


def test_a_kill_at_each_step_leaves_no_process_socket_or_device(daemon):
    daemon.api.create("network", "lan")
    guest = daemon.launch("host", network="lan")
    daemon.api.create("volume", "raw", size_bytes=MIB, flat=True)
    port, address = guest.get().status.pcie_port, free_address()
    host, tcp_port = address.split(":")

    def stack(daemon):
        return [creation(daemon, "remote-controller", "far", address=host, port=int(tcp_port), nqn=NQN),
                creation(daemon, "block-device", "raw", volume="raw"),
                creation(daemon, "export", "disk", type="VIRTIO_BLK", device="raw", pcie_port=port)]

    def check_nothing_is_left():
        daemon.check_health()
        assert daemon.footprint() == at_rest
        assert not list(daemon.data_dir.glob("guests/*/exports/*")) and not daemon.api.list("block-device")
        assert not daemon.api.get("volume", "raw").status.attached_to

    with contextlib.closing(Blockd()) as far:
        far.config.update(target_addresses=[address], devices={"disk": null()},
                          subsystems={NQN: {"allow_any_host": True, "namespaces": {1: {"device": "disk"}}}})
        far.apply()
        at_rest = daemon.footprint()
        scenario = Scenario(daemon, stack)
        create_steps = scenario.steps_of(scenario.create)
        delete_steps = scenario.steps_of(scenario.delete)
        assert {"vm/front-end-plugged", "block-device/volume-opened"} <= set(create_steps)

        for step in create_steps:
            print(f"killing at {step} of create")
            scenario.crash_during(scenario.create, step)
            assert len(daemon.api.list("block-device")) == 2
            scenario.delete()
            check_nothing_is_left()

        for step in (step for step in delete_steps if step not in create_steps):
            print(f"killing at {step} of delete")
            scenario.create()
            scenario.crash_during(scenario.delete, step)
            check_nothing_is_left()
    assert guest.run("ls /sys/block | grep -c vd") == "1"
