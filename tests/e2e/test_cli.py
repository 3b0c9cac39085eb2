"""The generic commands of `tutti`, and its transfers, against a real daemon. No guest boots here."""

import concurrent.futures
import json
import os
import shutil
import subprocess

import pytest
import yaml

from harness import BIN, PATIENCE, run, schema, wait_until
from harness.terminal import Terminal


def failure(daemon, *args, **options):
    result = daemon.cli(*args, check=False, **options)
    assert result.returncode == 1, result
    return result.stderr


def test_every_kind_can_be_listed(shared_daemon):
    for kind in schema.kinds():
        assert shared_daemon.cli(kind, "list").stdout.startswith("NAME ")
        names = [item["metadata"]["name"] for item in shared_daemon.cli_json(kind, "list")]
        assert names == [item.metadata.name for item in shared_daemon.api.list(kind)]


def test_a_resource_from_creation_to_deletion(shared_daemon):
    tutti = shared_daemon.cli
    made = shared_daemon.cli_json("volume", "create", "007", "--size", "10M", "--label", "keep=no")
    assert (made["status"]["phase"], made["status"]["size_bytes"]) == ("READY", str(10 << 20))
    assert "10 MiB" in tutti("volume", "list", "--selector", "keep=no").stdout
    assert "007" not in tutti("volume", "list", "--selector", "keep=yes").stdout

    saved = tutti("volume", "get", "007", "-o", "yaml").stdout
    metadata = yaml.safe_load(saved)["metadata"]
    assert (metadata["name"], metadata["labels"]) == ("007", {"keep": "no"})
    tutti("volume", "update", "-f", "-", "--size", "20M", input=saved)
    assert shared_daemon.api.get("volume", "007").status.size_bytes == 20 << 20
    assert "version" in failure(shared_daemon, "volume", "update", "-f", "-", input=saved)

    tutti("volume", "hold", "007", "--reason", "audit")
    assert "audit" in failure(shared_daemon, "volume", "delete", "007")
    tutti("volume", "release", "007")
    tutti("volume", "delete", "007")
    assert shared_daemon.api.find("volume", "007") is None


def test_parallel_updates_lose_nothing(shared_daemon):
    shared_daemon.cli("volume", "create", "busy", "--size", "1M")
    with concurrent.futures.ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda key: shared_daemon.cli("volume", "update", "busy", "--label", f"{key}=v"),
                      "abcdefgh"))
    assert len(shared_daemon.api.get("volume", "busy").metadata.labels) == 8


def test_a_request_id_makes_a_repeat_harmless(shared_daemon):
    create = ("volume", "create", "once", "--size", "1M", "--request-id", "job-17")
    first, second = shared_daemon.cli_json(*create), shared_daemon.cli_json(*create)
    assert first["metadata"]["uid"] == second["metadata"]["uid"]
    assert "exists" in failure(shared_daemon, *create[:-2])


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_a_watch_goes_on_after_the_daemon_restarts(daemon, tmp_path, ending):
    output = tmp_path / "events"

    def events():
        lines = output.read_text().split("\n")[:-1]
        return [(event["type"], event.get("volume", {}).get("metadata", {}).get("name"))
                for event in map(json.loads, lines)]

    with output.open("w") as sink, subprocess.Popen(
            [BIN / "tutti", "volume", "watch", "-o", "json"], env=daemon.cli_env(), stdout=sink) as watch:
        try:
            wait_until(lambda: ("SYNCED", None) in events())
            getattr(daemon, ending)()
            daemon.start()
            wait_until(lambda: events().count(("SYNCED", None)) == 2)
            daemon.cli("volume", "create", "later", "--size", "1M")
            daemon.cli("volume", "delete", "later")
            wait_until(lambda: ("DELETED", "later") in events())
        finally:
            watch.kill()
    assert ("ADDED", "later") in events()


def test_import_and_download_keep_every_byte(shared_daemon, tmp_path):
    contents = os.urandom(1 << 20) + bytes(30 << 20) + os.urandom(4096) + bytes(1 << 20)
    (tmp_path / "disk.raw").write_bytes(contents)
    run("qemu-img", "convert", "-O", "qcow2", tmp_path / "disk.raw", tmp_path / "disk.qcow2")
    shared_daemon.cli("volume", "import", "filed", "disk.qcow2", cwd=tmp_path)
    shared_daemon.cli("image", "import", "piped", "-", input=contents)
    shared_daemon.cli("volume", "create", "cloned", "--source", "image=piped")

    shared_daemon.cli("volume", "download", "filed", cwd=tmp_path)
    assert (tmp_path / "filed.img").read_bytes() == contents
    assert (tmp_path / "filed.img").stat().st_blocks * 512 < len(contents) / 2
    assert shared_daemon.cli("volume", "download", "cloned", "-", text=False).stdout == contents


def test_a_failed_import_gives_the_cause_and_leaves_nothing(shared_daemon, tmp_path):
    run("qemu-img", "create", "-f", "raw", tmp_path / "base.raw", "1M")
    run("qemu-img", "create", "-f", "qcow2", "-F", "raw", "-b", tmp_path / "base.raw", tmp_path / "top.qcow2")
    for source, flags, cause in [("top.qcow2", [], "backing"), ("absent.raw", [], "No such file"),
                                 ("base.raw", ["--checksum", "sha256:" + "0" * 64], "checksum")]:
        assert cause in failure(shared_daemon, "volume", "import", "bad", tmp_path / source, *flags)
        assert shared_daemon.api.find("volume", "bad") is None


def test_deleting_by_force_asks_only_at_a_terminal(shared_daemon):
    shared_daemon.cli("project", "create", "doomed")
    shared_daemon.cli("volume", "create", "inside", "--size", "1M", "--project", "doomed")
    delete = ("project", "delete", "doomed", "--force")
    with Terminal(BIN / "tutti", *delete, env=shared_daemon.cli_env()) as term:
        term.expect("[y/N]")
        term.type("\n")
        assert term.wait() == 1
    assert shared_daemon.api.find("volume", "inside", "doomed")
    shared_daemon.cli(*delete)
    assert shared_daemon.api.find("project", "doomed") is None


def test_a_socket_path_may_be_long(shared_daemon, tmp_path):
    deep = tmp_path / ("d" * 150)
    deep.symlink_to(shared_daemon.data_dir)
    assert "Daemon: " in shared_daemon.cli("version", "--endpoint", f"unix:{deep}/api.sock").stdout


def test_no_daemon_is_explained(shared_daemon, tmp_path):
    error = failure(shared_daemon, "vm", "list", "--endpoint", f"unix:{tmp_path}/api.sock")
    assert f"{tmp_path}/api.sock" in error and "start tuttid" in error


def test_a_user_without_rights_to_the_socket_is_told_the_cure(shared_daemon):
    program = shutil.copy(BIN / "tutti", shared_daemon.folder)  # The build folder may be closed to others.
    result = run(program, "vm", "list", env={"TUTTI_ENDPOINT": shared_daemon.endpoint}, user=65534,
                 group=65534, extra_groups=[], check=False)
    assert result.returncode == 1 and "no permission" in result.stderr and "sudo" in result.stderr


@pytest.mark.parametrize("output", ["table", "json"])
def test_output_that_cannot_be_written_is_a_failure(shared_daemon, output):
    with open("/dev/full", "w") as full:
        result = subprocess.run([BIN / "tutti", "project", "list", "-o", output], env=shared_daemon.cli_env(),
                                stdout=full, stderr=subprocess.PIPE, text=True, timeout=PATIENCE)
    assert result.returncode == 1 and "No space left" in result.stderr
