"""Our NVMe/TCP initiator and target against each other, over links that fail, and against raw PDUs."""

import contextlib
import errno
import os
import socket
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest
from grpc import StatusCode

from harness import nbd, nvme_tcp, wait_until
from harness.blockd import MIB, Blockd, assert_problem, fio, is_closed, null
from harness.nbd import Nbd
from harness.nvme_tcp import (ENABLE, HOST_NQN, SUBSYSTEM_NQN, Link, RawQueue, command, connect_command,
                              connect_remote, pdu, read_pdu, remote_namespace)

IPV4, IPV6 = "127.0.0.1:4420", "[::1]:4420"
DIGESTS = {"header_digest": True, "data_digest": True}
VERIFY = ("--rw=randwrite", "--bsrange=512-64k", "--iodepth=32", "--verify=crc32c", "--verify_backlog=64")


@pytest.fixture
def target():
    with contextlib.closing(Blockd()) as process:
        process.config["devices"]["disk"] = process.file("disk")
        process.config["target_addresses"] = [IPV4, IPV6]
        process.config["subsystems"][SUBSYSTEM_NQN] = {
            "allowed_hosts": [HOST_NQN], "namespaces": {1: {"device": "disk", "uuid": b"u" * 16}}}
        process.apply()
        process.wait_for(lambda state: all(port.bound_address for port in state.target_addresses.values()))
        yield process


@pytest.fixture
def subsystem(target):
    return target.config["subsystems"][SUBSYSTEM_NQN]


@pytest.fixture
def host():
    with contextlib.closing(Blockd()) as process:
        yield process


@pytest.fixture
def link(target):
    with contextlib.closing(Link(IPV4)) as relay:
        yield relay


def attach(host, *paths, **fields):
    remote = connect_remote(host, *paths, **fields)
    assert all(path.live for path in remote.paths.values()), remote
    host.config["devices"]["near"] = remote_namespace()
    return host.export("near")


def path_of(state, name="0"):
    return state.remotes["far"].paths[name]


@pytest.mark.parametrize("path", [
    {"address": IPV4}, {"address": IPV6, **DIGESTS, "io_queues": 3},
    {"address": IPV4, "header_digest": True, "queue_size": 2}, {"address": IPV4, "data_digest": True}])
def test_data_arrives_and_is_counted_at_both_ends(target, host, path):
    export = attach(host, path)
    report = fio(export, *VERIFY, "--size=8m")
    counters = target.state().subsystems[SUBSYSTEM_NQN]
    for seen in (counters, counters.controllers[1], counters.namespaces[1], path_of(host.state())):
        assert (seen.counters.write.count, seen.counters.write.bytes, seen.counters.read.bytes) == (
            report["write"]["total_ios"], report["write"]["io_bytes"], report["read"]["io_bytes"])

    client, data = Nbd(export), os.urandom(9 * MIB + 512)
    client.write(512, data, nbd.FUA)
    assert client.read(512, len(data)) == data
    for request in [(nbd.WRITE_ZEROES, 512, 3 * MIB), (nbd.TRIM, 3 * MIB + 512, MIB), (nbd.FLUSH,)]:
        assert client.error_of(*request) == 0
    assert (target.folder / "disk").read_bytes()[512:512 + len(data)] == bytes(4 * MIB) + data[4 * MIB:]


def test_a_declared_controller_sets_the_id_and_limits_and_takes_one_host(target, subsystem, host):
    subsystem.update(serial_number="S1", model_number="M 1",
                     controllers={77: {"max_io_queues": 2, "max_queue_entries": 16, "max_namespaces": 2}})
    target.config["devices"]["nothing"] = null()
    subsystem["namespaces"].update({2: {"device": "nothing", "controller_id": 5}, 3: {"device": "nothing"},
                                    4: {"device": "nothing"}})
    assert not target.apply().subsystems[SUBSYSTEM_NQN].controllers[77].host_nqn

    remote = connect_remote(host, {"address": IPV4, "io_queues": 8, "queue_size": 64})

    path = remote.paths["0"]
    assert (path.controller_id, path.io_queues, path.queue_size) == (77, 2, 16)
    assert (path.serial_number, path.model_number, sorted(remote.namespaces)) == ("S1", "M 1", [1, 3])
    controller = target.state().subsystems[SUBSYSTEM_NQN].controllers[77]
    assert (controller.host_nqn, controller.enabled, controller.io_queues) == (HOST_NQN, True, 2)
    assert RawQueue(IPV4).execute(connect_command(0))[0] == 0x181


def test_failures_to_connect_are_named(target, host):
    def outcome(address, **fields):
        return connect_remote(host, {"address": address, **fields.pop("path", {})}, **fields).paths["0"]

    assert_problem(outcome("127.0.0.1:4421"), StatusCode.UNAVAILABLE, "127.0.0.1:4421: Connection refused")
    assert_problem(outcome("198.51.100.1:4420"), StatusCode.UNAVAILABLE, "unreachable")
    assert_problem(outcome(IPV4, subsystem_nqn="nqn.unknown"), StatusCode.NOT_FOUND, "nqn.unknown")
    assert_problem(outcome(IPV4, host_nqn="nqn.stranger"), StatusCode.PERMISSION_DENIED, "nqn.stranger")
    with socket.create_server(("127.0.0.1", 4422)):
        assert_problem(outcome("127.0.0.1:4422", path={"connect_timeout_ms": 200}),
                       StatusCode.DEADLINE_EXCEEDED, "no answer within 200 ms")
    assert_problem(connect_remote(host, {"address": "disks:4420"}), StatusCode.INVALID_ARGUMENT, "not an IP")


def test_a_host_that_is_no_longer_allowed_is_cut_off(target, subsystem, host):
    attach(host, {"address": IPV4})
    subsystem["allowed_hosts"] = []
    assert not target.apply().subsystems[SUBSYSTEM_NQN].controllers
    host.wait_for(lambda state: path_of(state).problem.code == StatusCode.PERMISSION_DENIED.value[0])


def test_namespaces_come_and_go_and_a_stranger_under_the_same_nsid_is_left_alone(target, subsystem, host):
    client = Nbd(attach(host, {"address": IPV4}))
    target.config["devices"]["other"] = target.file("other", MIB)
    subsystem["namespaces"] = {7: {"device": "other", "block_size": 4096,
                                   "nguid": b"g" * 16, "eui64": b"e" * 8}}
    target.apply()

    state = host.wait_for(lambda state: list(state.remotes["far"].namespaces) == [7])
    added = state.remotes["far"].namespaces[7]
    assert (added.block_size, added.size_bytes, added.nguid, added.eui64) == (4096, MIB, b"g" * 16, b"e" * 8)
    assert_problem(state.devices["near"], StatusCode.NOT_FOUND, "no namespace 1")
    assert client.error_of(nbd.READ, 0, 512) == errno.EIO

    subsystem["namespaces"] = {1: {"device": "other", "uuid": b"v" * 16}}
    target.apply()
    host.wait_for(lambda state: "not the one" in state.devices["near"].problem.message)
    assert client.error_of(nbd.WRITE, 0, 512, data=b"x" * 512) == errno.EIO
    assert not any((target.folder / "other").read_bytes())

    subsystem["namespaces"] = {1: {"device": "disk", "uuid": b"u" * 16}}
    target.apply()
    state = host.wait_for(lambda state: not state.devices["near"].HasField("problem"))
    client.write(0, b"x" * 512)
    assert path_of(state).connects == 1


@contextlib.contextmanager
def stalled_under_fio(export, link):
    """Runs fio, and enters when the link has gone silent with a write of it under way."""
    passed = iter(range(100))

    def stall(unit):
        if unit[0] == nvme_tcp.COMMAND and unit[8] == 1 and next(passed, None) is None:
            link.silent, link.spoil = True, None
        return unit

    link.spoil = stall
    with ThreadPoolExecutor() as pool:
        job = pool.submit(fio, export, *VERIFY, "--size=16m")
        wait_until(lambda: link.silent or job.done(), "fio to be under way")
        assert not job.done(), job.result()
        yield
        assert job.result()["read"]["io_bytes"] >= 16 * MIB


@pytest.mark.parametrize("policy", ["FAILOVER", "ROUND_ROBIN"])
def test_a_path_that_is_cut_under_fio_fails_over(host, link, policy):
    export = attach(host, {"address": link.address}, {"address": IPV6}, policy=policy)

    with stalled_under_fio(export, link):
        assert (path_of(host.state(), "1").counters.write.count > 0) == (policy == "ROUND_ROBIN")
        link.cut()

    state = host.state()
    assert not path_of(state).live and path_of(state, "1").counters.write.count > 0
    link.down = link.silent = False
    host.wait_for(lambda state: path_of(state).live)


def test_a_path_that_falls_silent_is_found_out_by_its_keep_alive(host, link):
    export = attach(host, {"address": link.address, "keep_alive_timeout_ms": 3000}, {"address": IPV6})
    with stalled_under_fio(export, link):
        state = host.wait_for(lambda state: not path_of(state).live)
    assert path_of(state).HasField("problem") and path_of(host.state(), "1").counters.write.count > 0


def test_a_reset_sends_again_what_was_under_way(host, link):
    export = attach(host, {"address": link.address})
    with stalled_under_fio(export, link):
        host.config["remotes"]["far"]["paths"][0].update(address=IPV4, resets=1)
        host.apply()

    host.config["remotes"]["far"]["paths"][0]["resets"] = 2
    host.apply()

    path = path_of(host.wait_for(lambda state: path_of(state).live))
    assert (path.resets, path.connects, path.HasField("last_problem")) == (2, 3, False)


def test_requests_wait_for_a_target_that_restarts_but_not_for_ever(target, host):
    client = Nbd(attach(host, {"address": IPV4}))
    target.kill()
    client.socket.sendall(nbd.request(nbd.WRITE, 0, 512) + b"x" * 512)
    target.start()
    target.apply()
    assert client.reply()[0] == 0
    assert (target.folder / "disk").read_bytes()[:512] == b"x" * 512

    connect_remote(host, {"address": "127.0.0.1:4421"}, path_loss_timeout_ms=100)
    assert client.error_of(nbd.READ, 0, 512) == errno.EIO


def flipping(kind, place, times):
    """Flips a bit in that many PDUs of one kind that carry a block of 512 bytes."""
    left = iter(range(times))

    def spoil(unit):
        if unit[0] != kind or not 512 < len(unit) < 1024 or next(left, None) is None:
            return unit
        return unit[:place] + bytes([unit[place] ^ 1]) + unit[place + 1:]

    return spoil


@pytest.mark.parametrize("kind", [nvme_tcp.COMMAND, nvme_tcp.CONTROLLER_DATA])
@pytest.mark.parametrize("place,words", [(20, "header digest error"), (300, "data digest error")])
def test_digests_catch_corruption_in_both_directions(target, host, link, kind, place, words):
    client = Nbd(attach(host, {"address": link.address, **DIGESTS}))

    link.spoil = flipping(kind, place, 1)
    client.write(0, b"x" * 512)
    assert client.read(0, 512) == b"x" * 512
    path = path_of(host.state())
    assert (path.digest_errors, words in path.last_problem.message) == (1, True), path

    link.spoil = flipping(kind, place, 100)
    request = (nbd.WRITE, 0, 512, 0, b"y" * 512) if kind == nvme_tcp.COMMAND else (nbd.READ, 0, 512)
    assert client.error_of(*request) == errno.EIO
    assert (target.folder / "disk").read_bytes()[:512] == b"x" * 512


def test_a_target_that_sends_too_much_loses_its_connection_and_the_read_is_repeated(host, link):
    client = Nbd(attach(host, {"address": link.address}))

    def inflate(unit):
        if unit[0] != nvme_tcp.CONTROLLER_DATA:
            return unit
        link.spoil = None
        return pdu(unit[0], unit[8:16] + struct.pack("<II", 8192, 0), b"!" * 8192)

    link.spoil = inflate
    assert client.read(0, 512) == bytes(512)
    assert "outside the command's data" in path_of(host.state()).last_problem.message


def test_the_target_drops_a_host_whose_keep_alives_stop(target):
    admin = RawQueue(IPV4)
    assert admin.execute(connect_command(0, keep_alive_ms=1000)) == (0, 1)
    assert is_closed(admin.socket)
    assert not target.state().subsystems[SUBSYSTEM_NQN].controllers


@pytest.fixture
def io_queue(target):
    """Opens I/O queues of one controller."""
    admin, ids = RawQueue(IPV4), iter(range(1, 17))
    assert admin.execute(connect_command(0)) == (0, 1) and admin.execute(ENABLE)[0] == 0

    def open_queue():
        queue = RawQueue(IPV4)
        assert queue.execute(connect_command(next(ids), 1))[0] == 0
        return queue

    yield open_queue
    admin.socket.close()


def test_commands_that_cannot_be_served_get_errors_and_change_nothing(target, io_queue):
    queue, block = io_queue(), b"x" * 512

    assert queue.execute(command(1, 1, 16 * MIB // 512, data=block))[0] == 0x80
    assert queue.execute(command(1, 1, 0, 1 << 23, data=block))[0] == 0x80  # Block 2^55 is byte 2^64.
    assert queue.execute(command(1, 2, data=block))[0] == 0x0b
    assert queue.execute(command(1, 1, 0, 0, 1, data=block))[0] == 0x0f
    assert queue.execute(command(2, 1, 0, 0, 4095, length=2 * MIB))[0] == 0x02
    assert queue.execute(command(0x55, 1, data=block))[0] == 0x01
    assert RawQueue(IPV4).execute(command(1, 1, data=block))[0] == 0x0c
    assert RawQueue(IPV4).execute(connect_command(1, 1))[0] == 0x182  # That queue exists.
    assert RawQueue(IPV4).execute(connect_command(2, 1, host="nqn.2026-01.org.example:y"))[0] == 0x184
    assert not any((target.folder / "disk").read_bytes())


def test_a_malformed_or_oversized_pdu_closes_only_its_own_connection(io_queue):
    bystander, writer = io_queue(), io_queue()
    writer.socket.sendall(command(1, 1, length=512))
    tag = read_pdu(writer.socket)[10:12]

    for connection, unit, fault in [
        (nvme_tcp.dial(IPV4), b"GET / HTTP/1.1\r\n\r\n", 1),
        (nvme_tcp.dial(IPV4), connect_command(0)[:72], 2),
        (RawQueue(IPV4, digests=1).socket, ENABLE, 1),
        (io_queue().socket, struct.pack("<BBBBI64x", nvme_tcp.COMMAND, 0, 72, 72, 1 << 31), 5),
        (io_queue().socket, struct.pack("<BBBBI64x", nvme_tcp.COMMAND, 0, 72, 72, 20), 1),
        (io_queue().socket, command(1, 1, 0, 0, 63, data=bytes(32768))[:72], 5),
        (io_queue().socket, pdu(nvme_tcp.HOST_DATA, struct.pack("<8xI4x", 4), b"data"), 2),
        (writer.socket, pdu(nvme_tcp.HOST_DATA, struct.pack("<H2sII4x", 9, tag, 0, 516), bytes(516)), 4),
    ]:
        connection.sendall(unit)
        farewell = read_pdu(connection)
        assert (farewell[0], farewell[8], farewell[24:32]) == (nvme_tcp.TERMINATION, fault, unit[:8])
        assert is_closed(connection)

    assert bystander.execute(command(2, 1, length=512))[0] == 0
