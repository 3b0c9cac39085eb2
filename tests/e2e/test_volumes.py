"""Pools, volumes, images and snapshots with no guest: clones, quotas, holds, sharing and crashes."""

import grpc
import pytest
from harness import refused, wait_until
from harness.disks import MIB, Mirror, convert, pool_files, put_volume, read_volume, sample_disk, tenant

DISK = sample_disk()


def used(daemon, project, name):
    return {item.name: item.used for item in daemon.api.GetQuota(project=project).items}.get(name, 0)


def test_a_clone_copies_nothing_and_survives_its_source(daemon):
    api = daemon.api
    put_volume(api, "source", DISK)
    files = pool_files(daemon)
    api.create("volume", "clone", source={"volume": "source"})
    api.create("snapshot", "snap", volumes=["source"])
    api.create("image", "image", source={"snapshot": "snap"})
    api.create("volume", "larger", size_bytes=5 * MIB, source={"image": "image"})
    assert pool_files(daemon) == files

    for kind, name in (("volume", "source"), ("snapshot", "snap"), ("image", "image")):
        api.delete(kind, name)
    daemon.kill()
    daemon.start()
    assert read_volume(api, "clone") == DISK
    assert read_volume(api, "larger") == DISK + bytes(MIB)


def test_flat_volumes_and_other_pools_get_copies(daemon):
    api = daemon.api
    api.create("pool", "slow", storage_class="HDD", capacity_bytes=10 * MIB)
    put_volume(api, "source", DISK)
    api.create("volume", "flat", flat=True, source={"volume": "source"})
    api.create("volume", "moved", pool="slow", size_bytes=6 * MIB, source={"volume": "flat"})
    api.delete("volume", "source")
    assert sorted(path.read_bytes() for path in pool_files(daemon)) == [DISK, DISK + bytes(2 * MIB)]
    assert (used(daemon, "default", "ssd_bytes"), used(daemon, "default", "hdd_bytes")) == (4 * MIB, 6 * MIB)

    assert api.InspectPool(name="slow").promised_bytes == 6 * MIB
    with refused("RESOURCE_EXHAUSTED", "slow", "4 MiB"):
        api.create("snapshot", "snap", volumes=["moved"])
    with refused("FAILED_PRECONDITION", "moved"):
        api.delete("pool", "slow")
    with refused("FAILED_PRECONDITION", "always exists"):
        api.delete("pool", "default")


def test_quota_counts_snapshots_images_and_sizes_that_are_found_out_late(daemon):
    alice = tenant(daemon, "alice")
    daemon.api.update("project", "alice", quota={"ssd_bytes": 14 * MIB})
    put_volume(alice, "v", DISK, "alice")
    alice.create("snapshot", "s", project="alice", volumes=["v"])
    alice.create("image", "i", project="alice", source={"volume": "v"})
    assert used(daemon, "alice", "ssd_bytes") == 12 * MIB
    with refused("RESOURCE_EXHAUSTED", "ssd_bytes"):
        alice.update("volume", "v", project="alice", size_bytes=7 * MIB)
    with pytest.raises(grpc.RpcError, match="quota"):
        put_volume(alice, "late", DISK, "alice")
    assert "quota" in alice.wait_failed("volume", "late", "alice")
    assert used(daemon, "alice", "ssd_bytes") == 12 * MIB
    assert len(pool_files(daemon)) == 1


def test_a_shared_image_can_be_cloned_but_not_changed_by_others(daemon):
    alice = tenant(daemon, "alice")
    put_volume(daemon.api, "v", DISK)
    daemon.api.create("image", "base", source={"volume": "v"})
    with refused("NOT_FOUND"):
        alice.create("volume", "mine", project="alice", source={"image": "default/base"})

    daemon.api.update("image", "base", shared=True)
    alice.create("volume", "mine", project="alice", source={"image": "default/base"})
    with pytest.raises(grpc.RpcError, match="PERMISSION_DENIED|NOT_FOUND"):
        alice.delete("image", "base", "default")
    with refused("PERMISSION_DENIED"):
        alice.create("image", "own", project="alice", shared=True, source={"volume": "mine"})
    with refused("NOT_FOUND"):
        read_volume(alice, "v", "default")

    daemon.api.delete("image", "base")
    assert read_volume(alice, "mine", "alice") == DISK


def test_doctor_finds_missing_and_stray_files(daemon):
    daemon.api.create("volume", "v", size_bytes=MIB)
    [path] = pool_files(daemon)
    path.rename(path.with_name("stray"))
    result = daemon.cli("doctor", check=False)
    path.with_name("stray").rename(path)
    assert result.returncode != 0
    assert "stray" in result.stdout + result.stderr and path.name in result.stdout + result.stderr


def test_a_kill_at_any_step_loses_and_leaks_nothing(daemon, tmp_path):
    api = daemon.api

    def each_request():
        yield lambda: api.create("volume", "blank", size_bytes=MIB)
        yield lambda: api.update("volume", "blank", size_bytes=2 * MIB)
        yield lambda: api.create("volume", "fetched", source={"url": url})
        yield lambda: api.create("volume", "flat", flat=True, source={"volume": "fetched"})
        yield lambda: api.create("snapshot", "snap", volumes=["flat", "blank"])
        yield lambda: api.create("image", "image", source={"url": url})

    def live_a_life():
        for request in each_request():
            survive(request)
        assert read_volume(api, "flat") == DISK and read_volume(api, "blank") == bytes(2 * MIB)
        for kind in ("volume", "snapshot", "image"):
            for resource in api.list(kind):
                name = resource.metadata.name
                survive(lambda: api.find(kind, name) and api.delete(kind, name))
        assert not pool_files(daemon)

    def survive(request):
        try:
            request()
        except grpc.RpcError:
            assert daemon.wait_exit() != 0
            daemon.start()
            crashes.append(request)
            for kind in ("volume", "snapshot", "image"):
                settle(kind)

    def settle(kind):
        for resource in api.list(kind):
            if resource.metadata.HasField("delete_time"):
                wait_until(lambda: api.find(kind, resource.metadata.name) is None, "the deletion")
            else:
                api.wait_ready(kind, resource.metadata.name)

    crashes = []
    with Mirror() as mirror:
        url = mirror.add("/disk", convert(DISK, tmp_path, "qcow2"))
        live_a_life()
        steps = {step for step in daemon.steps() if step.split("/")[0] in ("volume", "snapshot", "image")}
        assert len(steps) >= 10
        for step in sorted(steps):
            daemon.restart(TUTTI_CRASH_AT=step)
            live_a_life()
        assert len(crashes) == len(steps)
