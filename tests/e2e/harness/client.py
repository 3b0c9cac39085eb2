"""A gRPC client that shares no code with the daemon or the CLI."""

import contextlib
from typing import Any, Callable, Iterator, Optional

import grpc

from . import schema
from .waiting import PATIENCE, wait_until


def message(type_name: str, /, **fields: Any) -> Any:
    """Makes a message. Nested messages may be dictionaries, and enum values their names."""
    return schema.message_class(type_name)(**fields)


@contextlib.contextmanager
def refused(code: str, *words: str) -> Iterator[None]:
    """The block must fail with this gRPC code, such as "NOT_FOUND", and a message with all these words."""
    try:
        yield
    except grpc.RpcError as error:
        seen = f"{error.code().name}: {error.details()}"
        assert error.code().name == code, f"expected {code}, got {seen}"
        assert all(word in error.details() for word in words), f"expected {words} in {seen}"
    else:
        raise AssertionError(f"expected {code}, but the call succeeded")


def enum_name(holder: Any, field: str) -> str:
    """The name of the value that a message has in this field."""
    names = holder.DESCRIPTOR.fields_by_name[field].enum_type.values_by_number
    return str(names[getattr(holder, field)].name)


def phase(resource: Any) -> str:
    return enum_name(resource.status, "phase")


class Client:
    """Each RPC is a method that takes a request or its fields: `api.StopVm(name="web", force=True)`.

    An RPC that takes a stream is given an iterable of dictionaries or messages. `scope` is the package or
    the service whose RPCs are meant.
    """

    def __init__(self, channel: grpc.Channel, headers: Optional[dict[str, str]] = None,
                 scope: str = schema.NATIVE) -> None:
        self.channel = channel
        self.headers = headers or {}
        self.scope = scope

    def service(self, scope: str) -> "Client":
        """The same connection, for another API."""
        return Client(self.channel, self.headers, scope)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        found = [method for method in schema.methods()
                 if method.name == name and f"{method.service}.".startswith(f"{self.scope}.")]
        if len(found) != 1:
            raise AttributeError(f"{self.scope} has {len(found)} RPCs named {name}")
        return lambda request=None, /, **fields: self.call(found[0], fields if request is None else request)

    def call(self, method: schema.Method, request: Any, timeout: float = PATIENCE) -> Any:
        def serialize(item: Any) -> bytes:
            return bytes((method.request(**item) if isinstance(item, dict) else item).SerializeToString())

        shape = "_".join("stream" if side else "unary"
                         for side in (method.client_streaming, method.server_streaming))
        rpc = getattr(self.channel, shape)(f"/{method.service}/{method.name}",
                                           response_deserializer=method.response.FromString)
        payload = map(serialize, request) if method.client_streaming else serialize(request)
        return rpc(payload, timeout=timeout, metadata=tuple(self.headers.items()))

    def create(self, kind: str, name: str, /, project: str = "", wait: bool = True, **spec: Any) -> Any:
        """`create("volume", "data", size_bytes=1 << 30)`. Waits until it is ready."""
        info = schema.kinds()[kind]
        resource = {"metadata": {"project": project, "name": name}, "spec": spec}
        created = getattr(self, f"Create{info.title}")(**{info.field: resource})
        return self.wait_ready(kind, name, project) if wait else created

    def update(self, kind: str, name: str, /, project: str = "", wait: bool = True, **spec: Any) -> Any:
        """Replaces these fields of the spec, and waits until the change has taken effect."""
        info = schema.kinds()[kind]
        resource = {"metadata": {"project": project, "name": name}, "spec": spec}
        mask = {"paths": [f"spec.{field}" for field in spec]}
        updated = getattr(self, f"Update{info.title}")(update_mask=mask, **{info.field: resource})
        return self.wait_ready(kind, name, project) if wait else updated

    def delete(self, kind: str, name: str, project: str = "", wait: bool = True, **fields: Any) -> None:
        getattr(self, f"Delete{schema.kinds()[kind].title}")(project=project, name=name, **fields)
        if wait:
            wait_until(lambda: self.find(kind, name, project) is None, f"{kind} {name} to be gone")

    def get(self, kind: str, name: str, project: str = "") -> Any:
        return getattr(self, f"Get{schema.kinds()[kind].title}")(project=project, name=name)

    def find(self, kind: str, name: str, project: str = "") -> Any:
        """Like `get`, but None if it does not exist."""
        try:
            return self.get(kind, name, project)
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.NOT_FOUND:
                raise
            return None

    def list(self, kind: str, **fields: Any) -> Any:
        """The resources of all pages."""
        info = schema.kinds()[kind]
        resources, token = [], ""
        while True:
            page = getattr(self, info.list_method)(page_token=token, **fields)
            resources.extend(getattr(page, info.list_field))
            if not (token := page.next_page_token):
                return resources

    def wait_steady(self, kind: str, name: str, project: str = "") -> Any:
        """Waits until the resource has failed, or is ready at its latest generation."""
        resource = None

        def is_steady() -> bool:
            nonlocal resource
            resource = self.get(kind, name, project)
            current = resource.status.observed_generation >= resource.metadata.generation
            return phase(resource) == "FAILED" or (phase(resource) == "READY" and current)

        try:
            wait_until(is_steady, f"{kind} {name} to settle")
        except AssertionError as error:
            raise AssertionError(f"{error}\n{resource}") from None
        return resource

    def wait_ready(self, kind: str, name: str, project: str = "") -> Any:
        resource = self.wait_steady(kind, name, project)
        assert phase(resource) == "READY", f"{kind} {name} failed: {resource.status.reason}"
        return resource

    def wait_failed(self, kind: str, name: str, project: str = "") -> str:
        """Returns the reason."""
        resource = self.wait_steady(kind, name, project)
        assert phase(resource) == "FAILED", f"{kind} {name} did not fail:\n{resource}"
        return str(resource.status.reason)
