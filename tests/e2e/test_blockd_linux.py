"""The data path against Linux in a guest: its NVMe/TCP target, its NVMe/TCP host and its dm-crypt."""

import contextlib
import hashlib
import json
import os
import uuid

import pytest
from grpc import StatusCode

from harness import nbd, wait_until
from harness.blockd import MIB, assert_problem, fio, null
from harness.linux_peer import HOST_IPV4, HOST_IPV6, PEER_IPV4, PEER_IPV6, LinuxPeer
from harness.nbd import Nbd
from harness.nvme_tcp import HOST_NQN, SUBSYSTEM_NQN, connect_remote, remote_namespace

NVMET = "/sys/kernel/config/nvmet"
UUID = uuid.UUID("0c9a1f52-7be3-4d16-9a40-5f2e8c71d3b6")
NGUID, EUI64 = bytes(range(0x10, 0x20)), bytes(range(0xa0, 0xa8))
IDENTITY = f"--hostnqn {HOST_NQN} --hostid {UUID}"


def md5(data):
    return hashlib.md5(data).hexdigest()


@pytest.fixture(scope="module")
def linux():
    with contextlib.closing(LinuxPeer()) as peer:
        yield peer


def add_namespace(linux, nsid):
    linux.run(f"cd {NVMET}/subsystems/{SUBSYSTEM_NQN}/namespaces; mkdir {nsid}; cd {nsid}\n"
              f"echo -n /dev/ram{nsid} > device_path; echo 1 > enable")


@pytest.fixture(scope="module")
def nvmet(linux):
    linux.run(f"modprobe brd rd_nr=3 rd_size=8192; cd {NVMET}; mkdir subsystems/{SUBSYSTEM_NQN}\n"
              f"echo 1 > subsystems/{SUBSYSTEM_NQN}/attr_allow_any_host")
    for port, family, address in [(1, "ipv4", PEER_IPV4), (2, "ipv6", PEER_IPV6)]:
        linux.run(f"cd {NVMET}/ports; mkdir {port}; cd {port}; echo tcp > addr_trtype\n"
                  f"echo {family} > addr_adrfam; echo {address} > addr_traddr; echo 4420 > addr_trsvcid\n"
                  f"ln -s {NVMET}/subsystems/{SUBSYSTEM_NQN} subsystems/")
    add_namespace(linux, 1)
    return linux


@pytest.mark.parametrize("path", [
    {"address": f"{PEER_IPV4}:4420"},
    {"address": f"[{PEER_IPV6}]:4420", "header_digest": True, "data_digest": True, "io_queues": 2,
     "queue_size": 16}])
def test_linux_reads_what_our_initiator_wrote_to_its_target(nvmet, blockd, path):
    state = connect_remote(blockd, path).paths["0"]
    assert (state.model_number, state.io_queues, state.queue_size) == (
        "Linux", path.get("io_queues", 1), path.get("queue_size", 128)), state
    blockd.config["devices"]["near"] = remote_namespace()
    export = blockd.export("near")
    fio(export, "--rw=randwrite", "--bsrange=512-64k", "--iodepth=32", "--verify=crc32c", "--size=2m")
    client, data = Nbd(export), os.urandom(3 * MIB)

    client.write(0, data)
    client.write(3 * MIB, data[:4096], nbd.FUA)
    for request in [(nbd.WRITE_ZEROES, 0, 8192), (nbd.TRIM, 4 * MIB, MIB), (nbd.FLUSH,)]:
        assert client.error_of(*request) == 0

    expected = bytes(8192) + data[8192:] + data[:4096]
    assert md5(expected) in nvmet.run("dd if=/dev/ram1 bs=4k count=769 iflag=direct | md5sum")
    assert client.read(0, len(expected)) == expected
    assert blockd.state().remotes["far"].paths["0"].connects == 1


def test_our_initiator_follows_the_namespaces_of_linux_and_names_its_refusal(nvmet, blockd):
    path = {"address": f"{PEER_IPV4}:4420", "keep_alive_timeout_ms": 20000}
    refused = connect_remote(blockd, path, subsystem_nqn=SUBSYSTEM_NQN + "2")
    assert_problem(refused.paths["0"], StatusCode.NOT_FOUND, SUBSYSTEM_NQN + "2")
    assert list(connect_remote(blockd, path).namespaces) == [1]
    folder = f"{NVMET}/subsystems/{SUBSYSTEM_NQN}/namespaces/2"

    add_namespace(nvmet, 2)
    added = blockd.wait_for(lambda state: 2 in state.remotes["far"].namespaces).remotes["far"].namespaces[2]
    assert added.size_bytes == 8 * MIB
    assert added.uuid == uuid.UUID(nvmet.run(f"cat {folder}/device_uuid")).bytes

    nvmet.run(f"rmdir {folder}")
    state = blockd.wait_for(lambda state: 2 not in state.remotes["far"].namespaces)
    assert state.remotes["far"].paths["0"].connects == 1


@pytest.fixture
def subsystem(linux, blockd):
    """The configuration of one on our target, with a file as namespace 5."""
    blockd.config["devices"]["disk"] = blockd.file("disk")
    blockd.config["target_addresses"] = ["0.0.0.0:4420", "[::]:4420"]
    blockd.config["subsystems"] = {SUBSYSTEM_NQN + ":private": {}, SUBSYSTEM_NQN: {
        "serial_number": "SERIAL-0123456789-20", "model_number": "A model of ours", "max_namespaces": 12,
        "allowed_hosts": [HOST_NQN], "controllers": {300: {"max_io_queues": 3, "max_queue_entries": 64}},
        "namespaces": {5: {"device": "disk", "block_size": 4096, "size_bytes": 8 * MIB, "nguid": NGUID,
                           "eui64": EUI64, "uuid": UUID.bytes, "optimal_write_bytes": 65536,
                           "write_granularity_bytes": 16384}}}}
    blockd.apply()
    blockd.wait_for(lambda state: all(port.bound_address for port in state.target_addresses.values()))
    yield blockd.config["subsystems"][SUBSYSTEM_NQN]
    linux.run(f"nvme disconnect -n {SUBSYSTEM_NQN}")


def disk_of(linux, nsid):
    """The name of a namespace's disk, if there is one."""
    return linux.run(f"cd /sys/block; for d in nvme*; do\n"
                     f"if [ -b /dev/$d ] && grep -qx {nsid} $d/nsid; then echo $d; fi; done")


def connect(linux, address=HOST_IPV4, options=""):
    """Gives the controller's name."""
    linux.run(f"nvme connect -t tcp -a {address} -s 4420 -n {SUBSYSTEM_NQN} {IDENTITY} -k 60 {options}")
    return linux.run("ls /sys/class/nvme")


def test_linux_discovers_our_target_and_sees_its_exact_identity(linux, blockd, subsystem):
    def nvme(arguments):
        return json.loads(linux.run(f"nvme {arguments} -o json"))

    for address in (HOST_IPV4, HOST_IPV6):
        records = nvme(f"discover -t tcp -a {address} -s 4420 {IDENTITY}")["records"]
        assert [(found["subnqn"], found["trtype"], found["traddr"].strip(), found["trsvcid"].strip())
                for found in records] == [(SUBSYSTEM_NQN, "tcp", address, "4420")]
    linux.attempt(f"nvme connect -t tcp -a {HOST_IPV4} -s 4420 -n {SUBSYSTEM_NQN}:private {IDENTITY}")
    assert f"{SUBSYSTEM_NQN}:private is not allowed" in linux.run("dmesg")
    name = connect(linux)
    disk = wait_until(lambda: disk_of(linux, 5), "the namespace")

    controller = nvme(f"id-ctrl /dev/{name}")
    assert [str(controller[field]).strip() for field in ("subnqn", "sn", "mn", "cntlid", "nn", "maxcmd")] == [
        SUBSYSTEM_NQN, "SERIAL-0123456789-20", "A model of ours", "300", "12", "64"]
    assert nvme(f"id-ns /dev/{disk}")["eui64"] == EUI64.hex()
    assert "0x00020002" in linux.run(f"nvme get-feature /dev/{name} -f 7")
    assert linux.run(f"cd /sys/block/{disk}; cat uuid nguid size queue/logical_block_size"
                     " queue/minimum_io_size queue/optimal_io_size").split() == [
        str(UUID), str(uuid.UUID(bytes=NGUID)), "16384", "4096", "16384", "65536"]
    assert linux.run(f"cat /sys/class/nvme/{name}/sqsize") == "63"
    reads = int(nvme(f"smart-log /dev/{name}")["host_read_commands"])
    state = blockd.state().subsystems[SUBSYSTEM_NQN].controllers[300]
    assert (state.host_nqn, state.enabled) == (HOST_NQN, True) and 0 < reads <= state.counters.read.count


@pytest.mark.parametrize("address,options", [(HOST_IPV4, ""), (HOST_IPV6, "--hdr-digest --data-digest")])
def test_linux_reads_and_writes_our_target(linux, blockd, subsystem, address, options):
    before = os.urandom(8 * MIB)
    with open(blockd.folder / "disk", "r+b") as file:
        file.write(before)
    name = connect(linux, address, options)
    disk = "/dev/" + wait_until(lambda: disk_of(linux, 5), "the namespace")

    assert linux.run(f"md5sum < {disk}")[:32] == md5(before)
    linux.run(f"dd if={disk} of={disk} bs=1M count=2 seek=2 oflag=direct\n"
              f"nvme reset /dev/{name}\n"
              f"dd if={disk} of={disk} bs=4k count=16 seek=1024 oflag=direct conv=fsync\n"
              f"blkdiscard -l {MIB} {disk}; nvme write-zeroes {disk} -s 256 -c 255")

    assert md5((blockd.folder / "disk").read_bytes()[:8 * MIB]) == md5(
        bytes(2 * MIB) + before[:2 * MIB] + before[:65536] + before[4 * MIB + 65536:])
    assert "cut off" not in blockd.log()


def test_linux_sees_namespaces_come_and_go(linux, blockd, subsystem):
    connect(linux)
    wait_until(lambda: disk_of(linux, 5), "the first namespace")

    blockd.config["devices"]["nothing"] = null(MIB)
    subsystem["namespaces"][9] = {"device": "nothing", "eui64": b"12345678"}
    blockd.apply()
    disk = wait_until(lambda: disk_of(linux, 9), "the namespace that was added")
    assert linux.run(f"md5sum < /dev/{disk}")[:32] == md5(bytes(MIB))

    del subsystem["namespaces"][5]
    blockd.apply()
    wait_until(lambda: linux.attempt("cat /sys/block/nvme*/nsid | sort -u") == (True, "9"), "the other to go")


def test_dm_crypt_reads_each_cipher(linux, blockd, subsystem):
    ciphers = [("CBC", 16), ("CBC", 24), ("CBC", 32), ("XTS", 32), ("XTS", 48), ("XTS", 64)]
    key, plain, size = os.urandom(64), os.urandom(32768), 32768
    for number, (mode, length) in enumerate(ciphers):
        blockd.config["devices"]["secret"] = {"crypto": {"base": "disk", "mode": mode, "key": key[:length]}}
        Nbd(blockd.export("secret")).write(number * size, plain)
    subsystem["namespaces"][5]["block_size"] = 512
    blockd.apply()
    connect(linux)
    disk = wait_until(lambda: disk_of(linux, 5), "the namespace")

    table = "".join(f"{number * 64} 64 crypt aes-{mode.lower()}-plain64 {key[:length].hex()} {number * 64}"
                    f" /dev/{disk} {number * 64}\n" for number, (mode, length) in enumerate(ciphers))
    linux.run("modprobe dm-crypt")
    seen = linux.run(f"echo '{table}' | dmsetup create --noudevsync secret\n"
                     "md5sum < /dev/dm-0; dmsetup remove --noudevsync secret")

    assert md5(plain * len(ciphers)) in seen
