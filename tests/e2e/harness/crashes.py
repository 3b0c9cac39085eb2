"""Killing the daemon at a reconciler's step, in the middle of a creation or a deletion."""

import signal
from typing import Any, Callable

import grpc

from .daemon import Daemon
from .waiting import wait_until

Action = Callable[[], object]
# A resource's kind and name, and the request that makes it.
Creation = tuple[str, str, Action]


def creation(daemon: Daemon, kind: str, name: str, /, **spec: Any) -> Creation:
    return kind, name, lambda: daemon.api.create(kind, name, wait=False, **spec)


class Scenario:
    """Creates some resources in order and deletes them again, restarting the daemon whenever it dies."""

    def __init__(self, daemon: Daemon, case: Callable[[Daemon], list[Creation]]) -> None:
        self.daemon = daemon
        self.resources = case(daemon)
        self.crashed = False

    def create(self) -> None:
        for kind, name, request in self.resources:
            self._across_crash(lambda: self.daemon.api.find(kind, name) or request())
            self._across_crash(lambda: self.daemon.api.wait_ready(kind, name))

    def delete(self) -> None:
        everything = [(kind, name) for kind, name, _ in reversed(self.resources)] + [("network", "default")]
        for kind, name in everything:
            self._across_crash(lambda: self._request_deletion(kind, name))
            self._across_crash(
                lambda: wait_until(lambda: not self.daemon.api.find(kind, name), f"{kind} {name} to go"))

    def _request_deletion(self, kind: str, name: str) -> None:
        resource = self.daemon.api.find(kind, name)
        if resource and not resource.metadata.HasField("delete_time"):
            self.daemon.api.delete(kind, name, wait=False)

    def _across_crash(self, action: Action) -> None:
        """A request is sent again only if the store has no trace of it, so recovery is the daemon's own."""
        try:
            action()
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.UNAVAILABLE:
                raise
            self._recover()
            action()

    def _recover(self) -> None:
        assert self.daemon.wait_exit() == -signal.SIGKILL
        self.crashed = True
        self.daemon.start()

    def steps_of(self, action: Action) -> list[str]:
        before = len(self.daemon.steps())
        action()
        steps = list(dict.fromkeys(self.daemon.steps()[before:]))
        assert steps, "the step log is empty"
        return steps

    def crash_during(self, action: Action, step: str) -> None:
        self.daemon.stop()
        self.crashed = False
        self.daemon.spawn(TUTTI_CRASH_AT=step)
        # A starting daemon visits every resource, so it can reach the step before the action begins.
        wait_until(lambda: not self.daemon.is_running() or self.daemon.answers(), "the daemon to start")
        action()
        if not self.crashed:  # The step comes after the status that was waited for.
            self._recover()
