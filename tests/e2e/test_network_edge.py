"""`--uplink nat`: the way out, floating IPs and forwards, and what keeps tenants and the host apart."""

import contextlib
import socket

import pytest

from harness import refused, run, wait_until
from harness.plug import Plug, answer, ask, mirror, start_dnsmasq

RANGE = "10.1.0.0/24"
SERVERS = """socat TCP-LISTEN:80,fork,reuseaddr SYSTEM:hostname &
             socat -t30 UDP-RECVFROM:7,fork,reuseaddr SYSTEM:'read line; hostname'"""
FLAGS = """--uplink nat --floating-ips 198.51.100.64-198.51.100.70 --forward-ports 21000-21099
           --network-check-interval 1s"""


@pytest.fixture(scope="module")
def cloud(start_shared_daemon, outside):
    start_dnsmasq(outside, "--host-record=far.example,192.0.2.77")
    daemon = start_shared_daemon(*FLAGS.split(), "--dns-server", outside.address)
    for project in "red", "blue":
        daemon.api.create("project", project)
        daemon.api.create("network", "lab", project, ipv4_cidr=RANGE, ipv6_cidr="fd00:1::/64")
    return daemon


def port_of(guest):
    (port,) = [
        port
        for port in guest.daemon.api.list("port", project=guest.project)
        if port.spec.dns_name == guest.name
    ]
    return port.metadata.name


@pytest.fixture(scope="module")
def guests(cloud):
    """A guest in each project, both with the same address. They answer with their names."""
    pair = [cloud.launch(project, project=project, network="lab") for project in ("red", "blue")]
    for guest in pair:
        guest.background(SERVERS)
        wait_until(lambda: guest.succeeds("nc -w5 127.0.0.1 80 < /dev/null | grep ."), "the guest's server")
    assert pair[0].address == pair[1].address
    return pair


@pytest.fixture
def make(cloud, guests):
    """Creates resources that go when the test ends. A port comes as a Plug."""
    with contextlib.ExitStack() as stack:

        def create(kind, name, project="red", **spec):
            resource = cloud.api.create(kind, name, project, **spec)
            stack.callback(
                lambda: cloud.api.find(kind, name, project) and cloud.api.delete(kind, name, project)
            )
            if kind != "port":
                return resource
            return stack.enter_context(
                contextlib.closing(Plug(cloud.api.get("network", spec["network"], project), resource))
            )

        yield create


def fetch(guest, address, port, patience=30):
    return guest.run(f"socat -T{patience} -u TCP:{address}:{port},connect-timeout={patience} - || true")


def test_a_guest_reaches_a_server_outside_and_its_names(cloud, guests, outside):
    red = guests[0]
    assert cloud.api.get("network", "lab", "red").status.has_uplink
    with mirror(outside, 8000):
        assert fetch(red, outside.address, 8000) == outside.host_address
        wait_until(
            lambda: fetch(red, f"[{outside.address6}]", 8000, 5) == outside.host_address6, "IPv6 through NAT"
        )
    assert "192.0.2.77" in red.run("nslookup -type=a far.example")


def test_a_floating_ip_and_a_udp_forward_reach_a_guest_until_a_group_stops_them(cloud, guests, make, outside):
    api, red = cloud.api, guests[0]
    floating = make("floating-ip", "web", port=port_of(red)).spec.address
    forward = make(
        "port-forward", "game", port=port_of(red), protocol="UDP", target_port=7
    ).spec.external_port
    assert answer(outside, floating, 80) == "red"
    assert answer(outside, outside.host_address, forward, udp=True) == "red"
    with mirror(outside, 8000):
        assert fetch(red, outside.address, 8000) == floating

    make("security-group", "wall")
    api.update("port", port_of(red), "red", security_groups=["wall"])
    try:
        assert ask(outside, floating, 80, timeout=3) is None
        assert ask(outside, outside.host_address, forward, udp=True, timeout=3) is None
        assert red.run("hostname") == "red"  # `vm ssh` still gets in.
        api.update("security-group", "wall", "red", ingress=[{"protocol": "UDP", "ports": "7"}])
        assert answer(outside, outside.host_address, forward, udp=True) == "red"
        assert ask(outside, floating, 80, timeout=3) is None
    finally:
        api.update("port", port_of(red), "red", security_groups=[])


def test_tenants_with_one_range_do_not_reach_each_other(guests, make):
    red, blue = guests
    neighbour = make("port", "neighbour", network="lab", ipv4_address="10.1.0.50")
    with mirror(neighbour, 80):
        assert fetch(red, neighbour.address, 80) == red.address
        assert fetch(blue, neighbour.address, 80, patience=3) == ""
    assert answer(neighbour, blue.address, 80) == "red"
    assert not blue.succeeds("nslookup -type=a red.internal")


def test_one_tenants_flow_does_not_open_the_others_firewall(cloud, guests, make):
    """Red's guest calls its neighbour from behind a wall. In blue's network the answer is no reply."""
    red, blue = guests
    sockets = {}
    with contextlib.ExitStack() as stack:
        for guest in guests:
            make("security-group", "wall", guest.project)
            neighbour = make("port", "neighbour", guest.project, network="lab", ipv4_address="10.1.0.51")
            sockets[guest] = stack.enter_context(neighbour.socket(socket.AF_INET, socket.SOCK_DGRAM))
            sockets[guest].bind(("", 5000))
            sockets[guest].connect((guest.address, 7))
            cloud.api.update("port", port_of(guest), guest.project, security_groups=["wall"])
            stack.callback(cloud.api.update, "port", port_of(guest), guest.project, security_groups=[])

        red.run("echo hello | socat -u - UDP:10.1.0.51:5000,sourceport=7,reuseaddr")
        sockets[red].settimeout(60)
        assert sockets[red].recv(100) == b"hello\n"
        for guest in guests:
            sockets[guest].send(b"?\n")
        assert sockets[red].recv(100) == b"red\n"
        sockets[blue].settimeout(3)
        with pytest.raises(TimeoutError):
            sockets[blue].recv(100)

        cloud.api.update("security-group", "wall", "blue", ingress=[{"protocol": "UDP"}])
        sockets[blue].settimeout(60)
        sockets[blue].send(b"?\n")
        assert sockets[blue].recv(100) == b"blue\n"


def test_a_guest_that_changes_its_address_is_cut_off(guests, outside):
    red = guests[0]
    script = f"""
        try() {{ ping -c1 -W$1 -I $2 10.1.0.1 > /dev/null && echo reached || echo cut; }}
        ip address add 10.1.0.99/24 dev eth0; try 3 10.1.0.99; ip address del 10.1.0.99/24 dev eth0
        mac=$(cat /sys/class/net/eth0/address)
        ip link set eth0 address 02:00:00:00:00:99; try 3 {red.address}; ip link set eth0 address $mac
        try 30 {red.address}"""
    assert red.run(script).split() == ["cut", "cut", "reached"]


def test_guests_cannot_reach_the_hosts_services_or_other_routers(guests, make, outside):
    guest = make("port", "probe", network="lab")
    with mirror(socket, 8000), mirror(outside, 8000):
        assert answer(outside, outside.host_address, 8000) == outside.address
        assert answer(guest, outside.address, 8000) == outside.host_address
        for address in outside.host_address, outside.host_address6, "198.19.0.1":
            assert ask(guest, address, 8000) is None
        assert ask(guest, outside.host_address, 8000, udp=True) is None
        assert fetch(guests[0], outside.host_address, 8000, patience=3) == ""
    for router in "198.19.0.2", "198.19.0.3":
        assert guest.run("busybox", "ping", "-c1", "-W1", router, check=False).returncode != 0


def test_a_forward_works_from_outside_the_host_and_other_guests(make, outside):
    server, neighbour = make("port", "server", network="lab"), make("port", "neighbour", network="lab")
    stranger = make("port", "stranger", "blue", network="lab")
    forward = make("port-forward", "game", port="server", protocol="TCP_AND_UDP", target_port=80)
    number = forward.spec.external_port
    assert 21000 <= number <= 21099 and forward.status.endpoint == f"{outside.host_address}:{number}"
    with mirror(server, 80):
        for udp in False, True:
            assert answer(outside, outside.host_address, number, udp) == outside.address
            for site in socket, neighbour, stranger, server:
                assert answer(site, outside.host_address, number, udp)
            assert answer(socket, "127.0.0.1", number, udp)


def test_a_forward_never_takes_the_port_of_a_host_service(cloud, make):
    make("port", "server", network="lab")
    with mirror(socket, 21050):
        with refused("FAILED_PRECONDITION", "21050", "program on the host"):
            cloud.api.create(
                "port-forward", "thief", "red", port="server", target_port=80, external_port=21050
            )
    make("port-forward", "web", port="server", target_port=80, external_port=21051)
    with socket.socket() as late, pytest.raises(OSError, match="in use"):
        late.bind(("", 21051))


def test_a_busy_udp_flow_follows_its_forward(cloud, make, outside):
    old, new = make("port", "old", network="lab"), make("port", "new", "blue", network="lab")
    with contextlib.ExitStack() as stack:
        player = stack.enter_context(outside.socket(socket.AF_INET, socket.SOCK_DGRAM))
        for project, name, server in ("red", "old", old), ("blue", "new", new):
            listener = stack.enter_context(server.socket(socket.AF_INET, socket.SOCK_DGRAM))
            listener.bind(("", 80))
            listener.settimeout(30)
            player.sendto(b"too early", (outside.host_address, 21060))
            make(
                "port-forward",
                "game",
                project,
                port=name,
                protocol="UDP",
                target_port=80,
                external_port=21060,
            )
            player.sendto(name.encode(), (outside.host_address, 21060))
            assert listener.recv(100).decode() == name
            cloud.api.delete("port-forward", "game", project)


def test_a_floating_ip_moves_carries_forwards_and_counts_bytes(cloud, make, outside):
    api = cloud.api
    make("network", "annex", ipv4_cidr="10.2.0.0/24")
    first, second = make("port", "first", network="lab"), make("port", "second", network="annex")
    address = make("floating-ip", "web", port="first").spec.address

    def exchange(server, port):
        with server.socket(socket.AF_INET, socket.SOCK_DGRAM) as inside, outside.socket(
            socket.AF_INET, socket.SOCK_DGRAM
        ) as client:
            inside.bind(("", 80))
            inside.settimeout(30)
            client.sendto(bytes(972), (address, port))
            inside.sendto(bytes(472), inside.recvfrom(2000)[1])

    def counted():
        status = api.get("floating-ip", "web", "red").status
        return status.received_bytes, status.sent_bytes

    exchange(first, 80)
    api.update("floating-ip", "web", "red", port="second")
    exchange(second, 80)
    api.update("floating-ip", "web", "red", port="")
    make(
        "port-forward",
        "web",
        port="second",
        protocol="UDP",
        target_port=80,
        external_port=443,
        floating_ip="web",
    )
    exchange(second, 443)
    wait_until(lambda: counted() == (3000, 1500), "the counters", timeout=30)
    cloud.restart()
    exchange(second, 443)
    wait_until(lambda: counted() == (4000, 2000), "the counters after a restart", timeout=30)

    api.delete("floating-ip", "web", "red")
    assert address not in run("ip", "neighbour", "show", "proxy").stdout + run("ip", "route").stdout


def test_floating_ips_count_against_the_quota(cloud, make):
    cloud.api.create("project", "small", quota={"floating_ips": 1})
    make("floating-ip", "first", "small")
    with refused("RESOURCE_EXHAUSTED", "quota", "floating_ips"):
        cloud.api.create("floating-ip", "second", "small")

    cloud.api.delete("floating-ip", "first", "small")
    assert make("floating-ip", "second", "small").spec.address.startswith("198.51.100.")


def test_an_isolated_network_has_no_way_out(cloud, make, outside):
    assert not make("network", "vault", isolated=True).status.has_uplink
    guest = make("port", "inmate", network="vault")
    with mirror(outside, 8000):
        assert ask(guest, outside.address, 8000) is None
        assert cloud.api.update("network", "vault", "red", isolated=False).status.has_uplink
        assert answer(guest, outside.address, 8000) == outside.host_address


def test_doctor_recognises_a_firewall_that_drops_forwarded_traffic(cloud, make, outside):
    guest = make("port", "probe", network="lab")
    run(
        "nft",
        "add table inet office;",
        "add chain inet office through { type filter hook forward priority 0; policy drop; }",
    )
    try:
        with mirror(outside, 8000):
            assert ask(guest, outside.address, 8000) is None
            report = cloud.cli("doctor", check=False)
            assert report.returncode != 0 and "office" in report.stdout
            for rule in 'iifname "tt*" accept', 'oifname "tt*" accept':
                assert rule in report.stdout
                run("nft", f"insert rule inet office through {rule}")
            cloud.cli("doctor")
            assert answer(guest, outside.address, 8000) == outside.host_address
    finally:
        run("nft", "delete table inet office")


def test_our_rules_come_back_when_the_hosts_firewall_is_reloaded(make, outside):
    server = make("port", "server", network="lab")
    number = make("port-forward", "web", port="server", target_port=80).spec.external_port
    run("nft", "flush ruleset")
    with mirror(server, 80), mirror(socket, 8000):
        assert answer(outside, outside.host_address, number) == outside.address
        assert ask(server, outside.host_address, 8000) is None
