"""An etcd cluster of a test's own, with TLS, client certificates and etcd's default limits."""

import json
import shutil
import ssl
import subprocess
import tempfile
import urllib.request
from pathlib import Path
from typing import TYPE_CHECKING, Any, Optional, Sequence

from .commands import run
from .machine import Machine
from .waiting import PATIENCE, wait_until

if TYPE_CHECKING:
    from .daemon import Daemon

# A network namespace (None is the test's own), and an address there that the test can reach.
Place = tuple[Optional[Machine], str]

NEW_KEY = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "7"]
# Below the range from which the kernel hands out ports.
_ports = iter(range(23000, 32000))


class Member:
    def __init__(self, cluster: "Etcd", name: str, place: Place) -> None:
        self.cluster = cluster
        self.name = name
        self.machine, host = place
        self.address = f"{host}:{next(_ports)}"
        self.peer_url = f"https://{host}:{next(_ports)}"
        self.process: Optional[subprocess.Popen[bytes]] = None

    def start(self) -> None:
        """Does not wait: see `Etcd.leader`."""
        cluster = self.cluster
        settings = {
            "name": self.name, "data-dir": cluster.folder / self.name,
            "listen-client-urls": f"https://{self.address}", "listen-peer-urls": self.peer_url,
            "advertise-client-urls": f"https://{self.address}", "initial-advertise-peer-urls": self.peer_url,
            "initial-cluster": ",".join(f"{member.name}={member.peer_url}" for member in cluster.members),
            "pre-vote": "true",
        }
        for side in ("", "peer-"):
            settings |= {f"{side}cert-file": cluster.certificate, f"{side}key-file": cluster.key,
                         f"{side}trusted-ca-file": cluster.ca_file, f"{side}client-cert-auth": "true"}
        argv = ["etcd", *(f"--{name}={value}" for name, value in settings.items())]
        with open(cluster.folder / f"{self.name}.log", "ab") as log:
            def launch() -> "subprocess.Popen[bytes]":
                return subprocess.Popen(argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log)
            self.process = self.machine.call(launch) if self.machine else launch()

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait(PATIENCE)

    def call(self, path: str, **request: Any) -> Any:
        """Through etcd's JSON gateway, such as `call("kv/compaction", revision=5)`."""
        context = ssl.create_default_context(cafile=self.cluster.ca_file)
        context.load_cert_chain(self.cluster.certificate, self.cluster.key)
        with urllib.request.urlopen(f"https://{self.address}/v3/{path}", json.dumps(request).encode(),
                                    timeout=5, context=context) as reply:
            return json.load(reply)

    def is_leader(self) -> bool:
        try:
            status = self.call("maintenance/status")
        except OSError:
            return False
        return bool(status.get("leader") == status["header"]["member_id"])


class Etcd:
    """A member in each place: by default one, on loopback."""

    def __init__(self, places: Sequence[Place] = ((None, "127.0.0.1"),)) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="etcd"))
        self.ca_file, self.ca_key = self.folder / "ca.crt", self.folder / "ca.key"
        self.certificate, self.key = self.folder / "etcd.crt", self.folder / "etcd.key"
        self._make_certificates({host for _, host in places})
        self.members = [Member(self, f"m{index}", place) for index, place in enumerate(places)]
        for member in self.members:
            member.start()
        if self.members:
            self.leader()

    def _make_certificates(self, hosts: set[str]) -> None:
        run("openssl", "req", "-x509", *NEW_KEY, "-subj", "/CN=test authority",
            "-addext", "keyUsage=critical,keyCertSign", "-keyout", self.ca_key, "-out", self.ca_file)
        run("openssl", "req", "-x509", *NEW_KEY, "-subj", "/CN=etcd",
            "-CA", self.ca_file, "-CAkey", self.ca_key, "-addext", "basicConstraints=critical,CA:FALSE",
            "-addext", "subjectAltName=" + ",".join(f"IP:{host}" for host in hosts | {"127.0.0.1"}),
            "-keyout", self.key, "-out", self.certificate)

    def url(self, name: str = "") -> str:
        """Clouds with different names do not see each other."""
        return "etcd://" + ",".join(member.address for member in self.members) + (name and f"/{name}")

    def admit(self, daemon: "Daemon", name: str = "") -> None:
        """Prepares a daemon that has not started yet to found a cloud here, under this authority."""
        (daemon.data_dir / "tls").mkdir(parents=True, exist_ok=True)
        for file in (self.ca_file, self.ca_key):
            shutil.copy(file, daemon.data_dir / "tls")
        daemon.etcd_folder = self.folder
        daemon.flags += ["--store", self.url(name)]

    def leader(self) -> Member:
        """Waits until there is one."""
        return wait_until(lambda: [member for member in self.members if member.is_leader()], "a leader")[0]

    def close(self) -> None:
        for member in self.members:
            member.kill()
        shutil.rmtree(self.folder, ignore_errors=True)
