"""The OPI storage API without guests: what each RPC does, and what it refuses."""

import contextlib
import os
import signal
from pathlib import Path

import pytest

from harness import refused, run, wait_until
from harness.blockd import fio, nbd_uri
from harness.ciphers import decrypt
from harness.nbd import FLUSH, TRIM, Nbd
from harness.opi import Opi, blockd_pids, sparse_file
from harness.rest import Rest
from harness.tenants import enrol

MIB = 1 << 20
KEY = bytes(range(64))
XTS = {"cipher": "CRYPTO_TYPE_AES_XTS_256", "key": KEY}
NQN = "nqn.2024-01.com.example:data"


@pytest.fixture
def opi(shared_daemon):
    yield Opi(shared_daemon.api)
    shared_daemon.delete_everything()


def serve(daemon, device):
    return Path(daemon.api.create("export", f"{device}-nbd", device=device).status.socket)


def port_of_stopped_vm(daemon, name="host"):
    return daemon.api.create("vm", name, power="STOPPED", memory_bytes=128 * MIB).status.pcie_port


def test_a_null_volume_has_its_geometry_and_counts_what_is_issued(shared_daemon, opi):
    made = opi.null.create("void", block_size=4096, blocks_count=100)
    assert (made.block_size, made.blocks_count, len(made.uuid.value)) == (4096, 100, 36)
    assert opi.null.update("void", blocks_count=256).blocks_count == 256

    client = Nbd(serve(shared_daemon, "void"))
    assert client.size == MIB
    for _ in range(3):
        client.write(0, b"x" * 8192)
    assert client.read(0, 4096) == bytes(4096)
    assert client.error_of(FLUSH) == client.error_of(TRIM, 0, 4096) == 0

    stats = opi.null.stats("void")
    counted = {name: (counts["operations"], counts["bytes"]) for name, counts in stats.items()}
    assert counted == {"read": (1, 4096), "write": (3, 24576), "flush": (1, 0), "trim": (1, 4096),
                       "write_zeroes": (0, 0)}
    assert stats["write"]["total_latency_ns"] >= stats["write"]["max_latency_ns"] > 0
    assert shared_daemon.api.InspectExport(name="void-nbd").write.bytes == 24576


def test_crypto_over_a_file_carries_data_through_restarts_of_both_processes(daemon, tmp_path):
    opi, disk, source = Opi(daemon.api), tmp_path / "disk", tmp_path / "source"
    assert opi.aio.create("file", filename=sparse_file(disk, 4 * MIB)).blocks_count == 8192
    assert opi.crypto.create("safe", volume_id="file", **XTS).key == b""
    socket = serve(daemon, "safe")
    report = fio(socket, "--rw=randwrite", "--bs=4k", "--iodepth=8", "--size=1m", "--verify=crc32c")
    assert opi.crypto.stats("safe")["write"]["operations"] == report["write"]["total_ios"] == 256
    assert opi.aio.stats("file")["write"]["bytes"] == MIB
    source.write_bytes(b"plain as the day" * (MIB // 4))
    run("qemu-img", "convert", "-n", "-f", "raw", "-O", "raw", source, nbd_uri(socket))
    assert b"plain as the day" not in disk.read_bytes()

    def is_intact():
        return run("qemu-img", "compare", "-f", "raw", "-F", "raw", source, nbd_uri(socket),
                   check=False).returncode == 0

    (first,) = blockd_pids(daemon)
    connected = Nbd(socket)
    daemon.kill()
    assert is_intact()
    daemon.start()
    daemon.check_health()
    assert blockd_pids(daemon) == [first] and connected.read(0, 512).startswith(b"plain as the day")

    os.kill(first, signal.SIGKILL)
    wait_until(lambda: set(blockd_pids(daemon)) - {first} and is_intact(), "a new tutti-blockd to serve")
    daemon.cut_power()
    daemon.start()
    wait_until(is_intact, "the data path to come back after a reboot")

    shown = [Opi(daemon.api).crypto.get("safe"), daemon.api.get("block-device", "safe")]
    stored = [path.read_bytes() for path in {*daemon.data_dir.rglob("*"), *daemon.store_files()}
              if path.is_file()]
    for text in [*(item.SerializeToString() for item in shown), *stored, daemon.log().encode()]:
        assert KEY[32:] not in text and KEY.hex().encode() not in text


@pytest.mark.parametrize("mode, bits", [(mode, bits) for mode in ("CBC", "XTS") for bits in (128, 192, 256)])
def test_each_cipher_is_the_one_that_it_names(shared_daemon, opi, tmp_path, mode, bits):
    key, plain = KEY[:bits // (8 if mode == "CBC" else 4)], bytes(range(256)) * 16
    opi.aio.create("file", filename=sparse_file(tmp_path / "disk", MIB), block_size=4096)
    opi.crypto.create("safe", volume_id="file", cipher=f"CRYPTO_TYPE_AES_{mode}_{bits}", key=key)
    Nbd(serve(shared_daemon, "safe")).write(3 * 4096, plain)
    assert decrypt(mode, key, 3, (tmp_path / "disk").read_bytes()[3 * 4096:4 * 4096]) == plain


def test_a_file_that_is_missing_after_a_reboot_fails_its_device_until_it_is_back(daemon, tmp_path):
    disk = tmp_path / "disk"
    Opi(daemon.api).aio.create("file", filename=sparse_file(disk, MIB))
    daemon.cut_power()
    disk.rename(tmp_path / "away")
    daemon.start()
    wait_until(lambda: str(disk) in daemon.api.get("block-device", "file").status.reason, "the failure")
    (tmp_path / "away").rename(disk)
    wait_until(lambda: not daemon.api.get("block-device", "file").status.reason, "the device to heal")
    daemon.api.wait_ready("block-device", "file")


def own_state(daemon):
    """A file of the daemon's that is large enough for a device. On etcd it has no store.db."""
    return daemon.data_dir / ("tls/ca.crt" if "--store" in daemon.flags else "store.db")


def test_aio_refuses_the_daemons_own_state_however_it_is_reached(shared_daemon, opi, tmp_path):
    store = own_state(shared_daemon)
    (tmp_path / "soft").symlink_to(store)
    os.link(shared_daemon.data_dir / "secret.key", shared_daemon.folder / "hard")
    (tmp_path / "pool").mkdir()
    pool = Path(shared_daemon.api.create("pool", "outside", path=str(tmp_path / "pool")).status.directory)
    shared_daemon.api.create("volume", "data", size_bytes=MIB, pool="outside", flat=True)
    (layer,) = [path for path in pool.rglob("*") if path.is_file() and path.stat().st_size == MIB]

    for path in (store, tmp_path / "soft", shared_daemon.folder / "hard", layer,
                 shared_daemon.home / "../data" / store.relative_to(shared_daemon.data_dir)):
        with refused("INVALID_ARGUMENT", "filename", "own state"):
            opi.aio.create("bad", filename=str(path))
    assert opi.aio.ids() == []


@contextlib.contextmanager
def loop_device(path, *options):
    device = run("losetup", "--find", "--show", *options, path).stdout.strip()
    try:
        yield device
    finally:
        run("losetup", "--detach", device)


def test_aio_takes_a_block_device_that_nobody_else_holds(shared_daemon, opi, tmp_path):
    with loop_device(sparse_file(tmp_path / "disk", MIB), "--sector-size=4096") as device:
        with open(os.open(device, os.O_RDONLY | os.O_EXCL)):  # The claim that a mount makes.
            with refused("FAILED_PRECONDITION", device, "in use"):
                opi.aio.create("loop", filename=device)
        made = opi.aio.create("loop", filename=device)
        assert (made.block_size, made.blocks_count) == (4096, 256)
        with pytest.raises(OSError, match="busy"):
            os.open(device, os.O_RDONLY | os.O_EXCL)
        with refused("FAILED_PRECONDITION", "in use"):
            opi.aio.create("behind", filename=str(tmp_path / "disk"))
        client = Nbd(serve(shared_daemon, "loop"))
        client.write(4096, b"loop" * 1024)
        assert client.error_of(FLUSH) == 0
        assert (tmp_path / "disk").read_bytes()[:8192] == bytes(4096) + b"loop" * 1024
        assert opi.aio.stats("loop")["write"]["bytes"] == 4096

    with loop_device(own_state(shared_daemon), "--read-only") as device:
        with refused("INVALID_ARGUMENT", "own state"):
            opi.aio.create("bad", filename=device)


def test_bad_volumes_are_refused_by_name_and_leave_nothing(opi, tmp_path):
    disk = sparse_file(tmp_path / "disk", MIB)
    for fields, code, word in [({"filename": "disk"}, "INVALID_ARGUMENT", "absolute"),
                               ({}, "INVALID_ARGUMENT", "filename is missing"),
                               ({"filename": str(tmp_path)}, "INVALID_ARGUMENT", "neither a file"),
                               ({"filename": disk + "-not"}, "NOT_FOUND", "No such file"),
                               ({"filename": disk, "block_size": 1000}, "INVALID_ARGUMENT", "power of two"),
                               ({"filename": disk, "blocks_count": 1 << 62}, "INVALID_ARGUMENT", "count"),
                               ({"filename": disk, "blocks_count": 4096}, "FAILED_PRECONDITION", disk),
                               ({"filename": disk, "uuid": "7"}, "INVALID_ARGUMENT", "uuid")]:
        with refused(code, word):
            opi.aio.create("bad", **fields)
    assert opi.aio.ids() == []

    opi.aio.create("first", filename=disk)
    os.link(disk, tmp_path / "link")
    with refused("FAILED_PRECONDITION", "already in use by block-device first"):
        opi.aio.create("second", filename=disk)
    with refused("FAILED_PRECONDITION", "link"):
        opi.aio.create("second", filename=str(tmp_path / "link"))
    with refused("ALREADY_EXISTS", "first"):
        opi.null.create("first")
    with refused("FAILED_PRECONDITION", "empty"):
        opi.aio.update("first", filename=sparse_file(tmp_path / "empty", 0))
    assert opi.aio.get("first").filename == disk and opi.aio.get("first").blocks_count == 2048
    assert opi.aio.ids() == ["first"]


def test_a_stack_refuses_what_would_harm_its_data(shared_daemon, opi, tmp_path):
    opi.aio.create("file", filename=sparse_file(tmp_path / "disk", MIB))
    for fields, code, words in [({**XTS, "key": KEY[:33]}, "INVALID_ARGUMENT", ["key has 33 bytes", "64"]),
                                ({**XTS, "key": KEY[:32] * 2}, "INVALID_ARGUMENT", ["halves"]),
                                ({"key": KEY}, "INVALID_ARGUMENT", ["cipher is missing"]),
                                ({**XTS, "volume_id": "nothing"}, "NOT_FOUND", ["volume_id", "nothing"]),
                                ({**XTS, "volume_id": "inner"}, "INVALID_ARGUMENT", ["cycle"])]:
        with refused(code, *words):
            opi.crypto.create("inner", **{"volume_id": "file", **fields})
    opi.crypto.create("inner", volume_id="file", **XTS)
    opi.crypto.create("outer", volume_id="inner", cipher="CRYPTO_TYPE_AES_CBC_192", key=KEY[:24])
    client = Nbd(serve(shared_daemon, "outer"))
    client.write(0, b"kept" * 128)

    with refused("INVALID_ARGUMENT", "cycle", "inner on outer on inner"):
        opi.crypto.update("inner", volume_id="outer")
    with refused("FAILED_PRECONDITION", "already in use by block-device inner"):
        opi.blk.create("second-user", volume_id="file")
    with refused("FAILED_PRECONDITION", "in use by export outer-nbd", "key"):
        opi.crypto.update("outer", key=KEY[24:48])
    with refused("FAILED_PRECONDITION", "in use by block-device inner", "file"):
        opi.aio.update("file", filename=sparse_file(tmp_path / "other", MIB))
    for objects, name in ((opi.aio, "file"), (opi.crypto, "inner"), (opi.crypto, "outer")):
        with refused("FAILED_PRECONDITION", "in use by"):
            objects.delete(name)
    opi.crypto.update("outer", key=KEY[:24])
    opi.api.AioControllerUpdate(device=opi.aio.get("file"))
    assert client.read(0, 512) == b"kept" * 128

    shared_daemon.api.delete("export", "outer-nbd")
    opi.crypto.update("outer", key=KEY[24:48])
    assert Nbd(serve(shared_daemon, "outer")).read(0, 512) != b"kept" * 128


def test_a_flat_core_volume_is_a_volume_id_for_as_long_as_it_is_used(shared_daemon, opi):
    api = shared_daemon.api
    api.create("volume", "layered", size_bytes=MIB)
    with refused("FAILED_PRECONDITION", "layered", "flat"):
        opi.blk.create("disk", volume_id="layered")

    api.create("volume", "raw", size_bytes=MIB, flat=True)
    assert opi.crypto.create("safe", volume_id="raw", **XTS).volume_id.value == "raw"
    Nbd(serve(shared_daemon, "safe")).write(0, b"secret!!" * 64)
    with refused("FAILED_PRECONDITION", "attached to block-device/raw"):
        api.delete("volume", "raw")
    with refused("FAILED_PRECONDITION", "block-device/raw"):
        api.update("volume", "raw", size_bytes=2 * MIB)
    with refused("FAILED_PRECONDITION", "attached"):
        opi.blk.create("disk", volume_id="default/raw")

    api.delete("export", "safe-nbd")
    opi.crypto.delete("safe")
    assert not api.list("block-device") and not api.get("volume", "raw").status.attached_to
    written = b"".join(chunk.data for chunk in api.DownloadVolume(name="raw"))[:512]
    assert any(written) and b"secret" not in written


def test_a_virtio_disk_takes_a_slot_of_its_own_and_keeps_what_an_update_leaves_out(shared_daemon, opi):
    port = port_of_stopped_vm(shared_daemon)
    assert port_of_stopped_vm(shared_daemon, "other") not in (0, port)
    place = {"port_id": port, "physical_function": 1, "virtual_function": 2}
    opi.null.create("a")
    opi.null.create("b")
    assert not opi.blk.create("my_disk 1", volume_id="a", max_io_qps=4).HasField("pcie_id")
    moved = opi.blk.update("my_disk 1", pcie_id=place)
    assert (moved.pcie_id.port_id, moved.volume_id.value, moved.max_io_qps) == (port, "a", 4)

    with refused("ALREADY_EXISTS", "physical function 1, virtual function 2", "my-disk-1"):
        opi.scsi.create("adapter", pcie_id=place)
    for fields, code, word in [({"pcie_id": {"port_id": 9999}}, "NOT_FOUND", "pcie_id.port_id"),
                               ({"pcie_id": {"virtual_function": 8}}, "INVALID_ARGUMENT", "virtual_function"),
                               ({"max_io_qps": 5000}, "INVALID_ARGUMENT", "max_io_qps"),
                               ({"volume_id": ""}, "INVALID_ARGUMENT", "volume_id is missing")]:
        with refused(code, word):
            opi.blk.create("second", **{"volume_id": "b", **fields})

    assert not opi.blk.update("my_disk 1", pcie_id={"port_id": 0}).HasField("pcie_id")
    opi.scsi.create("adapter")
    assert opi.scsi.update("adapter", pcie_id=place).pcie_id.virtual_function == 2


def test_scsi_targets_join_controllers_and_hold_no_more_luns_than_they_may(shared_daemon, opi):
    def parent_of(alias):
        return next(item.spec.parent for item in shared_daemon.api.list("export") if item.spec.alias == alias)

    opi.target.create("early", max_luns=2)
    opi.scsi.create("one")
    opi.scsi.create("two")
    opi.target.create("one.named")
    opi.target.create("late")
    assert [parent_of(name) for name in ("early", "one.named", "late")] == ["one", "one", "two"]
    early = opi.target.get("early")
    assert (early.id.value, early.max_luns) == ("early", 2)

    for name in "abcd":
        opi.null.create(name)
    opi.lun.create("a", target_id="early", volume_id="a")
    opi.lun.create("b", target_id="early", volume_id="b")
    with refused("RESOURCE_EXHAUSTED", "early", "max_luns"):
        opi.lun.create("c", target_id="early", volume_id="c")
    with refused("FAILED_PRECONDITION", "max_luns is 1"):
        opi.target.update("early", max_luns=1)
    with refused("NOT_FOUND", "nowhere"):
        opi.lun.create("c", target_id="nowhere", volume_id="c")
    assert opi.target.update("early", max_luns=3).max_luns == 3
    opi.lun.create("c", target_id="early", volume_id="c")
    assert opi.lun.update("c", target_id="late", volume_id="d").volume_id.value == "d"
    assert (opi.lun.ids(controller_id="one"), opi.lun.ids(controller_id="two")) == (["a", "b"], ["c"])
    with refused("INVALID_ARGUMENT", "2 LUNs"):
        opi.api.DeleteVirtioScsiLun(controller_id={"value": "one"})
    with refused("NOT_FOUND", "not under"):
        opi.api.GetVirtioScsiLun(controller_id={"value": "one"}, lun_id={"value": "c"})
    assert opi.target.stats("late")["read"]["operations"] == 0

    for objects, name in ((opi.target, "late"), (opi.scsi, "two")):
        with refused("FAILED_PRECONDITION", "in use by"):
            objects.delete(name)
    opi.lun.delete("c")
    opi.scsi.delete("two")
    opi.target.delete("late")
    assert opi.target.ids() == ["early", "one.named"] and opi.scsi.ids() == ["one"]


def test_nvme_subsystems_and_controllers_follow_the_rules_of_the_reference(opi):
    for fields, word in [({}, "nqn is missing"), ({"nqn": "iqn.2024-01.com.example"}, "qualified name"),
                         ({"nqn": "nqn.2024-13.com.example:x"}, "qualified name"),
                         ({"nqn": NQN + "x" * 200}, "223"), ({"nqn": NQN, "serial_number": "s" * 21}, "20"),
                         ({"nqn": NQN, "model_number": "m" * 41}, "40"),
                         ({"nqn": NQN, "max_namespaces": 257}, "max_namespaces")]:
        with refused("INVALID_ARGUMENT", word):
            opi.subsystem.create("x", **fields)
    assert opi.subsystem.create("x", nqn=NQN, serial_number="S1").status.firmware_revision
    assert opi.subsystem.update("x", model_number="M1").spec.serial_number == "S1"
    with refused("ALREADY_EXISTS", NQN):
        opi.subsystem.create("y", nqn=NQN)

    made = opi.controller.create("x", subsystem_id="x", nvme_controller_id=7, max_nsq=8, max_ncq=4)
    assert (made.spec.max_nsq, made.spec.sqes, made.spec.cqes, made.status.active) == (4, 6, 4, False)
    for fields, code, word in [({"nvme_controller_id": 7}, "ALREADY_EXISTS", "nvme_controller_id 7"),
                               ({"nvme_controller_id": 65536}, "INVALID_ARGUMENT", "nvme_controller_id"),
                               ({"sqes": 7}, "INVALID_ARGUMENT", "sqes"),
                               ({"cqes": 5}, "INVALID_ARGUMENT", "cqes"),
                               ({"subsystem_id": "y"}, "NOT_FOUND", "subsystem")]:
        with refused(code, word):
            opi.controller.create("second", **{"subsystem_id": "x", **fields})
    opi.subsystem.create("y", nqn=NQN + "2")
    opi.controller.create("second", subsystem_id="y", nvme_controller_id=7)
    assert opi.controller.ids(subsystem_id="y") == ["second"]
    with refused("FAILED_PRECONDITION", "in use by"):
        opi.subsystem.delete("x")


def test_nvme_namespaces_get_free_numbers_within_the_limits(opi):
    opi.subsystem.create("sub", nqn=NQN, max_namespaces=3)
    opi.controller.create("small", subsystem_id="sub", nvme_controller_id=1, max_namespaces=1)
    opi.controller.create("large", subsystem_id="sub", nvme_controller_id=2)
    for name in "abcd":
        opi.null.create(name, block_size=4096, blocks_count=64)

    def add(name, **fields):
        return opi.namespace.create(name, subsystem_id="sub", volume_id=name, **fields).spec

    first = add("a", host_nsid=2, block_size=8192, blocks_count=10, eui64=-2)
    assert (first.block_size, first.blocks_count, first.eui64, len(first.nguid)) == (8192, 10, -2, 32)
    with refused("RESOURCE_EXHAUSTED", "small", "max_namespaces"):
        add("b")
    for fields, code, word in [({"host_nsid": 2}, "ALREADY_EXISTS", "host_nsid 2"),
                               ({"host_nsid": 4}, "INVALID_ARGUMENT", "host_nsid"),
                               ({"block_size": 512}, "INVALID_ARGUMENT", "block_size"),
                               ({"blocks_count": 65}, "INVALID_ARGUMENT", "blocks_count"),
                               ({"nguid": "12"}, "INVALID_ARGUMENT", "nguid"),
                               ({"nguid": first.nguid}, "ALREADY_EXISTS", "nguid"),
                               ({"optimal_write_size": 512}, "INVALID_ARGUMENT", "optimal_write_size")]:
        with refused(code, word):
            add("b", controller_id="large", **fields)
    assert [add(name, controller_id="large").host_nsid for name in "bc"] == [1, 3]
    with refused("RESOURCE_EXHAUSTED", "sub", "max_namespaces"):
        add("d", controller_id="large")
    assert opi.namespace.ids(controller_id="small") == ["a"]
    assert opi.namespace.ids(subsystem_id="sub") == ["a", "b", "c"]


def test_lists_page_and_what_is_missing_is_not_found(opi):
    for number in range(5):
        opi.scsi.create(f"c{number}")
        opi.target.create(f"t{number}")
    pages, token = [], ""
    while not pages or token:
        pages.append(opi.scsi.ids(page_size=2, page_token=token))
        token = opi.scsi.page(page_size=2, page_token=token).next_page_token
    assert pages == [["c0", "c1"], ["c2", "c3"], ["c4"]]
    with refused("INVALID_ARGUMENT", "page_token"):
        opi.target.page(page_token=opi.scsi.page(page_size=1).next_page_token)
    with refused("INVALID_ARGUMENT", "page_size"):
        opi.target.page(page_size=-1)

    for objects in (opi.aio, opi.null, opi.crypto, opi.blk, opi.scsi, opi.target, opi.lun, opi.subsystem,
                    opi.controller, opi.namespace):
        for verb in (objects.get, objects.update, objects.stats, objects.delete):
            with refused("NOT_FOUND", "absent"):
                verb("absent")


def test_the_http_routes_reach_the_fields_that_they_mean(shared_daemon, opi):
    shared_daemon.api.create("account", "root", administrator=True)
    rest = Rest(shared_daemon, shared_daemon.api.CreateToken(account="root").token)
    opi.null.create("void")
    rest("POST", "/v1/virtioblks", {"id": {"value": "disk"}, "volumeId": {"value": "void"}}).ok()
    rest("PATCH", "/v1/virtioblks", {"id": {"value": "disk"}, "maxIoQps": 2}).ok()
    assert rest("GET", "/v1/virtioblks/disk").ok()["maxIoQps"] == "2"
    assert len(rest("GET", "/v1/virtioblks?page_size=1").ok()["controllers"]) == 1
    assert Rest(shared_daemon, enrol(shared_daemon, "tenant"))("GET", "/v1/virtioblks").status == 403
    rest("DELETE", "/v1/virtioblks/disk").ok()
    assert rest("GET", "/v1/virtioblks/disk").status == 404

    opi.scsi.create("adapter")
    opi.lun.create("lun", target_id="adapter", volume_id="void")
    assert rest("GET", "/v1/virtioscsiluns/lun").ok()["volumeId"] == {"value": "void"}


def test_the_command_line_builds_the_same_stack(shared_daemon, opi, tmp_path):
    cli = shared_daemon.cli
    (tmp_path / "key").write_bytes(b"\xef\xbb\xbf" + KEY.hex().upper().encode() + b"\r\n")
    cli("block-device", "create", "file", "--path", sparse_file(tmp_path / "disk", MIB))
    cli("block-device", "create", "safe", "--base", "file", "--cipher", "aes-xts-256",
        "--key", tmp_path / "key")
    socket = shared_daemon.cli_json("export", "create", "out", "--device", "safe")["status"]["socket"]
    Nbd(socket).write(0, b"same" * 128)
    assert int(shared_daemon.cli_json("export", "inspect", "out")["write"]["bytes"]) == 512
    assert "safe" in cli("block-device", "list").stdout and opi.crypto.ids() == ["safe"]

    cli("export", "delete", "out")
    opi.crypto.delete("safe")
    opi.crypto.create("raw-key", volume_id="file", **XTS)
    assert Nbd(serve(shared_daemon, "raw-key")).read(0, 512) == b"same" * 128
    assert "does not apply" in cli("export", "create", "odd", "--nqn", NQN, check=False).stderr


def test_a_status_can_be_sent_back_but_not_set(opi):
    with refused("INVALID_ARGUMENT", "status", "firmware_revision"):
        opi.api.CreateNVMeSubsystem(subsystem={"spec": {"id": {"value": "sub"}, "nqn": NQN},
                                               "status": {"firmware_revision": "9"}})
    opi.null.create("void")
    opi.subsystem.create("sub", nqn=NQN)
    space = opi.namespace.create("space", subsystem_id="sub", volume_id="void")

    space.status.MergeFrom(type(space.status)(pci_oper_state="NVME_NAMESPACE_PCI_OPER_STATE_ONLINE"))
    space.spec.host_nsid = 2
    assert opi.api.UpdateNVMeNamespace(namespace=space).spec.host_nsid == 2
    space.status.MergeFrom(type(space.status)(pci_state="NVME_NAMESPACE_PCI_STATE_DISABLED"))
    with refused("INVALID_ARGUMENT", "cannot set pci_state", "ENABLED"):
        opi.api.UpdateNVMeNamespace(namespace=space)
