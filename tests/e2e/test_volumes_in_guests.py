"""What storage does to the disks of a running guest, seen from inside it."""

import contextlib
import time

import grpc
import pytest
from harness import refused, wait_until
from harness.disks import MIB, curl, read_volume

DISK_NAMES = ("one", "two")


@pytest.fixture(scope="module")
def guest(start_shared_daemon):
    """Its disks vdb and vdc are the volumes "one" and "two"."""
    daemon = start_shared_daemon("--public-address", "127.0.0.1")
    for name in DISK_NAMES:
        daemon.api.create("volume", name, size_bytes=8 * MIB)
    return daemon.launch("guest", volumes=DISK_NAMES)


@pytest.fixture
def api(guest):
    return guest.daemon.api


def write(guest, text, sector=0, device="vdb"):
    guest.run(f"printf {text} | dd of=/dev/{device} seek={sector} conv=sync,fsync")


def word_in(contents, sector=0):
    return contents[512 * sector:512 * (sector + 1)].rstrip(b"\0").decode()


def test_a_clone_of_a_volume_in_use_has_what_was_written_before(guest, api):
    write(guest, "before")
    api.create("volume", "clone", source={"volume": "one"})
    write(guest, "after")
    assert word_in(read_volume(api, "clone")) == "before"
    assert word_in(read_volume(api, "one")) == "after"


def test_all_ranges_of_one_link_come_from_one_instant(guest, api):
    write(guest, "old")
    first = api.LinkVolume(name="one").download_url
    assert word_in(curl(guest.daemon, "-r", "0-511", first).stdout) == "old"
    write(guest, "new")
    assert word_in(curl(guest.daemon, api.LinkVolume(name="one").download_url).stdout) == "new"
    assert word_in(curl(guest.daemon, "-r", "0-511", first).stdout) == "old"


def test_a_snapshot_takes_all_disks_at_one_instant(guest, api):
    guest.background("n=0; while [ ! -e /run/enough ]; do n=$((n + 1)); for disk in vdb vdc; do "
                     "printf $n | dd of=/dev/$disk seek=9 conv=sync,fsync; done; done; rm /run/enough")
    wait_until(lambda: word_in(read_volume(api, "two"), 9), "the guest to count")
    for round_number in range(3):
        name = f"group-{round_number}"
        api.create("snapshot", name, volumes=DISK_NAMES)
        counts = []
        for disk in DISK_NAMES:
            api.create("volume", f"{name}-{disk}", source={"snapshot": name, "snapshot_volume": disk})
            counts.append(int(word_in(read_volume(api, f"{name}-{disk}"), 9)))
        assert counts[0] - counts[1] in (0, 1)
    guest.run("touch /run/enough; while [ -e /run/enough ]; do sleep 0.1; done")


def test_a_kill_at_any_step_of_a_live_snapshot_loses_nothing(guest, api):
    daemon = guest.daemon
    known = len(daemon.steps())
    api.create("snapshot", "rehearsal", volumes=["two"])
    steps = sorted(set(daemon.steps()[known:]))
    assert {step.split("/")[0] for step in steps} == {"snapshot", "volume", "vm"}
    for number, step in enumerate(steps):
        name = f"killed-{number}"
        write(guest, name, device="vdc")
        daemon.restart(TUTTI_CRASH_AT=step)
        with contextlib.suppress(grpc.RpcError):  # It may die before it has answered.
            api.create("snapshot", name, wait=False, volumes=["two"])
        daemon.wait_exit()
        daemon.start()
        api.create("volume", name, source={"snapshot": name})
        write(guest, "later", device="vdc")
        assert word_in(read_volume(api, name)) == name, step
    assert word_in(read_volume(api, "two")) == "later"


def test_a_volume_grows_live_and_never_shrinks(guest, api):
    assert api.update("volume", "two", size_bytes=32 * MIB).status.size_bytes == 32 * MIB
    wait_until(lambda: int(guest.run("cat /sys/block/vdc/size")) * 512 == 32 * MIB, "the guest to see it")
    write(guest, "far", sector=60000, device="vdc")
    assert word_in(read_volume(api, "two"), 60000) == "far"
    with refused("INVALID_ARGUMENT", "shrink", "32 MiB"):
        api.update("volume", "two", size_bytes=16 * MIB)


def test_a_deep_chain_is_flattened_under_the_guest(guest, api):
    depths = []
    for number in range(18):
        if number % 6 == 0:
            write(guest, f"mark{number}", sector=1000 * (number // 6 + 1))
        api.create("snapshot", f"deep-{number}", volumes=["one"])
        depths.append(api.get("volume", "one").status.layers)
    assert max(depths) <= 17 and depths[-1] < max(depths)
    contents = read_volume(api, "one")
    assert [word_in(contents, sector) for sector in (1000, 2000, 3000)] == ["mark0", "mark6", "mark12"]


@pytest.mark.parametrize("limit, reads", [({"iops_limit": 20}, "bs=4k count=50"),
                                          ({"bandwidth_limit_bytes": MIB}, "bs=64k count=40")])
def test_limits_apply_live(guest, api, limit, reads):
    """The limit allows these reads in no less than 2.5 s; a slow machine only makes them slower."""
    api.update("volume", "two", **limit)
    started = time.monotonic()
    guest.run(f"dd if=/dev/vdc of=/dev/null iflag=direct {reads}")
    assert time.monotonic() - started > 2
    api.update("volume", "two", **dict.fromkeys(limit, 0))


def test_holds_and_guests_exclude_each_other(guest, api):
    for refusal in (lambda: api.HoldVolume(name="one"), lambda: api.ReleaseVolume(name="one"),
                    lambda: api.delete("volume", "one")):
        with refused("FAILED_PRECONDITION", "guest"):
            refusal()
    api.create("volume", "held", size_bytes=MIB)
    api.HoldVolume(name="held", reason="nightly backup")
    with refused("FAILED_PRECONDITION", "nightly backup"):
        api.update("vm", "guest", volumes=[*guest.get().spec.volumes, "held"])
    with refused("FAILED_PRECONDITION", "nightly backup"):
        api.delete("volume", "held")
    api.ReleaseVolume(name="held")
    api.delete("volume", "held")


def test_restore_brings_back_every_disk(guest, api):
    guest.run("echo kept > /note; sync")
    write(guest, "kept")
    guest.daemon.cli("vm", "snapshot", "guest", "--snapshot", "good")
    guest.run("echo lost > /note; sync")
    write(guest, "lost")
    with refused("FAILED_PRECONDITION", "stop"):
        api.RestoreSnapshot(name="good")
    guest.stop(force=True)
    guest.daemon.cli("snapshot", "restore", "good")
    api.delete("snapshot", "good")
    guest.start()
    assert guest.run("cat /note; head -c 4 /dev/vdb") == "kept\nkept"
