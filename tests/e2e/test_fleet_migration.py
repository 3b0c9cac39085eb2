"""Guests move between three hosts. The last host only watches: its daemon is never killed."""

import contextlib

import pytest

from harness import BOOT_ID, run, wait_until
from harness.moving import add_shared_folder, launch_on, wait_alone_on

DATA = "/dev/vdb"
# Counts into the data disk, past every cache, and leaves a file if the number before has gone.
WRITER = f"""n=0; while :; do n=$((n + 1))
    echo $n | dd of={DATA} bs=4k seek=$((n % 64)) conv=sync oflag=direct
    [ $n = 1 ] || dd if={DATA} bs=4k skip=$(((n - 1) % 64)) count=1 iflag=direct |
        head -1 | grep -qx $((n - 1)) || touch /tmp/lost
    echo $n > /tmp/written; sleep 0.1; done"""
SOURCE_STEPS = ["prepared", "target-ready", "disks-mirrored", "paused", "state-sent", "confirmed", "switched"]
TARGET_STEPS = ["process-started", "disks-received", "state-received", "arriving", "arrived"]


@pytest.fixture(scope="module")
def web(fleet):
    """It has local disks, of which one was plugged in and has a snapshot, and keeps writing to that."""
    first = fleet.hosts[0]
    first.api.create("security-group", "echo", ingress=[{"protocol": "TCP", "ports": "7000"}])
    guest = launch_on(fleet, first, "web", security_groups=["echo"])
    first.api.create("volume", "data", size_bytes=64 << 20)
    first.cli("vm", "update", "web", "--add-volume", "data")
    wait_until(lambda: guest.succeeds(f"test -e {DATA}"), "the disk")
    guest.run(f"echo kept | dd of={DATA} bs=1M seek=40 conv=fsync")
    first.cli("vm", "snapshot", "web", "--snapshot", "monday")
    guest.background(WRITER)
    guest.boot = guest.boot_id()
    return guest


def host_of(fleet, guest):
    return fleet.named(guest.get().status.host)


def other_host(fleet, guest):
    return next(one for one in fleet.hosts[:2] if one is not host_of(fleet, guest))


def grows(guest, command):
    before = guest.run(command)
    wait_until(lambda: guest.run(command) != before, f"{command} to change", timeout=60)


def check_unharmed(fleet, web, host):
    wait_alone_on(fleet, web, host)
    web.wait_ssh()
    grows(web, "cat /tmp/written")
    assert web.run(f"{BOOT_ID}; ls /tmp/lost; "
                   f"dd if={DATA} bs=1M skip=40 count=1 iflag=direct | head -1").split() == [web.boot, "kept"]


@contextlib.contextmanager
def copying_slowly(fleet, web):
    """Begins a migration over a slow link, and gives its target once the disks are on their way."""
    source, target = host_of(fleet, web), other_host(fleet, web)
    run("tc", "qdisc", "add", "dev", target.link, "root", *"tbf rate 8mbit burst 64k limit 64k".split())
    try:
        source.api.MigrateVm(name="web", host=target.name)
        wait_until(lambda: source.api.get("vm", "web").status.operation.progress.done_bytes, "the copying")
        yield target
    finally:
        run("tc", "qdisc", "delete", "dev", target.link, "root")


def test_a_tcp_connection_survives_a_migration_and_a_drain_on_local_disks(fleet, web):
    first, second, third = fleet.hosts
    client = third.launch("client", placement={"host": third.name})
    # Neither end ever connects again, so lines come back only while the first connection lasts.
    web.background("socat TCP-LISTEN:7000 PIPE")
    wait_until(lambda: web.succeeds("grep :1B58 /proc/net/tcp"), "the server")
    client.background("n=0; while echo $((n += 1)); do sleep 0.1; done | "
                      f"socat - TCP:{web.address}:7000 > /tmp/echo")
    wait_until(lambda: client.succeeds("test -s /tmp/echo"), "the connection")

    moved = first.cli_json("vm", "migrate", "web", "--host", second.name)

    assert moved["status"]["host"] == second.name
    check_unharmed(fleet, web, second)
    grows(client, "wc -l < /tmp/echo")
    assert "tiny: ready: web" in web.log()
    assert second.api.get("volume", "data").status.host == second.name

    third.cli("host", "drain", second.name)

    assert not second.guests()
    assert second.api.get("host", second.name).status.claimed.memory_bytes == 0
    check_unharmed(fleet, web, first)
    grows(client, "wc -l < /tmp/echo")
    lines = client.run("cat /tmp/echo").split()[:-1]
    assert lines == [str(n + 1) for n in range(len(lines))]
    assert "host2 is drained" in first.cli("vm", "migrate", "web", "--host", second.name, check=False).stderr
    first.cli("host", "undrain", second.name)

    stuck = first.cli("host", "drain", third.name, check=False)
    assert stuck.returncode != 0 and "default/client stays" in stuck.stderr
    first.cli("host", "undrain", third.name)
    first.api.delete("vm", "client")


def test_a_target_that_dies_at_the_last_moment_leaves_the_guest_at_its_source(fleet, web):
    source, target = host_of(fleet, web), other_host(fleet, web)
    target.restart(TUTTI_CRASH_AT="vm/migration-state-received")

    failed = source.cli("vm", "migrate", "web", "--host", target.name, check=False)

    assert failed.returncode != 0 and f"stays on {source.name}" in failed.stderr
    target.wait_exit()
    grows(web, "cat /tmp/written")
    target.start()
    check_unharmed(fleet, web, source)


def test_a_migration_can_be_cancelled(fleet, web):
    source = host_of(fleet, web)
    with copying_slowly(fleet, web):
        source.cli("vm", "cancel", "web")
    assert "cancelled" in web.get().status.reason
    check_unharmed(fleet, web, source)


def test_a_guest_in_a_shared_folder_moves_running_and_stopped(fleet):
    first, second, _ = fleet.hosts
    add_shared_folder(fleet, "nfs")
    guest = launch_on(fleet, first, "shared", pool="nfs")
    boot = guest.boot_id()
    guest.run("echo kept > /root/note")
    first.cli("vm", "snapshot", "shared", "--snapshot", "tuesday")
    files = sorted((first.folder / "nfs").rglob("*.qcow2"))

    first.cli("vm", "migrate", "shared", "--host", second.name)

    wait_alone_on(fleet, guest, second)
    assert guest.run(f"echo more >> /root/note; sync; {BOOT_ID}") == boot
    assert files and sorted((first.folder / "nfs").rglob("*.qcow2")) == files

    guest.stop(force=True)
    first.cli("vm", "migrate", "shared", "--host", first.name)
    assert guest.get().status.host == first.name and "tiny: ready: shared" in guest.log()
    first.api.delete("vm", "shared")


@pytest.mark.full
def test_a_target_that_is_cut_off_holds_the_guest_up_only_for_a_while(fleet, web):
    source = host_of(fleet, web)
    with copying_slowly(fleet, web) as target:
        fleet.cut_off(target)
    wait_until(lambda: "stays on" in fleet.hosts[2].cli("vm", "get", "web", check=False).stdout, "the end")
    fleet.heal()
    check_unharmed(fleet, web, source)


@pytest.mark.full
@pytest.mark.parametrize("step", SOURCE_STEPS + TARGET_STEPS)
def test_either_daemon_may_be_killed_at_any_step(fleet, web, step):
    source, target = host_of(fleet, web), other_host(fleet, web)
    victim = source if step in SOURCE_STEPS else target
    victim.restart(TUTTI_CRASH_AT=f"vm/migration-{step}")

    web.daemon.api.MigrateVm(name="web", host=target.name)
    victim.wait_exit()
    victim.start()

    web.daemon.api.wait_steady("vm", "web")
    check_unharmed(fleet, web, source if step in TARGET_STEPS[:3] else target)


@pytest.mark.full
def test_unusual_hardware_moves_with_its_state(fleet):
    first, second, _ = fleet.hosts
    guest = launch_on(fleet, first, "odd", firmware="UEFI", tpm=True, tablet=True, disk_bus="SATA",
                      nic_model="E1000E")
    boot = guest.boot_id()
    guest.run("echo kept > /root/note")
    # What is plugged in now is unlike what it booted with, and unlike what the spec ends up saying.
    first.api.create("volume", "late", size_bytes=1 << 20)
    first.api.update("vm", "odd", disk_bus="SCSI", volumes=[*guest.get().spec.volumes, "late"])
    first.api.update("vm", "odd", disk_bus="SATA", nic_model="VIRTIO_NET")

    first.cli("vm", "migrate", "odd", "--host", second.name)

    wait_alone_on(fleet, guest, second)
    assert guest.boot_id() == boot
    guest.stop()
    uid = guest.get().metadata.uid

    def state_on(host):
        return [(host.data_dir / "guests" / uid / name).read_bytes()
                for name in ("uefi-variables.fd", "tpm/tpm2-00.permall")]

    state = state_on(second)
    first.cli("vm", "migrate", "odd", "--host", first.name)
    assert state_on(first) == state
    guest.start()
    assert guest.run("cat /root/note") == "kept"
    first.api.delete("vm", "odd")
