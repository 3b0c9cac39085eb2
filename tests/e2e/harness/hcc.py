"""A client of HCloud-Classic's services, which report a failure inside a successful reply."""

import contextlib
from typing import Any, Callable, Iterator, Optional

from . import schema
from .client import Client

MASTER_GROUP = 1


class HccError(Exception):
    def __init__(self, code: int, text: str) -> None:
        super().__init__(f"{code}: {text}")
        self.code = code
        self.text = text


def is_hcc(method: schema.Method) -> bool:
    return method.service.startswith("Rpc")


def failure_in(reply: Any) -> Optional[HccError]:
    """The failure that a reply carries. Checks its form, which the original's clients rely on."""
    if "hccErrorStack" not in reply.DESCRIPTOR.fields_by_name or not reply.HasField("hccErrorStack"):
        return None
    (error,) = reply.hccErrorStack.ErrStack
    assert reply.hccErrorStack.Version == "1.1.3" and error.ErrCode and error.ErrText, reply
    for field in reply.DESCRIPTOR.fields:
        if field.message_type and field.label != field.LABEL_REPEATED and field.name != "hccErrorStack":
            assert reply.HasField(field.name) and not getattr(reply, field.name).ListFields(), reply
    return HccError(error.ErrCode, error.ErrText)


@contextlib.contextmanager
def fails(code: int, *words: str) -> Iterator[None]:
    """The block must fail with this code in the error stack, and a text with all these words."""
    try:
        yield
    except HccError as error:
        assert error.code == code and all(word in error.text for word in words), \
            f"expected {code} with {words}, got {error}"
    else:
        raise AssertionError(f"expected error {code}, but the call succeeded")


class Hcc:
    """Each RPC of the eleven services is a method: `Hcc(daemon.api).GetNode(UUID=uuid).node`.

    A reply with an error stack raises HccError. `server` is sent in the metadata key `tutti-server`.
    """

    def __init__(self, api: Client, server: str = "") -> None:
        self.api = Client(api.channel, {**api.headers, "tutti-server": server}) if server else api

    def group(self, project: str) -> int:
        return int(self.api.get("project", project).metadata.number)

    def __getattr__(self, name: str) -> Callable[..., Any]:
        found = [method for method in schema.methods() if is_hcc(method) and method.name == name]
        if not found:
            raise AttributeError(f"HCloud-Classic has no RPC named {name}")

        def call(**fields: Any) -> Any:
            reply = self.api.call(found[0], fields)
            if error := failure_in(reply):
                raise error
            return reply

        return call
