"""Disks and cards that come and go, and firmware."""

import base64
import time

import pytest

from harness import READY_LINE, Guest, image_file, refused, upload, wait_until
from harness.qemu import qemu_pid

MIB = 1 << 20


@pytest.fixture(scope="module")
def guest(shared_daemon):
    return shared_daemon.launch("web")


def disk_of(guest, volume):
    """The guest's device for a virtio volume, or "" if it has none."""
    return guest.run(f"grep -lx {volume} /sys/block/*/serial | cut -d/ -f4")


def attach(guest, volume, **spec):
    api = guest.daemon.api
    api.create("volume", volume, **spec)
    api.update("vm", guest.name, volumes=[*guest.get().spec.volumes, volume])
    wait_until(lambda: disk_of(guest, volume), f"{volume} in the guest")
    return disk_of(guest, volume)


def put(guest, disk, word):
    guest.run(f"echo {word} | dd of=/dev/{disk} bs=512 conv=sync,fsync")


def word_on(guest, disk):
    return guest.run(f"dd if=/dev/{disk} bs=512 count=1 iflag=direct | head -n 1")


def test_a_disk_is_plugged_grown_limited_and_unplugged(guest):
    api, pid = guest.daemon.api, qemu_pid(guest)
    root = guest.get().spec.volumes[0]
    disk = attach(guest, "data", size_bytes=8 * MIB)
    put(guest, disk, "hello")
    with refused("FAILED_PRECONDITION", "web"):
        api.delete("volume", "data")

    api.update("volume", "data", size_bytes=16 * MIB)
    wait_until(lambda: guest.run(f"cat /sys/block/{disk}/size") == str(16 * MIB // 512), "the disk to grow")

    api.update("volume", "data", iops_limit=10)
    began = time.monotonic()
    guest.run(f"dd if=/dev/{disk} of=/dev/null bs=4k count=35 iflag=direct")
    assert time.monotonic() - began > 2.5

    assert list(api.update("vm", guest.name, volumes=[root]).status.volumes) == [root]
    assert disk_of(guest, "data") == ""
    assert word_on(guest, attach(guest, "copy", source={"volume": "data"})) == "hello"
    api.update("vm", guest.name, volumes=[root])
    api.delete("volume", "data")
    assert qemu_pid(guest) == pid


def test_a_card_is_plugged_and_unplugged(guest):
    api, ports = guest.daemon.api, list(guest.get().spec.ports)
    api.create("network", "back", ipv4_cidr="10.9.0.0/24")
    api.create("port", "back", network="back", mac_address="52:54:00:12:34:56")
    for _ in range(2):
        assert len(api.update("vm", guest.name, ports=[*ports, "back"]).status.addresses) == 2
        wait_until(lambda: guest.succeeds("ip link | grep 52:54:00:12:34:56"), "the card")
        card = guest.run("grep -l 52:54:00:12:34:56 /sys/class/net/*/address | cut -d/ -f5")
        address = api.get("port", "back").spec.ipv4_address
        guest.run(f"ip link set {card} up; ip address replace {address}/24 dev {card}")
        guest.run("ping -c 1 -W 30 10.9.0.1")
        with refused("FAILED_PRECONDITION", "back", "web"):
            api.create("vm", "other", ports=["back"], power="STOPPED")
        api.update("vm", guest.name, ports=ports)
        assert not guest.succeeds("ip link | grep 52:54:00:12:34:56")


def test_a_cd_is_plugged_live(guest):
    volumes = list(guest.get().spec.volumes)
    upload(guest.daemon, "volume", "extra-cd", image_file("tiny.iso"), cdrom=True)
    guest.daemon.api.update("vm", guest.name, volumes=[*volumes, "extra-cd"])
    wait_until(lambda: guest.succeeds("mount -t iso9660 -r /dev/sr1 /mnt && umount /mnt"), "the CD")
    guest.daemon.api.update("vm", guest.name, volumes=volumes)
    wait_until(lambda: not guest.succeeds("test -e /sys/block/sr1"), "the CD to go")


def test_all_disks_are_snapshot_live_and_restored(guest):
    api = guest.daemon.api
    disk = attach(guest, "second", size_bytes=8 * MIB)
    put(guest, disk, "before")
    guest.run("echo before > /root/state; sync")
    guest.daemon.cli("vm", "snapshot", guest.name, "--snapshot", "good")
    assert len(api.wait_ready("snapshot", "good").status.disks) == 2
    put(guest, disk, "after")
    guest.run("echo after > /root/state; sync")
    with refused("FAILED_PRECONDITION", "stop"):
        api.RestoreVm(name=guest.name, snapshot="good")

    guest.stop(force=True)
    guest.daemon.cli("vm", "restore", guest.name, "--snapshot", "good")
    guest.start()
    assert (guest.run("cat /root/state"), word_on(guest, disk_of(guest, "second"))) == ("before", "before")


def test_a_deep_chain_is_flattened_under_the_guest(guest):
    api = guest.daemon.api
    disk = attach(guest, "deep", size_bytes=8 * MIB)
    put(guest, disk, "oldest")
    depths = []
    for number in range(40):
        api.create("snapshot", f"deep-{number}", volumes=["deep"])
        depths.append(api.get("volume", "deep").status.layers)
        if depths[-1] < max(depths):
            break
    assert depths[-1] < max(depths)
    assert word_on(guest, disk) == "oldest"


def test_a_guest_boots_from_a_cd(shared_daemon):
    api = shared_daemon.api
    upload(shared_daemon, "volume", "install", image_file("tiny.iso"), cdrom=True)
    live = shared_daemon.launch("live", volumes=["install"], boot_order=["CD", "DISK"],
                                memory_bytes=256 * MIB)
    # The disk could boot too, and would then be mounted.
    assert "/dev/vda" not in live.run("cat /proc/mounts") and live.succeeds("test -b /dev/vda")
    api.delete("vm", "live")


def test_an_imported_sata_disk_boots_with_an_e1000_and_no_cloud_init(guest):
    daemon, api = guest.daemon, guest.daemon.api
    # With its own key and nothing left that reads a seed.
    guest.run("mv /etc/tiny/apply-seed /root/; printf '#!/bin/sh\\n' > /etc/tiny/apply-seed; "
              "chmod +x /etc/tiny/apply-seed; sync")
    api.create("volume", "prepared", source={"volume": guest.get().spec.volumes[0]})
    guest.run("mv /root/apply-seed /etc/tiny/; sync")
    daemon.cli("volume", "download", "prepared", daemon.folder / "disk.raw")
    daemon.cli("volume", "import", "imported", daemon.folder / "disk.raw")

    api.create("port", "old", network="default")
    api.create("vm", "old", volumes=["imported"], ports=["old"], disk_bus="SATA", nic_model="E1000",
               memory_bytes=128 * MIB)
    old = Guest(daemon, "old")
    old.wait_for_log(READY_LINE)
    assert old.run("basename $(readlink /sys/class/net/eth0/device/driver)") == "e1000"
    assert "/ata1/" in old.run("readlink /sys/block/sda")
    assert not old.succeeds("test -e /run/seed/meta-data")

    api.create("volume", "later", size_bytes=8 * MIB)
    assert list(api.update("vm", "old", volumes=["imported", "later"]).status.pending_changes) == ["volumes"]
    api.delete("vm", "old")
    assert api.find("volume", "imported") is not None


def test_the_windows_preset_boots_under_secure_uefi_and_keeps_its_variables(shared_daemon):
    guest = shared_daemon.launch("uefi", os="WINDOWS", cores=1, memory_bytes=512 * MIB)
    variables = "/sys/firmware/efi/efivars"
    mine = f"{variables}/Mine-12345678-1234-1234-1234-123456789abc"
    mount = f"mountpoint -q {variables} || mount -t efivarfs none {variables}"
    assert guest.run(f"{mount}; tail -c 1 {variables}/SecureBoot-* | od -An -tu1").strip() == "1"
    assert guest.run("cat /sys/class/tpm/tpm0/tpm_version_major") == "2"
    assert guest.run("basename $(readlink /sys/class/net/eth0/device/driver)") == "e1000e"
    assert "0x0c0330" in guest.run("cat /sys/bus/pci/devices/*/class")  # The tablet's USB controller.
    guest.run(f"printf '\\007\\0\\0\\0kept' > /tmp/value; cat /tmp/value > {mine}; sync")
    resets = tpm_reset_count(guest)

    shared_daemon.cli("vm", "reboot", guest.name)
    assert guest.run(f"{mount}; tail -c 4 {mine}") == "kept"
    assert tpm_reset_count(guest) > resets
    shared_daemon.api.delete("vm", guest.name)


def tpm_reset_count(guest):
    """From TPM2_ReadClock. A TPM that lost its state would count from the beginning."""
    reply = guest.run("exec 3<> /dev/tpm0; printf '\\200\\001\\0\\0\\0\\012\\0\\0\\001\\201' >&3; "
                      "dd bs=64 count=1 <&3 | base64")
    return int.from_bytes(base64.b64decode(reply)[26:30], "big")


def test_an_accounts_keys_go_into_the_guest(shared_daemon):
    shared_daemon.api.create("account", "ada", ssh_keys=[shared_daemon.public_key])
    guest = shared_daemon.launch("hers", ssh_keys=[], authorized_accounts=["ada"], disk_bus="SCSI")
    assert "virtio" in guest.run("readlink /sys/block/sda")
    shared_daemon.api.delete("vm", "hers")


@pytest.mark.full
def test_stock_cloud_init_reads_the_seed(shared_daemon):
    user_data = b"#cloud-config\r\nwrite_files:\r\n- {path: /etc/mark, content: from user data}\r\n"
    guest = shared_daemon.launch("stock", image="debian", user_data=user_data)
    assert guest.run("whoami; hostname; cat /etc/mark").splitlines() == ["root", "stock", "from user data"]
    shared_daemon.api.delete("vm", "stock")
