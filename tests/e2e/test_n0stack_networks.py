"""n0stack's NetworkService, as a tenant. test_n0stack_guests.py shows the addresses in a guest."""

import ipaddress

import pytest

from harness import refused
from harness.n0stack import N0stack, state

RANGES = {"ipv4_cidr": "10.7.0.0/24", "ipv6_cidr": "fd00:7::/64"}


@pytest.fixture
def tenant(shared_daemon):
    return N0stack.new_tenant(shared_daemon)


def test_a_network_comes_and_goes_on_the_host(tenant):
    networks, daemon = tenant.networks, tenant.daemon
    assert networks.names() == []
    before = daemon.footprint()
    created = networks.send("Create*", "lan", {**RANGES, "network_interfaces": [{"name": "first"}]})
    assert state(created) == "CREATING"
    assert list(tenant.interfaces("lan")) == ["first"] and networks.names() == ["lan"]
    native = daemon.cli_json("network", "get", "lan", "--project", tenant.project)
    assert native["spec"].items() >= RANGES.items()
    made = daemon.footprint() - before
    assert any("dnsmasq" in str(trace) for trace in made), made

    with refused("FAILED_PRECONDITION", "first"):
        networks.call("Delete*", "lan")
    assert state(tenant.release("lan", "first")) == "RELEASING_NETWORK_INTERFACE"
    assert tenant.interfaces("lan") == {}
    networks.delete("lan")
    assert not any("dnsmasq" in str(trace) for trace in made & daemon.footprint())
    with refused("NOT_FOUND", "lan"):
        networks.get("lan")
    with refused("NOT_FOUND", "project"):
        tenant.api.ListNetworks(project="default")


@pytest.mark.parametrize("fields, word", [
    ({}, "ipv4_cidr or ipv6_cidr"), ({"ipv4_cidr": "10.7.0.0"}, "ipv4_cidr"),
    ({"ipv6_cidr": "10.7.0.0/24"}, "family"),
    ({**RANGES, "network_interfaces": [{"name": "a"}, {"name": "b", "ipv4_address": "10.8.0.2"}]},
     "outside")])
def test_a_bad_network_leaves_nothing(tenant, fields, word):
    with refused("INVALID_ARGUMENT", word):
        tenant.networks.create("lan", **fields)
    assert tenant.networks.names() == [] and tenant.daemon.api.list("port", project=tenant.project) == []


def test_update_changes_labels_but_no_range(tenant):
    networks = tenant.networks
    networks.create("lan", **RANGES)
    networks.update("lan", labels={"a": "1"}, ipv4_cidr=RANGES["ipv4_cidr"])
    assert dict(networks.get("lan").labels) == {"a": "1"}
    with refused("INVALID_ARGUMENT", "ipv4_cidr cannot be changed"):
        networks.update("lan", ipv4_cidr="10.8.0.0/24")
    with refused("INVALID_ARGUMENT", "read-only"):
        networks.update("lan", ["network_interfaces"])


def test_reserve_fills_in_blanks_and_refuses_duplicates(tenant):
    tenant.networks.create("lan", **RANGES)
    assert state(tenant.reserve("lan", "auto", labels={"a": "1"})) == "RESERVING_NETWORK_INTERFACE"
    chosen = {"hardware_address": "52:54:00:00:00:07", "ipv4_address": "10.7.0.77",
              "ipv6_address": "fd00:7::77"}
    tenant.reserve("lan", "fixed", **chosen)
    interfaces = tenant.interfaces("lan")
    assert {field: getattr(interfaces["fixed"], field) for field in chosen} == chosen
    auto = interfaces["auto"]
    assert auto.hardware_address.startswith("52:54:") and dict(auto.labels) == {"a": "1"}
    assert ipaddress.ip_address(auto.ipv4_address) in ipaddress.ip_network(RANGES["ipv4_cidr"])
    assert ipaddress.ip_address(auto.ipv6_address) in ipaddress.ip_network(RANGES["ipv6_cidr"])

    for code, field, value in [
            ("ALREADY_EXISTS", "hardware_address", chosen["hardware_address"]),
            ("RESOURCE_EXHAUSTED", "ipv4_address", "10.7.0.77"),
            ("RESOURCE_EXHAUSTED", "ipv6_address", "fd00:7::77"),
            ("INVALID_ARGUMENT", "ipv4_address", "10.8.0.2"),
            ("INVALID_ARGUMENT", "hardware_address", "52:54")]:
        with refused(code, field):
            tenant.reserve("lan", "other", **{field: value})
    with refused("ALREADY_EXISTS", "auto"):
        tenant.reserve("lan", "auto")
    with refused("INVALID_ARGUMENT", "name"):
        tenant.reserve("lan", "")
    with refused("NOT_FOUND", "wan"):
        tenant.reserve("wan", "other")

    tenant.release("lan", "fixed")
    assert list(tenant.interfaces("lan")) == ["auto"]
    with refused("NOT_FOUND", "fixed"):
        tenant.release("lan", "fixed")
    tenant.reserve("lan", "other", **chosen)


def test_two_networks_each_have_an_eth0(tenant):
    for name, address in (("one", "10.7.0.11"), ("two", "10.7.0.22")):
        tenant.networks.create(name, **RANGES)
        tenant.reserve(name, "eth0", ipv4_address=address)
    assert tenant.daemon.api.get("port", "eth0", tenant.project).spec.network == "one"
    tenant.release("one", "eth0")
    assert tenant.interfaces("one") == {}
    assert tenant.interfaces("two")["eth0"].ipv4_address == "10.7.0.22"
    with refused("ALREADY_EXISTS"):
        tenant.reserve("two", "eth0")
    tenant.release("two", "eth0")
    assert tenant.interfaces("two") == {}


def test_a_native_port_never_gives_a_network_two_interfaces_of_one_name(tenant):
    for name in ("one", "two"):
        tenant.networks.create(name, **RANGES)
        tenant.reserve(name, "eth0")
    tenant.release("one", "eth0")
    tenant.networks.wait("one")
    tenant.daemon.api.create("port", "eth0", project=tenant.project, network="two")
    names = list(tenant.interfaces("two"))
    assert len(names) == 2
    for name in reversed(names):
        tenant.release("two", name)
    assert tenant.interfaces("two") == {}


def test_too_many_interfaces_for_one_request_leave_nothing(tenant):
    with refused("INVALID_ARGUMENT", "smaller steps"):
        tenant.networks.create("lan", **RANGES, network_interfaces=[{"name": f"n{n}"} for n in range(40)])
    assert tenant.networks.names() == []


def test_a_shared_network_shows_each_project_its_own_interfaces(tenant):
    daemon = tenant.daemon
    daemon.api.create("network", "campus", shared=True)
    daemon.api.create("port", "private", network="campus")
    shown = tenant.reserve("default/campus", "mine")
    assert [interface.name for interface in shown.network_interfaces] == ["mine"]
    assert not tenant.api.GetNetwork(project="default", name="campus").network_interfaces
    assert list(N0stack(daemon, "default").interfaces("campus")) == ["private"]
    with refused("NOT_FOUND"):
        tenant.release("default/campus", "private")
