"""A client of the n0stack API for one project."""

import itertools
from typing import Any, Iterable

import grpc

from .client import Client, enum_name
from .daemon import Daemon
from .tenants import enrol
from .waiting import wait_until

PACKAGE = "n0stack.infra.v1alpha"
EXTERNAL = {"tutti/operator": "external"}
FAILURE = "tutti/failure"
FIRST_UNSTEADY_STATE = 16

_numbers = itertools.count()


def state(resource: Any) -> str:
    """The name of its state, and "FAILED" for 0."""
    return enum_name(resource, "state") if resource.state else "FAILED"


def log_of(resource: Any) -> str:
    return "\n".join(line.message for line in resource.operation.logs)


class Kind:
    """The RPCs of one service. `call("Boot*", "web")` is BootVirtualMachine for that name."""

    def __init__(self, api: Client, project: str, field: str) -> None:
        self.api = api
        self.project = project
        self.field = field

    def rpc(self, name: str) -> Any:
        return getattr(self.api, name.replace("*", self.field.title().replace("_", "")))

    def call(self, rpc: str, name: str, **fields: Any) -> Any:
        return self.rpc(rpc)(project=self.project, name=name, **fields)

    def send(self, rpc: str, name: str, resource: dict[str, Any], **fields: Any) -> Any:
        """An RPC that takes the resource itself."""
        return self.rpc(rpc)(**{self.field: {"project": self.project, "name": name, **resource}}, **fields)

    def create(self, name: str, **resource: Any) -> Any:
        self.send("Create*", name, resource)
        return self.wait(name)

    def update(self, name: str, paths: Iterable[str] = (), **resource: Any) -> Any:
        """The mask is `paths`, or else the fields that are given. It does not wait."""
        return self.send("Update*", name, resource, update_mask={"paths": list(paths or resource)})

    def get(self, name: str) -> Any:
        return self.call("Get*", name)

    def names(self) -> list[str]:
        return [item.name for item in getattr(self.rpc("List*s")(project=self.project), f"{self.field}s")]

    def propose(self, name: str, seconds: int, peer: str = "peer-1", **fields: Any) -> Any:
        return self.call("Propose*Operation", name, lock_for_seconds=seconds, proposing_peer_token=peer,
                         **fields)

    def wait(self, name: str, expected: str = "AVAILABLE") -> Any:
        """Waits for a steady state, which must be this one."""
        def steady() -> Any:
            found = self.get(name)
            return found if found.state < FIRST_UNSTEADY_STATE else None

        resource: Any = wait_until(steady, f"{self.field} {name} to settle")
        assert state(resource) == expected, resource
        return resource

    def wait_gone(self, name: str) -> None:
        def gone() -> bool:
            try:
                self.get(name)
            except grpc.RpcError as error:
                return bool(error.code() == grpc.StatusCode.NOT_FOUND)
            return False

        wait_until(gone, f"{self.field} {name} to be gone")

    def delete(self, name: str) -> None:
        self.call("Delete*", name)
        self.wait_gone(name)


class N0stack:
    """Without a token it is the administrator; with one it sends the header that n0stack's clients do."""

    def __init__(self, daemon: Daemon, project: str, token: str = "") -> None:
        self.daemon = daemon
        self.project = project
        self.token = token
        self.api = (Client(daemon.connect().channel, {"n0stack-authentication": token}, PACKAGE) if token
                    else daemon.api.service(PACKAGE))
        self.disks = Kind(self.api, project, "block_storage")
        self.networks = Kind(self.api, project, "network")
        self.vms = Kind(self.api, project, "virtual_machine")

    @classmethod
    def new_tenant(cls, daemon: Daemon) -> "N0stack":
        """A new account with the daemon's SSH key, in its own project of the same name."""
        name = f"tenant{next(_numbers)}"
        token = enrol(daemon, name)
        daemon.api.update("account", name, ssh_keys=[daemon.public_key])
        return cls(daemon, name, token)

    def as_administrator(self) -> "N0stack":
        return N0stack(self.daemon, self.project)

    def as_operator(self) -> "N0stack":
        name = f"operator{next(_numbers)}"
        self.daemon.api.create("account", name, is_operator=True)
        return N0stack(self.daemon, self.project, self.daemon.api.CreateToken(account=name).token)

    def reserve(self, network: str, name: str, **fields: Any) -> Any:
        return self.api.ReserveNetworkInterface(project=self.project, network_name=network,
                                                network_interface={"name": name, **fields})

    def release(self, network: str, name: str) -> Any:
        return self.api.ReleaseNetworkInterface(project=self.project, network_name=network,
                                                network_interface_name=name)

    def interfaces(self, network: str) -> dict[str, Any]:
        """By name, once the network is available."""
        return {interface.name: interface for interface in self.networks.wait(network).network_interfaces}
