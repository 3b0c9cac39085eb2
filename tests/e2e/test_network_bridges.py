"""Using a bridge that the host already has: as the uplink, and as an external network."""

import contextlib
import socket
from pathlib import Path

import pytest

from harness import Machine, run, wait_until
from harness.frames import arp, dhcp, gets_through, udp
from harness.plug import Plug, answer, ask, mirror, start_dnsmasq

HOST, SERVER, UPLINK = "192.0.2.2", "192.0.2.1", "192.0.2.3"
FOREIGN_TABLE = "table inet office {\n\tchain input {\n\t\ttcp dport 23 drop\n\t}\n}\n"


def bridge_identity():
    return [Path("/sys/class/net/br0", name).read_text() for name in ("address", "mtu")]


@pytest.fixture
def campus():
    """A LAN's server with DHCP, and the host on that LAN through br0. The host must end as it began."""
    with contextlib.closing(Machine()) as server, contextlib.ExitStack() as stack:
        run(
            "ip",
            "-batch",
            "-",
            input=f"""link add br0 type bridge
            link add nic0 address e2:00:00:00:00:01 mtu 4000 type veth peer eth0 mtu 4000 netns {server.pid}
            link set nic0 master br0 up
            address add {HOST}/24 dev br0
            link set br0 up\n""",
        )
        for link in "br0", "nic0":
            stack.callback(run, "ip", "link", "delete", link)
        run("nft", "-f", "-", input=FOREIGN_TABLE)
        stack.callback(run, "nft", "delete table inet office")
        server.run("ip", "-batch", "-", input=f"address add {SERVER}/24 dev eth0\nlink set eth0 up\n")
        start_dnsmasq(server, "--dhcp-range=192.0.2.100,192.0.2.150", "--host-record=far.example,192.0.2.77")
        yield server
        assert run("nft", "list", "ruleset").stdout == FOREIGN_TABLE


def test_the_uplink_is_a_bridge(campus, start_daemon):
    before = bridge_identity()
    flags = f"--uplink bridge:br0 --uplink-address {UPLINK}/24 --uplink-gateway {SERVER}"
    api = start_daemon(*flags.split(), "--floating-ips", "192.0.2.64/30", "--dns-server", SERVER).api
    network = api.create("network", "lab", ipv4_cidr="10.1.0.0/24")
    assert network.status.has_uplink and bridge_identity() == before
    with contextlib.closing(Plug(network, api.create("port", "web", network="lab"))) as web:
        with mirror(web, 80), mirror(campus, 8000), mirror(socket, 8000):
            assert answer(web, SERVER, 8000) == UPLINK
            assert "192.0.2.77" in web.resolve("far.example", "10.1.0.1")
            assert answer(campus, HOST, 8000) == SERVER
            assert ask(web, HOST, 8000) is None

            forward = api.create("port-forward", "web", port="web", target_port=80)
            assert forward.status.endpoint == f"{UPLINK}:{forward.spec.external_port}"
            assert answer(campus, UPLINK, forward.spec.external_port) == SERVER
            assert answer(socket, UPLINK, forward.spec.external_port) == HOST

            floating = api.create("floating-ip", "web", port="web").spec.address
            assert answer(campus, floating, 80) == SERVER
            assert answer(web, SERVER, 8000) == floating
            assert ask(web, HOST, 8000) is None


def test_the_operator_changes_the_uplink(campus, start_daemon):
    daemon = start_daemon("--uplink", "nat")
    network = daemon.api.create("network", "lab")
    with contextlib.closing(Plug(network, daemon.api.create("port", "web", network="lab"))) as web, mirror(
        campus, 8000
    ):
        assert answer(web, SERVER, 8000) == HOST
        daemon.flags = ["--uplink", "bridge:br0", "--uplink-address", f"{UPLINK}/24"]
        daemon.restart()
        assert answer(web, SERVER, 8000) == UPLINK
        daemon.flags = []
        daemon.restart()
        wait_until(lambda: not daemon.api.get("network", "lab").status.has_uplink, "the status to follow")
        assert ask(web, SERVER, 8000) is None
        assert "tt" not in run("ip", "-brief", "link").stdout


def test_an_external_network_puts_guests_on_the_lan(campus, start_daemon):
    before = bridge_identity()
    daemon = start_daemon("--network-check-interval", "1s")
    api = daemon.api
    network = api.create("network", "campus", bridge="br0", shared=True)
    assert network.status.mtu == 4000 and bridge_identity() == before

    api.create("project", "class")
    script = "#!/bin/sh\nsocat TCP-LISTEN:80,fork SYSTEM:hostname < /dev/null > /dev/null 2>&1 &\n"
    daemon.launch("student", project="class", network="default/campus", user_data=script.encode())
    (address,) = wait_until(lambda: api.list("port", project="class")[0].status.leased_addresses, "its lease")
    assert answer(campus, address, 80) == "student"

    with contextlib.ExitStack() as stack:
        a, b = (
            stack.enter_context(contextlib.closing(Plug(network, api.create("port", name, network="campus"))))
            for name in "ab"
        )
        own = a.lease()
        assert gets_through(udp(a.mac, own), a, b)
        for forged in udp(a.mac, address), arp(a.mac, a.mac, SERVER), dhcp(a.mac, own, (67, 68), b.mac):
            assert not gets_through(forged, a, b)

        a.run("ip", "address", "add", f"{own}/24", "dev", "eth0")
        with mirror(socket, 8000), mirror(a, 80):
            assert answer(campus, HOST, 8000) == SERVER
            assert answer(socket, own, 80) == HOST
            assert ask(a, HOST, 8000) is None
            api.create("security-group", "wall")
            api.update("port", "a", security_groups=["wall"])
            assert ask(campus, own, 80) is None
            assert answer(a, address, 80) == "student"


@pytest.mark.parametrize("device, words", [("nic0", "nic0 is not a bridge"), ("br9", "no bridge called br9")])
def test_an_external_network_needs_a_bridge(campus, daemon, device, words):
    daemon.api.create("network", "campus", bridge=device, wait=False)
    assert words in daemon.api.wait_failed("network", "campus")
    daemon.api.delete("network", "campus")
