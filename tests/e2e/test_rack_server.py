"""A server's whole life on three emulated nodes, through HCloud-Classic's services.

The tests share one server and are in the order of its life. The daemon is killed on the way, as further boots
for that would take minutes.
"""

import json
import struct

import pytest

from harness import image_file, run, wait_until
from harness.hcc import Hcc
from harness.monitoring import next_row
from harness.servers import (await_status, create_server, create_subnet, delete_server, held_nodes,
                             kill_at_steps, nodes_of, register_node, vnc_socket)
from harness.tenants import enrol

PUBLIC_IP = "198.51.100.100"
SSH_PORT = 2222
DATA_SECTORS = 2 << 20


class Big:
    """The server, with an AdaptiveIP that leads to its leader's SSH port, and its PEM key in a file."""

    def __init__(self, daemon, rack, outside):
        self.daemon, self.rack, self.outside = daemon, rack, outside
        self.hcc = hcc = Hcc(daemon.api)
        self.key_file = daemon.home / "big.pem"
        daemon.cli("image", "import", "os", image_file("tiny-server.qcow2"))
        self.nodes = [register_node(hcc, rack.add(protocol)) for protocol in ("ipmi", "redfish", "ipmi")]
        self.subnet = create_subnet(hcc, 1)
        kill_at_steps(daemon, ["joined", "created"], lambda: create_server(hcc, self.subnet, 2))
        self.uuid = hcc.GetServerList().server[0].UUID
        await_status(hcc, self.uuid, "Running")

        hcc.CreateAdaptiveIPSetting(adaptiveip_setting={
            "ext_ifaceIP_address": outside.host_address, "netmask": "255.255.255.0",
            "gateway_address": outside.address,
            **{f"{side}_{end}IP_address": PUBLIC_IP for side in ("internal", "external")
               for end in ("start", "end")}})
        hcc.CreateAdaptiveIPServer(serverUUID=self.uuid, publicIP=PUBLIC_IP)
        hcc.CreatePortForwarding(portForwarding={
            "serverUUID": self.uuid, "forwardTCP": True, "external_port": SSH_PORT, "internal_port": 22,
            "description": "ssh"})
        assert hcc.CreatePemKey(serverUUID=self.uuid).result == "true"
        self.fetch_key(self.key_file)
        wait_until(lambda: self.log_in("true", check=False).returncode == 0, "the AdaptiveIP to lead to SSH")

    def fetch_key(self, file):
        file.touch(0o600)
        file.write_text(wait_until(lambda: self.hcc.GetPemKey(serverUUID=self.uuid).pemKey, "the PEM key"))

    def log_in(self, command, key_file=None, **options):
        """From the outside, through the AdaptiveIP."""
        settings = ["BatchMode=yes", "StrictHostKeyChecking=no", "UserKnownHostsFile=/dev/null",
                    "LogLevel=ERROR", "IdentitiesOnly=yes", "ConnectTimeout=60"]
        return self.outside.run("ssh", "-F", "/dev/null", *(f"-o{setting}" for setting in settings), "-i",
                                key_file or self.key_file, "-p", SSH_PORT, f"root@{PUBLIC_IP}", command,
                                **options)

    def on_leader(self, command):
        return self.log_in(command).stdout.strip()

    def on_node(self, node, command):
        """Only the leader has a public address, so this goes through the daemon."""
        return self.daemon.cli("server", "ssh", "big", "--node", node, "-i", self.key_file, "--",
                               command).stdout.strip()


# Prints the data volume's device, on a node that has it.
DATA_DISK = f"grep -lx {DATA_SECTORS} /sys/block/sd*/size | sed 's|/sys/block|/dev|; s|/size||'"


@pytest.fixture(scope="module")
def big(rack, outside, start_shared_daemon):
    flags = ["--provisioning-interface", rack.bridge, "--uplink", "nat", "--server-check-interval", "2s",
             "--metrics-interval", "3s"]
    return Big(start_shared_daemon(*flags), rack, outside)


def test_two_nodes_run_from_iscsi_roots_and_know_their_roles(big):
    assert nodes_of(big.hcc, big.uuid) == big.nodes[:2]
    assert [node.chassis.is_on for node in big.rack.nodes] == [True, True, False]
    root_device = "readlink -f /sys/dev/block/$(awk '$5 == \"/\" { print $3 }' /proc/self/mountinfo)"
    assert "/session" in big.on_leader(root_device) and "/session" in big.on_node("node2", root_device)
    facts = f"hostname; cat /etc/tutti/role; {DATA_DISK} | wc -l"
    assert big.on_leader(facts).split() == ["big-1", "leader", "1"]
    assert big.on_node("node2", facts).split() == ["big-2", "compute", "0"]
    assert "10.1.0.2" in big.on_leader("ping -c 1 big-2")


def test_a_process_started_over_ssh_is_in_the_task_list(big):
    pid = int(big.on_leader("sleep 4242 < /dev/null > /dev/null 2>&1 & echo $!"))
    tasks = json.loads(Hcc(big.daemon.api, server=big.uuid).GetTaskList(sort_by="pid").result)["task_list"]
    assert [task["cmdline"] for task in tasks if task["pid"] == pid] == ["sleep 4242"]


def test_the_leaders_figures_show_in_telegraph(big):
    def ask(metric, fields, **more):
        return next_row(big.daemon.api, big.uuid, metric, fields, **more)

    kibibytes = int(big.on_leader("awk '/^MemTotal:/ { print $2 }' /proc/meminfo"))
    total, used, available = ask("mem", "total,used_percent,available_percent", aggregateFn=",,")
    assert total == kibibytes << 10 and used > 0 and used + available == pytest.approx(100)
    wait_until(lambda: ask("cpu", "usage_idle")[0] > 50, "the leader to be idle")
    pid = big.on_leader("sh -c 'while :; do :; done' < /dev/null > /dev/null 2>&1 & echo $!")
    wait_until(lambda: ask("cpu", "usage_user,usage_system")[0] > 50, "the loop to show")
    big.on_leader(f"kill {pid}")
    (load,) = big.daemon.cli_json("top")
    assert (load["kind"], load["name"], load["memory_bytes"]) == ("server", "big", str(total))
    assert {"written_bytes_per_second", "sent_bytes_per_second"} <= set(load)


def test_a_file_on_one_root_is_not_on_the_other(big):
    big.on_leader("echo one > /root/from-leader; sync")
    big.on_node("node2", "echo two > /root/from-follower; sync")
    # Without its caches, a node sees what is on its volume.
    listing = "echo 3 > /proc/sys/vm/drop_caches; ls /root | grep from-"
    assert (big.on_leader(listing), big.on_node("node2", listing)) == ("from-leader", "from-follower")


def test_the_vnc_handshake_passes_through_the_proxy_until_it_is_closed(big):
    daemon = big.daemon
    token = enrol(daemon, "viewer-of-screens")
    daemon.api.AddMember(project="default", name="viewer-of-screens", role="EDITOR")
    tenant = Hcc(daemon.connect(token))
    port = tenant.ControlVNC(vnc={"serverUUID": big.uuid, "action": "CREATE"}).port
    with vnc_socket(daemon, big.uuid, port) as stranger:
        assert stranger.status == 401
    with vnc_socket(daemon, big.uuid, port, Authorization=f"Bearer {token}") as screen:
        assert (screen.status, screen.receive(12)) == (101, b"RFB 003.008\n")
        screen.send(b"RFB 003.008\n")
        assert 1 in screen.receive(screen.receive(1)[0])  # The security type None.
        screen.send(b"\1")
        assert screen.receive(4) == bytes(4)
        screen.send(b"\1")
        width, height, name_length = struct.unpack(">HH16xI", screen.receive(24))
        assert width > 0 and height > 0 and len(screen.receive(name_length)) == name_length

        tenant.ControlVNC(vnc={"serverUUID": big.uuid, "action": "DELETE"})
        assert screen.receive(1) == b""


def test_a_received_key_logs_in_and_the_one_before_no_longer_does(big, tmp_path):
    run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", tmp_path / "own")
    big.hcc.RecvPemKey(serverUUID=big.uuid, pemKey=(tmp_path / "own").read_text())
    big.fetch_key(tmp_path / "fetched")
    assert big.log_in("echo in", tmp_path / "fetched").stdout == "in\n"
    assert "Permission denied" in big.log_in("true", check=False).stderr
    big.fetch_key(big.key_file)


def test_scaling_up_boots_the_third_node_and_disturbs_no_other(big):
    boot_id = big.on_leader("cat /proc/sys/kernel/random/boot_id")
    assert big.hcc.ScaleUpServer(serverUUID=big.uuid).server.status == "Booting"
    assert await_status(big.hcc, big.uuid, "Running").CPU == 3

    assert held_nodes(big.hcc) == dict.fromkeys(big.nodes, big.uuid)
    assert big.on_node("node3", "hostname; ls /root | grep -c from- || true").split() == ["big-3", "0"]
    assert "10.1.0.3" in big.on_leader("ping -c 1 big-3")
    assert big.on_leader("cat /proc/sys/kernel/random/boot_id") == boot_id


def test_a_new_leader_keeps_its_root_and_takes_the_address_and_the_data(big):
    big.on_leader(f"echo payload > $({DATA_DISK}); sync")
    big.on_node("node2", "echo two > /root/kept")
    kill_at_steps(big.daemon, ["dismissed", "freed", "handing-over", "handed-over"],
                  lambda: big.hcc.UpdateServerNodes(serverUUID=big.uuid, selectedNodes=big.nodes[1]))
    await_status(big.hcc, big.uuid, "Running")

    assert held_nodes(big.hcc) == {big.nodes[1]: big.uuid}
    assert big.on_leader(f"hostname; cat /root/kept; head -c 7 $({DATA_DISK})").split() == [
        "big-1", "two", "payload"]


def test_the_status_follows_the_power(big):
    nodes = [{"UUID": node} for node in nodes_of(big.hcc, big.uuid)]
    big.hcc.NodePowerControl(node=nodes, power_state="FORCE_OFF")
    await_status(big.hcc, big.uuid, "Stopped")
    big.hcc.NodePowerControl(node=nodes, power_state="ON")
    await_status(big.hcc, big.uuid, "Booting")


def test_deleting_it_leaves_every_node_off_and_free(big):
    hcc = big.hcc
    assert any(node.chassis.is_on for node in big.rack.nodes)
    delete_server(hcc, big.uuid)

    assert [hcc.GetNodePowerState(UUID=node).result for node in big.nodes] == ["Off"] * 3
    assert not any(node.chassis.is_on for node in big.rack.nodes)
    assert len(hcc.GetNodeList(node={"serverUUID": "---"}).node) == 3
    assert [subnet.UUID for subnet in hcc.GetAvailableSubnetList(groupID=1).subnet] == [big.subnet]
    assert not hcc.GetAdaptiveIPServerList().adaptiveip_server
    assert not big.daemon.api.list("volume")
