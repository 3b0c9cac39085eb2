"""A client of the HTTP listener that uses only Python's own HTTP and JSON."""

import contextlib
import http.client
import json
import ssl
from dataclasses import dataclass
from typing import Any, Iterator, Optional

from .daemon import Daemon
from .waiting import PATIENCE


@dataclass(frozen=True)
class Answer:
    status: int
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.body)

    def ok(self) -> Any:
        assert self.status == 200, self.body
        return self.json

    def is_refusal(self, status: int, *words: str) -> bool:
        return self.status == status and all(word in self.json["message"] for word in words)


class Rest:
    """A body may be bytes, an iterator of bytes (sent in chunks), or a dictionary to send as JSON."""

    def __init__(self, daemon: Daemon, token: str = "", source: str = "127.0.0.1") -> None:
        self.address = daemon.http_address
        self.tls = ssl.create_default_context(cafile=daemon.ca_file)
        self.headers = {"Authorization": f"Bearer {token}"} if token else {}
        self.source = source

    def connect(self) -> http.client.HTTPSConnection:
        return http.client.HTTPSConnection(self.address, context=self.tls, timeout=PATIENCE,
                                           source_address=(self.source, 0))

    @contextlib.contextmanager
    def open(self, verb: str, path: str, body: Any = None,
             headers: Optional[dict[str, str]] = None) -> Iterator[http.client.HTTPResponse]:
        """The response, unread: for streams."""
        with contextlib.closing(self.connect()) as connection:
            payload = json.dumps(body).encode() if isinstance(body, dict) else body
            connection.request(verb, path, payload, {**self.headers, **(headers or {})})
            with connection.getresponse() as response:
                yield response

    def __call__(self, verb: str, path: str, body: Any = None,
                 headers: Optional[dict[str, str]] = None) -> Answer:
        with self.open(verb, path, body, headers) as response:
            return Answer(response.status, response.headers, response.read())
