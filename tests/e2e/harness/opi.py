"""A client of the OPI storage API that treats all of its objects alike."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from . import schema
from .client import Client
from .processes import processes

if TYPE_CHECKING:
    from .daemon import Daemon

PACKAGE = "opi_api.storage.v1"
SAMPLE = "sample"
# Fields that hold an ObjectKey or a Uuid, for which tests give plain text.
KEYS = {"id", "handle", "crypto_id", "volume_id", "target_id", "subsystem_id", "controller_id", "lun_id",
        "namespace_id", "uuid"}


def keyed(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: {"value": value} if name in KEYS and isinstance(value, str) else value
            for name, value in fields.items()}


def is_opi(method: schema.Method) -> bool:
    return method.service.startswith(PACKAGE)


@dataclass(frozen=True)
class Objects:
    """The six RPCs of one message, such as VirtioBlk."""

    api: Client
    title: str

    def _method(self, *verbs: str) -> schema.Method:
        (method,) = [method for method in schema.methods() if is_opi(method) and self.title in method.name
                     and method.name.replace(self.title, "") in verbs]
        return method

    def _write(self, verb: str, name: str, fields: dict[str, Any]) -> Any:
        method = self._method(verb)
        body = method.request.DESCRIPTOR.fields[0]
        first = body.message_type.fields[0].name
        value = {"spec": keyed({"id": name, **fields})} if first == "spec" else keyed({first: name, **fields})
        return self.api.call(method, {body.name: value})

    def _about(self, name: str, *verbs: str) -> Any:
        method = self._method(*verbs)
        return self.api.call(method, keyed({method.request.DESCRIPTOR.fields[-1].name: name}))

    def create(self, name: str, **fields: Any) -> Any:
        return self._write("Create", name, fields)

    def update(self, name: str, **fields: Any) -> Any:
        return self._write("Update", name, fields)

    def get(self, name: str) -> Any:
        return self._about(name, "Get")

    def delete(self, name: str) -> None:
        self._about(name, "Delete")

    def stats(self, name: str) -> Any:
        return json.loads(self._about(name, "Stats", "GetStats").stats)

    def page(self, **fields: Any) -> Any:
        return self.api.call(self._method("List", "GetList"), keyed(fields))

    def ids(self, **fields: Any) -> list[str]:
        """Those on one page."""
        page = self.page(**fields)
        return [id_of(item) for item in getattr(page, page.DESCRIPTOR.fields[0].name)]


def id_of(item: Any) -> str:
    return item if isinstance(item, str) else id_of(getattr(item, item.DESCRIPTOR.fields[0].name))


class Opi:
    def __init__(self, client: Client) -> None:
        self.api = client.service(PACKAGE)
        self.aio = Objects(self.api, "AioController")
        self.null = Objects(self.api, "NullDebug")
        self.crypto = Objects(self.api, "Crypto")
        self.blk = Objects(self.api, "VirtioBlk")
        self.scsi = Objects(self.api, "VirtioScsiController")
        self.target = Objects(self.api, "VirtioScsiTarget")
        self.lun = Objects(self.api, "VirtioScsiLun")
        self.subsystem = Objects(self.api, "NVMeSubsystem")
        self.controller = Objects(self.api, "NVMeController")
        self.namespace = Objects(self.api, "NVMeNamespace")

    def connect(self, number: int, address: str, nqn: str, **fields: Any) -> None:
        host, _, port = address.rpartition(":")
        self.api.NVMfRemoteControllerConnect(
            ctrl={"id": number, "traddr": host.strip("[]"), "trsvcid": int(port), "subnqn": nqn, **fields})

    def remote_stats(self, number: int) -> Any:
        return json.loads(self.api.NVMfRemoteControllerStats(id=number).stats)


def sparse_file(path: Path, size: int) -> str:
    with path.open("wb") as made:
        made.truncate(size)
    return str(path)


def blockd_pids(daemon: "Daemon") -> list[int]:
    return [process.pid for process in processes()
            if f"tutti-blockd --control {daemon.data_dir}/" in process.command]


def add_opi_samples(daemon: "Daemon") -> None:
    """One of every object that can be read, each with the id SAMPLE, and a remote controller."""
    opi = Opi(daemon.api)
    for name in ("plain", "for-blk", "for-lun", "for-namespace"):
        opi.null.create(name)
    opi.crypto.create(SAMPLE, volume_id="plain", key=b"0123456789abcdef" * 2)
    opi.blk.create(SAMPLE, volume_id="for-blk")
    opi.scsi.create(SAMPLE)
    opi.target.create(SAMPLE)
    opi.lun.create(SAMPLE, target_id=SAMPLE, volume_id="for-lun")
    opi.subsystem.create(SAMPLE, nqn="nqn.2024-01.com.example:sample")
    opi.controller.create(SAMPLE, subsystem_id=SAMPLE)
    opi.namespace.create(SAMPLE, subsystem_id=SAMPLE, volume_id="for-namespace")
    daemon.api.create("remote-controller", SAMPLE, wait=False, address="127.0.0.1", port=9,
                      nqn="nqn.2024-01.com.example:absent")


def aim_at_samples(method: schema.Method) -> Any:
    fields = [field.name for field in method.request.DESCRIPTOR.fields if field.message_type]
    return method.request(**keyed({name: SAMPLE for name in fields if name in KEYS}))
