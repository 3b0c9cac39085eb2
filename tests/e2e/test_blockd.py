"""The data path by itself: devices and their NBD exports, against fio, QEMU's tools and raw requests."""

import errno
import json
import os
import struct

import pytest
from grpc import StatusCode

from harness import BIN, nbd, run
from harness.blockd import MIB, assert_problem, fio, is_closed, nbd_uri, null, receive
from harness.ciphers import decrypt
from harness.nbd import Nbd

KEY = bytes(range(64))


def crypto(base, mode="XTS", key=KEY):
    return {"crypto": {"base": base, "mode": mode, "key": key}}


def serve(blockd, **devices):
    """Exports the last of the devices."""
    blockd.config["devices"].update(devices)
    return blockd.export(list(devices)[-1])


@pytest.mark.parametrize("encrypted", [False, True])
def test_fio_verifies_what_several_connections_wrote(blockd, encrypted):
    path = serve(blockd, disk=blockd.file("disk"), **({"secret": crypto("disk")} if encrypted else {}))

    report = fio(path, "--rw=randwrite", "--bsrange=512-256k", "--iodepth=32", "--verify=crc32c",
                 "--fsync=16", "--numjobs=4", "--size=4m", "--offset_increment=4m")

    assert report["read"]["io_bytes"] >= 16 * MIB


def test_qemu_img_copies_an_image_with_holes_in_and_out(blockd):
    path = serve(blockd, disk=blockd.file("disk"), secret=crypto("disk"))
    image = os.urandom(3 * MIB) + bytes(10 * MIB) + os.urandom(3 * MIB)
    (blockd.folder / "in").write_bytes(image)

    run("qemu-img", "convert", "-n", "-f", "raw", "-O", "raw", blockd.folder / "in", nbd_uri(path))
    run("qemu-img", "convert", "-f", "raw", "-O", "raw", nbd_uri(path), blockd.folder / "out")

    assert (blockd.folder / "out").read_bytes() == image
    assert blockd.state().exports["secret"].counters.write_zeroes.bytes >= 10 * MIB
    info = json.loads(run("qemu-img", "info", "--output=json", nbd_uri(path)).stdout)
    assert info["virtual-size"] == 16 * MIB


@pytest.mark.parametrize("block_size", [512, 4096, 65536])
@pytest.mark.parametrize("mode,key_bytes", [("CBC", 16), ("CBC", 24), ("CBC", 32),
                                            ("XTS", 32), ("XTS", 48), ("XTS", 64)])
def test_another_implementation_decrypts_the_file(blockd, mode, key_bytes, block_size):
    key, first = KEY[:key_bytes], (1 << 32) - 2 if block_size == 512 else 5  # The IV has more than 32 bits.
    disk = blockd.file("disk", (first + 64) * block_size, block_size=block_size)
    client = Nbd(serve(blockd, disk=disk, secret=crypto("disk", mode, key)))
    plain = (b"plain text %d " % key_bytes * 2 * block_size)[:19 * block_size]

    client.write(first * block_size, plain)

    with open(blockd.folder / "disk", "rb") as stored:
        stored.seek(first * block_size)
        blocks = [stored.read(block_size) for _ in range(19)]
    assert b"plain" not in b"".join(blocks)
    assert b"".join(decrypt(mode, key, first + n, block) for n, block in enumerate(blocks)) == plain
    assert client.read((first + 1) * block_size, 17 * block_size) == plain[block_size:-block_size]


def test_counters_equal_the_requests_at_every_layer(blockd):
    path = serve(blockd, disk=blockd.file("disk"), secret=crypto("disk"))
    report = fio(path, "--rw=randrw", "--bs=4k", "--iodepth=16", "--size=4m")
    client = Nbd(path)
    for command, offset, length in [(nbd.FLUSH, 0, 0), (nbd.TRIM, 0, 8192), (nbd.WRITE_ZEROES, 0, 3 * MIB)]:
        assert client.error_of(command, offset, length) == 0
    assert client.error_of(nbd.READ, client.size, 512) == errno.EINVAL

    state = blockd.state()
    reads, writes = [(report[op]["total_ios"], report[op]["io_bytes"]) for op in ("read", "write")]

    def seen(counters):
        return [(op.count, op.bytes) for op in (counters.read, counters.write, counters.flush, counters.trim,
                                                counters.write_zeroes)]

    export = state.exports["secret"].counters
    assert seen(export) == seen(state.devices["secret"].counters) == [
        reads, writes, (1, 0), (1, 8192), (1, 3 * MIB)]
    assert seen(state.devices["disk"].counters) == [
        reads, (writes[0] + 3, writes[1] + 3 * MIB), (1, 0), (1, 8192), (0, 0)]
    assert (export.read.errors, export.write.errors) == (1, 0)
    assert 0 < export.read.max_latency_ns < export.read.total_latency_ns


def test_trimming_frees_space_and_zeros_keep_it_when_asked(blockd):
    client = Nbd(serve(blockd, disk=blockd.file("disk")))
    client.write(0, b"x" * 4 * MIB, nbd.FUA)

    assert client.error_of(nbd.TRIM, 0, MIB) == 0
    assert client.error_of(nbd.WRITE_ZEROES, MIB, MIB, nbd.FUA) == 0
    assert client.error_of(nbd.WRITE_ZEROES, 2 * MIB, MIB, nbd.NO_HOLE) == 0

    assert client.read(MIB, 3 * MIB) == bytes(2 * MIB) + b"x" * MIB
    assert round((blockd.folder / "disk").stat().st_blocks * 512 / MIB) == 2


def test_a_null_device_reads_as_zeros_whatever_was_written(blockd):
    path = serve(blockd, nothing=null())
    client = Nbd(path)
    client.write(0, b"x" * 4096)

    assert client.read(0, 4096) == bytes(4096)
    # QEMU asks for structured replies, and so is told of a hole.
    run("qemu-io", "-f", "raw", "-c", "write -P 1 0 1M", "-c", "read -P 0 512 1M", nbd_uri(path))
    assert blockd.state().exports["nothing"].counters.read.bytes == MIB + 4096


def test_a_client_that_sends_more_than_may_be_under_way_gets_every_answer(blockd):
    client = Nbd(serve(blockd, disk=blockd.file("disk")))
    client.socket.sendall(b"".join(nbd.request(nbd.READ, 0, 65536, cookie=n) for n in range(2000))
                          + nbd.request(nbd.DISCONNECT))

    answers = [(client.reply(), len(receive(client.socket, 65536))) for _ in range(2000)]

    assert sorted(answers) == [((0, n), 65536) for n in range(2000)]
    assert is_closed(client.socket)


def test_requests_that_cannot_be_served_get_errors_and_change_nothing(blockd):
    blockd.config["devices"]["disk"] = blockd.file("disk")
    client = Nbd(blockd.export("disk", block_size=4096, size_bytes=MIB))

    assert client.error_of(nbd.WRITE, 512, 4096, data=b"x" * 4096) == errno.EINVAL
    assert client.error_of(nbd.WRITE, MIB - 4096, 8192, data=b"x" * 8192) == errno.ENOSPC
    assert client.error_of(nbd.WRITE, 0, 4096, flags=0x80, data=b"x" * 4096) == errno.EINVAL
    assert client.error_of(nbd.READ, (1 << 64) - 4096, 8192) == errno.EINVAL
    assert client.error_of(nbd.READ, 0, 1 << 31) == errno.EINVAL
    assert client.error_of(99) == errno.EINVAL
    assert client.read(0, MIB) == bytes(MIB)

    reader = Nbd(blockd.export("disk", read_only=True))
    assert reader.error_of(nbd.WRITE, 0, 512, data=b"x" * 512) == errno.EPERM
    assert not any((blockd.folder / "disk").read_bytes())


def test_a_malformed_message_closes_only_its_own_connection(blockd):
    path = serve(blockd, disk=blockd.file("disk"))
    bystander = Nbd(path)

    for connection, message in [
        (Nbd(path).socket, b"this is no request of any kind"),
        (Nbd(path).socket, nbd.request(nbd.WRITE, 0, 1 << 31)),
        (nbd.greeted(path), b"GET / HTTP/1.1\r\n\r\n"),
        (nbd.greeted(path), struct.pack(">I8sII", 3, b"IHAVEOPT", 7, 1 << 30)),
    ]:
        connection.sendall(message)
        assert is_closed(connection)

    bystander.write(0, b"x" * 512)
    assert bystander.read(0, 512) == b"x" * 512
    assert blockd.state().exports["disk"].connections == 1


def test_a_file_has_one_writer_and_is_free_once_its_device_is_gone(blockd):
    disk = blockd.file("disk")
    client = Nbd(serve(blockd, first=disk))
    os.link(blockd.folder / "disk", blockd.folder / "alias")
    blockd.config["devices"]["second"] = {"file": {"path": str(blockd.folder / "alias")}}
    qemu_write = ("qemu-io", "-f", "raw", "-c", "write 0 512", blockd.folder / "disk")

    assert_problem(blockd.apply().devices["second"], StatusCode.FAILED_PRECONDITION, "another writer")
    assert "lock" in run(*qemu_write, check=False).stderr

    del blockd.config["devices"]["first"]
    assert not blockd.apply().devices["second"].HasField("problem")
    assert is_closed(client.socket)
    del blockd.config["devices"]["second"]
    blockd.apply()
    run(*qemu_write)


def test_a_block_device_gives_its_own_geometry(blockd):
    blockd.file("disk")
    loop = run("losetup", "--find", "--show", "--sector-size=4096", blockd.folder / "disk").stdout.strip()
    try:
        client = Nbd(serve(blockd, disk={"file": {"path": loop}}))
        client.write(4096, b"x" * 8192, nbd.FUA)
        assert client.error_of(nbd.WRITE_ZEROES, 4096, 4096, nbd.FUA) == 0
        device = blockd.state().devices["disk"]
    finally:
        run("losetup", "--detach", loop)

    assert (device.block_size, device.size_bytes) == (4096, 16 * MIB)
    assert (blockd.folder / "disk").read_bytes()[:12288] == bytes(8192) + b"x" * 4096


def test_what_is_wrong_is_named_and_the_rest_is_served(blockd):
    (blockd.folder / "state").mkdir()
    blockd.file("state/store")
    (blockd.folder / "link").symlink_to("state/store")
    os.mkfifo(blockd.folder / "pipe")
    invalid, missing = StatusCode.INVALID_ARGUMENT, StatusCode.NOT_FOUND
    cases = {
        "odd": (null(block_size=520), invalid, "not a power of two"),
        "short-key": (crypto("good", "CBC", b"12345"), invalid, "16, 24 or 32 bytes, not 5"),
        "twin-key": (crypto("good", "XTS", bytes(32)), invalid, "must differ"),
        "orphan": (crypto("nobody"), missing, "nobody"),
        "hen": (crypto("egg"), invalid, "cycle"),
        "egg": (crypto("hen"), invalid, "cycle"),
        "absent": ({"file": {"path": str(blockd.folder / "absent")}}, missing, "absent"),
        "pipe": ({"file": {"path": str(blockd.folder / "pipe")}}, invalid, "neither a file nor"),
        "empty": (blockd.file("empty", 100), invalid, "not even one block"),
        "long": (blockd.file("long", MIB, size_bytes=2 * MIB), invalid, "there are only 1048576"),
        "own": ({"file": {"path": str(blockd.folder / "link"),
                          "forbidden_folder": str(blockd.folder / "state")}}, invalid, "own state"),
    }

    path = serve(blockd, **{name: case[0] for name, case in cases.items()}, good=null())

    state = blockd.state()
    for name, (_, code, words) in cases.items():
        assert_problem(state.devices[name], code, words)
    assert Nbd(path).read(0, 512) == bytes(512)


def test_applying_again_disturbs_only_what_changed(blockd):
    steady = Nbd(serve(blockd, steady=null()))
    path = serve(blockd, disk=blockd.file("disk"), secret=crypto("disk"))
    client = Nbd(path)
    client.write(0, b"x" * 512)
    assert blockd.apply().revision == blockd.apply().revision

    blockd.config["devices"]["disk"]["file"]["size_bytes"] = MIB
    assert blockd.apply().exports["secret"].size_bytes == MIB

    assert is_closed(client.socket)
    assert Nbd(path).read(0, 512) == b"x" * 512
    assert steady.read(0, 512) == bytes(512)


def test_a_killed_process_is_replaced_by_sending_the_configuration_again(blockd):
    path = serve(blockd, disk=blockd.file("disk"), secret=crypto("disk"))
    client = Nbd(path)
    client.write(0, b"x" * 512)
    second = run(BIN / "tutti-blockd", "--control", blockd.control, check=False)
    assert "another tutti-blockd" in second.stderr

    blockd.kill()
    blockd.start()

    assert not blockd.state().configured
    assert not blockd.apply().exports["secret"].HasField("problem")
    assert Nbd(path).read(0, 512) == b"x" * 512
