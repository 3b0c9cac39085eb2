"""tutti-guest by itself, on a folder that stands in for a node's root. The processes are this machine's."""

import base64
import contextlib
import hashlib
import json
import os
import socket
import subprocess
import sys
from pathlib import Path

import grpc
import pytest

from harness import message, refused, wait_until
from harness.client import Client
from harness.commands import run
from harness.hcc import Hcc, fails
from harness.paths import BIN, built

TOKEN = "the-daemon's-token"
IBFT = "sys/firmware/ibft"
ADDRESS = "127.0.8.1"
PEERS = [{"index": index, "host_name": f"web-{index}", "address": f"127.0.8.{index}"} for index in (1, 2, 3)]
KEY = "ssh-ed25519 " + base64.b64encode(b"\0\0\0\x0bssh-ed25519\0\0\0\x20" + bytes(range(32))).decode()


class Agent:
    def __init__(self, root):
        self.root = root
        self.process = None
        self.write("proc/sys/kernel/hostname", "")
        self.write(f"{IBFT}/ethernet0/ip-addr", ADDRESS)
        self.write(f"{IBFT}/target0/target-name", "iqn.2024-08.internal.tutti:target")
        self.write(f"{IBFT}/target0/lun", "01000000")
        self.boot()

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text + "\n")

    def read(self, path):
        return (self.root / path).read_text() if (self.root / path).exists() else ""

    def boot(self, node="one", portal="127.0.0.1"):
        self.close()
        digest = hashlib.sha256(TOKEN.encode()).hexdigest()[:32]
        self.write(f"{IBFT}/initiator/initiator-name", f"iqn.2024-08.internal.tutti:{node}:{digest}")
        self.write(f"{IBFT}/target0/ip-addr", portal)
        self.process = subprocess.Popen([built(BIN / "tutti-guest"), "--root", self.root],
                                        stderr=subprocess.PIPE)
        assert b"is ready" in (line := self.process.stderr.readline()), line
        self.channel = grpc.insecure_channel(f"{ADDRESS}:8000", [("grpc.use_local_subchannel_pool", 1)])
        self.hcc = self.client(TOKEN)

    def close(self):
        if self.process:
            self.channel.close()
            with self.process:
                self.process.kill()

    def client(self, token):
        return Hcc(Client(self.channel, {"tutti-agent-token": token} if token else {}))

    def ask(self, method, reply, request=b""):
        rpc = self.channel.unary_unary(f"/tutti.guest.Agent/{method}")
        answer = rpc(request, metadata=[("tutti-agent-token", TOKEN)])
        return message(f"tutti.guest.{reply}").FromString(answer)

    def configure(self, index=1, **fields):
        config = message("tutti.guest.NodeConfig", server_uid="uid", index=index, peers=PEERS, **fields)
        return self.ask("Configure", "NodeState", config.SerializeToString())

    def tasks(self, **fields):
        return json.loads(self.hcc.GetTaskList(**fields).result)

    def act(self, area, verb, **fields):
        action = {"action_type": "hcc", "hcc_action": {"action_area": area, "action_class": verb, **fields}}
        return self.hcc.RegCmdHandler(action=action).action.action_result


@pytest.fixture
def agent(tmp_path):
    with contextlib.closing(Agent(tmp_path)) as started:
        yield started


@pytest.fixture
def odd_process():
    """A child with a second thread, a nice value, 200 MiB in use, and a name that is hard to parse."""
    code = ("import os, sys, threading; os.nice(7); open('/proc/self/comm', 'wb').write(b'a) (b \\xff'); "
            "held = b'x' * (200 << 20); threading.Thread(target=sys.stdin.read).start(); print(flush=True)")
    pipe = subprocess.PIPE
    with subprocess.Popen([sys.executable, "-c", code], stdin=pipe, stdout=pipe) as child:
        child.stdout.readline()
        yield child


def walk(tasks):
    for task in tasks or []:
        yield task
        yield from walk(task["children"])


def test_it_answers_only_the_token_from_the_portals_address(agent):
    for token in ("", "another"):
        with refused("UNAUTHENTICATED", "only tuttid"):
            agent.client(token).GetTaskList()
    assert agent.tasks()["total_tasks"] > 1

    agent.boot(portal="127.0.8.254")

    with refused("UNAUTHENTICATED"):
        agent.tasks()


def test_it_refuses_a_machine_that_tutti_has_not_booted(tmp_path):
    result = run(built(BIN / "tutti-guest"), "--root", tmp_path, check=False)
    assert result.returncode == 1 and "not booted by Tutti" in result.stderr


def test_the_tree_has_a_process_under_its_parent_with_its_thread(agent, odd_process):
    listing = agent.tasks()

    (parent,) = [task for task in walk(listing["task_list"]) if task["pid"] == os.getpid()]
    (task,) = [task for task in parent["children"] if task["pid"] == odd_process.pid]
    assert task["cmd"].startswith("a) (b ") and "os.nice(7)" in task["cmdline"]
    assert (task["user"], task["state"], task["nice"]) == ("root", "S", min(19, os.nice(0) + 7))
    assert 200 < float(task["mem_res"].removesuffix("MB")) < 260 and task["children"] is None
    assert [(thread["is_thread"], thread["ppid"]) for thread in task["threads"]] == [(True, odd_process.pid)]
    assert listing["total_tasks"] == len(list(walk(listing["task_list"])))
    assert not any(task["threads"] for task in walk(agent.tasks(hide_threads=True)["task_list"]))


def test_a_sorted_list_is_flat_and_orders_sizes_as_numbers(agent, odd_process):
    tasks = agent.tasks(sort_by="MEM_res", reverse_sorting=True)["task_list"]
    sizes = [float(task["mem_res"].removesuffix("MB")) for task in tasks]
    assert sizes == sorted(sizes, reverse=True) and not any(task["children"] for task in tasks)
    assert any(task["is_thread"] and task["ppid"] == odd_process.pid for task in tasks)

    tasks = agent.tasks(sort_by="cmd", hide_threads=True)["task_list"]
    assert [task["cmd"] for task in tasks] == sorted(task["cmd"] for task in tasks)
    assert not any(task["is_thread"] for task in tasks)
    with fails(11001, "colour", "mem_res"):
        agent.tasks(sort_by="colour")


def test_a_node_keeps_its_role_and_keys_but_a_copy_of_its_disk_does_not(agent):
    agent.write("root/.ssh/authorized_keys", "ssh-rsa the-user's-own")
    assert agent.ask("GetState", "NodeState").role == ""

    state = agent.configure(index=2, ssh_public_keys=[KEY])

    assert (state.role, agent.read("etc/tutti/role")) == ("compute", "compute\n")
    assert agent.read("proc/sys/kernel/hostname") == "web-2" and "127.0.8.3 web-3" in agent.read("etc/hosts")
    assert agent.read("etc/tutti/peers").splitlines()[0] == "1 127.0.8.1 web-1"
    with refused("INVALID_ARGUMENT", "index 9"):
        agent.configure(index=9)
    agent.boot()
    assert agent.ask("GetState", "NodeState").host_name == "web-2"
    assert KEY in agent.read("root/.ssh/authorized_keys")

    agent.boot(node="two")

    assert agent.ask("GetState", "NodeState").role == ""
    assert agent.read("root/.ssh/authorized_keys") == "ssh-rsa the-user's-own\n"


def test_user_data_from_a_windows_editor_runs_once(agent):
    script = f"\ufeff#!/bin/sh\r\necho ran >> {agent.root}/runs\r\n"
    agent.configure(user_data=script)
    wait_until(lambda: agent.read("runs"), "the user data to run")
    (agent.root / "var/lib/tutti/user-data").unlink()

    agent.boot()
    agent.configure(user_data=script)

    assert agent.read("runs") == "ran\n" and not (agent.root / "var/lib/tutti/user-data").exists()


def test_viola_adds_and_removes_members_that_answer(agent):
    agent.write("etc/tutti/on-members-changed", f"#!/bin/sh\ncut -d' ' -f1 | xargs >> {agent.root}/told")
    (agent.root / "etc/tutti/on-members-changed").chmod(0o755)
    agent.configure()
    with socket.create_server(("127.0.8.2", 8000)):
        assert agent.act("nodes", "status", action_scope="1:2") == "Running"

        assert agent.act("nodes", "del", action_scope="0") == "Running"
        agent.configure()
        assert agent.read("etc/tutti/members") == "1 127.0.8.1 web-1\n"

        assert agent.act("nodes", "add", IPrange="127.0.8.1 127.0.8.2") == "Running"
        assert agent.read("told") == "1 2 3\n1\n1 2\n"

        for verb, cause in (("add", "no answer from node 3"), ("status", "(127.0.8.3) has been removed")):
            action = {"action_type": "hcc", "hcc_action": {"action_area": "nodes", "action_class": verb}}
            reply = agent.hcc.api.service("RpcCello.Viola").RegCmdHandler(action=action)
            assert reply.action.action_result == "Failed" and cause in reply.hccErrorStack.ErrStack[0].ErrText


@pytest.mark.parametrize("fields, words", [
    ({"action_area": "cluster", "action_class": "start"}, "is no action"),
    ({"action_class": "status; reboot"}, "is no action"),
    ({"action_scope": "2:9"}, "from 1 to 3"),
    ({"IPrange": "127.0.9.1 127.0.9.9"}, "match no node"),
    ({"IPrange": "everybody"}, "first and a last"),
    ({"action_class": "del", "action_scope": "1"}, "cannot remove itself"),
    ({"serverUUID": "another"}, "not this server's"),
])
def test_viola_refuses_all_else(agent, fields, words):
    agent.configure()
    asked = {"action_area": "nodes", "action_class": "status", **fields}
    action = {"action_type": "hcc", "hcc_action": asked}

    (error,) = agent.hcc.api.service("RpcCello.Viola").RegCmdHandler(action=action).hccErrorStack.ErrStack

    assert error.ErrCode == 95005 and words in error.ErrText


def test_a_new_key_is_one_that_openssh_signs_with(agent):
    agent.configure()
    key = agent.root / "key"
    key.touch(0o600)

    key.write_text(agent.act("authkeys", "create"))

    signature = agent.root / "signature"
    signature.write_text(run("ssh-keygen", "-Y", "sign", "-f", key, "-n", "test", input="text").stdout)
    agent.write("signers", "root " + agent.read("root/.ssh/authorized_keys"))
    run("ssh-keygen", "-Y", "verify", "-f", agent.root / "signers", "-I", "root", "-n", "test",
        "-s", signature, input="text")


def test_counters_and_hardware_are_the_kernels(agent):
    agent.write("sys/block/sda/stat", "11 0 22 0 33 0 44 0 0 0 0")
    agent.write("sys/block/sda/device/model", "")
    agent.write("sys/class/net/eth0/statistics/rx_bytes", "55")
    agent.write("sys/class/net/eth0/address", "52:54:00:00:00:01")
    agent.write("sys/class/net/eth0/speed", "-1")
    agent.write("sys/class/net/eth0/device/vendor", "")
    agent.write("proc/cpuinfo", "\n".join(
        f"processor\t: {n}\nphysical id\t: {n // 4}\ncore id\t\t: {n % 2}\n" for n in range(8)))
    for name, text in (("type", "System RAM"), ("start", "0x100000"), ("end", "0x7ffdbfff")):
        agent.write(f"sys/firmware/memmap/0/{name}", text)

    def forks():
        return int(Path("/proc/stat").read_text().partition("\nprocesses ")[2].split()[0])

    before, counters, after = forks(), agent.ask("GetCounters", "Counters"), forks()
    hardware = agent.ask("GetHardware", "Hardware")

    assert before <= counters.forks <= after and counters.cpu.user > 0
    assert counters.memory.total_bytes == int(Path("/proc/meminfo").read_text().split()[1]) << 10
    assert [(disk.reads, disk.written_bytes) for disk in counters.disks] == [(11, 44 * 512)]
    assert counters.nics[0].received_bytes == 55
    assert (hardware.sockets, hardware.cores, hardware.threads, hardware.memory_bytes) == (2, 4, 8, 2 << 30)
    assert [(nic.mac_address, nic.speed_mbps) for nic in hardware.nics] == [("52:54:00:00:00:01", 0)]
