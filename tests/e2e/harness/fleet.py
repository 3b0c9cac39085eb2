"""A cloud of several hosts. Each is a network namespace on one bridge, with a daemon and a member of etcd."""

import contextlib
import os
import shutil
from pathlib import Path
from typing import Any, Callable, Sequence

import grpc

from . import host
from .commands import run
from .daemon import Daemon
from .etcd import Etcd
from .inventory import inventory
from .isolation import unshare
from .machine import Machine
from .waiting import wait_until

CLONE_NEWUTS = 0x04000000
UNDERLAY = "underlay0"
TEST_ADDRESS = "10.77.0.254"
CUT_OFF = """table netdev cut {
    chain in { type filter hook ingress device eth0 priority 0; policy drop; }
    chain out { type filter hook egress device eth0 priority 0; policy drop; }
}"""


class Host(Daemon):
    """A daemon on `machine`, at `address`. `api` and `cli` reach it even while it is cut off."""

    def __init__(self, number: int, *flags: object) -> None:
        self.name = f"host{number}"
        self.address = f"10.77.0.{number}"
        self.link = f"under{number}"
        self.machine = Machine()
        # All hosts see each other's processes. This namespace, which children inherit, tells whose they are.
        self.machine.call(unshare, CLONE_NEWUTS)
        self._mark = self.machine.call(os.readlink, "/proc/thread-self/ns/uts")
        self._instances: set[str] = set()
        run("ip", "link", "add", self.link, "type", "veth", "peer", "eth0", "netns", self.machine.pid)
        run("ip", "link", "set", self.link, "master", UNDERLAY, "up")
        self.machine.run("ip", "address", "add", f"{self.address}/24", "dev", "eth0")
        self.machine.run("ip", "link", "set", "eth0", "up")
        super().__init__("--host-name", self.name, "--peer-address", self.address, *flags,
                         "--listen", f"{self.address}:20180", "--http-listen", f"{self.address}:20443")

    def spawn(self, **env: str) -> None:
        self.machine.call(super().spawn, **env)

    def start(self, **env: str) -> "Host":
        before = set(host.RUN.glob("*"))
        super().start(**env)
        self._instances |= {f"{folder}/" for folder in set(host.RUN.glob("*")) - before}
        return self

    def _is_own(self, trace: host.Trace) -> bool:
        if trace.kind == "namespace":
            return trace.name.startswith(tuple(self._instances))
        with contextlib.suppress(OSError):
            return trace.kind != "process" or os.readlink(f"/proc/{trace.name}/ns/uts") == self._mark
        return False

    def _traces(self) -> set[host.Trace]:
        return set(filter(self._is_own, self.machine.call(host.volatile_traces)))

    def cut_power(self) -> None:
        self.kill()
        self.machine.call(host.erase, self._traces())

    def guests(self) -> set[str]:
        """The uids of the machines whose QEMU runs here."""
        commands = [trace.detail for trace in self._traces() if trace.detail.split(" ")[0].endswith("x86_64")]
        return {command.split("tutti-", 1)[1][:36] for command in commands}

    def network_folder(self, network: Any) -> Path:
        """Where its part of a network is pinned, if it has one."""
        (instance,) = self._instances
        return Path(instance, "networks", str(network.metadata.number))

    def close(self) -> None:
        self.cut_power()
        self.api.channel.close()
        run("ip", "link", "delete", self.link, check=False)
        self.machine.close()
        shutil.rmtree(self.folder, ignore_errors=True)


class Fleet:
    """`hosts[0]` founds the cloud, and the others join it. `flags_of(number)` gives flags for one host.

    With `own_etcd=False`, `etcd` has no members, and `tutti admin etcd init` sets one up on the first host.
    """

    def __init__(self, *flags: object, count: int = 3, own_etcd: bool = True,
                 flags_of: Callable[[int], Sequence[object]] = lambda number: ()) -> None:
        run("ip", "link", "add", UNDERLAY, "type", "bridge")
        run("ip", "address", "add", f"{TEST_ADDRESS}/24", "dev", UNDERLAY)
        run("ip", "link", "set", UNDERLAY, "up")
        self._cut: list[Host] = []
        self._started = False
        self.hosts = [Host(number, *flags, *flags_of(number)) for number in range(1, count + 1)]
        self.etcd = Etcd([(one.machine, one.address) for one in self.hosts if own_etcd])

    def start(self) -> "Fleet":
        first, *others = self.hosts
        if self.etcd.members:
            self.etcd.admit(first)
            first.start()
        else:
            first.start().cli("admin", "etcd", "init")
        for other in others:
            other.flags += ["--join", first.cli("host", "invite").stdout.strip()]
            # One key, so that a guest can be entered through any host.
            for file in first.key_file.parent.iterdir():
                shutil.copy(file, other.key_file.parent)
            other.public_key = first.public_key
            other.start()
        for one in self.hosts:
            one._built_in = inventory(first.api)
        self._started = True
        return self

    def named(self, name: str) -> Host:
        return next(one for one in self.hosts if one.name == name)

    def cut_off(self, one: Host) -> None:
        """Nothing reaches it or leaves it. Its daemon, its guests and its member of etcd go on."""
        one.machine.run("nft", "-f", "-", input=CUT_OFF)
        self._cut.append(one)

    def reconnect(self, one: Host) -> None:
        one.machine.run("nft", "delete", "table", "netdev", "cut")
        self._cut.remove(one)

    def wait_online(self, one: Host, online: bool = True) -> None:
        """Until the other hosts see it so."""
        witness = next(other for other in self.hosts
                       if other is not one and other.is_running() and other not in self._cut)

        def is_so() -> bool:
            with contextlib.suppress(grpc.RpcError):  # etcd may be electing.
                return bool(witness.api.get("host", one.name).status.online == online)
            return False

        wait_until(is_so, f"{one.name} to be {'online' if online else 'offline'}")

    def heal(self) -> None:
        """Reconnects and starts whatever a test has left down, and waits until doctor is content."""
        for one in list(self._cut):
            self.reconnect(one)
        for member in self.etcd.members:
            if member.process and member.process.poll() is not None:
                member.start()
        if self.etcd.members:
            self.etcd.leader()
        for one in self.hosts:
            if not one.is_running():
                assert one.process and one.process.returncode in (0, -9), f"{one.name} ended by itself"
                one.start()
        self.hosts[0].check_health()

    def logs(self) -> list[tuple[str, str]]:
        return [(f"log of {one.name}", one.log()[-5000:]) for one in self.hosts]

    def _cgroups(self) -> set[host.Trace]:
        return host.cgroups_named_in(self.hosts[0].store_files())

    def _check_nothing_leaks(self) -> None:
        self.heal()
        self.hosts[0].delete_everything()
        self.hosts[0].check_health()
        for one in self.hosts:
            one.stop()
        leaks = self._cgroups().union(*(one.footprint() for one in self.hosts))
        assert not leaks, f"left on the hosts: {sorted(leaks)}"

    def close(self) -> None:
        try:
            if self._started:
                self._check_nothing_leaks()
        except (AssertionError, grpc.RpcError) as error:
            logs = [f"--- {title}\n{text}" for title, text in self.logs()]
            raise AssertionError("\n".join([str(error), *logs])) from error
        finally:
            for one in self.hosts:
                one.cut_power()
            host.erase(self._cgroups())
            self.etcd.close()
            for one in self.hosts:
                one.close()
            run("ip", "link", "delete", UNDERLAY)
