"""Violin and ControlVNC over real BMCs whose machines never ask to boot, so that no test waits for a guest.

test_rack_server.py has what needs a running server.
"""

import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import run, wait_until
from harness.hcc import Hcc, HccError, fails
from harness.inventory import inventory
from harness.servers import (add_blank_image, await_status, create_server, create_subnet, delete_server,
                             held_nodes, kill_at_steps, nodes_of, register_node, vnc_socket)
from harness.tenants import enrol

UNKNOWN = str(uuid.uuid4())


class Lab:
    """Three nodes with one core and a fourth with two, two subnets, and the image "os"."""

    def __init__(self, daemon, rack):
        self.daemon, self.rack = daemon, rack
        self.hcc = Hcc(daemon.api)
        self.nodes = [register_node(self.hcc, rack.add(can_boot=False, cores=cores))
                      for cores in (1, 1, 1, 2)]
        self.subnets = [create_subnet(self.hcc, number) for number in (1, 2)]
        add_blank_image(daemon, "os")

    def create(self, nodes=1, subnet=0, **fields):
        return create_server(self.hcc, self.subnets[subnet], nodes, **fields)

    def powered(self):
        return [node.name for node in self.rack.nodes if node.chassis.is_on]

    def await_nodes(self, server, *positions):
        """Waits until Flute gives the server exactly these nodes, which Violin lists at once."""
        wanted = [self.nodes[position] for position in positions]
        assert nodes_of(self.hcc, server) == wanted
        wait_until(lambda: held_nodes(self.hcc) == dict.fromkeys(wanted, server), "the nodes to change")


@pytest.fixture(scope="module")
def shared_lab(rack, start_shared_daemon):
    return Lab(start_shared_daemon("--provisioning-interface", rack.bridge), rack)


@pytest.fixture
def lab(shared_lab):
    yield shared_lab
    for server in shared_lab.hcc.GetServerList().server:
        delete_server(shared_lab.hcc, server.UUID)
    assert not held_nodes(shared_lab.hcc) and not shared_lab.powered()


@pytest.fixture
def hcc(lab):
    return lab.hcc


def test_a_server_claims_its_nodes_binds_its_subnet_and_powers_on_the_leader(lab, hcc):
    made = lab.create(2, server_name="Big Box #1", disk_size=3)
    assert (made.status, made.CPU, made.memory, made.disk_size) == ("Creating", 2, 2, 3)
    assert held_nodes(hcc) == dict.fromkeys(lab.nodes[:2], made.UUID)

    shown = await_status(hcc, made.UUID, "Booting")
    assert (shown.server_name, shown.server_desc, shown.userUUID, shown.OS, shown.subnetUUID) == (
        "Big Box #1", "a test", "tester", "os", lab.subnets[0])
    subnet = hcc.GetSubnetByServer(serverUUID=made.UUID).subnet
    assert (subnet.UUID, subnet.leader_nodeUUID) == (lab.subnets[0], lab.nodes[0])
    wait_until(lambda: lab.powered() == ["node1"], "the leader alone to be on")
    assert lab.rack.nodes[0].chassis.boot_device == "pxe"
    assert [server["metadata"]["name"] for server in lab.daemon.cli_json("server", "list")] == ["big-box-1"]

    with fails(52039):
        hcc.DeleteSubnet(UUID=lab.subnets[0])
    with fails(45008, "in use"):
        hcc.DeleteNode(UUID=lab.nodes[1])
    assert hcc.DeleteServer(serverUUID=made.UUID).server.server_name == "Big Box #1"
    wait_until(lambda: not hcc.GetServerList().server)
    with fails(106016, "does not exist"):
        hcc.GetServer(UUID=made.UUID)
    with fails(105008, "does not exist"):
        hcc.DeleteServer(serverUUID=made.UUID)


def test_cores_and_memory_choose_the_nodes(lab, hcc):
    assert nodes_of(hcc, lab.create(0, CPU=2, memory=1).UUID) == [lab.nodes[3]]


def test_the_scheduler_checks_the_server_that_it_is_told_of(lab, hcc):
    def choice(**server):
        reply = hcc.ScheduleHandler(server={"scheduleServer": server, "numOfNodes": 1})
        return [node.UUID for node in reply.nodes.shceduledNode]

    server = lab.create().UUID
    lab.daemon.api.create("project", "elsewhere")
    other = hcc.group("elsewhere")
    assert choice(UUID=UNKNOWN) == choice(UUID=server, subnetUUID=lab.subnets[0], OS="os") == [lab.nodes[1]]
    for words, fields in [("different groups", {"groupID": other, "UUID": server}),
                          ("different groups", {"groupID": other, "subnetUUID": lab.subnets[1]}),
                          ("does not exist", {"subnetUUID": UNKNOWN}),
                          ("no registered image", {"OS": "plan9"}),
                          ("does not exist", {"OS": "default/plan9"})]:
        with fails(120030, words):
            choice(**fields)


def test_each_refused_creation_has_its_own_message_and_claims_nothing(lab, hcc):
    for code, words, request in [
        (102044, "4", {"nodes": 5}),
        (102044, "64", {"nodes": 0, "CPU": 64, "memory": 1}),
        (105005, "nrNode", {"nodes": 0, "CPU": 1}),
        (105005, "server_desc, disk_size", {"server_desc": "", "disk_size": 0}),
        (102043, "group 77", {"groupID": 77}),
        (102043, "no registered image", {"OS": "plan9"}),
        (102043, f"subnet {UNKNOWN}", {"subnetUUID": UNKNOWN}),
    ]:
        with fails(code, words):
            lab.create(**request)
    assert not held_nodes(hcc) and not hcc.GetServerList().server

    first = lab.create()
    with fails(102043, "in use by server big"):
        lab.create()
    assert held_nodes(hcc) == {lab.nodes[0]: first.UUID}


@pytest.mark.parametrize("count, winners", [(2, 2), (3, 1)])
def test_parallel_creations_never_share_a_node(lab, hcc, count, winners):
    def attempt(subnet):
        try:
            return lab.create(count, subnet).UUID
        except HccError as error:
            assert error.code == 102044
            return None

    with ThreadPoolExecutor() as pool:
        made = [server for server in pool.map(attempt, (0, 1)) if server]
    claims = {node: server for server in made for node in nodes_of(hcc, server)}
    assert (len(made), len(claims)) == (winners, winners * count)
    assert claims == held_nodes(hcc)


def test_lists_filter_page_and_count(lab, hcc):
    lab.create(server_name="Alpha")
    lab.create(subnet=1, server_name="beta")

    def names(**request):
        return [server.server_name for server in hcc.GetServerList(**request).server]

    assert names() == ["beta", "Alpha"]
    assert names(Server={"server_name": "alp"}) == names(row=1, page=2) == ["Alpha"]
    assert names(Server={"groupID": 77}) == []
    assert hcc.GetServerNum(groupID=1).num == 2
    with fails(105005):
        hcc.GetServerList(row=1)
    with fails(105005):
        hcc.GetServerNum(groupID=0)


def test_an_update_changes_the_names_and_nothing_else(lab, hcc):
    server = lab.create().UUID
    hcc.UpdateServer(server={"UUID": server, "server_name": "renamed"})
    hcc.UpdateServer(server={"UUID": server, "server_desc": "new words"})
    shown = hcc.GetServer(UUID=server).server
    assert (shown.server_name, shown.server_desc) == ("renamed", "new words")
    for words, fields in [("cannot be set", {"status": "Running"}), ("only", {"OS": "x"}), ("nothing", {})]:
        with fails(105005, words):
            hcc.UpdateServer(server={"UUID": server, **fields})


def test_scaling_up_takes_nodes_like_the_leader_until_none_is_left(lab, hcc):
    server = lab.create(2).UUID
    assert hcc.ScaleUpServer(serverUUID=server).server.CPU == 3
    with fails(102044, "no free node with 1 core"):
        hcc.ScaleUpServer(serverUUID=server)
    lab.await_nodes(server, 0, 1, 2)


def test_what_tutti_chooses_is_refused_and_a_token_names_the_user(lab, hcc):
    for field, value in [("UUID", UNKNOWN), ("status", "Running"), ("created_at", {"seconds": 1})]:
        with fails(105005, f"cannot set {field}"):
            lab.create(**{field: value})
    server = lab.create().UUID
    with fails(105005, "cannot set UUID"):
        hcc.CreateServerNode(server_node={"UUID": UNKNOWN, "serverUUID": server, "nodeUUID": lab.nodes[1]})

    hcc.ScaleUpServer(serverUUID=server, token="a.gateways.own")
    assert "on behalf of" not in lab.daemon.cli("events").stdout
    assert "whose token Tutti does not know" in lab.daemon.cli("events").stdout
    hcc.ScaleUpServer(serverUUID=server, token=enrol(lab.daemon, "portal-user"))
    assert "on behalf of portal-user" in lab.daemon.cli("events").stdout


def test_the_cli_grows_rekeys_and_cancels_a_server(lab):
    server = lab.create().UUID
    lab.daemon.cli("server", "grow", "big", "--no-wait")
    lab.await_nodes(server, 0, 1)

    lab.daemon.cli("server", "rekey", "big", "--no-wait")
    first_key = lab.hcc.GetPemKey(serverUUID=server).pemKey
    lab.daemon.cli("server", "rekey", "big", "--no-wait")
    assert first_key and lab.hcc.GetPemKey(serverUUID=server).pemKey not in ("", first_key)

    lab.daemon.cli("server", "cancel", "big", "--no-wait")
    assert "cancelled" in lab.daemon.api.wait_failed("server", "big")


def test_selected_nodes_replace_the_set(lab, hcc):
    server = lab.create(2).UUID
    wait_until(lambda: lab.powered() == ["node1"])
    hcc.UpdateServerNodes(serverUUID=server, selectedNodes=f"{lab.nodes[3]},,{lab.nodes[1]},")
    lab.await_nodes(server, 3, 1)
    assert "node1" not in lab.powered()

    other = lab.create(subnet=1).UUID
    for code, words, nodes in [(102015, "in use", lab.nodes[2:]), (102044, "does not exist", [UNKNOWN]),
                               (105005, "twice", [lab.nodes[2]] * 2), (105005, "empty", [])]:
        with fails(code, words):
            hcc.UpdateServerNodes(serverUUID=other, selectedNodes=",".join(nodes))
    assert lab.nodes[2] not in held_nodes(hcc)


def test_server_nodes_are_the_real_memberships(lab, hcc):
    server = lab.create().UUID
    pair = {"serverUUID": server, "nodeUUID": lab.nodes[2]}
    member = hcc.CreateServerNode(server_node=pair).server_node
    lab.await_nodes(server, 0, 2)
    assert hcc.GetServerNode(UUID=member.UUID).server_node == member
    assert hcc.GetServerNodeNum(serverUUID=server).num == 2
    with fails(102015, "already"):
        hcc.CreateServerNode(server_node=pair)

    assert hcc.DeleteServerNode(UUID=member.UUID).server_node == member
    lab.await_nodes(server, 0)
    with fails(106016):
        hcc.GetServerNode(UUID=member.UUID)
    with fails(105008):
        hcc.DeleteServerNode(UUID=member.UUID)

    assert hcc.DeleteServerNodeByServerUUID(serverUUID=server).serverUUID == server
    lab.await_nodes(server)
    assert await_status(hcc, server, "Stopped").disk_size == 1 and not lab.powered()
    for method in (hcc.GetServerNodeList, hcc.GetServerNodeNum, hcc.DeleteServerNodeByServerUUID):
        method(serverUUID=UNKNOWN)
        with fails(105005, "missing"):
            method()
    assert hcc.GetServerNodeNum(serverUUID=UNKNOWN).num == 0


def test_a_made_key_is_one_that_ssh_reads_and_is_sealed(lab, hcc, tmp_path):
    server = lab.create().UUID
    assert not hcc.GetPemKey(serverUUID=server).ListFields()
    assert hcc.CreatePemKey(serverUUID=UNKNOWN).result == "false"
    assert hcc.CreatePemKey(serverUUID=server).result == "true"

    key = hcc.GetPemKey(serverUUID=server).pemKey
    (tmp_path / "key").touch(0o600)
    (tmp_path / "key").write_text(key)
    public_key = lab.daemon.api.get("server", "big").status.public_key
    assert run("ssh-keygen", "-y", "-f", tmp_path / "key").stdout.split() == public_key.split()
    assert lab.daemon.cli("server", "reveal-key", "big").stdout == key
    assert key.splitlines()[1].encode() not in lab.daemon.stored_bytes()


def test_a_received_key_is_taken_as_people_paste_it(lab, hcc, tmp_path):
    def generate(name, *options):
        run("ssh-keygen", "-q", "-C", "", "-f", tmp_path / name, *options)
        return (tmp_path / name).read_text(), (tmp_path / f"{name}.pub").read_text().strip()

    server = lab.create().UUID
    for name, *options in [("a", "-t", "rsa", "-b", 2048, "-m", "PEM"), ("b", "-t", "ed25519"),
                           ("c", "-t", "ecdsa", "-b", 521, "-m", "PKCS8")]:
        private, public = generate(name, "-N", "", *options)
        for text in (private, private.strip(), "\ufeff\n" + private.replace("\n", " \r\n  ")):
            assert hcc.RecvPemKey(serverUUID=server, pemKey=text).result == "ture"
            assert hcc.GetPemKey(serverUUID=server).pemKey == private
            assert lab.daemon.api.get("server", "big").status.public_key == public

    locked, _ = generate("d", "-t", "ed25519", "-N", "a passphrase")
    for text in ("", public, private[:200], locked):
        assert hcc.RecvPemKey(serverUUID=server, pemKey=text).result == "false"
    assert hcc.GetPemKey(serverUUID=server).pemKey == private
    assert "has a passphrase" in lab.daemon.log()


def test_a_vnc_proxy_is_shared_and_admits_only_those_who_opened_it(lab, hcc):
    daemon, server = lab.daemon, lab.create().UUID
    tokens = {name: enrol(daemon, name) for name in ("opener", "colleague", "stranger")}
    for name in ("opener", "colleague"):
        daemon.api.AddMember(project="default", name=name, role="EDITOR")

    def control(who, action, **fields):
        client = Hcc(daemon.connect(tokens[who])) if who else hcc
        return client.ControlVNC(vnc={"serverUUID": server, "action": action, **fields}).port

    def answer_to(token):
        with vnc_socket(daemon, server, port, f"?token={token}") as connection:
            return connection.status

    port = control("opener", "CREATE")
    admitted = 503  # The leader has not booted.
    assert [answer_to(token) for token in ("", "wrong", *tokens.values())] == [401, 401, admitted, 403, 403]
    for code, who, action in [(115015, "opener", "INFO"), (115015, "opener", "create"),
                              (112015, "colleague", "DELETE"), (112015, "stranger", "CREATE")]:
        with fails(code):
            control(who, action)

    assert control("", "CREATE", userID="colleague") == port == "40000"
    control("opener", "DELETE")
    assert (answer_to(tokens["opener"]), answer_to(tokens["colleague"])) == (403, admitted)
    daemon.api.RemoveMember(project="default", name="colleague")
    assert answer_to(tokens["colleague"]) == 404

    delete_server(hcc, server)
    with pytest.raises(ConnectionRefusedError):
        answer_to("")


def test_a_node_that_never_asks_for_pxe_is_named_and_all_is_undone_across_kills(lab, hcc):
    daemon = lab.daemon
    before, flags = inventory(daemon.api), list(daemon.flags)
    daemon.flags += ["--server-pxe-timeout", "1s"]
    kill_at_steps(daemon, ["equipped", "binding", "powered-on", "given-up", "dismissed", "freed", "undone"],
                  lambda: lab.create(2))

    (server,) = hcc.GetServerList().server
    await_status(hcc, server.UUID, "Failed")
    assert daemon.api.wait_failed("server", "big").startswith(
        "booting node node1: it did not ask for a network boot within 1s")
    assert {key.kind for key in inventory(daemon.api) - before} == {"server"}
    assert not held_nodes(hcc) and not lab.powered()
    assert len(hcc.GetAvailableSubnetList(groupID=1).subnet) == 2
    with fails(102015, "could not be created"):
        hcc.ScaleUpServer(serverUUID=server.UUID)
    daemon.flags = flags
    daemon.restart()


def test_a_deletion_goes_on_across_kills(lab, hcc):
    before = inventory(lab.daemon.api)
    server = lab.create(2).UUID
    wait_until(lab.powered)
    kill_at_steps(lab.daemon, ["dismissed", "freed", "removed"], lambda: hcc.DeleteServer(serverUUID=server))
    wait_until(lambda: inventory(lab.daemon.api) == before, "the server and its parts to go")
