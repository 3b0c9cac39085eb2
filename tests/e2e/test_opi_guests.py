"""Front ends in a real guest. The tests share it, and each takes away what it has plugged in."""

import contextlib
import os
import re
import signal

import pytest

from harness import refused, wait_until
from harness.blockd import MIB, Blockd
from harness.daemon import free_address
from harness.opi import Opi, blockd_pids, sparse_file

MARK = "plain-as-the-day"
NQN = "nqn.2024-01.com.example:"
UUID = "12345678-1234-4234-8234-123456789abc"


@pytest.fixture(scope="module")
def guest(shared_daemon):
    return shared_daemon.launch("host")


def place(guest, physical, virtual=0):
    return {"port_id": guest.get().status.pcie_port, "physical_function": physical,
            "virtual_function": virtual}


def disks_at(guest, slot, below=""):
    """The guest's disks under a slot of the bridge, as names in /dev."""
    pattern = f"/0000:00:1e.0/[0-9a-f:]*:{slot:02x}.0/.*{below}"
    paths = guest.run("for disk in /sys/block/*; do realpath $disk; done").split()
    return [path.rpartition("/")[2] for path in paths if re.search(pattern, path)]


def disk_at(guest, slot, below=""):
    (name,) = wait_until(lambda: disks_at(guest, slot, below), f"a disk in slot {slot}")
    wait_until(lambda: guest.succeeds(f"test -b /dev/{name}"), f"/dev/{name}")
    return name


def queues_offered(guest, disk):
    """Linux uses no more queues than it has cores. The MSI-X table has an entry for each, and one more."""
    config = bytes.fromhex(guest.run(f"od -An -v -tx1 /sys/block/{disk}/device/../config"))
    capability = config[0x34]
    while config[capability] != 0x11:
        capability = config[capability + 1]
    return int.from_bytes(config[capability + 2:capability + 4], "little") & 0x7ff


def test_file_systems_on_virtio_over_crypto_survive_a_kill_and_a_restart(shared_daemon, guest, tmp_path):
    opi = Opi(shared_daemon.api)
    for name, block, cipher, length in (("blk", 4096, "XTS_256", 64), ("lun", 512, "CBC_128", 16)):
        opi.aio.create(f"{name}-file", filename=sparse_file(tmp_path / name, 16 * MIB), block_size=block)
        opi.crypto.create(name, volume_id=f"{name}-file", cipher=f"CRYPTO_TYPE_AES_{cipher}",
                          key=os.urandom(length))
    opi.blk.create("disk", volume_id="blk", max_io_qps=3)
    opi.blk.update("disk", pcie_id=place(guest, 1, 2))
    opi.scsi.create("adapter", pcie_id=place(guest, 0))
    opi.target.create("target")
    opi.lun.create("lun", target_id="target", volume_id="lun")

    def mount_both(prepare):
        for folder, disk in (("a", disk_at(guest, 10)), ("b", disk_at(guest, 0, ":0:1:0/"))):
            guest.run(f"{prepare} /dev/{disk} && mkdir -p /tmp/{folder} && mount /dev/{disk} /tmp/{folder}")

    mount_both("mkfs.ext4 -q")
    disk = disk_at(guest, 10)
    assert guest.run(f"cd /sys/block/{disk}; cat serial; echo; cat queue/logical_block_size") == "disk\n4096"
    opi.null.create("other")
    with refused("FAILED_PRECONDITION", "attached to vm default/host"):
        opi.blk.update("disk", volume_id="other")

    guest.background(f"""n=0; while [ ! -e /tmp/stop ]; do n=$((n + 1)); for f in a b; do
        yes {MARK}-$n | head -c 16384 | dd of=/tmp/$f/$n conv=fsync || echo $f/$n >> /tmp/errors; done
        echo $n > /tmp/next; mv /tmp/next /tmp/done; [ $n -lt 300 ] || n=0; done; touch /tmp/ended""")
    for _ in range(2):
        wait_until(lambda: min(opi.blk.stats("disk")["flush"]["operations"],
                               opi.lun.stats("lun")["flush"]["operations"]) >= 10, "the guest to write")
        (pid,) = blockd_pids(shared_daemon)
        os.kill(pid, signal.SIGKILL)
        wait_until(lambda: set(blockd_pids(shared_daemon)) - {pid}, "a new tutti-blockd")
        shared_daemon.check_health()
    guest.run("touch /tmp/stop; until [ -e /tmp/ended ]; do sleep 0.1; done")
    assert guest.run("cat /tmp/errors 2> /dev/null; dmesg | grep -i 'I/O error' || true") == ""
    assert opi.scsi.stats("adapter")["write"]["bytes"] >= opi.target.stats("target")["write"]["bytes"] > 0
    written = int(guest.run("cat /tmp/done"))

    guest.stop(force=True)
    guest.start()
    mount_both("test -b")
    guest.run(f"""for n in $(seq {written}); do for f in a b; do
        yes {MARK}-$n | head -c 16384 | cmp - /tmp/$f/$n || exit 1; done; done; umount /tmp/a /tmp/b""")
    for name in ("blk", "lun"):
        data = (tmp_path / name).read_bytes()
        assert MARK.encode() not in data and b"lost+found" not in data and len(data) - data.count(0) > 16384

    shared_daemon.restart()
    opi = Opi(shared_daemon.api)
    opi.blk.update("disk", pcie_id=place(guest, 3, 7))
    moved = disk_at(guest, 31)
    assert disks_at(guest, 10) == []
    assert queues_offered(guest, moved) == 3
    opi.blk.delete("disk")
    opi.lun.delete("lun")
    opi.scsi.delete("adapter")
    wait_until(lambda: disks_at(guest, 31) == disks_at(guest, 0) == [], "the disks to leave the guest")


def test_a_guest_uses_pcie_nvme_over_crypto_over_a_remote_controller(shared_daemon, guest):
    opi, address = Opi(shared_daemon.api), free_address()
    with contextlib.closing(Blockd()) as far:
        far.config.update(target_addresses=[address], devices={"disk": far.file("disk")}, subsystems={
            NQN + "far": {"allow_any_host": True, "namespaces": {1: {"device": "disk"}}}})
        far.apply()
        opi.connect(5, address, NQN + "far", ddgst=True)
        opi.crypto.create("safe", volume_id="OpiNvme5n1", cipher="CRYPTO_TYPE_AES_XTS_128",
                          key=os.urandom(32))
        opi.null.create("void")
        opi.subsystem.create("sub", nqn=NQN + "near", serial_number="SN-42")
        opi.controller.create("ctl", subsystem_id="sub", pcie_id=place(guest, 2), max_nsq=2, max_ncq=2)
        opi.namespace.create("one", subsystem_id="sub", volume_id="safe", uuid=UUID)
        later = opi.namespace.create("nine", subsystem_id="sub", volume_id="void", host_nsid=9,
                                     block_size=4096, blocks_count=256)

        def pending(name):
            return " ".join(shared_daemon.api.get("export", name).status.pending_changes)

        assert "next start" in pending("nine") and "NQN" in pending("sub")
        assert later.status.pci_oper_state == 2
        guest.run(f"yes {MARK} | head -c 65536 | dd of=/dev/{disk_at(guest, 16)} conv=fsync")
        wait_until(lambda: opi.controller.get("ctl").status.active, "the guest's driver")
        wait_until(lambda: opi.namespace.get("one").status.pci_oper_state == 1, "the namespace to be online")
        stored = (far.folder / "disk").read_bytes()[:65536]
        assert MARK.encode() not in stored and stored.count(0) < 1000
        assert opi.controller.stats("ctl")["write"]["bytes"] == opi.remote_stats(5)["write"]["bytes"] == 65536

        guest.stop()
        wait_until(lambda: not opi.controller.get("ctl").status.active, "the controller to be idle")
        guest.start()
        assert pending("sub") == pending("one") == pending("nine") == ""

        def facts():
            return guest.run("""for d in /sys/block/nvme*; do [ ! -e /dev/${d##*/} ] ||
                echo $(cat $d/nsid $d/queue/logical_block_size $d/size) ${d##*/}; done | sort""").splitlines()

        wait_until(lambda: len(facts()) == 2, "both namespaces")
        one, nine = [line.split() for line in facts()]
        assert (one[:3], nine[:3]) == (["1", "512", "32768"], ["9", "4096", "2048"])
        assert guest.run("cd /sys/class/nvme/nvme0; echo $(cat serial subsysnqn)") == (
            f"SN-42 nqn.2019-08.org.qemu:{NQN}near")
        guest.run(f"[ $(head -c 65536 /dev/{one[3]} | md5sum | cut -c1-32) = "
                  f"$(yes {MARK} | head -c 65536 | md5sum | cut -c1-32) ]")

        opi.namespace.delete("nine")
        assert opi.namespace.get("nine").status.pci_state == 3
        opi.controller.delete("ctl")
        wait_until(lambda: opi.namespace.ids() == ["one"] and not facts(), "the namespace to go too")
        opi.namespace.delete("one")
        opi.crypto.delete("safe")
        opi.api.NVMfRemoteControllerDisconnect(id=5)
