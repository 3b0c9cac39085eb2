"""Launching guests and running commands in them."""

from pathlib import Path
from typing import TYPE_CHECKING, Any, Iterator

from . import schema
from .commands import Result
from .paths import image_file
from .waiting import PATIENCE, wait_until

if TYPE_CHECKING:
    from .daemon import Daemon

# A command that prints something else after each boot.
BOOT_ID = "cat /proc/sys/kernel/random/boot_id"
READY_LINE = "tiny: ready:"
TINY_MEMORY = 128 << 20


class Guest:
    def __init__(self, daemon: "Daemon", name: str, project: str = "") -> None:
        self.daemon = daemon
        self.name = name
        self.project = project

    def get(self) -> Any:
        return self.daemon.api.get("vm", self.name, self.project)

    @property
    def address(self) -> str:
        return str(self.get().status.addresses[0])

    def log(self) -> str:
        """What it has written to its serial port."""
        chunks = self.daemon.api.ReadVmLog(project=self.project, name=self.name)
        return b"".join(chunk.data for chunk in chunks).decode(errors="replace")

    def wait_for_log(self, text: str, timeout: float = PATIENCE) -> None:
        try:
            wait_until(lambda: text in self.log(), f"{text!r} from {self.name}", timeout)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{self.log()[-3000:]}") from None

    def ssh(self, command: str, **options: Any) -> Result:
        """Runs a shell command through `tutti vm ssh`. Options are those of `run`."""
        project = ["--project", self.project] if self.project else []
        return self.daemon.cli("vm", "ssh", self.name, *project, "--", command, **options)

    def run(self, command: str, **options: Any) -> str:
        """The output of a command that must succeed, without the final newline."""
        return str(self.ssh(command, **options).stdout.rstrip("\n"))

    def boot_id(self) -> str:
        return self.run(BOOT_ID)

    def succeeds(self, command: str) -> bool:
        """Whether a command succeeds. It is an error if it cannot be run at all."""
        return self.run(f"if ({command}) > /dev/null 2>&1; then echo yes; else echo no; fi") == "yes"

    def background(self, command: str) -> None:
        """Starts a command that outlives the connection."""
        self.run(f"({command}) < /dev/null > /dev/null 2>&1 &")

    def wait_ssh(self, timeout: float = PATIENCE) -> None:
        wait_until(lambda: self.ssh("true", check=False, timeout=timeout).returncode == 0,
                   f"SSH in {self.name}", timeout)

    def start(self) -> None:
        self.daemon.api.StartVm(project=self.project, name=self.name)
        self.daemon.api.wait_ready("vm", self.name, self.project)
        self.wait_ssh()

    def stop(self, force: bool = False) -> None:
        self.daemon.api.StopVm(project=self.project, name=self.name, force=force)
        self.daemon.api.wait_ready("vm", self.name, self.project)


def upload(daemon: "Daemon", kind: str, name: str, file: Path, project: str = "", **spec: Any) -> Any:
    """Makes an image or a volume from a file."""
    def chunks() -> Iterator[dict[str, Any]]:
        yield {"project": project, "name": name, "size_bytes": file.stat().st_size}
        with file.open("rb") as source:
            while data := source.read(1 << 20):
                yield {"data": data}

    daemon.api.create(kind, name, project=project, wait=False, source={"upload": True}, **spec)
    getattr(daemon.api, f"Upload{schema.kinds()[kind].title}")(chunks())
    return daemon.api.wait_ready(kind, name, project)


def ensure_image(daemon: "Daemon", name: str = "tiny", project: str = "") -> str:
    """Imports build/images/NAME.qcow2 unless the project has it, and returns the image's name."""
    if daemon.api.find("image", name, project) is None:
        upload(daemon, "image", name, image_file(f"{name}.qcow2"), project)
    return name


def launch(daemon: "Daemon", name: str, project: str = "", image: str = "tiny", wait: bool = True,
           **fields: Any) -> Guest:
    """Launches a guest with the daemon's key. With `wait`, it can be entered when this returns.

    `fields` are those of LaunchVmRequest (network, disk_bytes) or of VmSpec (user_data, volumes).
    """
    request_fields = schema.message_class("LaunchVmRequest").DESCRIPTOR.fields_by_name
    request = {key: fields.pop(key) for key in list(fields) if key in request_fields}
    if not request.keys() & {"snapshot", "source_volume"}:
        request["image"] = ensure_image(daemon, image, project)
    spec: dict[str, Any] = {"ssh_keys": [daemon.public_key], **fields}
    if image == "tiny" and not spec.keys() & {"firmware", "secure_boot", "os"}:
        spec.setdefault("memory_bytes", TINY_MEMORY)
    daemon.api.LaunchVm(vm={"metadata": {"project": project, "name": name}, "spec": spec}, **request)

    guest = Guest(daemon, name, project)
    if wait:
        daemon.api.wait_ready("vm", name, project)
        if image == "tiny":
            guest.wait_for_log(READY_LINE)
        else:
            guest.wait_ssh(timeout=4 * PATIENCE)
    return guest
