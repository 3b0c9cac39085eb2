"""Three daemons on three members of etcd, of which some die."""

import contextlib
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import grpc

from harness import refused, wait_until

QUOTA = 45


def create_port(host, name):
    """Whether the quota has allowed it. Only an election that takes unusually long makes it ask again."""
    def outcome():
        try:
            port = {"metadata": {"project": "lab", "name": name}, "spec": {"network": "net"}}
            return [bool(host.api.CreatePort(port=port, request_id=name))]
        except grpc.RpcError as error:
            assert error.code().name in ("RESOURCE_EXHAUSTED", "UNAVAILABLE"), error
            return [False] if error.code().name == "RESOURCE_EXHAUSTED" else []

    return wait_until(outcome, "an answer")[0]


def test_each_daemon_reads_what_another_has_just_acknowledged(fleet):
    for turn in range(12):
        writer, reader = fleet.hosts[turn % 3], fleet.hosts[(turn + 1) % 3]
        writer.api.create("project", f"p{turn}", wait=False)
        assert reader.api.find("project", f"p{turn}")


def test_parallel_creates_keep_addresses_unique_and_the_quota_exact_while_the_leader_dies(fleet):
    api = fleet.hosts[0].api
    api.create("project", "lab", quota={"ports": QUOTA})
    api.create("network", "net", project="lab", ipv4_cidr="10.9.0.0/24")
    under_way = threading.Semaphore(0)

    def create(number):
        try:
            return create_port(fleet.hosts[number % 3], f"port{number}")
        finally:
            under_way.release()

    with ThreadPoolExecutor(9) as pool:
        calls = [pool.submit(create, number) for number in range(QUOTA + 15)]
        leader = fleet.etcd.leader()
        under_way.acquire()
        leader.kill()
        unfinished = sum(not call.done() for call in calls)
    created = {f"port{number}" for number, call in enumerate(calls) if call.result()}

    assert unfinished > 15, "the leader died too late to matter"
    assert len(created) == QUOTA
    for host in fleet.hosts:
        ports = host.api.list("port", project="lab")
        assert {port.metadata.name for port in ports} == created
        assert len({port.spec.ipv4_address for port in ports}) == QUOTA
        assert len({port.metadata.number for port in ports}) == QUOTA
    events = api.ListEvents(project="lab", kind="port", page_size=1000).events
    assert sorted(event.name for event in events if event.action == "create") == sorted(created)


def test_without_a_quorum_writes_fail_quickly_and_guests_keep_running(fleet):
    first = fleet.hosts[0]
    guest = first.launch("web")
    boot = guest.boot_id()
    running = [host.guests() for host in fleet.hosts]
    for member in fleet.etcd.members[1:]:
        member.kill()

    for host in fleet.hosts:
        started = time.monotonic()
        with refused("UNAVAILABLE", "no quorum", "guests keep running"):
            host.api.create("project", "never")
        assert time.monotonic() - started < 30, "it must not wait for the quorum"
    started = time.monotonic()
    assert "no quorum" in first.cli("project", "create", "never", check=False).stderr
    assert time.monotonic() - started < 30, "the command must not wait as for a daemon that restarts"
    status = first.cli("admin", "etcd", "status", check=False)
    assert status.returncode == 1 and "no quorum" in status.stderr and "no leader" in status.stdout
    time.sleep(10)  # Longer than a lease, in which a daemon might give its guests up.
    assert [host.guests() for host in fleet.hosts] == running

    fleet.etcd.members[1].start()

    def is_back():
        with contextlib.suppress(grpc.RpcError):
            return all(host.api.find("project", "never") is None for host in fleet.hosts)

    wait_until(is_back, "the daemons to answer again")
    first.api.create("project", "again")
    assert guest.boot_id() == boot
    assert [host.guests() for host in fleet.hosts] == running
