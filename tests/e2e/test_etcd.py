"""One host on etcd: an operator's own, and the move from SQLite to one that the daemon runs."""

import contextlib
import os
import signal
import socket
import sqlite3

import pytest

from harness import refused, wait_until
from harness.etcd import Etcd
from harness.inventory import inventory

INIT = ("admin", "etcd", "init", "--address", "127.0.0.1")


@pytest.fixture(scope="module")
def etcd():
    with contextlib.closing(Etcd()) as made:
        yield made


def credentials(etcd):
    return ["--etcd-ca", etcd.ca_file, "--etcd-certificate", etcd.certificate, "--etcd-key", etcd.key]


def kill_member(daemon):
    (process,) = daemon.etcd_processes()
    os.kill(int(process.name), signal.SIGKILL)
    return process


def test_an_operators_etcd_is_used_remembered_and_compacted(etcd, start_daemon):
    daemon = start_daemon("--store", etcd.url("own"), "--etcd-history", "1s", *credentials(etcd))
    daemon.api.create("project", "kept")
    del daemon.flags[:2]

    daemon.restart()

    assert daemon.api.find("project", "kept") and not (daemon.data_dir / "store.db").exists()
    status = daemon.api.GetEtcd()
    assert (status.store, status.managed, status.has_quorum) == (etcd.url("own"), False, True)
    with refused("FAILED_PRECONDITION", "etcdctl member"):
        daemon.api.RemoveEtcdMember(host="m0")

    def has_first_revision():
        with contextlib.suppress(OSError):
            return bool(etcd.members[0].call("kv/range", key="YQ==", revision=1))
        assert etcd.members[0].call("kv/range", key="YQ==")
        return False

    wait_until(lambda: not has_first_revision(), "the history to be dropped")


def test_a_store_that_would_lose_or_mix_records_is_refused(etcd, start_daemon):
    def refusal(daemon, *flags):
        before, daemon.flags = daemon.flags, [str(flag) for flag in flags]
        said = daemon.refusal_to_start()
        daemon.flags = before
        return said.splitlines()[-1]

    on_etcd = start_daemon("--store", etcd.url("first"), *credentials(etcd))
    on_sqlite = start_daemon()
    fresh = start_daemon(start=False)
    on_etcd.stop()
    on_sqlite.stop()

    assert "admin etcd init" in refusal(on_sqlite, "--store", etcd.url("empty"), *credentials(etcd))
    assert "in etcd now" in refusal(on_etcd, "--store", "sqlite")
    assert "holds no cloud" in refusal(on_etcd, "--store", etcd.url("empty"), *credentials(etcd))
    assert "host invite" in refusal(fresh, "--store", etcd.url("first"), *credentials(etcd))
    assert "--etcd-ca" in refusal(fresh, "--store", etcd.url("empty"))
    assert "TLS failed" in refusal(fresh, "--store", etcd.url("empty"), "--etcd-ca", on_sqlite.ca_file)
    on_etcd.start()
    on_sqlite.start()


def test_the_records_move_to_etcd_under_a_running_guest_and_outlast_a_reboot(daemon):
    guest = daemon.launch("web")
    boot = guest.boot_id()
    before = inventory(daemon.api)

    shown = daemon.cli(*INIT).stdout

    assert "leader" in shown and "127.0.0.1:20379" in shown
    wait_until(daemon.answers)
    assert inventory(daemon.api) == before
    assert guest.boot_id() == boot
    daemon.api.create("project", "later")
    with contextlib.closing(sqlite3.connect(daemon.data_dir / "before-etcd.db")) as kept:
        keys = b" ".join(key for key, in kept.execute("SELECT key FROM entries"))
    assert b"vm/default/web" in keys and b"later" not in keys

    member = daemon.etcd_processes()
    daemon.restart()
    assert daemon.etcd_processes() == member, "etcd outlives the daemon"
    killed = kill_member(daemon)
    wait_until(lambda: daemon.etcd_processes() - {killed}, "the daemon to start etcd again")
    wait_until(lambda: daemon.cli("vm", "delete", "web", check=False).returncode == 0)
    daemon.cut_power()
    daemon.start()
    assert daemon.api.find("project", "later")


@pytest.mark.parametrize("step", ["founded", "copied", "switched", "renamed"])
def test_a_move_that_is_cut_short_is_finished_by_the_next_start(start_daemon, step):
    daemon = start_daemon(env={"TUTTI_CRASH_AT": f"etcd/{step}"})
    daemon.api.create("project", "kept")
    daemon.api.InitEtcd(address="127.0.0.1")
    assert daemon.wait_exit() == -signal.SIGKILL
    daemon.env.clear()

    daemon.start()

    assert daemon.api.GetEtcd().managed and daemon.api.find("project", "kept")
    assert [path.name for path in daemon.data_dir.glob("*.db*")] == ["before-etcd.db"]


def test_a_move_that_cannot_work_says_why_and_leaves_sqlite(start_daemon, tmp_path):
    (tmp_path / "etcd").write_text("#!/bin/sh\necho no room on the disk\nexit 1\n")
    (tmp_path / "etcd").chmod(0o755)
    daemon = start_daemon(env={"PATH": f"{tmp_path}:{os.environ['PATH']}"})
    daemon.api.create("project", "kept")

    with refused("FAILED_PRECONDITION", "admin etcd init"):
        daemon.api.AddEtcdMember(host="other")
    with refused("INVALID_ARGUMENT", "--address is missing"):
        daemon.api.InitEtcd()
    with refused("INVALID_ARGUMENT", "not an address of this host"):
        daemon.api.InitEtcd(address="192.0.2.1")
    with socket.create_server(("127.0.0.1", 20380)), refused("FAILED_PRECONDITION", "20380", "--etcd-port"):
        daemon.api.InitEtcd(address="127.0.0.1")
    failed = daemon.cli(*INIT, check=False)

    assert failed.returncode == 1 and "stay in SQLite" in failed.stderr and "no room" in failed.stderr
    wait_until(daemon.answers)
    assert daemon.api.GetEtcd().store == "sqlite" and daemon.api.find("project", "kept")
