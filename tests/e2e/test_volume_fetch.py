"""Fetching images: formats, retries, bad input, the address guard and the catalogue. Every server is the
test's own, in its private namespaces."""

import gzip
import hashlib
import lzma
import threading

import pytest
from harness import PATIENCE, refused, run, wait_until
from harness.disks import MIB, Mirror, convert, pool_files, read_volume, sample_disk, tenant

DISK = sample_disk()
SHA256 = hashlib.sha256(DISK).hexdigest()
ALLOWED = "127.0.7.1"
PACKERS = {"plain": bytes, "gzip": gzip.compress, "xz": lambda data: lzma.compress(data, preset=0),
           "zstd": lambda data: run("zstd", input=data).stdout}


@pytest.fixture(scope="module")
def proxy():
    with Mirror(ALLOWED) as server:
        yield server


@pytest.fixture(scope="module")
def cloud(outside, start_shared_daemon, proxy):
    return start_shared_daemon("--max-image-size", "64M", "--fetch-allow", "127.0.7.0/24",
                               env={"http_proxy": proxy.base, "no_proxy": "127.0.0.1"})


@pytest.fixture(scope="module")
def alice(cloud):
    return tenant(cloud, "alice")


@pytest.fixture
def mirror():
    with Mirror() as server:
        yield server


def fetch(api, url, project="", size_bytes=0, **source):
    """The volume as it was imported, and its contents."""
    volume = api.create("volume", "v", project=project, size_bytes=size_bytes, source={"url": url, **source})
    contents = read_volume(api, "v", project)
    api.delete("volume", "v", project)
    return volume, contents


def failure(cloud, url, api=None, project="", size_bytes=0, **source):
    """Why the fetch fails. It must leave no file, and a volume that can be deleted."""
    api = api or cloud.api
    before = pool_files(cloud)
    api.create("volume", "v", project=project, wait=False, size_bytes=size_bytes,
               source={"url": url, **source})
    reason = api.wait_failed("volume", "v", project)
    assert pool_files(cloud) == before
    api.delete("volume", "v", project)
    return reason


@pytest.mark.parametrize("image_format, options, packer", [
    ("raw", [], "plain"), ("raw", [], "zstd"), ("qcow2", ["-c"], "plain"), ("qcow2", [], "xz"),
    ("vmdk", ["-o", "subformat=streamOptimized"], "plain"), ("vpc", ["-o", "force_size=on"], "gzip"),
    ("vhdx", [], "zstd")])
def test_formats_and_compressions_give_the_same_disk(cloud, mirror, tmp_path, image_format, options, packer):
    url = mirror.add("/image", PACKERS[packer](convert(DISK, tmp_path, image_format, *options)))
    volume, contents = fetch(cloud.api, url)
    assert contents == DISK
    assert (volume.status.size_bytes, volume.status.source_format) == (len(DISK), image_format)
    assert volume.status.operation.verb == "fetch"


def test_an_iso_is_kept_as_it_is(cloud, mirror, tmp_path):
    (tmp_path / "note").write_text("hello")
    iso = run("xorriso", "-as", "mkisofs", tmp_path / "note", text=False).stdout
    assert fetch(cloud.api, mirror.add("/cd.iso.gz", gzip.compress(iso)))[1] == iso


def test_a_smaller_image_is_grown_after_redirects(cloud, mirror):
    url = mirror.redirect("/first", mirror.redirect("/second", mirror.add("/disk", DISK)))
    _, contents = fetch(cloud.api, url, size_bytes=6 * MIB, checksum=f" SHA256:{SHA256.upper()}\n")
    assert contents == DISK + bytes(2 * MIB)


def test_a_cut_transfer_goes_on_where_it_stopped(cloud, mirror):
    def answer(request):
        if request.headers["If-Range"] != '"one"':
            return request.reply(DISK[:MIB], headers={"Content-Length": len(DISK), "ETag": '"one"'})
        request.reply(DISK[MIB:], 206, {"Content-Range": f"bytes {MIB}-{len(DISK) - 1}/{len(DISK)}"})

    assert fetch(cloud.api, mirror.add("/disk", answer), checksum=SHA256)[1] == DISK
    assert [request.headers["Range"] for request in mirror.requests] == [None, f"bytes={MIB}-"]


def test_a_file_that_changed_between_attempts_is_fetched_afresh(cloud, mirror):
    def answer(request):
        if len(mirror.requests) == 1:
            return request.reply(b"old" * MIB, headers={"Content-Length": len(DISK), "ETag": '"one"'})
        request.reply(DISK, headers={"ETag": '"two"'})

    assert fetch(cloud.api, mirror.add("/disk", answer))[1] == DISK


def test_a_connection_that_is_always_cut_is_given_up(cloud, mirror):
    url = mirror.add("/disk", lambda request: request.reply(DISK[:MIB], 200, {"Content-Length": len(DISK)}))
    assert "connection was cut" in failure(cloud, url)
    assert len(mirror.requests) == 4


def test_bad_files_fail_with_their_cause(cloud, mirror, tmp_path):
    assert "HTTP 404" in failure(cloud, mirror.base + "/missing")
    assert len(mirror.requests) == 1
    assert "web page" in failure(cloud, mirror.add("/page", b"<!DOCTYPE html><p>Please sign in"))
    assert f"checksum is sha256:{SHA256}" in failure(cloud, mirror.add("/disk", DISK), checksum="0" * 64)
    assert "certificate" in failure(cloud, f"https://{cloud.http_address}/")
    assert "redirects" in failure(cloud, mirror.redirect("/loop", "/loop"))
    bomb = mirror.add("/bomb", gzip.compress(b"x" * MIB) * 1000)
    assert "once decompressed: the image is larger than" in failure(cloud, bomb)

    for path, contents in (("/disk", DISK), ("/qcow2", convert(DISK, tmp_path, "qcow2"))):
        reason = failure(cloud, mirror.add(path, contents), size_bytes=3 * MIB)
        assert "4 MiB" in reason and "3 MiB" in reason

    run("qemu-img", "create", "-f", "qcow2", "-b", tmp_path / "original", "-F", "raw", tmp_path / "overlay")
    assert "refers to another file" in failure(cloud, mirror.add("/o", (tmp_path / "overlay").read_bytes()))


@pytest.mark.parametrize("image_format", ["raw", "qcow2"])
def test_a_full_disk_fails_the_volume_and_is_emptied_again(cloud, mirror, tmp_path, image_format):
    small = tmp_path / "small"
    small.mkdir()
    run("mount", "-n", "-t", "tmpfs", "-o", "size=1M", "small", small)
    try:
        cloud.api.create("pool", "small", path=str(small))
        # The compressed qcow2 fits, so the disk fills while it is converted.
        image = convert(b"x" * 4 * MIB, tmp_path, image_format, *(["-c"] if image_format == "qcow2" else []))
        cloud.api.create("volume", "v", wait=False, pool="small", source={"url": mirror.add("/disk", image)})
        assert "disk is full" in cloud.api.wait_failed("volume", "v")
        assert not list(small.glob("*/*"))
        cloud.api.delete("volume", "v")
        cloud.api.delete("pool", "small")
        assert not list(small.iterdir())
    finally:
        run("umount", "-n", "--lazy", small)


def test_progress_shows_and_cancel_cleans_up(cloud, mirror):
    ended = threading.Event()

    def stall(request):
        request.reply(DISK[:MIB], headers={"Content-Length": len(DISK)})
        ended.wait(PATIENCE)

    before = pool_files(cloud)
    cloud.api.create("volume", "v", wait=False, source={"url": mirror.add("/disk", stall)})
    wait_until(lambda: cloud.api.get("volume", "v").status.operation.progress.done_bytes > 0, "progress")
    assert cloud.api.get("volume", "v").status.operation.progress.total_bytes == len(DISK)
    cloud.api.CancelVolume(name="v")
    assert "cancelled" in cloud.api.wait_failed("volume", "v")
    ended.set()
    assert pool_files(cloud) == before
    cloud.api.delete("volume", "v")


def test_slow_servers_hold_up_only_their_own_project(cloud, alice):
    ended = threading.Event()
    names = [f"slow-{number}" for number in range(5)]
    with Mirror(ALLOWED) as server:
        url = server.add("/slow", lambda request: ended.wait(PATIENCE) and request.reply(DISK))
        for name in names:
            alice.create("volume", name, project="alice", wait=False, source={"url": url})
        wait_until(lambda: len(server.requests) == 3, "three fetches")
        assert fetch(cloud.api, "file:///bin/sh")[1].startswith(b"\x7fELF")
        assert len(server.requests) == 3
        ended.set()
        for name in names:
            alice.wait_ready("volume", name, "alice")
            alice.delete("volume", name, "alice")


def test_only_administrators_fetch_files(cloud, alice, tmp_path):
    (tmp_path / "my disk").write_bytes(DISK)
    url = (tmp_path / "my disk").as_uri()
    assert fetch(cloud.api, url)[1] == DISK
    assert "no such file" in failure(cloud, url + "-missing")
    with refused("PERMISSION_DENIED", "administrator"):
        alice.create("volume", "v", project="alice", source={"url": url})


def test_tenants_cannot_fetch_from_the_host(cloud, alice, mirror, outside, tmp_path):
    (tmp_path / "disk").write_bytes(DISK)
    local = mirror.add("/disk", DISK)
    with Mirror(outside.address, outside) as public, Mirror(outside.host_address) as own:
        for url, cause in ((local, "loopback"),
                           (f"http://localhost:{mirror.port}/disk", "loopback"),
                           (own.add("/disk", DISK), "address of the host"),
                           (public.redirect("/to-loopback", local), "loopback"),
                           (public.redirect("/to-file", f"file://{tmp_path}/disk"), "only http and https")):
            assert cause in failure(cloud, url, alice, "alice"), url
        sums = mirror.add("/sums", SHA256.encode())
        assert "loopback" in failure(cloud, public.add("/disk", DISK), alice, "alice", checksum_url=sums)
        assert not mirror.requests and not own.requests


def test_tenants_fetch_from_outside_and_from_allowed_ranges_and_never_by_proxy(alice, outside, proxy):
    with Mirror(outside.address, outside) as public, Mirror(ALLOWED) as allowed:
        for server in (public, allowed):
            assert fetch(alice, server.add("/disk", DISK), "alice")[1] == DISK
    assert not proxy.requests


def test_the_catalogue_checks_the_publishers_list(cloud, alice, mirror, tmp_path):
    entries = {entry.spec.alias: entry.metadata.name for entry in alice.list("catalog-entry")}
    assert entries.keys() == {"debian:12", "ubuntu:24.04"}
    image = convert(DISK, tmp_path, "qcow2")
    sums = f"{'0' * 128}  other.qcow2\r\n{hashlib.sha512(image).hexdigest()} *debian.qcow2\r\n"
    cloud.api.update("catalog-entry", entries["debian:12"], url=mirror.add("/debian.qcow2", image),
                     checksum_url=mirror.add("/SHA512SUMS", sums.encode()))

    alice.create("volume", "good", project="alice", source={"catalog": "debian:12"})
    assert read_volume(alice, "good", "alice") == DISK

    mirror.requests.clear()
    for name in ("first", "second"):
        alice.LaunchVm(vm={"metadata": {"project": "alice", "name": name},
                           "spec": {"power": "STOPPED", "memory_bytes": 128 * MIB}}, image="debian:12")
        root = alice.get("vm", name, "alice").spec.volumes[0]
        alice.wait_ready("volume", root, "alice")
        assert read_volume(alice, root, "alice") == DISK
    assert [request.path for request in mirror.requests] == ["/SHA512SUMS", "/debian.qcow2"]

    mirror.add("/debian.qcow2", convert(sample_disk(2), tmp_path, "qcow2"))
    alice.create("volume", "bad", project="alice", wait=False, source={"catalog": "debian:12"})
    assert "checksum" in alice.wait_failed("volume", "bad", "alice")

    with refused("NOT_FOUND", "debian:12"):
        alice.create("volume", "none", project="alice", source={"catalog": "debian:99"})
    with refused("PERMISSION_DENIED"):
        alice.update("catalog-entry", entries["debian:12"], url=mirror.base)


def test_a_removed_catalogue_entry_stays_removed(daemon):
    daemon.api.delete("catalog-entry", "ubuntu-24-04")
    daemon.restart()
    assert [entry.spec.alias for entry in daemon.api.list("catalog-entry")] == ["debian:12"]
