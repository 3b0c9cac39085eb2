"""The daemon and its host: a reboot, a missing privilege or program, and other daemons."""

import os
import shutil
from pathlib import Path

from harness import BIN, BOOT_ID, image_file, run

NOBODY = 65534


def test_after_a_host_reboot_only_the_guests_that_ran_come_back(daemon):
    running = daemon.launch("running")
    stopped = daemon.launch("stopped", wait=False)
    daemon.api.wait_ready("vm", "stopped")
    stopped.stop(force=True)
    address = running.address
    boot_id = running.run(f"echo kept > /root/note; sync; {BOOT_ID}")
    # This also shows that the search for leaks, which ends every test, is able to find them.
    assert {trace.kind for trace in daemon.footprint()} == {"process", "namespace", "cgroup", "file"}

    daemon.cut_power()
    assert {trace.kind for trace in daemon.footprint()} == {"file"}
    daemon.start()

    running.wait_ssh()
    assert running.boot_id() != boot_id
    assert running.run("cat /root/note") == "kept"
    assert f"inet {address}/" in running.run("ip address show eth0")
    assert daemon.cli_json("vm", "get", "stopped")["status"]["power"] == "STOPPED"


def test_without_root_the_daemon_says_so_and_leaves_nothing(start_daemon):
    daemon = start_daemon(start=False)
    os.chown(daemon.folder, NOBODY, NOBODY)
    program = shutil.copy(BIN / "tuttid", daemon.folder)  # The build folder may be private.

    result = run(program, *daemon.command()[1:], user=NOBODY, group=NOBODY, check=False, timeout=30)

    assert result.returncode != 0
    assert "root" in result.stderr and "sudo" in result.stderr
    assert not daemon.data_dir.exists()


def path_without(program, folder):
    """A folder with links to every system program but this one."""
    for source in [*Path("/usr/bin").iterdir(), *Path("/usr/sbin").iterdir()]:
        if source.name != program and not os.path.lexists(folder / source.name):
            (folder / source.name).symlink_to(source)
    return str(folder)


def test_a_missing_qemu_is_named_with_its_package(daemon, tmp_path):
    daemon.restart(PATH=path_without("qemu-system-x86_64", tmp_path))

    launch = daemon.cli("vm", "launch", "web", "--image", image_file(), check=False)
    doctor = daemon.cli("doctor", check=False)

    assert launch.returncode == 1
    assert "qemu-system-x86_64" in launch.stderr and "install" in launch.stderr
    assert doctor.returncode == 1
    assert "qemu-system-x86" in doctor.stdout
    assert [*daemon.api.list("vm"), *daemon.api.list("volume"), *daemon.api.list("port")] == []
    daemon.restart()


def test_a_second_daemon_on_one_folder_is_refused_and_the_first_goes_on(daemon):
    second = run(BIN / "tuttid", "--data-dir", daemon.data_dir, check=False, timeout=30)

    assert second.returncode != 0
    assert str(daemon.data_dir) in second.stderr and "another" in second.stderr.lower()
    daemon.cli("project", "create", "still-served")  # A new connection: the socket is still the first's.


def test_daemons_with_different_folders_share_a_machine(start_daemon):
    first, second = start_daemon(), start_daemon()
    guests = [daemon.launch("web", wait=False) for daemon in (first, second)]
    for mark, guest in enumerate(guests):
        guest.run(f"echo {mark} > /root/mark")
    assert guests[0].address == guests[1].address

    second.delete_everything()

    assert guests[0].run("cat /root/mark") == "0"
    first.delete_everything()
