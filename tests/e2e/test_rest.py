"""REST: routes, errors, limits, streams, the OpenAPI document, and curl as the manual shows it."""

import base64
import json
import re

import pytest

from harness import ROOT, refused, run
from harness.rest import Rest
from harness.tenants import MIB, enrol

VOLUMES = "/tutti/v1/projects/ada/volumes"


@pytest.fixture(scope="module")
def token(shared_daemon):
    return enrol(shared_daemon, "ada")


@pytest.fixture
def rest(shared_daemon, token):
    return Rest(shared_daemon, token)


def volume(name, **metadata):
    return {"metadata": {"name": name, **metadata}, "spec": {"size_bytes": MIB}}


def test_the_life_of_a_resource_by_its_routes(shared_daemon, rest):
    assert rest("POST", f"{VOLUMES}?validate_only=true", volume("life")).status == 200
    assert rest("GET", f"{VOLUMES}/life").is_refusal(404, "life")
    created = rest("POST", VOLUMES, volume("life", labels={"tier": "gold"}, displayName="Life")).ok()
    assert created["spec"]["size_bytes"] == str(MIB)
    assert rest("POST", VOLUMES, volume("life")).is_refusal(409, "exists")
    shared_daemon.api.wait_ready("volume", "life", "ada")

    patch = {"metadata": {"display_name": ""}, "spec": {"iops_limit": 50}}
    patched = rest("PATCH", f"{VOLUMES}/life", patch).ok()
    assert (patched["metadata"]["display_name"], patched["metadata"]["labels"]) == ("", {"tier": "gold"})
    assert (patched["spec"]["iops_limit"], patched["spec"]["size_bytes"]) == ("50", str(MIB))
    listed = rest("GET", f"{VOLUMES}?label_selector=tier%3Dgold&pageSize=10").ok()["volumes"]
    assert [item["metadata"]["name"] for item in listed] == ["life"]

    shared_daemon.api.wait_ready("volume", "life", "ada")
    rest("POST", f"{VOLUMES}/life:hold", {"reason": "a backup"}).ok()
    assert rest("DELETE", f"{VOLUMES}/life").is_refusal(400, "a backup")
    rest("POST", "/tutti.v1.VolumeService/ReleaseVolume", {"project": "ada", "name": "life"}).ok()
    assert "delete_time" in rest("DELETE", f"{VOLUMES}/life").ok()["metadata"]


def test_a_patch_respects_versions_and_read_only_fields(shared_daemon, rest):
    version = shared_daemon.api.create("volume", "edited", project="ada", size_bytes=MIB).metadata.version
    edit = {"metadata": {"version": version, "labels": {"edited": "yes"}}}
    assert rest("PATCH", f"{VOLUMES}/edited", edit).ok()["metadata"]["labels"] == {"edited": "yes"}
    assert rest("PATCH", f"{VOLUMES}/edited", edit).is_refusal(409, "version")
    assert rest("PATCH", f"{VOLUMES}/edited", {"status": {"phase": "FAILED"}}).is_refusal(400, "read-only")


def test_tokens_come_in_either_header(shared_daemon, token):
    stranger = Rest(shared_daemon)
    for headers in ({"authorization": f"bearer {token}"}, {"n0stack-authentication": token}):
        assert stranger("GET", "/tutti/v1/auth", headers=headers).ok()["account"] == "ada"
    refusal = stranger("GET", "/tutti/v1/auth")
    assert (refusal.status, refusal.json["code"], refusal.headers["WWW-Authenticate"]) == (401, 16, "Bearer")


@pytest.mark.parametrize("verb, path, body, status, words", [
    ("POST", VOLUMES, b'{"metadata": {\n  "name": "a",}}', 400, "line 2, column 15"),
    ("POST", VOLUMES, {"spec": {"size": 1}}, 400, 'unknown field "spec.size"'),
    ("POST", VOLUMES, {"spec": {"size_bytes": "1G"}}, 400, "size_bytes"),
    ("POST", VOLUMES, b"[" * 65 + b"]" * 65, 400, "64 levels"),
    ("GET", f"{VOLUMES}?pagesize=1", None, 400, 'unknown parameter "pagesize"'),
    ("GET", f"{VOLUMES}/%ff%fe", None, 400, "UTF-8"),
    ("GET", "/tutti/v1/nothing", None, 404, "/openapi.json"),
    ("PUT", VOLUMES, None, 405, "POST"),
    ("POST", "/tutti/v1/accounts:enrol", {"name": "friend"}, 403, "administrator"),
    ("POST", "/tutti/v1/auth:login", {"account": "x" * 70000}, 413, "64 KiB"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_bad_requests_are_explained(rest, verb, path, body, status, words):
    answer = rest(verb, path, body)
    assert answer.is_refusal(status, words), answer


@pytest.mark.parametrize("metadata, limit", [
    ({"name": "n" * 64}, "63"),
    ({"name": "a", "labels": {f"l{number}": "" for number in range(65)}}, "64"),
    ({"name": "a", "annotations": {"big": "x" * (256 << 10)}}, "256 KiB"),
], ids=["name", "labels", "annotations"])
def test_limits_hold_on_both_transports(shared_daemon, token, rest, metadata, limit):
    request = {"metadata": {"project": "ada", **metadata}, "spec": {"size_bytes": MIB}}
    assert rest("POST", VOLUMES, request).is_refusal(400, limit)
    with refused("INVALID_ARGUMENT", limit):
        shared_daemon.connect(token).CreateVolume(volume=request)


def test_the_size_of_requests_and_pages_is_limited_on_both_transports(shared_daemon, token, rest):
    client = shared_daemon.connect(token)
    huge = volume("huge", display_name="x" * (4 * MIB))
    assert rest("POST", VOLUMES, huge).is_refusal(413, "4 MiB")
    assert rest("POST", VOLUMES, iter([json.dumps(huge).encode()])).is_refusal(413, "4 MiB")
    with refused("RESOURCE_EXHAUSTED"):
        client.CreateVolume(volume=huge)
    assert rest("GET", f"{VOLUMES}?page_size=1001").is_refusal(400, "page_size")
    with refused("INVALID_ARGUMENT", "page_size"):
        client.ListVolumes(project="ada", page_size=1001)


def test_a_watch_is_lines_of_json_and_ends_with_its_token(shared_daemon, rest):
    issued = shared_daemon.api.CreateToken(account="ada")
    with Rest(shared_daemon, issued.token).open("GET", f"{VOLUMES}:watch?name=watched") as response:
        lines = map(json.loads, response)
        assert next(lines)["result"]["type"] == "SYNCED"
        rest("POST", VOLUMES, volume("watched")).ok()
        added = next(lines)["result"]
        assert (added["type"], added["volume"]["metadata"]["name"]) == ("ADDED", "watched")
        shared_daemon.api.DeleteToken(name=issued.name)
        assert list(lines)[-1]["error"]["status"] == "UNAUTHENTICATED"


def test_streams_carry_a_volume_both_ways(rest):
    data = bytes(range(1, 256)) * 4112 + bytes(range(1, 17))
    rest("POST", VOLUMES, {"metadata": {"name": "sent"}, "spec": {"source": {"upload": True}}}).ok()
    messages = [{"project": "ada", "name": "sent"}]
    messages += [{"data": base64.b64encode(data[at:at + 300000]).decode()}
                 for at in range(0, len(data), 300000)]
    lines = (json.dumps(item).encode() + b"\r\n" for item in messages)
    assert rest("POST", "/tutti.v1.VolumeService/UploadVolume", lines).ok()["status"]["phase"] == "READY"

    answer = rest("POST", "/tutti.v1.VolumeService/DownloadVolume", messages[0])
    chunks = [json.loads(line)["result"] for line in answer.body.splitlines()]
    assert b"".join(base64.b64decode(chunk["data"]) for chunk in chunks) == data


def test_a_bad_line_ends_an_upload_unfinished(shared_daemon, rest):
    rest("POST", VOLUMES, {"metadata": {"name": "cut"}, "spec": {"source": {"upload": True}}}).ok()
    body = b'{"project": "ada", "name": "cut", "data": "AAAA"}\n{"data": \n'
    answer = rest("POST", "/tutti.v1.VolumeService/UploadVolume", body)
    assert answer.is_refusal(400, "message 2", "malformed")
    assert shared_daemon.api.wait_failed("volume", "cut", "ada")


def test_the_openapi_document_is_complete_and_commented(shared_daemon):
    answer = Rest(shared_daemon)("GET", "/openapi.json")
    paths, schemas = answer.ok()["paths"], answer.json["components"]["schemas"]
    assert set(re.findall(r'"#/components/schemas/([^"]+)"', answer.body.decode())) == set(schemas)
    assert len({re.sub(r"{.*?}", "{}", path) for path in paths}) == len(paths)
    for path, operations in paths.items():
        for operation in operations.values():
            variables = [item["name"] for item in operation["parameters"] if item["in"] == "path"]
            assert variables == re.findall(r"{(.*?)}", path)
            assert operation["summary"], operation["operationId"]
    assert paths["/tutti/v1/auth:login"]["post"]["security"] == []
    assert "63 letters" in schemas["tutti.v1.Metadata"]["properties"]["name"]["description"]


def test_curl_works_as_the_manual_says(start_daemon):
    daemon = start_daemon("--http-listen", "127.0.0.1:20443")
    daemon.connect().AcceptInvitation(code=daemon.api.EnrolAccount(name="ada").code, password="correct horse")
    (script, *_) = re.findall(r"```sh\n(.*?)```", (ROOT / "docs/rest.md").read_text(), re.DOTALL)
    output = run("bash", "-euo", "pipefail", "-c", script, cwd=daemon.ca_file.parent).stdout
    created, patched, listed, deleted = map(json.loads, output.splitlines())
    assert created["spec"]["size_bytes"] == str(1 << 30)
    assert patched["metadata"]["labels"] == {"course": "os"}
    assert listed["volumes"][0]["metadata"]["uid"] == deleted["metadata"]["uid"]


@pytest.mark.full
def test_grpcurl_works_by_reflection(shared_daemon, token):
    def grpcurl(*words, data="{}"):
        return run("grpcurl", "-cacert", shared_daemon.ca_file, "-H", f"authorization: Bearer {token}",
                   *(["-d", data] if "/" in words[0] else []), shared_daemon.grpc_address, *words).stdout

    assert "tutti.v1.VolumeService" in grpcurl("list").split()
    assert "rpc Login" in grpcurl("describe", "tutti.v1.AuthService")
    request = {"volume": volume("by-grpcurl", project="ada")}
    grpcurl("tutti.v1.VolumeService/CreateVolume", data=json.dumps(request))
    assert shared_daemon.api.wait_ready("volume", "by-grpcurl", "ada").spec.size_bytes == MIB
