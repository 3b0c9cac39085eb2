"""n0stack's BlockStorageService, as a tenant."""

import hashlib
import threading

import pytest

from harness import PATIENCE, message, refused, wait_until
from harness.disks import MIB, Mirror, convert, curl, pool_files, sample_disk
from harness.n0stack import FAILURE, PACKAGE, N0stack, log_of, state

DISK = sample_disk()


@pytest.fixture(scope="module")
def cloud(start_shared_daemon):
    return start_shared_daemon("--fetch-allow", "127.0.0.1/32")


@pytest.fixture
def tenant(cloud):
    return N0stack.new_tenant(cloud)


@pytest.fixture
def disks(tenant):
    return tenant.disks


@pytest.fixture
def mirror():
    with Mirror() as server:
        yield server


def contents(tenant, name):
    return curl(tenant.daemon, tenant.disks.wait(name).download_url).stdout


def upload(tenant, name, data):
    answer = tenant.disks.send("Upload*", name, {})
    assert state(answer.block_storage) == "UPLOADING"
    curl(tenant.daemon, "-T", "-", answer.upload_url, input=data)
    return answer.upload_url


def test_create_makes_a_blank_disk_that_the_cli_sees(tenant, disks):
    fields = {"bytes": MIB, "labels": {"Team": "A b"}, "annotations": {"x": "y"}}
    created = disks.send("Create*", "data", fields)
    assert state(created) == "CREATING"
    request = message(f"{PACKAGE}.CreateBlockStorageRequest")
    assert created.operation.operation_request.Unpack(request) and request.block_storage.bytes == MIB
    assert contents(tenant, "data") == bytes(MIB)
    shown = disks.get("data")
    assert (shown.bytes, dict(shown.labels), dict(shown.annotations)) == (MIB, {"Team": "A b"}, {"x": "y"})
    native = tenant.daemon.cli_json("volume", "get", "data", "--project", tenant.project)
    assert (native["spec"]["size_bytes"], native["metadata"]["labels"]) == (str(MIB), {"Team": "A b"})
    with refused("ALREADY_EXISTS"):
        disks.create("data", bytes=MIB)


@pytest.mark.parametrize("name, fields, word", [
    ("data", {}, "bytes"), ("data", {"bytes": 2 ** 64 - 1}, "bytes"), ("no_good", {"bytes": MIB}, "name"),
    ("data", {"bytes": MIB, "in_use": True}, "in_use is read-only")])
def test_a_bad_creation_leaves_nothing(disks, name, fields, word):
    with refused("INVALID_ARGUMENT", word):
        disks.create(name, **fields)
    assert disks.names() == []


def test_list_and_get_show_a_volume_of_the_cli(tenant, disks):
    tenant.daemon.cli("volume", "create", "native", "--size", "2M", "--project", tenant.project)
    assert disks.names() == ["native"]
    assert disks.wait("native").bytes == 2 * MIB
    with refused("NOT_FOUND", "other"):
        disks.get("other")
    with refused("NOT_FOUND", "project"):
        tenant.api.ListBlockStorages(project="default")


def test_fetch_converts_and_grows_an_image(tenant, disks, mirror, tmp_path):
    image = convert(DISK, tmp_path, "qcow2")
    fields = {"bytes": 8 * MIB, "annotations": {"tutti/checksum": hashlib.sha256(image).hexdigest()}}
    assert state(disks.send("Fetch*", "data", fields, source_url=mirror.add("/a.qcow2", image))) == "FETCHING"
    assert contents(tenant, "data") == DISK + bytes(4 * MIB)
    with refused("INVALID_ARGUMENT", "source_url"):
        disks.send("Fetch*", "other", {})
    with refused("PERMISSION_DENIED", "administrator"):
        disks.send("Fetch*", "other", {}, source_url=(tmp_path / "out").as_uri())


@pytest.mark.parametrize("path, fields, cause", [
    ("/missing", {}, "404"), ("/disk", {"bytes": MIB}, "larger"),
    ("/disk", {"annotations": {"tutti/checksum": "0" * 64}}, "checksum")])
def test_a_failed_fetch_is_state_0_with_its_cause(tenant, disks, mirror, path, fields, cause):
    mirror.add("/disk", DISK)
    files = pool_files(tenant.daemon)
    disks.send("Fetch*", "data", fields, source_url=mirror.base + path)
    failed = disks.wait("data", "FAILED")
    assert cause in failed.annotations[FAILURE] and cause in log_of(failed) and not failed.download_url
    assert pool_files(tenant.daemon) <= files

    disks.update("data", annotations={**failed.annotations, "note": "seen"})
    stored = tenant.daemon.api.get("volume", "data", tenant.project).metadata.annotations
    assert stored["note"] == "seen" and FAILURE not in stored
    disks.delete("data")


def test_cancel_stops_a_fetch_that_shows_progress(tenant, disks, mirror):
    over = threading.Event()

    def stall(request):
        request.reply(DISK, headers={"Content-Length": 2 * len(DISK)})
        over.wait(PATIENCE)

    files = pool_files(tenant.daemon)
    disks.send("Fetch*", "data", {}, source_url=mirror.add("/slow", stall))
    wait_until(lambda: " of 8 MiB" in log_of(disks.get("data")), "progress")
    disks.call("Cancel*Operation", "data")
    assert "cancelled" in disks.wait("data", "FAILED").annotations[FAILURE]
    over.set()
    assert pool_files(tenant.daemon) <= files
    with refused("FAILED_PRECONDITION", "no operation"):
        disks.call("Cancel*Operation", "data")


def test_an_upload_link_takes_one_image(tenant, disks):
    url = upload(tenant, "data", DISK)
    assert contents(tenant, "data") == DISK
    assert curl(tenant.daemon, "-T", "-", url, input=sample_disk(2), check=False).returncode != 0
    assert curl(tenant.daemon, "-r", "10-19", disks.get("data").download_url).stdout == DISK[10:20]
    with refused("ALREADY_EXISTS"):
        disks.send("Upload*", "data", {})


def test_a_viewer_gets_no_download_link(tenant, disks):
    disks.create("data", bytes=MIB)
    viewer = N0stack.new_tenant(tenant.daemon)
    tenant.daemon.api.AddMember(project=tenant.project, name=viewer.project, role="VIEWER")
    shown = N0stack(tenant.daemon, tenant.project, viewer.token).disks.get("data")
    assert (shown.bytes, shown.download_url) == (MIB, "")


def test_a_clone_outlives_its_source(tenant, disks):
    upload(tenant, "data", DISK)
    assert state(disks.send("Clone*", "copy", {}, source_block_storage_name="data")) == "CLONING"
    disks.wait("copy")
    disks.delete("data")
    assert contents(tenant, "copy") == DISK
    with refused("NOT_FOUND", "source_block_storage_name", "data"):
        disks.send("Clone*", "other", {}, source_block_storage_name="data")


def test_update_grows_and_replaces_only_what_the_mask_names(tenant, disks):
    upload(tenant, "data", DISK)
    disks.wait("data")
    assert state(disks.update("data", bytes=4 * MIB, labels={"a": "1"})) == "AVAILABLE"
    disks.update("data", ["bytes", "is_cd"], bytes=6 * MIB, is_cd=True, labels={"b": "2"})
    assert contents(tenant, "data") == DISK + bytes(2 * MIB)
    disks.send("Update*", "data", {"labels": {"c": "3"}}, update_mask={})
    assert dict(disks.get("data").labels) == {"a": "1"}
    shown = disks.send("Update*", "data", {"labels": {"d": "4"}})
    assert (dict(shown.labels), shown.bytes, shown.is_cd) == ({"d": "4"}, 6 * MIB, True)

    for size in (0, MIB):
        with refused("INVALID_ARGUMENT", "shrink"):
            disks.update("data", bytes=size)
    for path, word in (("colour", "unknown"), ("state", "read-only"), ("name", "read-only"),
                       ("labels.a", "whole")):
        with refused("INVALID_ARGUMENT", path, word):
            disks.update("data", [path])


def test_use_holds_a_disk_until_it_is_released(tenant, disks):
    files = pool_files(tenant.daemon)
    disks.create("data", bytes=MIB)
    held = disks.call("Use*", "data", in_use_reason="backup")
    assert (held.in_use, held.in_use_reason) == (True, "backup")
    for rpc in ("Use*", "Delete*"):
        with refused("FAILED_PRECONDITION", "backup"):
            disks.call(rpc, "data")
    machine = {"cpu_core": 1, "memory_bytes": 64 * MIB, "block_storage_names": ["data"]}
    with refused("FAILED_PRECONDITION", "backup"):
        tenant.vms.create("web", **machine)

    assert not disks.call("Release*", "data").in_use
    tenant.vms.create("web", **machine)
    with refused("FAILED_PRECONDITION", "vm/web"):
        disks.call("Release*", "data")
    assert disks.get("data").in_use and "vm/web" in disks.get("data").in_use_reason

    tenant.vms.delete("web")
    disks.delete("data")
    assert pool_files(tenant.daemon) <= files
    with refused("NOT_FOUND"):
        disks.call("Delete*", "data")
