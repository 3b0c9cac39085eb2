"""A Linux guest on a link of its own, whose kernel is the other end of NVMe/TCP."""

import socket
import subprocess
import tempfile

from .commands import run
from .paths import image_file
from .waiting import PATIENCE, wait_until

HOST_IPV4, HOST_IPV6 = "192.0.2.1", "2001:db8::1"
PEER_IPV4, PEER_IPV6 = "192.0.2.2", "2001:db8::2"
LINK = "nvme-peer"
KERNEL_OPTIONS = ("console=ttyS0 quiet panic=-1 net.ifnames=0 no_timer_check tsc=reliable cryptomgr.notests"
                  " mitigations=off init_on_alloc=0 noreplace-smp rodata=off")


class LinuxPeer:
    def __init__(self) -> None:
        run("ip", "tuntap", "add", LINK, "mode", "tap")
        run("ip", "address", "add", f"{HOST_IPV4}/24", "dev", LINK)
        run("ip", "address", "add", f"{HOST_IPV6}/64", "dev", LINK, "nodad")
        run("ip", "link", "set", LINK, "up")
        self._console = tempfile.TemporaryFile()
        self._qemu = subprocess.Popen(
            ["qemu-system-x86_64", "-machine", "q35,accel=tcg", "-m", "384", "-nodefaults", "-no-reboot",
             "-display", "none", "-serial", "stdio", "-append", KERNEL_OPTIONS,
             "-kernel", image_file("nvme-peer.linux"), "-initrd", image_file("nvme-peer.initrd"),
             "-netdev", f"tap,id=link,ifname={LINK},script=no,downscript=no",
             "-device", "virtio-net-pci,netdev=link,romfile="],
            stdin=subprocess.DEVNULL, stdout=self._console, stderr=subprocess.STDOUT)
        wait_until(self._is_up, "the Linux peer to boot")

    def _is_up(self) -> bool:
        if self._qemu.poll() is not None:
            self._console.seek(0)
            raise AssertionError(f"the Linux peer stopped:\n{self._console.read().decode(errors='replace')}")
        with socket.socket() as probe:
            probe.settimeout(1)
            return probe.connect_ex((PEER_IPV4, 23)) == 0

    def attempt(self, script: str) -> tuple[bool, str]:
        """Runs a script up to its first failure. Gives whether there was none, and what it printed."""
        with socket.create_connection((PEER_IPV4, 23), PATIENCE) as shell:
            shell.sendall(f"(set -e -o pipefail\n{script}\n) < /dev/null; echo \"#$?\"; exit\n".encode())
            output, _, status = shell.makefile(errors="replace").read().rpartition("#")
        return status.strip() == "0", output.strip()

    def run(self, script: str) -> str:
        succeeded, output = self.attempt(script)
        assert succeeded, f"{script}\n{output}\n{self.attempt('dmesg | tail')[1]}"
        return output

    def close(self) -> None:
        self._qemu.kill()
        self._qemu.wait()
        self._console.close()
        run("ip", "link", "delete", LINK)
