"""HCloud-Classic's Harp. The server's nodes never boot: namespaces with their MACs stand in for them."""

import contextlib
import datetime
import json
from types import SimpleNamespace

import pytest

from harness import run, wait_until
from harness.hcc import Hcc, HccError, fails
from harness.hcc_aims import NO_UUID
from harness.plug import answer, ask, mirror, network_folder
from harness.servers import add_blank_image, register_node
from harness.wire import Box, transfer

CLASS_C = "255.255.255.0"
GATEWAY, LEADER = "10.71.0.254", "10.71.0.1"
# The pool is on the uplink's LAN, and users know it by other addresses.
SETTING = dict(ext_ifaceIP_address="198.51.100.2", netmask=CLASS_C, gateway_address="198.51.100.1",
               internal_startIP_address="198.51.100.64", internal_endIP_address="198.51.100.66",
               external_startIP_address="203.0.113.10", external_endIP_address="203.0.113.12")
PUBLIC, INTERNAL = "203.0.113.11", "198.51.100.65"
MIB = 1 << 20


def subnet(network, **fields):
    prefix = network.rpartition(".")[0]
    return {"groupID": 1, "networkIP": network, "netmask": CLASS_C, "gateway": f"{prefix}.254",
            "next_server": f"{prefix}.253", "name_server": "10.9.9.9", "subnet_name": "spare", **fields}


@pytest.fixture(scope="module")
def cloud(rack, outside, start_shared_daemon):
    run("ip", "address", "add", "192.168.90.2/24", "dev", rack.bridge)
    return start_shared_daemon("--provisioning-interface", rack.bridge, "--uplink", "nat",
                               "--network-check-interval", "1s")


@pytest.fixture
def harp(cloud):
    return Hcc(cloud.api)


@pytest.fixture(scope="module")
def site(cloud, rack):
    """A subnet with a server of two nodes."""
    harp = Hcc(cloud.api)
    lab = harp.CreateSubnet(subnet=subnet("10.71.0.0", subnet_name="lab", domain_name="lab.example")).subnet
    nodes = [rack.add(can_boot=False) for _ in range(2)]
    node_uuids = [register_node(harp, node) for node in nodes]
    add_blank_image(cloud, "os")
    server = cloud.api.create("server", "web", wait=False, network="lab", image="os",
                              nodes=[node.name for node in nodes])
    wait_until(lambda: nodes[0].chassis.is_on, "the leader to be powered on")
    with contextlib.ExitStack() as stack:
        boxes = [stack.enter_context(contextlib.closing(Box(rack.bridge, n.chassis.mac))) for n in nodes]
        boxes[0].take(LEADER, GATEWAY)
        yield SimpleNamespace(subnet=lab.UUID, server=server.metadata.uid, node_uuids=node_uuids, boxes=boxes,
                              leader=boxes[0])


@pytest.fixture
def spare(harp):
    made = harp.CreateSubnet(subnet=subnet("10.72.0.0", subnet_name="Spare net",
                                           domain_name="a.example")).subnet
    yield made
    if harp.GetSubnetList(subnet={"UUID": made.UUID}).subnet:
        harp.DeleteSubnet(UUID=made.UUID)


@pytest.fixture
def adaptive_ip(harp, site):
    harp.CreateAdaptiveIPSetting(adaptiveip_setting=SETTING)
    yield harp.CreateAdaptiveIPServer(serverUUID=site.server, publicIP=PUBLIC).adaptiveip_server
    harp.DeleteAdaptiveIPServer(serverUUID=site.server)


def router_addresses(cloud, uuid):
    (network,) = [network for network in cloud.api.list("network") if network.metadata.uid == uuid]
    return run("nsenter", f"--net={network_folder(network)}/router", "ip", "-4", "address", "show",
               "lan").stdout


def billed(harp, noun, server):
    """How this year's bill describes what the server has of that kind."""
    year = f"{datetime.datetime.now(datetime.timezone.utc):%y}"
    detail = json.loads(harp.GetBillingDetail(groupID=[1], billingType="yearly", dateStart=year).result)
    return [each[noun] for each in detail[f"detail_{noun}"] or []
            if each[f"{noun}_bill"]["server_uuid"] == server]


def test_there_is_no_setting_until_one_is_made_that_fits_the_uplink(cloud, harp):
    with fails(56016, "no pool"):
        harp.GetAdaptiveIPSetting()
    assert not harp.GetAdaptiveIPAvailableIPList().adaptiveip_availableip_list.available_ip
    for code, words, change in ((55005, "netmask is missing", {"netmask": ""}),
                                (52015, "outside 198.51.100.0/24", {"gateway_address": "198.51.101.1"}),
                                (52015, "does not have the address", {"ext_ifaceIP_address": "198.51.100.9"}),
                                (52015, "equally long", {"external_endIP_address": "203.0.113.13"})):
        with fails(code, words):
            harp.CreateAdaptiveIPSetting(adaptiveip_setting={**SETTING, **change})

    made = harp.CreateAdaptiveIPSetting(adaptiveip_setting=SETTING).adaptiveip_setting
    assert made == harp.GetAdaptiveIPSetting().adaptiveip_setting == type(made)(**SETTING)
    cloud.api.create("floating-ip", "native", address="198.51.100.64")
    assert harp.GetAdaptiveIPAvailableIPList().adaptiveip_availableip_list.available_ip == [PUBLIC,
                                                                                            "203.0.113.12"]
    cloud.api.delete("floating-ip", "native")


def test_a_subnet_is_a_network_with_a_router_until_it_is_deleted(cloud, harp, spare):
    assert "10.72.0.254/24" in router_addresses(cloud, spare.UUID)
    assert harp.GetSubnet(UUID=spare.UUID).subnet == spare
    assert (spare.next_server, spare.subnet_name, spare.serverUUID) == ("10.72.0.253", "Spare net", "")

    assert harp.DeleteSubnet(UUID=spare.UUID).subnet == spare
    assert spare.UUID not in [network.metadata.uid for network in cloud.api.list("network")]
    for call in harp.GetSubnet, harp.DeleteSubnet:
        with fails(56016, "does not exist"):
            call(UUID=spare.UUID)


def test_a_subnet_that_is_refused_claims_nothing(cloud, harp, spare):
    cloud.api.create("project", "small", quota={"networks": 0})
    before = harp.GetSubnetNum().num
    for code, words, fields in ((52038, "overlaps 10.72.0.0/24", subnet("10.72.0.0", netmask="255.255.0.0")),
                                (52038, "name_server", subnet("10.73.0.0", name_server="dns")),
                                (55005, "next_server is missing", subnet("10.73.0.0", next_server="")),
                                (55005, "cannot set UUID", subnet("10.73.0.0", UUID=NO_UUID)),
                                (55005, "CreateServer", subnet("10.73.0.0", serverUUID=NO_UUID)),
                                (55005, "does not exist", subnet("10.73.0.0", groupID=99)),
                                (55005, "quota", subnet("10.73.0.0", groupID=harp.group("small")))):
        with fails(code, words):
            harp.CreateSubnet(subnet=fields)
    assert harp.GetSubnetNum().num == before


def test_the_other_fields_of_a_subnet_have_an_effect_or_are_refused(harp, spare):
    assert harp.ValidCheckSubnet(subnet=subnet("10.73.0.0")).errorCode == 0
    assert harp.ValidCheckSubnet(subnet=subnet("10.73.0.0", name_server="dns")).errorCode == 1
    for wrong in ({"domain_name": "a b"}, {"subnet_name": "x" * 300}, {"groupID": 99}, {"OS": "os"},
                  {"serverUUID": NO_UUID}, {"UUID": NO_UUID}, {"created_at": {"seconds": 1}}):
        assert harp.ValidCheckSubnet(subnet=subnet("10.73.0.0", **wrong)).errorCode == 1, wrong
        edit = subnet("10.73.0.0", **{"UUID": spare.UUID, **wrong})
        assert harp.ValidCheckSubnet(subnet=edit, isUpdate=True).errorCode == 1, wrong
    assert harp.ValidCheckSubnet(subnet=spare, isUpdate=True).errorCode == 0
    with fails(55005, "cannot set created_at"):
        harp.UpdateSubnet(subnet={"UUID": spare.UUID, "subnet_name": "x", "created_at": {"seconds": 1}})
    with fails(55005, "has no leader_nodeUUID"):
        harp.UpdateSubnet(subnet={"UUID": spare.UUID, "serverUUID": "-", "leader_nodeUUID": NO_UUID})
    assert harp.UpdateSubnet(subnet=spare).subnet == spare


def test_a_subnet_that_the_host_cannot_make_is_taken_back(start_daemon):
    daemon = start_daemon("--provisioning-interface", "late0")
    with fails(52015, "no bridge called late0"):
        Hcc(daemon.api).CreateSubnet(subnet=subnet("10.73.0.0"))
    assert not daemon.api.list("network")
    run("ip", "link", "add", "late0", "type", "bridge")


def test_each_fault_of_a_subnet_has_its_code(harp, spare):
    cases = [subnet("10.73.0.0"), subnet("10.73.0.0", gateway=""), subnet("10.73.0.9"),
             subnet("10.73.0.0", netmask="255.255.255.254"), subnet("10.72.0.0"), subnet("203.0.113.0"),
             subnet("10.73.0.128", netmask="255.255.255.128"), subnet("10.73.0.0", gateway="10.73.0.255"),
             subnet("10.73.0.0", gateway="10.74.0.1"), subnet("192.168.90.0")]
    assert [harp.ValidCheckSubnet(subnet=case).errorCode for case in cases] == list(range(10))
    assert harp.ValidCheckSubnet(subnet=subnet("10.72.0.0", UUID=spare.UUID), isUpdate=True).errorCode == 0


def test_an_unbound_subnet_can_be_edited(cloud, harp, site, spare):
    edited = harp.UpdateSubnet(subnet={"UUID": spare.UUID, "networkIP": "10.74.0.0",
                                       "gateway": "10.74.0.9"}).subnet
    assert (edited.networkIP, edited.netmask, edited.domain_name) == ("10.74.0.0", CLASS_C, "")
    addresses = router_addresses(cloud, spare.UUID)
    assert "10.74.0.9/24" in addresses and "10.72." not in addresses
    with fails(52038, "overlaps"):
        harp.UpdateSubnet(subnet={"UUID": spare.UUID, "networkIP": "10.71.0.0", "gateway": GATEWAY})
    with fails(55005, "give addresses"):
        harp.UpdateSubnet(subnet={"UUID": spare.UUID})


def test_subnets_are_listed_newest_first_filtered_and_counted(harp, site, spare):
    def listed(**request):
        return [found.UUID for found in harp.GetSubnetList(**request).subnet]

    assert listed() == [spare.UUID, site.subnet]
    assert listed(row=1, page=2) == listed(subnet={"subnet_name": "LA"}) == [site.subnet]
    assert [found.UUID for found in harp.GetAvailableSubnetList(groupID=1).subnet] == [spare.UUID]
    assert harp.GetSubnetNum().num == harp.GetSubnetNum(groupID=1).num == 2
    with fails(55005, "page"):
        listed(row=1)
    for call in harp.GetAvailableSubnetList, harp.GetSubnetNum:
        with fails(55005, "does not exist"):
            call(groupID=99)


def test_a_bound_subnet_shows_its_server_and_stays_as_it_is(harp, site, spare):
    bound = harp.GetSubnetByServer(serverUUID=site.server).subnet
    assert (bound.UUID, bound.leader_nodeUUID, bound.OS) == (site.subnet, site.node_uuids[0], "os")
    binding = {"serverUUID": site.server, "leader_nodeUUID": site.node_uuids[0]}
    assert harp.UpdateSubnet(subnet={"UUID": site.subnet, **binding}).subnet == bound
    with fails(56016, "no rows in result set"):
        harp.GetSubnetByServer(serverUUID=NO_UUID)
    with fails(52039, "in use by server web"):
        harp.DeleteSubnet(UUID=site.subnet)
    for change in {"subnet_name": "other"}, {"serverUUID": "-", "leader_nodeUUID": "-"}:
        with fails(52039, "in use by server web"):
            harp.UpdateSubnet(subnet={"UUID": site.subnet, **change})
    with fails(52039, "cannot move"):
        harp.UpdateSubnet(subnet={"UUID": spare.UUID, **binding})
    with fails(55005, "no node of server web"):
        harp.UpdateSubnet(subnet={"UUID": site.subnet, **binding, "leader_nodeUUID": NO_UUID})


def test_the_dhcp_configuration_stops_and_starts_leases_and_boot(harp, site, spare):
    for _ in range(2):
        harp.DeleteDHCPDConf(subnetUUID=site.subnet)
    assert site.leader.offers() == []

    harp.CreateDHCPDConf(subnetUUID=site.subnet)
    (offer,) = site.leader.offers(ipxe=True, listen=3)
    assert (offer.address, offer.address_in(6), offer.options[15]) == (LEADER, "10.9.9.9", b"lab.example")
    assert b"sanboot" in site.leader.fetch(offer.boot_server, offer.boot_file)
    assert site.boxes[1].offer().address == "10.71.0.2"
    with fails(52035, "no server"):
        harp.CreateDHCPDConf(subnetUUID=spare.UUID)
    with fails(56016, "does not exist"):
        harp.DeleteDHCPDConf(subnetUUID=NO_UUID)


def test_an_adaptive_ip_answers_pings_and_is_where_the_leaders_traffic_comes_from(harp, site, adaptive_ip,
                                                                                  outside):
    assert (adaptive_ip.publicIP, adaptive_ip.privateIP, adaptive_ip.private_gateway) == (PUBLIC, LEADER,
                                                                                          GATEWAY)
    outside.run("ping", "-c1", "-w30", INTERNAL)
    with mirror(outside, 80), mirror(site.leader, 22):
        assert answer(site.leader, outside.address, 80) == INTERNAL
        assert ask(outside, INTERNAL, 22) is None

    assert harp.GetAdaptiveIPServer(serverUUID=site.server).adaptiveip_server == adaptive_ip
    (listed,) = harp.GetAdaptiveIPServerList(adaptiveip_server={"publicIP": "113.11"}).adaptiveip_server
    assert (listed.serverUUID, listed.status) == (site.server, "Using")
    assert harp.GetAdaptiveIPServerNum(groupID=1).num == 1
    with fails(52041, "already"):
        harp.CreateAdaptiveIPServer(serverUUID=site.server, publicIP="203.0.113.10")

    harp.DeleteAdaptiveIPServer(serverUUID=site.server)
    assert outside.run("ping", "-c1", "-W1", INTERNAL, check=False).returncode != 0
    assert PUBLIC in harp.GetAdaptiveIPAvailableIPList().adaptiveip_availableip_list.available_ip
    for code, words, call, request in (
            (56016, "has no AdaptiveIP", harp.GetAdaptiveIPServer, {"serverUUID": site.server}),
            (52038, "external range", harp.CreateAdaptiveIPServer,
             {"serverUUID": site.server, "publicIP": INTERNAL}),
            (52040, "does not exist", harp.CreateAdaptiveIPServer,
             {"serverUUID": NO_UUID, "publicIP": PUBLIC}),
            (56016, "does not exist", harp.DeleteAdaptiveIPServer, {"serverUUID": NO_UUID}),
            (55005, "group", harp.GetAdaptiveIPServerNum, {}),
            (55005, "page", harp.GetAdaptiveIPServerList, {"page": 1})):
        with fails(code, words):
            call(**request)


def test_forwardings_lead_to_the_leader_and_go_with_the_adaptive_ip(cloud, harp, site, adaptive_ip, outside):
    def forwarding(port, **fields):
        return {"serverUUID": site.server, "forwardTCP": True, "external_port": port, "internal_port": 22,
                "description": "ssh", **fields}

    def listed(**fields):
        found = harp.GetPortForwardingList(portForwarding={"serverUUID": site.server, **fields})
        return [each.external_port for each in found.portForwarding]

    harp.CreatePortForwarding(portForwarding=forwarding(2222))
    harp.CreatePortForwarding(portForwarding=forwarding(53, forwardUDP=True))
    assert (listed(), listed(forwardTCP=True), listed(description="web")) == ([53, 2222], [2222], [])
    with mirror(site.leader, 22):
        assert answer(outside, INTERNAL, 2222) == answer(outside, INTERNAL, 53, udp=True) == outside.address
        assert ask(outside, INTERNAL, 2222, udp=True) is None
        harp.DeletePortForwarding(portForwarding=forwarding(2222))
        assert ask(outside, INTERNAL, 2222) is None

    for code, words, fields in ((52041, "forwarded already",
                                 forwarding(53, forwardTCP=False, forwardUDP=True)),
                                (55005, "1 to 65535", forwarding(65536)),
                                (55005, "forwardTCP", forwarding(80, forwardTCP=False)),
                                (55005, "master", forwarding(80, serverUUID="master"))):
        with fails(code, words):
            harp.CreatePortForwarding(portForwarding=fields)
    with fails(55005, "cannot set internal_port", "22"):
        harp.DeletePortForwarding(portForwarding=forwarding(53, internal_port=23))
    with fails(52041, "not forwarded"):
        harp.DeletePortForwarding(portForwarding=forwarding(2222))
    with fails(55005, "serverUUID is missing"):
        harp.GetPortForwardingList()

    harp.DeleteAdaptiveIPServer(serverUUID=site.server)
    wait_until(lambda: not cloud.api.list("port-forward"), "the forwards to go")
    with fails(52041, "no public address"):
        harp.CreatePortForwarding(portForwarding=forwarding(2222))


def test_the_bill_shows_an_adaptive_ip_as_harp_and_violin_do(harp, site, adaptive_ip):
    harp.UpdateServer(server={"UUID": site.server, "server_name": "Web shop"})
    assert wait_until(lambda: billed(harp, "adaptive_ip", site.server), "the address to be billed") == [
        {"server_name": "Web shop", "public_ip": PUBLIC, "private_ip": LEADER, "private_gateway": GATEWAY}]


def test_a_known_transfer_shows_in_the_days_traffic_and_on_the_bill(harp, site, outside):
    today = datetime.datetime.now(datetime.timezone.utc)

    def traffic():
        """Tomorrow counts too, in case midnight falls within the test."""
        sent = received = 0
        for day in today, today + datetime.timedelta(days=1):
            with contextlib.suppress(HccError):
                found = harp.GetTraffic(serverUUID=site.server, day=day.strftime("%y%m%d")).traffic
                sent, received = sent + found.txKB, received + found.rxKB
        return sent, received

    transfer(site.leader, outside, outside.address, up=4 * MIB, down=8 * MIB)
    wait_until(lambda: traffic()[1] >= 8192, "the transfer to be counted")
    assert traffic() == pytest.approx((4096, 8192), rel=0.05)
    harp.UpdateServer(server={"UUID": site.server, "server_name": "Busy shop"})
    (server,) = billed(harp, "server", site.server)
    assert server["name"] == "Busy shop"
    assert float(server["network_traffic"].removesuffix("MB")) == pytest.approx(12, rel=0.06)
    with fails(56016, "no traffic on 2020-01-01"):
        harp.GetTraffic(serverUUID=site.server, day="200101")
    with fails(55005, "day"):
        harp.GetTraffic(serverUUID=site.server, day="201301")


def test_binding_another_leader_changes_the_server_whose_deletion_frees_everything(cloud, harp, site):
    harp.CreateAdaptiveIPSetting(adaptiveip_setting=SETTING)
    harp.CreateAdaptiveIPServer(serverUUID=site.server, publicIP=PUBLIC)
    first, second = cloud.api.get("server", "web").spec.nodes
    harp.UpdateSubnet(subnet={"UUID": site.subnet, "serverUUID": site.server,
                              "leader_nodeUUID": site.node_uuids[1]})
    assert cloud.api.get("server", "web").spec.nodes == [second, first]

    cloud.api.delete("server", "web")
    assert site.leader.offers() == []
    assert PUBLIC in harp.GetAdaptiveIPAvailableIPList().adaptiveip_availableip_list.available_ip
    unbound = harp.UpdateSubnet(subnet={"UUID": site.subnet, "serverUUID": "-", "leader_nodeUUID": "-"})
    assert (unbound.subnet.serverUUID, unbound.subnet.leader_nodeUUID) == ("", "")
    harp.DeleteSubnet(UUID=site.subnet)
