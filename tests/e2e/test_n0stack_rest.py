"""The 25 REST routes of the n0stack API, and their JSON."""

import pytest

from harness import wait_until
from harness.disks import MIB, Mirror, sample_disk
from harness.n0stack import PACKAGE, N0stack
from harness.rest import Rest


class Collection:
    def __init__(self, tenant, plural):
        self.rest = Rest(tenant.daemon)
        self.headers = {"n0stack-authentication": tenant.token}
        self.path = f"/api/infra/v1alpha/projects/{tenant.project}/{plural}"

    def __call__(self, verb, rest_of_path="", body=None):
        return self.rest(verb, self.path + rest_of_path, body, self.headers)

    def available(self, name):
        wait_until(lambda: self("GET", f"/{name}").ok().get("state") == "AVAILABLE", name)
        return self("GET", f"/{name}").ok()

    def delete(self, name):
        assert self("DELETE", f"/{name}").ok() == {}
        wait_until(lambda: self("GET", f"/{name}").status == 404, f"{name} to be gone")


@pytest.fixture(scope="module")
def cloud(start_shared_daemon):
    return start_shared_daemon("--fetch-allow", "127.0.0.1/32")


@pytest.fixture
def tenant(cloud):
    return N0stack.new_tenant(cloud)


def test_block_storages(tenant):
    disks = Collection(tenant, "block_storages")
    assert disks("GET").ok() == {}
    assert Rest(tenant.daemon)("GET", disks.path).status == 401
    created = disks("POST", "", {"name": "data", "bytes": MIB, "labels": {"a": "1"}}).ok()
    assert created.pop("operation")["operation_request"] == {
        "@type": f"type.googleapis.com/{PACKAGE}.CreateBlockStorageRequest",
        "block_storage": {"name": "data", "project": tenant.project, "bytes": str(MIB), "labels": {"a": "1"}}}
    assert created == {"name": "data", "project": tenant.project, "bytes": str(MIB), "labels": {"a": "1"},
                       "state": "CREATING"}
    assert disks.available("data")["download_url"].startswith("https://")

    patched = disks("PATCH", "/data", {"name": "data", "bytes": str(2 * MIB), "is_cd": True}).ok()
    assert (patched["bytes"], patched["is_cd"], patched["labels"]) == (str(2 * MIB), True, {"a": "1"})
    assert "labels" not in disks("PATCH", "/data", {"labels": {}}).ok()
    masked = disks("PATCH", "/data?update_mask=is_cd", {"labels": {"b": "2"}}).ok()
    assert not masked.keys() & {"is_cd", "labels"}
    assert disks("PATCH", "/data", {"in_use": True}).is_refusal(400, "in_use", "read-only")

    copy = {"block_storage": {"name": "copy"}, "source_block_storage_name": "data"}
    assert disks("POST", ":clone", copy).ok()["state"] == "CLONING"
    with Mirror() as mirror:
        url = mirror.add("/disk", sample_disk())
        disks("POST", ":fetch", {"block_storage": {"name": "got"}, "source_url": url}).ok()
        assert disks.available("got")["bytes"] == str(4 * MIB)
    assert disks("POST", ":upload", {"name": "sent"}).ok()["upload_url"].startswith("https://")
    disks("POST", "/sent:cancel", {}).ok()
    wait_until(lambda: "state" not in disks("GET", "/sent").ok(), "state 0")
    disks.delete("got")
    assert [disk["name"] for disk in disks("GET").ok()["block_storages"]] == ["copy", "data", "sent"]


def test_networks(tenant):
    networks = Collection(tenant, "networks")
    networks("POST", "", {"name": "lan", "ipv4_cidr": "10.7.0.0/24"}).ok()
    networks.available("lan")
    networks("PATCH", "/lan", {"labels": {"a": "1"}}).ok()
    assert networks("GET").ok() == {"networks": [{
        "name": "lan", "project": tenant.project, "labels": {"a": "1"}, "state": "AVAILABLE",
        "ipv4_cidr": "10.7.0.0/24"}]}
    assert networks("POST", "/lan:cancel", {}).is_refusal(400, "no operation")
    networks.delete("lan")


def test_virtual_machines(tenant):
    vms = Collection(tenant, "virtual_machines")
    vms("POST", "", {"name": "web", "cpu_core": 1, "memory_bytes": 64 * MIB}).ok()
    assert "is_running" not in vms.available("web")
    assert vms("PATCH", "/web", {"memory_bytes": 96 * MIB}).ok()["memory_bytes"] == str(96 * MIB)
    assert vms("POST", "/web:boot", {}).ok()["state"] == "BOOTING"
    assert vms.available("web")["is_running"]
    assert vms("GET", "/web:console").ok()["console_url"].startswith("https://")
    assert vms("POST", "/web:reboot", {"hard": True}).ok()["state"] == "REBOOTING"
    vms.available("web")
    # With no disk, nothing answers the power button.
    assert vms("POST", "/web:shutdown", {}).ok()["state"] == "STOPPING"
    vms("POST", "/web:cancel", {}).ok()
    assert vms.available("web")["is_running"]
    assert [vm["name"] for vm in vms("GET").ok()["virtual_machines"]] == ["web"]
    vms.delete("web")
