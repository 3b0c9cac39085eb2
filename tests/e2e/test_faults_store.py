"""A full disk under the data folder, and records that cannot be read."""

import contextlib
import errno
import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import grpc
import pytest

from harness import BOOT_ID, phase, refused, run, schema, wait_until
from harness.disks import MIB, pool_files, put_volume, read_volume, sample_disk
from harness.hosting import PASSWORD
from harness.inventory import Key, inventory
from harness.killer import running
from harness.nbd import Nbd
from harness.opi import add_opi_samples
from harness.tenants import SAMPLE_FLAGS, enrol, fill_with_samples

GARBAGE = b"\xff" * 40


class SmallDisk:
    def __init__(self, folder):
        self.folder = folder
        self._filler = folder / "filler"

    def fill(self):
        with open(self._filler, "ab", buffering=0) as filler, pytest.raises(OSError) as caught:
            while True:
                filler.write(bytes(MIB))
        assert caught.value.errno == errno.ENOSPC and os.statvfs(self.folder).f_bavail == 0

    def make_room(self):
        self._filler.unlink(missing_ok=True)


@pytest.fixture
def cramped(start_daemon):
    """A daemon whose data folder is a file system of its own, `disk`."""
    daemon = start_daemon(start=False)
    daemon.data_dir.mkdir()
    run("mount", "-n", "-t", "tmpfs", "-o", "size=400M,mode=700", "small", daemon.data_dir)
    daemon.disk = SmallDisk(daemon.data_dir)
    try:
        yield daemon.start()
        daemon.disk.make_room()
        daemon.check_nothing_leaks()
    finally:
        daemon.cut_power()
        run("umount", "-n", "--lazy", daemon.data_dir)


def test_on_a_full_disk_creating_is_refused_and_listing_and_deleting_work(cramped):
    api, disk = cramped.api, cramped.disk
    api.service("junimohost").CreateAccount(username="ada", email="ada@example.org", password=PASSWORD)
    put_volume(api, "data", sample_disk(), project="ada")
    groups = [f"g{number}" for number in range(90)]
    for name in groups:
        api.create("security-group", name, wait=False)
    cramped.stop()  # A clean stop takes SQLite's log away, with the room in it.
    disk.fill()
    cramped.start()
    disk.fill()

    def create(name):
        with refused("RESOURCE_EXHAUSTED", "disk", str(cramped.data_dir), "is full"):
            api.create("volume", name, size_bytes=MIB)

    with ThreadPoolExecutor(8) as pool:  # So that both come into one commit.
        for call in [pool.submit(work, name) for name in groups[:60]
                     for work in (create, lambda name: api.delete("security-group", name))]:
            call.result()
    for name in groups[60:]:
        disk.fill()  # As a guest would that waits for room.
        api.delete("security-group", name)
    assert api.list("security-group") == [] and api.list("volume") == []

    ada = cramped.connect(cramped.connect().Login(account="ada", password=PASSWORD).token)
    assert read_volume(ada, "data", "ada") == sample_disk()
    ada.delete("volume", "data", "ada")
    wait_until(lambda: not pool_files(cramped), "the volume's file to go")

    reserve = cramped.data_dir / "reserve"
    assert 0 < reserve.stat().st_size < 32 * MIB
    disk.make_room()
    api.create("volume", "new", size_bytes=MIB)
    assert reserve.stat().st_blocks * 512 == 32 * MIB


def test_a_guest_pauses_on_a_full_disk_and_goes_on_when_there_is_room(cramped):
    guest = cramped.launch("writer")
    cramped.api.create("vm", "spare", cores=1, memory_bytes=64 * MIB)
    boot_id = guest.boot_id()
    cramped.disk.fill()

    guest.background("sleep 1; dd if=/dev/urandom bs=1M count=2 | tee /root/file | md5sum > /run/sum; sync")
    paused = wait_until(lambda: (vm := guest.get()).status.power == vm.PAUSED and vm, "the guest to pause")

    assert "disk is full" in paused.status.power_reason
    assert "disk is full" in cramped.cli("vm", "get", "writer").stdout
    cramped.api.delete("vm", "spare")
    cramped.disk.make_room()
    resumed = wait_until(lambda: (vm := guest.get()).status.power == vm.RUNNING and vm, "the guest to go on")
    assert resumed.status.power_reason == ""
    assert guest.boot_id() == boot_id
    written = wait_until(lambda: guest.run("cat /run/sum"), "the write to end")
    assert guest.run("sync; echo 3 > /proc/sys/vm/drop_caches; md5sum < /root/file") == written


def stored(daemon, key, new=None):
    """The value of a key in the file of a daemon that is down. With `new`, it is replaced."""
    with contextlib.closing(sqlite3.connect(daemon.data_dir / "store.db")) as store, store:
        ((old,),) = store.execute("SELECT value FROM entries WHERE key = ?", [key.encode()])
        if new is not None:
            store.execute("UPDATE entries SET value = ? WHERE key = ?", [new, key.encode()])
    return old


def record_of(key):
    return f"resource/{key.kind}/{key.project}/{key.name}"


def findings(daemon):
    return daemon.api.Diagnose().findings


def test_a_guest_outlives_its_unreadable_record_and_a_backup_brings_that_back(daemon, tmp_path):
    daemon.api.SetPrices(defaults=True, prices={"core": "1000000000"})
    guest = daemon.launch("web")
    boot_id = guest.run(f"echo kept > /root/note; {BOOT_ID}")
    daemon.api.create("vm", "other", power="STOPPED", memory_bytes=64 * MIB)
    stranger = enrol(daemon, "stranger")
    daemon.cli("admin", "backup", tmp_path / "state")
    record = record_of(Key("vm", "web", "default"))
    daemon.stop()
    before = daemon.footprint()
    stored(daemon, record, GARBAGE)

    daemon.start()

    assert [vm.metadata.name for vm in daemon.api.list("vm")] == ["other"]
    events = daemon.api.WatchVms()
    assert [next(events).vm.metadata.name for _ in range(2)] == ["other", ""]
    daemon.api.update("vm", "other", cores=2)
    assert next(events).vm.spec.cores == 2
    events.cancel()
    assert any(line.name == "web" and line.amount > 0 for line in daemon.api.GetBill().lines)
    for touch in (guest.get, lambda: daemon.api.delete("vm", "web"), lambda: daemon.launch("web")):
        with refused("DATA_LOSS", "web", "unreadable", "tutti doctor"):
            touch()
    with refused("NOT_FOUND"):
        daemon.connect(stranger).get("vm", "web", "default")
    doctor = daemon.cli("doctor", check=False)
    assert doctor.returncode == 1 and "vm default/web" in doctor.stdout and "admin restore" in doctor.stdout
    assert "no machine owns" in doctor.stdout and "end the process" not in doctor.stdout
    daemon.stop()
    assert daemon.footprint() == before and stored(daemon, record) == GARBAGE

    daemon.cli("admin", "restore", tmp_path / "state", "--data-dir", daemon.data_dir)
    daemon.start()

    assert guest.run(f"cat /root/note; {BOOT_ID}") == f"kept\n{boot_id}"


def test_a_network_serves_on_beside_an_unreadable_port(daemon):
    daemon.api.create("network", "lan")
    daemon.api.create("security-group", "guard")
    daemon.api.create("port", "lost", network="lan")
    daemon.api.create("port", "guarded", network="lan", security_groups=["guard"])
    daemon.cut_power()
    records = [record_of(Key(*key, "default")) for key in (("port", "lost"), ("security-group", "guard"))]
    sound = [stored(daemon, record, GARBAGE) for record in records]
    daemon.start()

    daemon.api.create("port", "new", network="lan")

    assert len(running("dnsmasq")) == 1
    with refused("DATA_LOSS", "a port that depends on it"):
        daemon.api.delete("network", "lan")
    daemon.stop()
    for record, value in zip(records, sound):
        stored(daemon, record, value)
    daemon.start()


def test_an_export_is_not_pulled_from_under_its_client(daemon):
    for name in ("lost", "other"):
        daemon.api.create("block-device", name, type="NULL_DEVICE", size_bytes=MIB)
    client = Nbd(daemon.api.create("export", "lost", device="lost").status.socket)
    daemon.stop()
    record = record_of(Key("export", "lost", ""))
    sound = stored(daemon, record, GARBAGE)
    daemon.start()

    wait_until(lambda: "export lost" in daemon.api.get("block-device", "other").status.reason, "the reason")

    assert client.read(0, 512) == bytes(512)
    daemon.stop()
    stored(daemon, record, sound)
    daemon.start()


def test_bills_are_served_beside_an_unreadable_ledger_entry_which_is_kept(daemon):
    daemon.api.SetPrices(defaults=True, prices={"ssd": "1000000000"})
    for name in ("lost", "kept"):
        daemon.api.create("volume", name, size_bytes=1 << 30)
    daemon.stop()
    with contextlib.closing(sqlite3.connect(daemon.data_dir / "store.db")) as store:
        (entry,) = [key.decode() for key, value in store.execute("SELECT key, value FROM entries")
                    if key.startswith(b"ledger/") and b"lost" in value and b"ssd_bytes" in value]
    stored(daemon, entry, GARBAGE)

    for retention, place in (("90d", entry), ("1s", f"unreadable/{entry}")):
        daemon.flags = ["--audit-retention", retention]
        daemon.start()
        wait_until(lambda: any(found.subject == place for found in findings(daemon)), "doctor to name it")
        assert [line.name for line in daemon.api.GetBill().lines if line.amount] == ["kept"]
        daemon.stop()
        assert stored(daemon, place) == GARBAGE


@pytest.mark.full
def test_any_one_record_may_be_unreadable(outside, rack, start_daemon):
    daemon = start_daemon(*SAMPLE_FLAGS, "--provisioning-interface", rack.bridge)
    enrol(daemon, "ada")
    fill_with_samples(daemon, rack, "ada")
    add_opi_samples(daemon)
    everything = inventory(daemon.api)
    victims = {key.kind: key for key in sorted(everything)}
    assert victims.keys() == schema.kinds().keys()
    daemon.stop()

    def on_host():
        """dnsmasq starts anew when a port drops out of its settings."""
        return {trace.detail if "dnsmasq" in trace.detail else trace for trace in daemon.footprint()}

    before = on_host()
    for key in victims.values():
        sound = stored(daemon, record_of(key), GARBAGE)
        try:
            daemon.start()
            assert inventory(daemon.api) == everything - {key}
            assert daemon.api.ListBills(all_projects=True).bills
            named = [found.subject for found in findings(daemon) if "admin restore" in found.cure]
            assert named == [f"{key.kind} {key.project}/{key.name}".replace(" /", " ")]
            daemon.stop()
            assert on_host() == before
        except (AssertionError, grpc.RpcError) as error:
            raise AssertionError(f"with {key} unreadable: {error}") from error
        finally:
            daemon.kill()
            assert stored(daemon, record_of(key), sound) == GARBAGE

    daemon.start()
    daemon.check_health()
    assert inventory(daemon.api) == everything
    assert not [key for key in everything if key.kind != "remote-controller"
                and phase(daemon.api.get(*key)) == "FAILED"]
