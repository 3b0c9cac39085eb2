"""Starting, stopping and losing guests."""

import hashlib
import os
import queue
import signal
from pathlib import Path

import pytest

from harness import BOOT_ID, READY_LINE, ensure_image, phase, refused, wait_until
from harness.qemu import power, qemu_pid

USER_DATA = b"#!/bin/sh\necho from user data > /root/mark\nexit\r\n\x00\xff\xfe"


@pytest.fixture(scope="module")
def guest(shared_daemon):
    """Each test leaves it running."""
    return shared_daemon.launch("web", user_data=USER_DATA,
                                smbios_uuid="0F0E0D0C-0B0A-4908-8706-050403020100")


def wait_for_power(guest, wanted):
    wait_until(lambda: power(guest) == wanted and phase(guest.get()) == "READY", f"the guest to be {wanted}")


def test_the_guest_gets_its_name_its_uuid_and_its_user_data(guest):
    guest.wait_for_log("user data finished")
    assert guest.run("hostname; cat /root/mark /sys/class/dmi/id/product_uuid").splitlines() == [
        "web", "from user data", "0f0e0d0c-0b0a-4908-8706-050403020100"]
    assert guest.run("sha256sum < /run/seed/user-data").split()[0] == hashlib.sha256(USER_DATA).hexdigest()
    vm = guest.get()
    assert vm.spec.user_data == b""
    assert vm.status.machine_type.startswith("pc-q35-")
    assert f"inet {guest.address}/" in guest.run("ip address")


def test_qemu_is_confined(guest):
    process = Path(f"/proc/{qemu_pid(guest)}")
    lines = (process / "status").read_text().splitlines()
    status = dict(line.split(":\t", 1) for line in lines if ":\t" in line)
    assert set(status["Uid"].split()) == {str(0x70000000 + int(process.name))}
    assert (int(status["CapEff"], 16), status["NoNewPrivs"], status["Seccomp"]) == (0, "1", "2")
    assert os.readlink(process / "ns/net") != os.readlink("/proc/self/ns/net")
    uid = guest.get().metadata.uid  # With a shared store, the cgroup's name has the host's too.
    limits = [int(file.read_text()) for pattern in ("memory.max", "memory.limit_in_bytes")
              for file in Path("/sys/fs/cgroup").glob(f"**/tutti-*{uid}/{pattern}")]
    assert limits == [(128 + 4 + 512) << 20]
    assert uid in (process / "cgroup").read_text()


def open_console(guest):
    keys = queue.Queue()
    keys.put({"name": guest.name})
    replies = guest.daemon.api.ConsoleVm(iter(keys.get, None))
    assert next(replies).data == b""
    return keys, replies


def test_a_console_reaches_the_shell_and_the_next_takes_its_place(guest):
    first_keys, first = open_console(guest)
    keys, replies = open_console(guest)
    with refused("ABORTED", "another console"):
        list(first)
    keys.put({"data": b"\necho $((6 * 7))x\n"})
    seen = b""
    while b"42x" not in seen:
        seen += next(replies).data
    replies.cancel()
    keys.put(None)
    first_keys.put(None)
    assert "42x" in guest.log()


def test_the_log_can_be_followed(guest):
    chunks = guest.daemon.api.ReadVmLog(name=guest.name, follow=True, tail_bytes=5)
    seen = next(chunks).data
    assert len(seen) == 5
    guest.run("echo said later > /dev/ttyS0")
    while b"said later" not in seen:
        seen += next(chunks).data
    chunks.cancel()


def test_a_tunnel_carries_bulk_data_both_ways(guest):
    data = os.urandom(3 << 20)
    assert guest.ssh("cat", input=data).stdout == data
    with refused("UNAVAILABLE"):
        list(guest.daemon.api.TunnelVm([{"name": guest.name, "port": 9}]))
    with refused("INVALID_ARGUMENT", "port"):
        list(guest.daemon.api.TunnelVm([{"name": guest.name, "port": 70000}]))


def test_a_file_survives_stop_and_start(guest):
    guest.run("echo kept > /root/file")  # No sync: only a clean shutdown writes it out in time.
    guest.daemon.cli("vm", "stop", guest.name)
    assert (power(guest), qemu_pid(guest)) == ("STOPPED", None)
    assert guest.daemon.api.list("host")[0].status.claimed.memory_bytes == 0
    assert READY_LINE in guest.daemon.cli("vm", "logs", guest.name).stdout
    with refused("FAILED_PRECONDITION", "stopped"):
        list(guest.daemon.api.TunnelVm([{"name": guest.name, "port": 22}]))
    guest.start()
    assert guest.run("cat /root/file") == "kept"


def test_cores_and_memory_wait_for_a_reboot(guest):
    vm = guest.daemon.api.update("vm", guest.name, cores=2, memory_bytes=192 << 20)
    assert (list(vm.status.pending_changes), vm.status.cores) == (["cores", "memory_bytes"], 1)
    assert guest.run("nproc") == "1"
    guest.daemon.cli("vm", "reboot", guest.name)
    cores, memory_kib = guest.run("nproc; awk '/MemTotal/ {print $2}' /proc/meminfo").split()
    assert cores == "2" and int(memory_kib) > 128 << 10
    assert not guest.get().status.pending_changes
    guest.daemon.api.update("vm", guest.name, cores=1)


def test_a_guest_that_ignores_the_button_loses_power_at_the_deadline(guest):
    api = guest.daemon.api
    boot = guest.run(f"killall acpid; sync; {BOOT_ID}")
    api.StopVm(name=guest.name, timeout_seconds=600)
    api.CancelVm(name=guest.name)
    api.wait_steady("vm", guest.name)
    assert guest.get().spec.power == guest.get().status.power
    assert guest.boot_id() == boot

    guest.daemon.cli("vm", "stop", guest.name, "--timeout", "1s")
    assert qemu_pid(guest) is None
    assert any("power was cut" in entry.message for entry in guest.get().status.operation.log)
    guest.start()


def test_a_new_daemon_adopts_the_guest_and_can_stop_it(guest):
    pid, boot = qemu_pid(guest), guest.boot_id()
    guest.daemon.kill()
    guest.daemon.start()
    assert (guest.boot_id(), qemu_pid(guest)) == (boot, pid)
    guest.stop()
    assert qemu_pid(guest) is None
    guest.start()


def test_a_guest_that_powers_off_is_cleaned_up(guest):
    guest.background("poweroff")
    wait_for_power(guest, "STOPPED")
    vm = guest.get()
    assert "powered itself off" in vm.status.power_reason
    assert vm.spec.power == vm.status.power and qemu_pid(guest) is None
    guest.start()


def test_a_panic_and_a_crash_are_restarted_by_policy(guest):
    guest.daemon.api.update("vm", guest.name, restart_policy="ON_FAILURE")
    for end in (lambda: guest.background("sync; sleep 1; echo c > /proc/sysrq-trigger"),
                lambda: os.kill(qemu_pid(guest), signal.SIGKILL)):
        started = guest.get().status.start_time
        end()
        wait_until(lambda: guest.get().status.start_time != started, "a restart")
    assert guest.get().status.restart_count == 2

    guest.daemon.api.update("vm", guest.name, restart_policy="NEVER")
    os.kill(qemu_pid(guest), signal.SIGKILL)
    wait_for_power(guest, "STOPPED")
    assert "crashed" in guest.get().status.power_reason
    guest.start()


def test_only_guests_that_ran_come_back_after_a_reboot_of_the_host(guest):
    idle = guest.daemon.launch("idle", wait=False, power="STOPPED")
    boot = guest.run(f"sync; {BOOT_ID}")
    guest.daemon.cut_power()
    guest.daemon.start()
    guest.wait_ssh()
    assert guest.boot_id() != boot
    assert (power(idle), qemu_pid(idle)) == ("STOPPED", None)


def test_deleting_a_running_guest_takes_its_disk_and_port(shared_daemon):
    api = shared_daemon.api
    doomed = shared_daemon.launch("doomed", wait=False)
    spec = api.wait_ready("vm", "doomed").spec
    process = Path(f"/proc/{qemu_pid(doomed)}/fd/3")
    assert process.exists()
    api.delete("vm", "doomed")
    assert not process.exists()
    assert api.find("volume", spec.volumes[0]) is None and api.find("port", spec.ports[0]) is None


@pytest.mark.parametrize("spec, code, words", [
    ({"memory_bytes": 1 << 50}, "RESOURCE_EXHAUSTED", ["memory", "1 PiB"]),
    ({"cores": -1}, "INVALID_ARGUMENT", ["cores"]),
    ({"ssh_keys": ["ssh-ed25519 nonsense"]}, "INVALID_ARGUMENT", ["ssh_keys"]),
    ({"volumes": ["missing"]}, "NOT_FOUND", ["missing"]),
])
def test_a_refused_launch_leaves_nothing(shared_daemon, spec, code, words):
    api = shared_daemon.api
    ensure_image(shared_daemon)
    before = [len(api.list(kind)) for kind in ("vm", "volume", "port", "network")]
    with refused(code, *words):
        shared_daemon.launch("refused", **spec)
    assert [len(api.list(kind)) for kind in ("vm", "volume", "port", "network")] == before


def test_qemus_own_refusal_is_reported_and_can_be_cured(shared_daemon):
    api = shared_daemon.api
    odd = shared_daemon.launch("odd", wait=False, cpu_model="Z80")
    assert "Z80" in api.wait_failed("vm", "odd")
    assert (power(odd), qemu_pid(odd)) == ("STOPPED", None)
    api.update("vm", "odd", cpu_model="qemu64", power="RUNNING")
    assert power(odd) == "RUNNING"
    api.delete("vm", "odd")


def test_a_missing_qemu_names_its_package(start_daemon):
    daemon = start_daemon(start=False)
    programs = daemon.folder / "programs"
    programs.mkdir(mode=0o755)
    for name, program in {path.name: path for path in Path("/usr").glob("*bin/*")}.items():
        if not name.startswith("qemu-system"):
            (programs / name).symlink_to(program)
    daemon.start(PATH=str(programs))
    with refused("FAILED_PRECONDITION", "apt-get install qemu-system-x86"):
        daemon.launch("web")
    assert [daemon.api.list(kind) for kind in ("vm", "volume", "port")] == [[], [], []]
    doctor = daemon.cli("doctor", check=False)
    assert doctor.returncode != 0 and "qemu-system-x86" in doctor.stdout
    daemon.restart()
