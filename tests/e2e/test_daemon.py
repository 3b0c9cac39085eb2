"""The daemon's settings, its data folder, and what the generic API promises for every kind."""

import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from harness import message, refused, run, schema, wait_until
from harness.paths import BIN, ROOT


def last_words(daemon):
    return daemon.refusal_to_start().splitlines()[-1]


def test_the_socket_is_private_and_has_health_and_reflection(shared_daemon):
    assert (shared_daemon.data_dir / "api.sock").stat().st_mode & 0o777 == 0o600
    health = shared_daemon.api.service("grpc.health.v1").Check()
    assert health.status == health.SERVING

    questions = [{"list_services": ""}, {"file_containing_symbol": "tutti.v1.VmService.LaunchVm"},
                 {"file_containing_symbol": "no.such.Thing"}]
    listed, described, unknown = shared_daemon.api.service("grpc.reflection").ServerReflectionInfo(questions)
    assert {service.name for service in listed.list_services_response.service} == {
        method.service for method in schema.methods()}
    assert b"LaunchVmRequest" in described.file_descriptor_response.file_descriptor_proto[0]
    assert unknown.error_response.error_code == 5


def test_a_request_id_holds_in_parallel_and_across_a_kill(daemon):
    def create(_):
        volume = {"metadata": {"name": "once"}, "spec": {"size_bytes": 1 << 20}}
        return daemon.api.CreateVolume(volume=volume, request_id="only-once").metadata.uid

    with ThreadPoolExecutor(8) as pool:
        uids = set(pool.map(create, range(8)))
    daemon.kill()
    daemon.start()

    assert uids == {create(None)} == {volume.metadata.uid for volume in daemon.api.list("volume")}


def test_validate_only_checks_and_keeps_nothing(shared_daemon):
    api = shared_daemon.api
    draft = api.CreateProject(project={"metadata": {"name": "draft"}}, validate_only=True)
    assert draft.spec.quota["cores"] == 8
    assert api.find("project", "draft") is None
    with refused("ALREADY_EXISTS"):
        api.CreateProject(project={"metadata": {"name": "default"}}, validate_only=True)


def test_a_field_from_a_newer_client_is_refused_not_ignored(shared_daemon):
    request = message("CreateProjectRequest", project={"metadata": {"name": "future"}})
    request.project.spec.MergeFromString(b"\xf8\x07\x01")
    with refused("INVALID_ARGUMENT", "project.spec", "127"):
        shared_daemon.api.CreateProject(request)


def test_large_resources_come_in_pages_that_a_client_accepts(daemon):
    for index in range(20):
        metadata = {"name": f"p{index}", "annotations": {"a": "x" * 250_000}}
        daemon.api.CreateProject(project={"metadata": metadata})

    assert daemon.api.ListProjects().ByteSize() < 4 << 20
    assert len(daemon.api.list("project")) == 21


def test_data_of_a_newer_format_is_refused_by_name_and_left_alone(daemon):
    def set_format(number):
        with sqlite3.connect(daemon.data_dir / "store.db") as store:
            store.execute("UPDATE entries SET value = ? WHERE key = ?", (number, b"meta/format"))
        store.close()

    daemon.api.create("project", "kept")
    current = daemon.api.GetServerInfo().store_format
    daemon.stop()
    set_format(b"99")

    assert re.search("format 99.*newer release", last_words(daemon))

    set_format(b"%d" % current)
    assert daemon.start().api.find("project", "kept")


def test_a_lost_key_file_is_named_and_not_replaced(daemon):
    daemon.stop()
    key = daemon.data_dir / "secret.key"
    aside = key.rename(daemon.folder / "aside")

    assert "secret.key is missing" in last_words(daemon)

    assert not key.exists()
    aside.rename(key)
    daemon.start()


def test_old_events_expire(start_daemon):
    daemon = start_daemon("--audit-retention", "3s")
    daemon.api.create("project", "brief")
    assert daemon.api.ListEvents(project="brief").events
    wait_until(lambda: not daemon.api.ListEvents(project="brief").events, "the event to expire")


@pytest.mark.parametrize("encoding, newline", [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")])
def test_a_flag_overrides_the_file_however_that_was_saved(start_daemon, tmp_path, encoding, newline):
    config = tmp_path / "tuttid.toml"
    config.write_text('# Ours\nhost-name = "from-file"\ndefault_quota = ["cores=3", "ssd_bytes=1G"]\n',
                      encoding=encoding, newline=newline)

    daemon = start_daemon("--config", config, "--host-name", "from-flag")

    assert daemon.api.GetServerInfo().host == "from-flag"
    quota = daemon.api.create("project", "new").spec.quota
    assert (quota["cores"], quota["ssd_bytes"]) == (3, 1 << 30)


@pytest.mark.parametrize("text, words", [
    ('uplnk = "nat"', '"uplnk" is not a setting'),
    ('log-level = "info"\nuplink = nat', "line 2"),
    ('audit-retention = "soon"', "audit-retention.*not a duration"),
    ('default-quota = "cpus=1"', 'no quota on "cpus"'),
    ('store = "mysql://127.0.0.1"', "not supported"),
])
def test_a_wrong_setting_is_named(start_daemon, tmp_path, text, words):
    (tmp_path / "tuttid.toml").write_text(text)
    assert re.search(words, last_words(start_daemon("--config", tmp_path / "tuttid.toml", start=False)))


def test_the_manual_lists_exactly_the_daemons_flags():
    flags = set(re.findall(r"^  (--[\w-]+)", run(BIN / "tuttid", "--help").stdout, re.M))
    rows = re.findall(r"^\| ([^|]*)\|", (ROOT / "docs/configuration.md").read_text(), re.M)
    assert flags == set(re.findall(r"`(--[\w-]+)", " ".join(rows)))
