"""Physical nodes as hosts of our NVMe/TCP target. A namespace on the provisioning wire stands in for one."""

import contextlib
import os
import signal
import socket

import pytest

from harness import run, wait_until
from harness.blockd import MIB, Blockd
from harness.nbd import Nbd
from harness.nvme_tcp import (CONTROLLER_DATA, ENABLE, HOST_NQN, SUBSYSTEM_NQN, RawQueue, command,
                              connect_command, connect_remote, read_pdu, remote_namespace)
from harness.opi import Opi, blockd_pids, sparse_file
from harness.plug import Plug, network_folder
from harness.wire import Box

MAC, NODE, ROUTER = "52:54:00:bb:00:01", "10.61.0.1", "10.61.0.254"
TARGET = f"{ROUTER}:4420"
DISCOVERY_NQN = "nqn.2014-08.org.nvmexpress.discovery"
FLAGS = ("--nvme-tcp-listen", "provisioning:4420", "--nvme-tcp-host", HOST_NQN)


@pytest.fixture(scope="module")
def cloud(rack, outside, start_shared_daemon):
    return start_shared_daemon("--provisioning-interface", rack.bridge, "--uplink", "nat", *FLAGS)


@pytest.fixture
def node(rack, cloud, tmp_path):
    """Its network is made after the subsystem, which is on the file `disk`."""
    opi = Opi(cloud.api)
    opi.aio.create("file", filename=sparse_file(tmp_path / "disk", MIB))
    opi.subsystem.create("sub", nqn=SUBSYSTEM_NQN)
    opi.namespace.create("ns", subsystem_id="sub", volume_id="file")
    cloud.api.create("network", "red", provisioning=True, ipv4_cidr="10.61.0.0/24")
    cloud.api.create("port", "node", network="red", ipv4_address=NODE, machine={"mac_address": MAC})
    await_addresses(cloud, TARGET)
    with contextlib.closing(Box(rack.bridge, MAC)) as box:
        box.take(NODE, ROUTER)
        wait_until(lambda: reaches(box, ROUTER), "the target")
        yield box
    cloud.delete_everything()


def await_addresses(cloud, *addresses):
    wait_until(lambda: tuple(cloud.api.get("export", "sub").status.tcp_addresses) == addresses,
               f"the target to be at {addresses}")


def reaches(site, address):
    with site.socket(socket.AF_INET, socket.SOCK_STREAM) as client:
        client.settimeout(1)
        return client.connect_ex((address, 4420)) == 0


def discover(node, host):
    """The NQN and the address of each subsystem that this host is told of."""
    queue = node.call(RawQueue, TARGET)
    with queue.socket:
        for capsule in connect_command(0, host=host, subsystem=DISCOVERY_NQN), ENABLE:
            assert queue.execute(capsule)[0] == 0
        queue.socket.sendall(command(0x02, 0, 0x70 | 1023 << 16, length=4096))
        answer = read_pdu(queue.socket)
    assert answer[0] == CONTROLLER_DATA
    log = answer[answer[3]:]

    def text(start, size):
        return log[start:start + size].rstrip(b"\0 ").decode()

    return [(text(at + 256, 256), f"{text(at + 512, 256)}:{text(at + 32, 32)}")
            for at in range(1024, 1024 * (log[8] + 1), 1024)]


def test_a_node_discovers_its_disk_at_its_router_and_keeps_it_through_restarts(cloud, node, tmp_path):
    assert discover(node, HOST_NQN) == [(SUBSYSTEM_NQN, TARGET)]
    assert discover(node, HOST_NQN + "-other") == []
    with contextlib.closing(node.call(Blockd)) as initiator:
        refused = connect_remote(initiator, {"address": TARGET}, host_nqn=HOST_NQN + "-other").paths["0"]
        assert not refused.live and HOST_NQN + "-other" in refused.problem.message
        connect_remote(initiator, {"address": TARGET})
        initiator.config["devices"]["disk"] = remote_namespace()
        disk = Nbd(initiator.export("disk"))
        disk.write(0, b"of metal" * 64)
        assert (tmp_path / "disk").read_bytes()[:512] == b"of metal" * 64

        os.kill(blockd_pids(cloud)[0], signal.SIGKILL)
        assert disk.read(0, 512) == b"of metal" * 64
    cloud.cut_power()
    cloud.start()
    wait_until(lambda: reaches(node, ROUTER), "the target to come back")
    assert discover(node, HOST_NQN) == [(SUBSYSTEM_NQN, TARGET)]


def test_guests_and_strangers_on_the_wire_do_not_reach_the_target(rack, cloud, node, outside):
    network = cloud.api.create("network", "guests", ipv4_cidr="10.70.0.0/24")
    with contextlib.closing(Plug(network, cloud.api.create("port", "guest", network="guests"))) as guest:
        wait_until(lambda: guest.run("ping", "-c1", "-W1", outside.address, check=False).returncode == 0,
                   "the guest to have a way out")
        for address in network.spec.ipv4_gateway, ROUTER, outside.host_address:
            assert not reaches(guest, address), address
    with contextlib.closing(Box(rack.bridge, "52:54:00:bb:00:02")) as stranger:
        stranger.take("10.61.0.2", ROUTER)
        assert not reaches(stranger, ROUTER)
    assert not reaches(socket, "127.0.0.1")


def test_the_target_follows_a_network_that_moves_and_lets_a_deleted_router_go(cloud, node):
    cloud.api.create("network", "blue", provisioning=True, ipv4_cidr="10.62.0.0/24")
    await_addresses(cloud, TARGET, "10.62.0.254:4420")
    cloud.api.update("network", "blue", ipv4_cidr="10.62.0.0/23", ipv4_gateway="10.62.0.254")
    router = f"--net={network_folder(cloud.api.get('network', 'blue'))}/router"
    wait_until(lambda: "10.62.0.254:4420" in run("nsenter", router, "ss", "-tln").stdout, "the new router")

    # A veth pair goes when the namespace of either end does.
    router = f"--net={network_folder(cloud.api.get('network', 'red'))}/router"
    run("nsenter", router, *f"ip link add witness type veth peer witness netns {node.pid}".split())
    queue = node.call(RawQueue, TARGET)
    with queue.socket:
        assert queue.execute(connect_command(0))[0] == 0
        assert "witness" in node.run("ip", "link").stdout
        cloud.api.delete("port", "node")
        cloud.api.delete("network", "red")
        await_addresses(cloud, "10.62.0.254:4420")
        wait_until(lambda: "witness" not in node.run("ip", "link").stdout, "the router to be destroyed", 45)


def test_a_port_that_routers_cannot_serve_is_refused(start_daemon):
    assert "needs --provisioning-interface" in start_daemon(*FLAGS, start=False).refusal_to_start()
    assert "iSCSI" in start_daemon("--provisioning-interface", "br1", "--nvme-tcp-listen",
                                   "provisioning:3260", start=False).refusal_to_start()
