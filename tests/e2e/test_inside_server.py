"""What a server image promises, and Cello, Tuba and Viola as a booted node sees them."""

import json
import os
import signal
import struct

import pytest

from harness import image_file, run, wait_until
from harness.hcc import Hcc, fails
from harness.processes import processes
from harness.servers import (await_status, create_server, create_subnet, delete_server, register_node,
                             vnc_socket)
from harness.tenants import enrol

GIB = 1 << 30


class Server:
    """One node that boots by UEFI."""

    def __init__(self, daemon, node, image):
        self.daemon, self.node = daemon, node
        register_node(Hcc(daemon.api), node)
        daemon.api.create("image", "os", source={"url": f"file://{image}"})
        self.uuid = create_server(self.hcc(""), create_subnet(self.hcc(""), 32), 1).UUID
        await_status(self.hcc(), self.uuid, "Running")
        (self.name,) = [server.metadata.name for server in daemon.api.list("server")]
        daemon.api.update("server", self.name, ssh_keys=[daemon.public_key])

    def hcc(self, server=None):
        return Hcc(self.daemon.api, self.uuid if server is None else server)

    def run(self, command):
        return self.daemon.cli("server", "ssh", self.name, "--", command).stdout.strip()

    def disks(self):
        return self.run("ls -1 /dev/tutti").split()

    def volume(self, action, **fields):
        return self.hcc().VolumeHandler(volume={"action": action, "serverUUID": self.uuid, **fields}).volume

    def mount(self, action, uuid):
        reply = self.hcc().MountHandler(volume={"action": action, "UUID": uuid, "serverUUID": self.uuid})
        assert reply.result
        return reply.volume

    def act(self, area, verb, **fields):
        action = {"action_type": "hcc", "hcc_action": {"action_area": area, "action_class": verb, **fields}}
        return self.hcc().RegCmdHandler(action=action).action.action_result


@pytest.fixture(scope="module", params=["tiny-server", pytest.param("debian-server", marks=pytest.mark.full)])
def server(request, rack, start_shared_daemon):
    daemon = start_shared_daemon("--provisioning-interface", rack.bridge, "--server-check-interval", "1s")
    node = rack.add(uefi=True, memory_mib=512 if request.param == "tiny-server" else 1024)
    booted = Server(daemon, node, image_file(f"{request.param}.qcow2"))
    yield booted
    delete_server(booted.hcc(), booted.uuid)
    daemon.delete_everything()


def test_the_node_runs_from_its_lun_and_knows_its_place(server):
    reply = server.hcc().GetLunList(volume={"serverUUID": server.uuid})
    luns = {lun.useType: lun.Order for lun in reply.lun}

    assert server.run("cat /sys/class/iscsi_session/*/targetname") == reply.targetName
    device = int(server.run("stat -c %d /"))
    root_disk = server.run(f"readlink -f /sys/dev/block/{os.major(device)}:{os.minor(device)}")
    assert f":0:0:{luns['os']}/block/" in root_disk
    assert server.disks() == [f"lun{luns['data']}"] and server.run("ls /sys/block | grep -c sd") == "2"
    assert server.run("test -d /sys/firmware/efi && cat /etc/tutti/role") == "leader"
    assert server.run("cat /etc/tutti/peers") == f"1 10.32.0.1 {server.run('hostname')}"


def test_a_volume_is_made_unmounted_mounted_grown_and_deleted_under_the_running_node(server):
    before = server.disks()
    made = server.volume("create", userUUID="ann", useType="data", size="1")
    wait_until(lambda: f"lun{made.lun}" in server.disks(), "the disk to appear")
    server.run(f"echo kept | dd of=/dev/tutti/lun{made.lun} conv=fsync")

    assert server.mount("unmount", made.UUID).state == "available"
    wait_until(lambda: server.disks() == before, "the disk to go")
    luns = server.hcc().GetLunList(volume={"serverUUID": server.uuid}).lun
    assert len(luns) == 2 and made.UUID not in [lun.UUID for lun in luns]

    disk = f"lun{server.mount('mount', made.UUID).lun}"
    wait_until(lambda: disk in server.disks(), "the disk to come back")
    assert server.run(f"head -n1 /dev/tutti/{disk}") == "kept"

    assert server.volume("update", UUID=made.UUID, size="2").size == "2"
    folder = f"/sys/block/$(basename $(readlink /dev/tutti/{disk}))"
    rescan = f"echo 1 > {folder}/device/rescan; cat {folder}/size"
    wait_until(lambda: int(server.run(rescan)) * 512 == 2 * GIB, "the node to see the new size")

    server.volume("delete", UUID=made.UUID, useType="data")
    wait_until(lambda: server.disks() == before, "the disk to go")
    with fails(26016):
        server.volume("read", UUID=made.UUID)


def test_the_root_survives_the_death_of_its_target(server):
    (tgtd,) = [process for process in processes() if "tgtd --foreground" in process.command]

    os.kill(tgtd.pid, signal.SIGKILL)

    server.run("echo alive > /note && sync && echo 3 > /proc/sys/vm/drop_caches")
    assert server.run("cat /note") == "alive"


def test_tuba_finds_a_process_that_was_started(server):
    pid = int(server.run("sleep 86399 > /dev/null 2>&1 < /dev/null & echo $!"))

    def found():
        tasks = json.loads(server.hcc().GetTaskList(sort_by="pid", reverse_sorting=True).result)["task_list"]
        assert tasks[-1]["pid"] == 1
        return [task["pid"] for task in tasks if task["cmdline"] == "sleep 86399"]

    assert wait_until(found, "the process to be listed") == [pid]
    with fails(11001, "sort_by"):
        server.hcc().GetTaskList(sort_by="colour")


def test_viola_reports_the_nodes_and_makes_the_servers_key(server, tmp_path):
    assert server.act("nodes", "status", action_scope="0") == "Running"
    with fails(95005, "is no action"):
        server.act("shell", "reboot")

    assert server.act("authkeys", "create") == "Running"

    key = tmp_path / "key"
    key.touch(0o600)
    key.write_text(wait_until(lambda: server.hcc().GetPemKey(serverUUID=server.uuid).pemKey, "the key"))
    public = run("ssh-keygen", "-y", "-f", key).stdout.split()[1]
    assert public in server.run("cat /root/.ssh/authorized_keys")


def test_vnc_shows_the_console_and_types_on_it(server):
    token = enrol(server.daemon, "watcher")
    server.daemon.api.AddMember(project="default", name="watcher", role="EDITOR")
    watcher = Hcc(server.daemon.connect(token))
    port = watcher.ControlVNC(vnc={"serverUUID": server.uuid, "action": "CREATE"}).port
    with vnc_socket(server.daemon, server.uuid, port, Authorization=f"Bearer {token}") as screen:
        screen.send(screen.receive(12))
        screen.receive(screen.receive(1)[0])
        screen.send(b"\1")  # No authentication.
        screen.receive(4)
        screen.send(b"\1")  # Shared.
        bits, name_length = struct.unpack(">4xB15xI", screen.receive(24))
        screen.receive(name_length)

        def watched_cell():
            """The second of line 10, away from the mouse pointer and the cursor."""
            screen.send(struct.pack(">BB4H", 3, 0, 8, 9 * 16, 8, 16))
            pixels = b""
            for _ in range(struct.unpack(">2xH", screen.receive(4))[0]):
                width, height = struct.unpack(">4xHH4x", screen.receive(12))
                pixels += screen.receive(width * height * bits // 8)
            return pixels

        server.run(r"printf '\033[2J\033[10H' > /dev/tty1")
        wait_until(lambda: not any(watched_cell()), "the screen to be blank")
        for key in b"zq":
            screen.send(struct.pack(">BB2xI", 4, 1, key) + struct.pack(">BB2xI", 4, 0, key))

        wait_until(lambda: "zq" in server.run("cat /dev/vcs1"), "the keys to reach the console")
        wait_until(lambda: any(watched_cell()), "the screen to show them")


def test_the_power_button_shuts_the_node_down(server):
    server.node.chassis.command("button")

    wait_until(lambda: not server.node.chassis.is_on, "the node to be off")
    assert "Power down" in server.node.chassis.console()
