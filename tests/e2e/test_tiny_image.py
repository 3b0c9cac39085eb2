"""What the small guest image promises, beyond what the tests of machines and networks use it for."""

import pytest

from harness import wait_until

USER_DATA = "\ufeff#!/bin/sh\r\necho ran >> /root/runs\r\n"
PER_BOOT = "/var/lib/cloud/scripts/per-boot/count"


@pytest.fixture(scope="module")
def guest(shared_daemon):
    guest = shared_daemon.launch("small", user_data=USER_DATA.encode(), disk_bytes=2 << 30)
    guest.wait_for_log("user data finished with status 0")
    return guest


def test_the_root_file_system_fills_a_larger_disk(guest):
    assert int(guest.run("df -m / | awk 'END { print $2 }'")) > 1900


def test_user_data_from_a_windows_editor_runs_once_and_per_boot_scripts_each_time(guest):
    guest.run(f"cat > {PER_BOOT}; chmod +x {PER_BOOT}", input="#!/bin/sh\necho booted >> /root/boots\n")

    guest.stop()
    guest.start()

    wait_until(lambda: not guest.succeeds("pidof run-user-scripts"), "the boot's scripts to end")
    assert guest.run("cat /root/runs /root/boots") == "ran\nbooted"


def test_a_new_disk_can_be_formatted_and_mounted(shared_daemon, guest):
    shared_daemon.api.create("volume", "spare", size_bytes=64 << 20)
    shared_daemon.api.update("vm", "small", volumes=[*guest.get().spec.volumes, "spare"])
    wait_until(lambda: guest.succeeds("test -b /dev/vdb"), "the disk to appear")

    assert guest.run("mkfs.ext4 -q /dev/vdb && mount /dev/vdb /mnt && ls /mnt") == "lost+found"
