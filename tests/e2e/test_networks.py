"""Networks and ports: addresses, DHCP and DNS, and surviving the daemon, dnsmasq and the host."""

import contextlib
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from harness import phase, refused, run, wait_until
from harness.plug import Plug, answer, mirror, network_folder


def dnsmasq_pid(network):
    with contextlib.suppress(FileNotFoundError, ValueError):
        return int((network_folder(network) / "dnsmasq.pid").read_text())


def plug_into(api, network, name, **spec):
    return contextlib.closing(Plug(network, api.create("port", name, network=network.metadata.name, **spec)))


def test_guests_get_their_settings_and_ping_each_other_by_name(daemon):
    network = daemon.api.create("network", "lab", ipv4_cidr="10.1.0.0/24", ipv6_cidr="fd00:1::/64", mtu=1400)
    assert not network.status.has_uplink
    web, db = daemon.launch("web", network="lab"), daemon.launch("db", network="lab")
    ports = {port.spec.dns_name: port.spec for port in daemon.api.list("port")}

    assert f"from {ports['db'].ipv4_address}" in web.run("ping -4 -c1 -W30 db")
    assert f"from {ports['web'].ipv4_address}" in db.run("ping -4 -c1 -W30 web.internal")
    assert web.run("cat /sys/class/net/eth0/mtu") == "1400"
    for guest in web, db:
        wanted = f"{ports[guest.name].ipv6_address}/"
        wait_until(lambda: wanted in guest.run("ip -6 address | grep -v tentative"), "an address from DHCPv6")
    assert f"from {ports['db'].ipv6_address}" in web.run("ping -6 -c1 -W30 db")


def test_a_guest_on_an_ipv6_only_network_can_be_entered(daemon):
    daemon.api.create("network", "six", ipv6_cidr="fd00:6::/64")
    guest = daemon.launch("web", network="six", wait=False)
    guest.wait_ssh()
    assert "fd00:6::2/" in guest.run("ip -6 address")


def test_fifty_parallel_ports_get_fifty_addresses_and_a_full_network_says_so(daemon):
    api = daemon.api
    network = api.create("network", "lab", ipv4_cidr="10.1.0.0/26")
    with ThreadPoolExecutor(50) as pool:
        ports = list(pool.map(lambda n: api.create("port", f"p{n}", network="lab"), range(50)))
    assert len({port.spec.ipv4_address for port in ports}) == 50
    assert len({port.spec.mac_address for port in ports}) == 50
    with contextlib.closing(Plug(network, ports[-1])) as last:
        assert last.lease() == ports[-1].spec.ipv4_address

    for n in range(50, 61):
        api.create("port", f"p{n}", network="lab")
    with refused("RESOURCE_EXHAUSTED", "lab", "is full", "61"):
        api.create("port", "one-too-many", network="lab")


def test_the_address_of_a_deleted_port_is_leased_to_the_next(daemon):
    api = daemon.api
    network = api.create("network", "tiny", ipv4_cidr="10.1.0.0/30")
    for name in "first", "second":
        with plug_into(api, network, name) as guest:
            assert guest.lease() == "10.1.0.2"
            assert "10.1.0.2" in guest.resolve(f"{name}.internal", "10.1.0.1")
        api.delete("port", name)


def test_dnsmasq_outlives_the_daemon_is_adopted_and_is_restarted(daemon):
    api = daemon.api
    network = api.create("network", "lab", ipv4_cidr="10.1.0.0/24")
    with plug_into(api, network, "web") as web:
        first = dnsmasq_pid(network)
        daemon.kill()
        assert web.lease() == web.address

        daemon.start()
        db = api.create("port", "db", network="lab")
        wait_until(lambda: db.spec.ipv4_address in web.resolve("db.internal", "10.1.0.1"), "the new name")
        assert dnsmasq_pid(network) == first

        os.kill(first, signal.SIGKILL)
        wait_until(lambda: dnsmasq_pid(network) not in (first, None), "another dnsmasq", timeout=20)
        assert web.lease() == web.address


def test_everything_is_rebuilt_after_a_reboot(outside, start_daemon):
    daemon = start_daemon("--uplink", "nat", "--floating-ips", "198.51.100.64/28")
    api = daemon.api
    network = api.create("network", "lab")
    port = api.create("port", "web", network="lab")
    floating = api.create("floating-ip", "web", port="web").spec.address
    forwarded = api.create("port-forward", "web", port="web", target_port=80).spec.external_port

    daemon.cut_power()
    assert "tt" not in run("ip", "-brief", "link").stdout
    daemon.start()
    daemon.check_health()
    with contextlib.closing(Plug(network, port)) as web, mirror(web, 80):
        assert web.lease() == web.address
        assert answer(outside, floating, 80) == outside.address
        assert answer(outside, outside.host_address, forwarded) == outside.address


def test_a_service_that_started_while_the_daemon_was_down_keeps_its_port(outside, start_daemon):
    daemon = start_daemon("--uplink", "nat", "--network-check-interval", "1s")
    api = daemon.api
    with plug_into(api, api.create("network", "lab"), "web") as web, mirror(web, 80):
        number = api.create("port-forward", "web", port="web", target_port=80).spec.external_port
        daemon.stop()
        assert answer(outside, outside.host_address, number) == outside.address
        with socket.create_server(("", number)) as service:
            daemon.start()
            wait_until(lambda: phase(api.get("port-forward", "web")) == "FAILED", "the forward to give way")
            assert f"has taken port {number}" in api.get("port-forward", "web").status.reason
            with outside.call(socket.create_connection, (outside.host_address, number), 30):
                service.settimeout(30)
                accepted, peer = service.accept()
            accepted.close()
            assert peer[0] == outside.address
        assert answer(outside, outside.host_address, number) == outside.address
        wait_until(lambda: phase(api.get("port-forward", "web")) == "READY", "the forward to heal")


def test_the_host_still_takes_router_adverts_once_it_forwards_ipv6(outside, start_daemon):
    settings = Path("/proc/sys/net/ipv6/conf")
    (settings / "all/forwarding").write_text("0")
    (settings / outside.link / "accept_ra").write_text("1")
    api = start_daemon("--uplink", "nat").api
    api.create("network", "four")
    assert (settings / "all/forwarding").read_text() == "0\n"
    api.create("network", "six", ipv6_cidr="fd00:6::/64")
    assert (settings / "all/forwarding").read_text() == "1\n"
    assert (settings / outside.link / "accept_ra").read_text() == "2\n"


def test_two_daemons_share_a_machine(outside, start_daemon):
    first, second = start_daemon("--uplink", "nat"), start_daemon("--uplink", "nat")
    with contextlib.ExitStack() as stack:

        def serve(api):
            guest = stack.enter_context(plug_into(api, api.create("network", "lab"), "web"))
            stack.enter_context(mirror(guest, 80))
            return api.create("port-forward", "web", port="web", target_port=80).spec.external_port

        forwards = [serve(first.api)]
        second.api.create("network", "spare")  # A plug finds its network by a number that must differ.
        forwards.append(serve(second.api))
        assert forwards[0] != forwards[1]
        for port in forwards:
            assert answer(outside, outside.host_address, port) == outside.address
        first.delete_everything()
        assert answer(outside, outside.host_address, forwards[1]) == outside.address
    second.delete_everything()


@pytest.mark.parametrize(
    "flags, words",
    [
        (["--uplink", "eth0"], "none, nat or bridge:IFACE"),
        (["--uplink", "bridge:br0"], "--uplink-address"),
        (["--uplink", "nat", "--floating-ips", "192.0.2.9-192.0.2.1"], "--floating-ips"),
        (["--uplink", "nat", "--forward-ports", "70000-70010"], "--forward-ports"),
        (["--floating-ips", "192.0.2.0/28"], "--uplink"),
        (["--uplink", "nat", "--floating-ips", "198.51.100.0/24"], "198.51.100.1, which the host"),
    ],
)
def test_a_bad_flag_is_refused_at_the_start(outside, start_daemon, flags, words):
    assert words in start_daemon(*flags, start=False).refusal_to_start()


def test_doctor_finds_a_namespace_that_belongs_to_no_network(daemon):
    stray = network_folder(daemon.api.create("network", "lab")).with_name("999")
    stray.mkdir()
    report = daemon.cli("doctor", check=False)
    stray.rmdir()
    assert report.returncode != 0 and "999" in report.stdout
