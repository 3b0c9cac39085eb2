"""The .deb in a Debian guest, which has the real systemd and version 2 of cgroups.

The guest is called the host here, as that is what it is to the daemon under test.
"""

import json
import re

import pytest

from harness import run, wait_until
from harness.system import package_file

pytestmark = pytest.mark.full

MIB = 1 << 20
SETTINGS = "/etc/tutti/tuttid.toml"
# Emulation within emulation would take minutes to boot Linux. This boot sector writes a dot to the serial
# port at each tick of the timer: sti; mov dx, 0x3f8; again: hlt; mov al, '.'; out dx, al; jmp again
TICKER = (bytes.fromhex("fb baf803 f4 b02e ee ebfa").ljust(510, b"\0") + b"\x55\xaa").ljust(MIB, b"\0")


def as_version(version, folder):
    """The package again, as a later release would come."""
    run("dpkg-deb", "--raw-extract", package_file(), folder / "tree")
    control = folder / "tree/DEBIAN/control"
    control.write_text(re.sub(r"(?m)^Version: .*", f"Version: {version}", control.read_text()))
    run("dpkg-deb", "-Zgzip", "-z1", "--build", folder / "tree", folder / "later.deb")
    return folder / "later.deb"


@pytest.fixture
def host(daemon, tmp_path):
    host = daemon.launch("host", image="package-guest", memory_bytes=2048 * MIB, disk_bytes=4096 * MIB)
    files = {"tutti.deb": package_file().read_bytes(), "later.deb": as_version("999", tmp_path).read_bytes(),
             "ticker.raw": TICKER}
    for name, contents in files.items():
        host.ssh(f"cat > /tmp/{name}", input=contents)
    yield host
    print(host.run("journalctl --no-pager --lines 60 --unit tuttid"))  # Shown if the test has failed.
    host.stop(force=True)


def daemon_pid(host):
    return int(host.run("systemctl show --property MainPID --value tuttid"))


def survivors(host):
    """The ids of the processes that must outlive the daemon, by name."""
    lines = host.run("ps -C qemu-system-x86,dnsmasq,tutti-blockd -o comm= -o pid=").splitlines()
    return sorted(tuple(line.split()) for line in lines)


def ticks(host):
    return host.run("tutti vm logs ticker").count(".")


def limits_of(host, pid):
    """A process's cgroup, and its limits of CPU and memory."""
    return host.run(f"group=$(cut -d: -f3 /proc/{pid}/cgroup) && echo $group && "
                    "cd /sys/fs/cgroup$group && cat cpu.max memory.max").splitlines()


def stored_files(host):
    return host.run("find /var/lib/tutti/pools /var/lib/tutti/secret.key /var/lib/tutti/store.db -type f | "
                    "sort | xargs sha256sum")


def test_guests_and_data_outlive_all_that_systemd_and_apt_do_to_the_service(host):
    # No wait after the installation: the daemon must answer by then.
    diagnosis = host.run("apt-get install --yes /tmp/tutti.deb >&2 && tutti doctor")
    assert "cgroups" not in diagnosis
    assert host.run("systemctl is-enabled tuttid") == "enabled"
    launched = host.run("tutti vm launch ticker --image /tmp/ticker.raw --memory 128M --disk 1M -o json")
    host.run("tutti block-device create void && tutti export create void --type nbd --device void")
    wait_until(lambda: ticks(host) > 20, "the inner guest to run")
    processes = survivors(host)
    assert [name for name, _ in processes] == ["dnsmasq", "qemu-system-x86", "tutti-blockd"]
    qemu = dict(processes)["qemu-system-x86"]
    cgroup = f"/tutti/tutti-{json.loads(launched)['metadata']['uid']}"
    limits = [cgroup, "150000 100000", str((128 + 4 + 512) * MIB)]
    assert limits_of(host, qemu) == limits

    def new_daemon_adopts_all_after(command):
        old = daemon_pid(host)
        seen = host.run(f"({command}) >&2 && tutti doctor >&2 && tutti vm logs ticker").count(".")
        assert daemon_pid(host) not in (0, old)
        assert survivors(host) == processes
        wait_until(lambda: ticks(host) > seen, "the inner guest to go on")

    new_daemon_adopts_all_after(f"echo 'cpu-overcommit = 7' >> {SETTINGS} && systemctl restart tuttid")
    new_daemon_adopts_all_after("old=$(systemctl show -P MainPID tuttid) && kill -9 $old && "
                                "while [ $(systemctl show -P MainPID tuttid) = $old ] || "
                                "! systemctl -q is-active tuttid; do sleep 1; done")
    new_daemon_adopts_all_after("apt-get install --yes /tmp/later.deb")
    assert host.run(f"dpkg-query -W tutti; tail -n 1 {SETTINGS}") == "tutti\t999\ncpu-overcommit = 7"

    assert not host.succeeds(f"echo 'colour = 1' >> {SETTINGS}; systemctl restart tuttid")
    assert "colour" in host.run("journalctl --unit tuttid")
    new_daemon_adopts_all_after(f"sed -i /colour/d {SETTINGS} && systemctl reset-failed tuttid && "
                                "systemctl restart tuttid")

    host.run("apt-get remove --yes tutti")
    assert daemon_pid(host) == 0 and host.succeeds(f"test -f {SETTINGS} && ! command -v tuttid")
    files = stored_files(host)
    host.run("apt-get purge --yes tutti")
    assert not host.succeeds(f"test -e {SETTINGS}")
    assert stored_files(host) == files and "/pools/" in files
    assert survivors(host) == processes and limits_of(host, qemu) == limits

    new_daemon_adopts_all_after("apt-get install --yes /tmp/later.deb")
    host.run("tutti vm stop ticker --force && tutti vm delete ticker && tutti doctor")
    assert not host.succeeds(f"test -e /proc/{qemu} || test -e /sys/fs/cgroup{cgroup}")
