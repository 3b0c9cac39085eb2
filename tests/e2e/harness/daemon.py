"""A real tuttid with a data folder of its own."""

import json
import os
import shutil
import signal
import socket
import subprocess
import tempfile
from pathlib import Path
from typing import Any, Optional

import grpc

from . import host
from .client import Client
from .commands import Result, run
from .guest import Guest, launch
from .inventory import Key, delete_everything, inventory
from .paths import BIN, built
from .waiting import PATIENCE, wait_until

CHANNEL_OPTIONS = [("grpc.use_local_subchannel_pool", 1), ("grpc.max_receive_message_length", -1)]
_PORTS_GIVEN: set[int] = set()


def free_address() -> str:
    """Never the same twice, which the kernel does not promise for a port that is not in use yet."""
    while True:
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            port = probe.getsockname()[1]
        if port not in _PORTS_GIVEN:
            _PORTS_GIVEN.add(port)
            return f"127.0.0.1:{port}"


class Daemon:
    """`api` is the administrator's client, and `cli` runs `tutti` as a user whose home is `home`.

    `flags` and `env` may be changed between starts. The daemon listens on `grpc_address` and `http_address`,
    which are free ports unless the flags name others.
    """

    def __init__(self, *flags: object, env: Optional[dict[str, str]] = None) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="d"))
        self.folder.chmod(0o755)
        self.data_dir = self.folder / "data"
        self.home = self.folder / "home"
        self.flags = [str(flag) for flag in flags]
        self.env = dict(env or {})
        self.endpoint = f"unix:{self.data_dir}/api.sock"
        self.grpc_address = self._flag("--listen") or free_address()
        self.http_address = self._flag("--http-listen") or free_address()
        self.ca_file = self.data_dir / "tls/ca.crt"
        self.api = Client(grpc.insecure_channel(self.endpoint, CHANNEL_OPTIONS))
        self.process: Optional[subprocess.Popen[bytes]] = None
        self.etcd_folder = self.data_dir / "etcd"

        self.key_file = self.home / "tutti/ssh/id_ed25519"
        self.key_file.parent.mkdir(parents=True, mode=0o700)
        run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", self.key_file)
        self.public_key = self.key_file.with_suffix(".pub").read_text().strip()

        self._traces_before = host.volatile_traces()
        self._built_in: Optional[set[Key]] = None

    def _flag(self, name: str) -> str:
        return self.flags[self.flags.index(name) + 1] if name in self.flags else ""

    def command(self) -> list[str]:
        argv = [str(built(BIN / "tuttid")), "--data-dir", str(self.data_dir), *self.flags]
        for flag, address in (("--listen", self.grpc_address), ("--http-listen", self.http_address)):
            if flag not in self.flags:
                argv += [flag, address]
        return argv

    def spawn(self, **env: str) -> None:
        """Starts the process and does not wait for it. `env` applies to this start only."""
        assert not self.is_running()
        environment = {**os.environ, "TUTTI_STEP_LOG": str(self.folder / "steps"), **self.env, **env}
        with open(self.folder / "log", "ab") as log:
            self.process = subprocess.Popen(self.command(), env=environment, stdin=subprocess.DEVNULL,
                                            stdout=log, stderr=log)

    def start(self, **env: str) -> "Daemon":
        """Starts it and waits until it answers. `start(TUTTI_CRASH_AT="KIND/STEP")` arms a crash."""
        self.spawn(**env)
        wait_until(lambda: not self.is_running() or self.answers(), "the daemon to answer")
        assert self.is_running(), f"the daemon ended:\n{self.log()[-4000:]}"
        if self._built_in is None:
            self._built_in = inventory(self.api)
        return self

    def refusal_to_start(self) -> str:
        """Starts it, which must fail, and returns what that start has logged."""
        earlier = len(self.log())
        self.spawn()
        status, said = self.wait_exit(), self.log()[earlier:]
        assert status == 1, f"the daemon ended with status {status}:\n{said}"
        return said

    def answers(self) -> bool:
        # A new channel each time, as one that has failed waits ever longer before it tries again.
        self.api.channel.close()
        self.api.channel = grpc.insecure_channel(self.endpoint, CHANNEL_OPTIONS)
        try:
            self.api.GetServerInfo()
            return True
        except grpc.RpcError:
            return False

    def is_running(self) -> bool:
        return self.process is not None and self.process.poll() is None

    def wait_exit(self) -> int:
        assert self.process
        return self.process.wait(PATIENCE)

    def stop(self) -> None:
        """Asks it to end, which it must do cleanly. Guests go on."""
        assert self.process
        self.process.terminate()
        status = self.wait_exit()
        assert status == 0, f"the daemon ended with status {status}"

    def kill(self) -> None:
        """`kill -9`."""
        if self.process:
            self.process.send_signal(signal.SIGKILL)
            self.wait_exit()

    def restart(self, **env: str) -> None:
        self.stop()
        self.start(**env)

    def cut_power(self) -> None:
        """Leaves the host as a reboot would: the data folder, and no process, namespace, link or rule."""
        self.kill()
        host.erase(self._traces())

    def log(self) -> str:
        path = self.folder / "log"
        return path.read_text(errors="replace") if path.exists() else ""

    def steps(self) -> list[str]:
        """The reconciler steps that it has passed, in order, as KIND/STEP."""
        path = self.folder / "steps"
        return path.read_text().split() if path.exists() else []

    def connect(self, token: str = "") -> Client:
        """A client of the TLS listener."""
        credentials = grpc.ssl_channel_credentials(self.ca_file.read_bytes())
        headers = {"authorization": f"Bearer {token}"} if token else {}
        return Client(grpc.secure_channel(self.grpc_address, credentials, CHANNEL_OPTIONS), headers)

    def cli_env(self, **env: str) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("XDG_")}
        return {**inherited, "HOME": str(self.home), "TUTTI_CONFIG_DIR": str(self.home / "tutti"),
                "TUTTI_ENDPOINT": self.endpoint, **env}

    def tenant_env(self, token: str) -> dict[str, str]:
        """The `env` with which `cli` uses the TLS listener and this token."""
        return {"TUTTI_ENDPOINT": self.grpc_address, "TUTTI_TOKEN": token, "TUTTI_CA_FILE": str(self.ca_file)}

    def cli(self, *args: object, env: Optional[dict[str, str]] = None, **options: Any) -> Result:
        """Runs `tutti`, which must succeed unless `check=False`. Other options are those of `run`."""
        return run(built(BIN / "tutti"), *args, env=self.cli_env(**(env or {})), **options)

    def cli_json(self, *args: object, **options: Any) -> Any:
        return json.loads(self.cli(*args, "-o", "json", **options).stdout)

    def launch(self, name: str, **options: Any) -> Guest:
        """Boots a guest. See `guest.launch`."""
        return launch(self, name, **options)

    def check_health(self) -> None:
        """`tutti doctor` must be content, once any work under way has ended."""
        try:
            wait_until(lambda: self.cli("doctor", check=False).returncode == 0, timeout=20)
        except AssertionError:
            self.cli("doctor")

    def delete_everything(self) -> None:
        delete_everything(self.api, keep=self._built_in or set())

    def store_files(self) -> list[Path]:
        """The files in which its records are, or have been."""
        in_etcd = [path for path in self.etcd_folder.glob("*/member/*/*") if path.suffix != ".tmp"]
        return [*self.data_dir.glob("*.db*"), *in_etcd]

    def stored_bytes(self) -> bytes:
        return b"".join(path.read_bytes() for path in self.store_files())

    def _traces(self) -> set[host.Trace]:
        return (host.volatile_traces() - self._traces_before) | host.cgroups_named_in(self.store_files())

    def etcd_processes(self) -> set[host.Trace]:
        """That of the member of etcd which it runs, if any."""
        flag = f" --data-dir={self.data_dir}/etcd/data "
        return {trace for trace in self._traces() if flag in trace.detail}

    def footprint(self) -> set[host.Trace]:
        """What it has on the host now: processes, namespaces, links, rules, cgroups and files."""
        return (self._traces() - self.etcd_processes()) | host.file_traces(self.data_dir)

    def check_nothing_leaks(self) -> None:
        """Deletes everything and stops the daemon. The host must then be as it was before."""
        if not self.is_running():
            assert self.process and self.process.returncode in (0, -signal.SIGKILL), (
                f"the daemon ended by itself: {self.process}")
            self.start()
        self.check_health()
        self.delete_everything()
        self.check_health()
        self.stop()
        leaks = self.footprint()
        assert not leaks, f"left on the host: {sorted(leaks)}"

    def close(self) -> None:
        """Checks for leaks if it ever served, and removes whatever is left in any case."""
        try:
            if self._built_in is not None:
                self.check_nothing_leaks()
        except (AssertionError, grpc.RpcError) as error:
            raise AssertionError(f"{error}\n--- end of the daemon's log\n{self.log()[-4000:]}") from error
        finally:
            self.cut_power()
            self.api.channel.close()
            shutil.rmtree(self.folder, ignore_errors=True)
