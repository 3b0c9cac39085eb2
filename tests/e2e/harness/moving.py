"""What the tests of migration and failover look at, without the daemons' help."""

from typing import Any

from .fleet import Fleet, Host
from .guest import Guest
from .waiting import wait_until


def launch_on(fleet: Fleet, host: Host, name: str, **fields: Any) -> Guest:
    """A guest that starts on `host` but is not tied to it. It is reached through the last host."""
    guest = fleet.hosts[-1].launch(name, placement={"host": host.name}, **fields)
    guest.daemon.api.update("vm", name, placement={})
    return guest


def hosts_running(fleet: Fleet, uid: str) -> list[Host]:
    return [host for host in fleet.hosts if uid in host.guests()]


def wait_alone_on(fleet: Fleet, guest: Guest, host: Host) -> None:
    """Until one process and one folder, both on `host`, are all that there is of a running guest."""
    vm = guest.get()
    assert vm.status.host == host.name

    def is_alone() -> bool:
        folders = [one for one in fleet.hosts if (one.data_dir / "guests" / vm.metadata.uid).exists()]
        return folders == [host] and hosts_running(fleet, vm.metadata.uid) == [host]

    wait_until(is_alone, f"{guest.name} to be on {host.name} alone")


def add_shared_folder(fleet: Fleet, name: str) -> None:
    folder = fleet.hosts[0].folder / name
    folder.mkdir()
    fleet.hosts[0].cli("pool", "create", name, "--type", "shared-folder", "--path", folder)
