"""What a port may send and receive, tested with namespaces in place of guests."""

import contextlib
import socket
import time

import pytest

from harness.frames import arp, dhcp, ethernet, gets_through, icmp6, link_local, tagged, udp
from harness.plug import Plug, answer, ask, mirror

A, B = "02:00:00:00:00:0a", "02:00:00:00:00:0b"
ROUTER = "02:74:75:74:74:69"
ROUTER_ADVERT, NEIGHBOUR_SOLICIT, NEIGHBOUR_ADVERT, REDIRECT = 134, 135, 136, 137


@pytest.fixture(scope="module")
def plugs(shared_daemon):
    api = shared_daemon.api
    network = api.create("network", "lab", ipv4_cidr="10.1.0.0/24", ipv6_cidr="fd00:1::/64")
    with contextlib.ExitStack() as stack:
        ports = [
            api.create(
                "port",
                name,
                network="lab",
                mac_address=f"02:00:00:00:00:0{name}",
                ipv4_address=f"10.1.0.{int(name, 16)}",
                ipv6_address=f"fd00:1::{name}",
            )
            for name in "abc"
        ]
        yield [stack.enter_context(contextlib.closing(Plug(network, port))) for port in ports]


@pytest.fixture
def api(shared_daemon, plugs):
    yield shared_daemon.api
    for name in "abc":
        shared_daemon.api.update("port", name, security_groups=[], allowed_addresses=[], rate_limit=0)


HONEST = {
    "IPv4": udp(A, "10.1.0.10"),
    "IPv6": udp(A, "fd00:1::a"),
    "derived link-local": udp(A, link_local(A)),
    "made-up link-local": udp(A, "fe80::1234:5678:9abc:def0"),
    "ARP": arp(A, A, "10.1.0.10"),
    "DHCP request": dhcp(A, "0.0.0.0", (68, 67), A),
    "duplicate detection": icmp6(A, "::", NEIGHBOUR_SOLICIT, "fd00:1::a"),
    "neighbour advert": icmp6(A, "fd00:1::a", NEIGHBOUR_ADVERT, "fd00:1::a"),
}
FORGED = {
    "MAC": udp(B, "10.1.0.10"),
    "IPv4": udp(A, "10.1.0.11"),
    "IPv4 from nowhere": udp(A, "0.0.0.0"),
    "IPv6": udp(A, "fd00:1::b"),
    "neighbour's link-local": udp(A, link_local(B)),
    "ARP for a neighbour": arp(A, A, "10.1.0.11"),
    "ARP with a neighbour's MAC": arp(A, B, "10.1.0.10"),
    "advert for a neighbour": icmp6(A, "fd00:1::a", NEIGHBOUR_ADVERT, "fd00:1::b"),
    "advert for the router's link-local": icmp6(A, "fd00:1::a", NEIGHBOUR_ADVERT, link_local(ROUTER)),
    "DHCP for a neighbour": dhcp(A, "10.1.0.10", (68, 67), B),
    "VLAN tag": tagged(udp(A, "10.1.0.10"), 0),
    "unknown protocol": ethernet(A, 0x88B5, b"anything" * 8),
}
IMPOSTORS = {
    "DHCP server": dhcp(A, "10.1.0.10", (67, 68), B),
    "DHCP server on another port": dhcp(A, "10.1.0.10", (4000, 68), B),
    "DHCPv6 server": udp(A, link_local(A), (547, 546)),
    "router advert": icmp6(A, link_local(A), ROUTER_ADVERT),
    "redirect": icmp6(A, link_local(A), REDIRECT),
    "gateway's IPv4": udp(A, "10.1.0.1"),
    "ARP for the gateway": arp(A, A, "10.1.0.1"),
    "advert for the gateway": icmp6(A, "fd00:1::a", NEIGHBOUR_ADVERT, "fd00:1::1"),
}


def passing(named_frames, plugs):
    return [name for name, frame in named_frames.items() if gets_through(frame, plugs[0], plugs[1])]


def test_only_honest_frames_get_through(plugs):
    assert passing(HONEST, plugs) == list(HONEST)
    assert passing(FORGED, plugs) == []
    assert passing(IMPOSTORS, plugs) == []


def test_allowed_addresses_may_be_used_but_make_nobody_a_router(api, plugs):
    extra = {
        "IPv4": udp(A, "10.1.0.200"),
        "ARP": arp(A, A, "10.1.0.200"),
        "IPv6": udp(A, "fd00:9::5"),
        "advert": icmp6(A, "fd00:1::a", NEIGHBOUR_ADVERT, "fd00:9::5"),
    }
    assert passing(extra, plugs) == []
    api.update("port", "a", allowed_addresses=["10.1.0.200", "fd00:9::/64"])
    assert passing(extra, plugs) == list(extra)
    assert passing(FORGED, plugs) == []
    api.update("port", "a", allowed_addresses=["0.0.0.0/0", "::/0"])
    assert passing(IMPOSTORS, plugs) == []
    assert gets_through(udp(A, "192.0.2.7"), plugs[0], plugs[1])


def test_a_security_group_lets_in_only_its_rules_and_replies(api, plugs):
    a, b, c = plugs
    api.create(
        "security-group",
        "web",
        ingress=[
            {"protocol": "TCP", "ports": "80"},
            {"protocol": "UDP", "ports": "81-82", "cidr": c.address},
        ],
    )
    api.update("port", "a", security_groups=["web"])
    with mirror(a, 80), mirror(a, 81), mirror(b, 90):
        assert answer(b, a.address, 80) == b.address
        assert answer(b, a.address6, 80) == b.address6
        assert answer(c, a.address, 81, udp=True) == c.address
        assert ask(b, a.address, 81, udp=True) is None
        assert ask(b, a.address, 81) is None
        assert ask(b, a.address6, 81) is None
        assert answer(a, b.address, 90, udp=True) == a.address
        assert a.lease() == a.address


def test_a_rule_that_names_a_group_follows_its_members(api, plugs):
    a, b, c = plugs
    api.create("security-group", "clients")
    api.create(
        "security-group", "db", ingress=[{"group": "clients"}, {"protocol": "ICMP", "same_group": True}]
    )
    api.update("port", "a", security_groups=["db"])
    api.update("port", "c", security_groups=["db"])
    with mirror(a, 80):
        assert ask(b, a.address, 80) is None
        api.update("port", "b", security_groups=["clients"])
        assert answer(b, a.address, 80) == b.address
        assert ask(c, a.address, 80) is None
        c.run("busybox", "ping", "-c1", "-W30", a.address)


def test_egress_rules_restrict_what_a_port_opens(api, plugs):
    a, b, _ = plugs
    api.create("security-group", "locked", ingress=[{}], egress=[{"protocol": "TCP", "ports": "80"}])
    api.update("port", "a", security_groups=["locked"])
    with mirror(b, 80), mirror(b, 81), mirror(a, 82):
        assert answer(a, b.address, 80) == a.address
        assert ask(a, b.address, 81) is None
        assert answer(b, a.address, 82) == b.address
        assert b.address in a.resolve("b.internal", "10.1.0.1")


def test_taking_a_rule_away_stops_an_open_flow(api, plugs):
    a, b, _ = plugs
    api.create("security-group", "game", ingress=[{"protocol": "UDP", "ports": "80"}])
    api.update("port", "a", security_groups=["game"])
    with mirror(a, 80), b.socket(socket.AF_INET, socket.SOCK_DGRAM) as player:
        player.connect((a.address, 80))
        player.settimeout(30)
        player.send(bytes(5000))  # In fragments.
        assert player.recv(100).decode() == b.address
        api.update("security-group", "game", ingress=[])
        player.settimeout(1)
        player.send(b"again")
        with pytest.raises(TimeoutError):
            player.recv(100)


def flood(sender, receiver):
    """Sends 3 MB, and returns how many bytes arrived and how many seconds that took."""
    arrived = []
    with sender.socket(socket.AF_INET, socket.SOCK_DGRAM) as out, receiver.socket(
        socket.AF_INET, socket.SOCK_DGRAM
    ) as sink:
        sink.setsockopt(socket.SOL_SOCKET, 33, 64 << 20)  # SO_RCVBUFFORCE, so that only the limit drops any.
        sink.bind(("", 9))
        sink.settimeout(0.5)
        start = time.monotonic()
        for _ in range(3000):
            out.sendto(bytes(1000), (receiver.address, 9))
        seconds = time.monotonic() - start
        with contextlib.suppress(TimeoutError):
            while True:
                arrived.append(len(sink.recv(2000)))
    return sum(arrived), seconds


def test_a_rate_limit_holds_in_both_directions(api, plugs):
    a, b, c = plugs
    rate = 100_000
    api.update("port", "a", rate_limit=rate)
    for sender, receiver in (a, b), (b, a), (b, c):
        with mirror(receiver, 80):
            answer(sender, receiver.address, 80)  # So that no packet waits for ARP.
        arrived, seconds = flood(sender, receiver)
        if a in (sender, receiver):
            assert rate < arrived <= rate * (1 + seconds) + (128 << 10)
        else:
            assert arrived == 3_000_000
