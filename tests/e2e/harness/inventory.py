"""Everything that a daemon's store holds, and deleting it all."""

from typing import NamedTuple

import grpc

from . import schema
from .call_log import credited_to
from .client import Client
from .waiting import wait_until


class Key(NamedTuple):
    kind: str
    name: str
    project: str


@credited_to("")
def inventory(api: Client) -> set[Key]:
    return {Key(kind, resource.metadata.name, resource.metadata.project)
            for kind in schema.kinds() for resource in api.list(kind, all_projects=True)}


@credited_to("")
def delete_everything(api: Client, keep: set[Key]) -> None:
    """Deletes in no particular order: what is still in use is refused, and is tried again."""
    asked: set[Key] = set()
    refusals: dict[Key, str] = {}

    def remaining() -> set[Key]:
        return {key for key in inventory(api) - keep if key.kind != "host"}

    def delete_remaining() -> bool:
        keys = remaining()
        for key in keys - asked:
            try:
                if key.kind == "volume" and api.get(*key).status.HasField("hold"):
                    api.ReleaseVolume(project=key.project, name=key.name)
                api.delete(*key, wait=False)
                asked.add(key)
            except grpc.RpcError as error:
                refusals[key] = error.details()
        return not keys

    try:
        wait_until(delete_remaining, "everything to be deleted", timeout=90)
    except AssertionError as error:
        lines = [f"{key}: {api.get(*key).status if key in asked else refusals.get(key)}"
                 for key in remaining()]
        raise AssertionError("\n".join([str(error), *lines])) from None
