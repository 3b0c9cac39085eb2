"""The daemon is killed at each step of making and removing a network with everything that can be on it."""

import contextlib

import grpc

from harness import run, wait_until
from harness.plug import Plug, answer, mirror

RESOURCES = [
    ("network", {}),
    ("security-group", {"ingress": [{"protocol": "TCP", "ports": "80"}]}),
    ("port", {"network": "it", "security_groups": ["it"]}),
    ("floating-ip", {"port": "it"}),
    ("port-forward", {"port": "it", "target_port": 80}),
]


def insist(daemon, request, is_done):
    """Sees a request through, starting the daemon again if it dies meanwhile."""

    def attempt():
        try:
            if is_done():
                return True
            request()
        except grpc.RpcError as error:
            if error.code() != grpc.StatusCode.UNAVAILABLE:
                raise
            daemon.wait_exit()
            daemon.start()
        return False

    wait_until(attempt, "a request to take effect")


def request_deletion(api, kind):
    """Only once: a second request would race with the deletion itself."""
    resource = api.find(kind, "it")
    if resource and not resource.metadata.HasField("delete_time"):
        api.delete(kind, "it", wait=False)


def live_a_life(daemon, outside):
    api = daemon.api
    made = {}
    for kind, spec in RESOURCES:
        insist(
            daemon,
            lambda: api.create(kind, "it", wait=False, **spec),
            lambda: api.find(kind, "it") and made.setdefault(kind, api.wait_ready(kind, "it")),
        )
    with contextlib.closing(Plug(made["network"], made["port"])) as guest, mirror(guest, 80):
        assert answer(outside, made["floating-ip"].spec.address, 80) == outside.address
        assert (
            answer(outside, outside.host_address, made["port-forward"].spec.external_port) == outside.address
        )
    for kind, _ in reversed(RESOURCES):
        insist(daemon, lambda: request_deletion(api, kind), lambda: api.find(kind, "it") is None)
    for listing in "link", "route", "neighbour show proxy":
        shown = run("ip", *listing.split()).stdout
        assert " tt" not in shown and "proxy" not in shown


def test_a_kill_at_each_step_leaves_nothing_stuck_or_leaked(outside, start_daemon):
    daemon = start_daemon("--uplink", "nat", "--floating-ips", "198.51.100.64")
    before = len(daemon.steps())
    live_a_life(daemon, outside)
    steps = [step for step in dict.fromkeys(daemon.steps()[before:]) if step.split("/")[0] in dict(RESOURCES)]
    assert {"network/applied", "network/removed", "floating-ip/withdrawn"} <= set(steps)

    for step in steps:
        daemon.restart(TUTTI_CRASH_AT=step)
        armed = daemon.process
        live_a_life(daemon, outside)
        assert daemon.process is not armed, f"it did not die at {step}"
        daemon.check_health()
