"""Clusters through every API, on real networks and small guests, with a stand-in for Kubernetes itself."""

import contextlib
import datetime
import gzip
import signal

import grpc
import pytest
import yaml

from harness import ROOT, Guest, refused, run, wait_until
from harness.inventory import inventory
from harness.kube import MANAGER, VERSION, FakeApiServer, await_status, fetch_with, import_node_image
from harness.rest import Rest
from harness.tenants import enrol

MANIFEST = "# A fabric for café.\nkind: DaemonSet\n"
SECRETS = "/api/v1/namespaces/kube-system/secrets"


@pytest.fixture(scope="module")
def cloud(outside, start_shared_daemon, tmp_path_factory):
    manifest = tmp_path_factory.mktemp("fabrics") / "mesh.yaml"
    manifest.write_bytes(MANIFEST.replace("\n", "\r\n").encode("utf-16"))
    daemon = start_shared_daemon("--uplink", "nat", "--cluster-fabric", f"mesh={manifest}",
                                 "--cluster-check-interval", "1s", "--cluster-node-disk", "256M",
                                 "--cluster-node-cores", "1", "--memory-overcommit", "4")
    import_node_image(daemon, "tiny.qcow2", "vm")
    daemon.tokens = {name: enrol(daemon, name) for name in ("ada", "bob")}
    daemon.api.AddMember(project="ada", name="bob", role="VIEWER")
    return daemon


def test_a_cluster_runs_degrades_shrinks_and_leaves_nothing(cloud, tmp_path):
    before = inventory(cloud.api)
    ada, bob = (cloud.connect(cloud.tokens[name]) for name in ("ada", "bob"))
    cloud.cli("cluster", "create", "shop", "--project", "ada", "--fabric", "mesh", "--ssh-key",
              cloud.public_key, "--no-wait")
    wait_until(lambda: "API server does not answer" in ada.get("cluster", "shop", "ada").status.reason)
    assert await_status(ada, "shop", "PROVISIONING").kubeconfig == ""
    cluster = ada.get("cluster", "shop", "ada")
    first, worker = (Guest(cloud, member.machine, "ada") for member in cluster.status.members)
    for node in (first, worker):
        node.wait_for_log("user data finished")
    packed = first.ssh("cat /etc/tutti/kubernetes/fabric.yaml.gz", text=False).stdout
    assert gzip.decompress(packed).decode() == MANIFEST
    assert worker.run("cd /etc/tutti/kubernetes; find . -type f | sort") == "./cluster.env\n./pki/ca.crt"

    with contextlib.closing(FakeApiServer(cloud, cluster, tmp_path)) as server:
        token = wait_until(lambda: server.writes.get(("POST", SECRETS)))["stringData"]
        assert f"={token['token-id']}.{token['token-secret']}" in worker.run("cat /etc/tutti/*/cluster.env")
        server.ready = {"control-plane-1": True, "worker-2": True}
        kubeconfig = await_status(ada, "shop", "RUNNING").kubeconfig
        assert ("DELETE", f"{SECRETS}/bootstrap-token-{token['token-id']}") in server.writes
        assert len(fetch_with(yaml.safe_load(kubeconfig), "/api/v1/nodes", tmp_path)["items"]) == 2
        assert server.clients == {"kubeadm:cluster-admins/tutti-admin"}
        assert cloud.cli("cluster", "kubeconfig", "shop", "--project", "ada").stdout == kubeconfig
        bob.headers["tutti-project"] = "ada"
        assert await_status(bob, "shop", "RUNNING").kubeconfig == ""
        key = (tmp_path / "ca.key").read_text().splitlines()[1].encode()
        assert key not in cloud.stored_bytes()

        server.ready["worker-2"] = False
        await_status(ada, "shop", "DEGRADED")
        assert ada.get("cluster", "shop", "ada").status.health_reason == "worker-2 is not Ready: it is ill"

        server.pods = [{"metadata": {"namespace": "web", "name": name, "ownerReferences": [{"kind": owner}]}}
                       for name, owner in (("moves", "ReplicaSet"), ("stays", "DaemonSet"))]
        cloud.cli("cluster", "scale", "shop", "--project", "ada", "--workers", "0")
        assert [write for write in server.writes if SECRETS not in write[1]] == [
            ("PATCH", "/api/v1/nodes/worker-2"), ("POST", "/api/v1/namespaces/web/pods/moves/eviction"),
            ("DELETE", "/api/v1/nodes/worker-2")]
        assert await_status(ada, "shop", "RUNNING") and len(ada.list("vm", project="ada")) == 1

    reply = ada.service(MANAGER).DeleteCluster(name="shop")
    assert (reply.ok, reply.status) == (True, "STOPPING")
    wait_until(lambda: inventory(cloud.api) == before, "all its parts to go")


def test_the_rest_routes(cloud):
    rest = Rest(cloud, cloud.tokens["bob"])
    assert rest("GET", "/api/v1/cluster/list").ok() == {"ok": True}

    made = rest("PUT", "/api/v1/cluster", {"name": "web", "provider": {"k8s_version": "v1.34"}}).ok()
    cluster = cloud.api.get("cluster", "web", "bob")
    item = {"id": cluster.metadata.uid, "name": "web", "status": "PROVISIONING"}
    assert made == rest("GET", "/api/v1/cluster?name=web").ok() == {"ok": True, "cluster": item}
    assert (cluster.spec.provider, cluster.spec.kubernetes_version) == ("vm", VERSION)
    assert rest("GET", "/api/v1/cluster/list").ok() == {"ok": True, "clusters": [item]}
    assert rest("GET", "/api/v1/cluster/list", headers={"tutti-project": "ada"}).ok() == {"ok": True}
    assert rest("PUT", "/api/v1/cluster", {"name": "web"}).is_refusal(409, "web", "exists")

    cloud.api.CancelCluster(project="bob", name="web")
    wait_until(lambda: rest("GET", "/api/v1/cluster?name=web").ok()["cluster"]["status"] == "ERROR")
    assert rest("DELETE", "/api/v1/cluster?name=web").ok() == {"ok": True, "status": "STOPPING"}
    wait_until(lambda: rest("GET", "/api/v1/cluster?name=web").is_refusal(404, "web"))


def test_the_project_of_one_who_has_none_of_their_own(cloud):
    cloud.api.create("account", "guest")
    manager = cloud.connect(cloud.api.CreateToken(account="guest").token).service(MANAGER)
    cloud.api.AddMember(project="ada", name="guest", role="VIEWER")
    with refused("NOT_FOUND", "ada/none"):
        manager.GetCluster(name="none")
    cloud.api.AddMember(project="bob", name="guest", role="VIEWER")
    with refused("INVALID_ARGUMENT", "several projects", "tutti-project"):
        manager.GetClusterList()


def aws(zones=(), **group):
    return {"data_center": {"region": "us-east-1", "availability_zones": zones},
            "credentials": {"secret_key_id": "AKIAEXAMPLE", "secret_access_key": "example"},
            "instance_groups": [{"type": "m5.large", "max_quantity": 1, **group}]}


@pytest.mark.parametrize("provider, code, words", [
    ({"name": "azure"}, "INVALID_ARGUMENT", "vm, maas, aws"),
    ({"k8s_version": "1.11"}, "INVALID_ARGUMENT", f"use one of: {VERSION}"),
    ({"network_fabric": "weave"}, "INVALID_ARGUMENT", "bridge, mesh"),
    ({"name": "maas"}, "FAILED_PRECONDITION", "--label kubernetes-maas="),
    ({"name": "vm", "aws": {}}, "INVALID_ARGUMENT", "no settings for AWS"),
    ({"name": "aws", "aws": aws(zones=["us-east-1a"])}, "INVALID_ARGUMENT", "zone"),
    ({"name": "aws", "aws": aws(min_quantity=2)}, "INVALID_ARGUMENT", "above the maximum"),
])
def test_bad_input_is_named(cloud, provider, code, words):
    with refused(code, words):
        cloud.api.service(MANAGER).CreateCluster(name="bad", provider=provider)
    assert cloud.api.find("cluster", "bad") is None


def test_too_little_capacity_is_named(cloud):
    with refused("RESOURCE_EXHAUSTED", "too little capacity", "1 TiB each"):
        cloud.api.create("cluster", "huge", memory_bytes=1 << 40)


def test_the_version_is_that_of_the_build(cloud):
    shown = Rest(cloud, cloud.tokens["ada"])("GET", "/api/v1/version").ok()["version_information"]
    assert shown["platform"] == "linux/amd64" and shown["compiler"].startswith(("GNU ", "Clang "))
    built = datetime.datetime.strptime(shown["build_date"], "%Y-%m-%dT%H:%M:%S%z")
    assert built <= datetime.datetime.now(datetime.timezone.utc)
    if run("git", "-C", ROOT, "rev-parse", "HEAD", check=False).returncode == 0:
        assert run("git", "-C", ROOT, "cat-file", "-t", shown["git_commit"]).stdout == "commit\n"
        assert shown["git_tree_state"] in ("clean", "dirty")
    else:
        assert "git_commit" not in shown


@pytest.mark.parametrize("step", ["secrets", "machines", "observed"])
def test_the_daemon_may_die_at_a_step(cloud, step):
    before = inventory(cloud.api)
    cloud.restart(TUTTI_CRASH_AT=f"cluster/{step}")
    with contextlib.suppress(grpc.RpcError):  # It may die before it answers.
        cloud.api.create("cluster", "hardy", wait=False)
    assert cloud.wait_exit() == -signal.SIGKILL
    cloud.start()

    wait_until(lambda: "API server does not answer" in cloud.api.get("cluster", "hardy").status.reason)
    wait_until(lambda: len(cloud.api.list("vm")) == 2)
    kinds = sorted(key.kind for key in inventory(cloud.api) - before)
    assert kinds == ["cluster", "network", *["port"] * 3, "port-forward", "vm", "vm", "volume", "volume"]
    cloud.api.delete("cluster", "hardy")
    assert inventory(cloud.api) == before


@pytest.mark.parametrize("flags, words", [
    (["--cluster-pod-range", "10.244.0.0/20"], "must be an IPv4 /16"),
    (["--cluster-pod-range", "10.240.0.0/16"], "overlap"),
    (["--cluster-node-memory", "1G"], "at least 2 GiB"),
    (["--cluster-fabric", "mesh=/nowhere.yaml"], "/nowhere.yaml"),
])
def test_bad_settings_stop_the_daemon(start_daemon, flags, words):
    assert words in start_daemon(*flags, start=False).refusal_to_start()
