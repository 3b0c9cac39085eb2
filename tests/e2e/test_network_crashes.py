"""The daemon is killed at each step of making and removing a network with everything that can be on it."""

import contextlib

import grpc

from harness import run, wait_until
from harness.plug import Plug, answer, mirror
from harness.wire import Box

RESOURCES = [
    ("network", {}),
    ("security-group", {"ingress": [{"protocol": "TCP", "ports": "80"}]}),
    ("port", {"network": "it", "security_groups": ["it"]}),
    ("floating-ip", {"port": "it"}),
    ("port-forward", {"port": "it", "target_port": 80}),
]
MACHINE = "52:54:00:aa:00:01"
PROVISIONING = [
    ("network", {"provisioning": True, "ipv4_cidr": "10.61.0.0/24"}),
    ("port", {"network": "it", "machine": {"mac_address": MACHINE, "boot_script": "#!ipxe\nshell\n"}}),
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


@contextlib.contextmanager
def existing(daemon, resources):
    """Makes the resources in order, each named "it", and removes them in the opposite one."""
    api = daemon.api
    made = {}
    for kind, spec in resources:
        insist(
            daemon,
            lambda: api.create(kind, "it", wait=False, **spec),
            lambda: api.find(kind, "it") and made.setdefault(kind, api.wait_ready(kind, "it")),
        )
    yield made
    for kind, _ in reversed(resources):
        insist(daemon, lambda: request_deletion(api, kind), lambda: api.find(kind, "it") is None)
    for listing in "link", "route", "neighbour show proxy":
        shown = run("ip", *listing.split()).stdout
        assert " tt" not in shown and "proxy" not in shown


def kill_at_each_step(daemon, resources, use):
    """Learns the steps from one life of the resources, then dies at each in turn. Returns the steps."""

    def live_a_life():
        with existing(daemon, resources) as made:
            use(made)

    before = len(daemon.steps())
    live_a_life()
    steps = [step for step in dict.fromkeys(daemon.steps()[before:]) if step.split("/")[0] in dict(resources)]
    for step in steps:
        daemon.restart(TUTTI_CRASH_AT=step)
        armed = daemon.process
        live_a_life()
        assert daemon.process is not armed, f"it did not die at {step}"
        daemon.check_health()
    return set(steps)


def test_a_kill_at_each_step_leaves_nothing_stuck_or_leaked(outside, start_daemon):
    def reach_the_port(made):
        with contextlib.closing(Plug(made["network"], made["port"])) as guest, mirror(guest, 80):
            forwarded = made["port-forward"].spec.external_port
            assert answer(outside, made["floating-ip"].spec.address, 80) == outside.address
            assert answer(outside, outside.host_address, forwarded) == outside.address

    daemon = start_daemon("--uplink", "nat", "--floating-ips", "198.51.100.64")

    steps = kill_at_each_step(daemon, RESOURCES, reach_the_port)

    assert {"network/applied", "network/removed", "floating-ip/withdrawn"} <= steps


def test_nor_does_it_on_a_provisioning_network(rack, start_daemon):
    def take_a_lease(_):
        with contextlib.closing(Box(rack.bridge, MACHINE)) as machine:
            assert machine.offer().address == "10.61.0.1"

    daemon = start_daemon("--provisioning-interface", rack.bridge)

    steps = kill_at_each_step(daemon, PROVISIONING, take_a_lease)

    assert {"network/applied", "network/removed", "port/applied", "port/withdrawn"} <= steps
