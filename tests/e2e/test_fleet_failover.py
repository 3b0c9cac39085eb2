"""A host is lost, or only seems to be. It is always the first: the last one is the way to the cloud."""

import contextlib
import time

import grpc
import pytest

from harness import refused, wait_until
from harness.ceph import Ceph
from harness.fleet import TEST_ADDRESS
from harness.moving import add_shared_folder, hosts_running, launch_on, wait_alone_on
from rack.chassis import Chassis
from rack.rack import Node

# Longer than the grace period and the fence together, so that a wrong failover would have happened.
DOUBT = 10
# From the cut until the guest runs elsewhere: the lease, the grace period, the fence and the start.
PROMISED_FAILOVER = 30
RUNNING = 1


class HostChassis(Chassis):
    """Its power is that of a host of the fleet."""

    host = None

    def command(self, verb):
        if verb == "off":
            self.host.cut_power()
        super().command(verb)


@pytest.fixture(scope="module")
def chassis(fleet):
    first = fleet.hosts[0]
    machine = HostChassis(first.folder, "52:54:00:77:00:01", tap="", can_boot=False)
    machine.host = first
    machine.is_on = True
    node = Node("machine1", machine, "redfish", TEST_ADDRESS, "secret")
    # Its reconciler is on the very host that it powers.
    first.api.create("node", node.name, **node.spec())
    first.cli("host", "update", first.name, "--node", node.name)
    yield machine
    first.api.update("host", first.name, node="")
    node.stop_bmc()


@pytest.fixture(scope="module")
def web(fleet, chassis):
    add_shared_folder(fleet, "nfs")
    return launch_on(fleet, fleet.hosts[0], "web", pool="nfs", failover=True)


def status_of(fleet, kind, name):
    """None while etcd is electing."""
    with contextlib.suppress(grpc.RpcError):
        return fleet.hosts[2].api.get(kind, name).status


def check_left_alone(fleet, web, chassis, boot):
    first, uid = fleet.hosts[0], web.get().metadata.uid
    end = time.monotonic() + DOUBT
    while time.monotonic() < end:
        assert hosts_running(fleet, uid) == [first] and not chassis.history
        time.sleep(0.5)
    assert not web.daemon.api.get("host", first.name).status.HasField("fence")
    fleet.heal()
    wait_alone_on(fleet, web, first)
    assert web.boot_id() == boot


def wait_for_failover(fleet, name, watch=lambda: None):
    """Returns the host that then runs it."""
    began = time.monotonic()

    def new_host():
        watch()
        status = status_of(fleet, "vm", name)
        return status and status.host != "host1" and status.power == RUNNING and fleet.named(status.host)

    host = wait_until(new_host, "the failover", timeout=PROMISED_FAILOVER)
    print(f"{name} ran on {host.name} {time.monotonic() - began:.1f} s after the cut")
    return host


def wait_unfenced(fleet):
    wait_until(lambda: (status := status_of(fleet, "host", "host1")) and not status.HasField("fence"),
               "the fence to be lifted")


def test_failover_needs_shared_storage(fleet):
    with refused("FAILED_PRECONDITION", "shared storage", "local pool"):
        fleet.hosts[0].api.LaunchVm(vm={"metadata": {"name": "local"}, "spec": {"failover": True}},
                                    disk_bytes=1 << 20)


def test_a_crashed_daemon_stops_no_guest(fleet, web, chassis):
    boot = web.boot_id()

    fleet.hosts[0].kill()

    wait_until(lambda: "still answers" in status_of(fleet, "host", "host1").failover_obstacle, "the probe")
    check_left_alone(fleet, web, chassis, boot)


def test_an_outage_of_etcd_stops_no_guest(fleet, web, chassis):
    boot = web.boot_id()
    members = fleet.etcd.members

    for member in members[1:]:
        member.kill()
    time.sleep(12)  # For every lease to be overdue.
    for member in members[1:]:
        member.start()

    wait_until(lambda: status_of(fleet, "vm", "web"), "the quorum")
    check_left_alone(fleet, web, chassis, boot)


def test_a_host_that_is_cut_off_is_switched_off_before_its_guest_runs_elsewhere(fleet, web, chassis):
    first, uid = fleet.hosts[0], web.get().metadata.uid
    web.run("echo kept > /root/note; sync")

    def never_twice():
        # The others first: if the old one is still there after that, the two did overlap.
        elsewhere = any(uid in host.guests() for host in fleet.hosts[1:])
        assert not (elsewhere and uid in first.guests())

    fleet.cut_off(first)

    host = wait_for_failover(fleet, "web", never_twice)
    assert chassis.history == ["off"] and not chassis.is_on
    assert status_of(fleet, "host", first.name).fence.powered_off
    web.wait_ssh()
    assert web.run("cat /root/note") == "kept"
    boot = web.boot_id()

    chassis.is_on = True
    fleet.heal()

    wait_unfenced(fleet)
    wait_alone_on(fleet, web, host)
    first.cli("vm", "migrate", "web", "--host", first.name)
    assert web.boot_id() == boot
    first.api.delete("vm", "web")


@pytest.fixture
def ceph(fleet):
    cluster = Ceph(fleet.hosts[0].folder / "ceph", address=TEST_ADDRESS)
    try:
        cluster.start().add_pool(fleet.hosts[2], "rbd")
        yield cluster
        fleet.heal()
        api = fleet.hosts[2].api
        for kind, name in (("vm", "db"), ("volume", "mark"), ("pool", "rbd")):
            if api.find(kind, name):
                api.delete(kind, name)
    finally:
        cluster.stop()


@pytest.mark.full
def test_a_guest_on_ceph_migrates_and_its_blocklisted_copy_cannot_write(fleet, ceph):
    def is_fenced():
        """Ours covers the whole address. RBD adds one of its own for the client whose lock it breaks."""
        return any(entry.endswith(f"{first.address}:0/32") for entry in ceph.blocklist())

    first, second, third = fleet.hosts
    disk = "/dev/vdb"
    read = f"dd if={disk} bs=4k count=1 iflag=direct | head -1"
    third.api.create("volume", "mark", size_bytes=1 << 20, pool="rbd")
    db = launch_on(fleet, second, "db", pool="rbd", volumes=["mark"], failover=True)
    uid, boot = db.get().metadata.uid, db.boot_id()
    db.background(f"while :; do echo old | dd of={disk} bs=4k conv=sync oflag=direct; sleep 0.2; done")
    third.cli("vm", "migrate", "db", "--host", first.name)
    assert db.boot_id() == boot
    db.run(f"echo erased | dd of={disk} bs=4k conv=sync oflag=direct")
    wait_until(lambda: db.run(read) == "old", "the writer")

    fleet.cut_off(first)

    host = wait_for_failover(fleet, "db")
    assert is_fenced()
    db.wait_ssh()
    db.run(f"echo new | dd of={disk} bs=4k conv=sync oflag=direct")
    # The old guest gets its network back, with no daemon to end it.
    first.kill()
    fleet.reconnect(first)
    end = time.monotonic() + 2 * DOUBT
    while time.monotonic() < end:
        assert uid in first.guests()
        time.sleep(1)

    fleet.heal()

    wait_unfenced(fleet)
    wait_alone_on(fleet, db, host)
    assert db.run(read) == "new"
    assert not is_fenced()
