"""Message classes, methods and kinds, read from the descriptor set that the build makes."""

import functools
import re
from dataclasses import dataclass
from typing import Any

from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

from .paths import BUILD, built

NATIVE = "tutti.v1"


@dataclass(frozen=True)
class Method:
    service: str  # With its package.
    name: str
    request: Any
    response: Any
    client_streaming: bool
    server_streaming: bool


@dataclass(frozen=True)
class Kind:
    title: str  # As in method names: "FloatingIp".
    list_method: str
    list_field: str

    @property
    def field(self) -> str:
        return re.sub(r"(?<=.)(?=[A-Z])", "_", self.title).lower()


@functools.cache
def _files() -> Any:
    return descriptor_pb2.FileDescriptorSet.FromString(built(BUILD / "tutti.desc").read_bytes()).file


@functools.cache
def _factory() -> Any:
    pool = descriptor_pool.DescriptorPool()
    for file in _files():
        pool.Add(file)
    return message_factory.MessageFactory(pool)


def message_class(name: str) -> Any:
    """The class of a message, by its full name or, for the native API, its short one."""
    full_name = name.lstrip(".") if "." in name else f"{NATIVE}.{name}"
    return _factory().GetPrototype(_factory().pool.FindMessageTypeByName(full_name))


@functools.cache
def methods() -> list[Method]:
    """Every RPC of every API."""
    return [Method(f"{file.package}.{service.name}", rpc.name, message_class(rpc.input_type),
                   message_class(rpc.output_type), rpc.client_streaming, rpc.server_streaming)
            for file in _files() for service in file.service for rpc in service.method]


@functools.cache
def kinds() -> dict[str, Kind]:
    """Every kind, by its message's name in lower case with hyphens: "vm", "floating-ip"."""
    found = {}
    for method in methods():
        if method.service.startswith(NATIVE) and method.name.startswith("List"):
            items = method.response.DESCRIPTOR.fields[0]
            if items.message_type and "spec" in items.message_type.fields_by_name:
                kind = Kind(items.message_type.name, method.name, items.name)
                found[kind.field.replace("_", "-")] = kind
    return found


def option(descriptor: Any, name: str) -> Any:
    """The value of one of our options on a message or a field, such as "reference"; None if it is unset."""
    extension = _factory().pool.FindExtensionByName(f"{NATIVE}.{name}")
    options = _factory().GetPrototype(extension.containing_type)
    _factory().GetPrototype(extension.message_type)
    options.RegisterExtension(extension)
    parsed = options.FromString(descriptor.GetOptions().SerializeToString())
    return parsed.Extensions[extension] if parsed.HasExtension(extension) else None
