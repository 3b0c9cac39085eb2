"""Three hosts as one cloud: joining, placement, the relays and the leases."""

import socket
import ssl
import struct
import time
import urllib.parse

import pytest

from harness import BIN, PATIENCE, READY_LINE, ensure_image, refused, run, wait_until
from harness.disks import curl, put_volume, read_volume, sample_disk, tenant
from harness.fleet import Host
from harness.servers import VncSocket
from harness.terminal import Terminal

MIB = 1 << 20
PEER_PORT = 20181


@pytest.fixture(scope="module")
def fleet(start_fleet):
    return start_fleet("--metrics-interval", "1s")


@pytest.fixture(scope="module")
def far(fleet):
    """A guest on host3, made through host1 from an image that is on host2."""
    ensure_image(fleet.hosts[1])
    return fleet.hosts[0].launch("far", placement={"host": "host3"})


def stopped_vm(api, name, project="", **spec):
    return api.create("vm", name, project=project, power="STOPPED", memory_bytes=64 * MIB, **spec)


def join_error(token, tmp_path, name="newcomer"):
    result = run(BIN / "tuttid", "--data-dir", tmp_path / name, "--host-name", name, "--join", token,
                 check=False)
    assert result.returncode != 0
    return result.stderr


def test_every_daemon_shows_all_hosts_and_the_others_writes(fleet):
    for one in fleet.hosts:
        assert {(host.metadata.name, host.status.address, host.status.online)
                for host in one.api.list("host")} == {(each.name, each.address, True) for each in fleet.hosts}
        assert one.ca_file.read_bytes() == fleet.hosts[0].ca_file.read_bytes()
    for turn in range(12):
        writer, reader = fleet.hosts[turn % 3], fleet.hosts[(turn + 1) % 3]
        writer.api.create("security-group", f"g{turn}", wait=False)
        assert reader.api.get("security-group", f"g{turn}").metadata.number > 0

    token = fleet.hosts[0].api.CreateToken(account=fleet.hosts[1].api.create("account", "ann").metadata.name)
    assert fleet.hosts[2].connect(token.token).WhoAmI().account == "ann"


def test_a_token_is_good_for_one_host_and_for_a_while(fleet, tmp_path):
    first, second, _ = fleet.hosts
    used = second.flags[second.flags.index("--join") + 1]
    assert "has been used" in join_error(used, tmp_path)
    assert "not a whole token" in join_error(used[:40], tmp_path)

    brief = first.api.InviteHost(lifetime_seconds=1)
    wait_until(lambda: time.time() > brief.expire_time.seconds + 1)
    assert "unknown or has expired" in join_error(brief.token, tmp_path)
    assert "there is a host host2 already" in join_error(first.api.InviteHost().token, tmp_path, "host2")
    assert not list(tmp_path.rglob("*.key"))


def test_a_folder_with_another_cloud_is_not_overwritten(fleet, daemon):
    with refused("FAILED_PRECONDITION", "SQLite"):
        daemon.api.InviteHost()
    daemon.stop()
    key = (daemon.data_dir / "secret.key").read_bytes()

    result = run(*daemon.command(), "--join", fleet.hosts[0].api.InviteHost().token, check=False)

    assert "holds another cloud" in result.stderr
    assert (daemon.data_dir / "secret.key").read_bytes() == key
    daemon.start()


def test_the_peer_port_serves_only_holders_of_a_host_certificate(fleet):
    first = fleet.hosts[0]

    def diagnose(role):
        context = ssl.create_default_context(cafile=first.ca_file)
        if role:
            folder = fleet.hosts[1].data_dir / "tls"
            context.load_cert_chain(folder / f"{role}.crt", folder / f"{role}.key")
        with socket.create_connection((first.address, PEER_PORT), timeout=PATIENCE) as plain:
            with context.wrap_socket(plain, server_hostname=first.address) as line:
                call = b"\x0a\x0dhost.diagnose"
                line.sendall(struct.pack(">I", len(call)) + call)
                return line.recv(1 << 16)

    assert b"QEMU is installed" in diagnose("host")
    assert b"needs the certificate of a host" in diagnose(None)
    with pytest.raises((ssl.SSLError, ConnectionError)):
        diagnose("server")


def test_placement_follows_labels_groups_and_volumes(fleet):
    first, second, third = fleet.hosts
    ada = tenant(first, "ada")
    first.cli("host", "update", "host2", "--label", "rack=b")
    assert stopped_vm(ada, "racked", "ada", placement={"host_selector": "rack=b"}).status.host == "host2"

    spread = [stopped_vm(ada, f"db{n}", "ada", placement={"anti_affinity": "db"}) for n in range(3)]
    assert {vm.status.host for vm in spread} == {"host1", "host2", "host3"}
    with refused("RESOURCE_EXHAUSTED", "host1 has no labels that match \"rack=b\"; "
                                       "host2 has a machine of the group db; host3 has no labels"):
        stopped_vm(ada, "db3", "ada", placement={"anti_affinity": "db", "host_selector": "rack=b"})
    with refused("PERMISSION_DENIED"):
        stopped_vm(ada, "picky", "ada", placement={"host": "host1"})

    for one in (second, third):
        assert one.api.create("volume", f"of-{one.name}", size_bytes=MIB).status.host == one.name
    assert stopped_vm(first.api, "near", volumes=["of-host3"]).status.host == "host3"
    with refused("FAILED_PRECONDITION", "host2"):
        first.api.update("vm", "near", volumes=["of-host3", "of-host2"])
    with refused("RESOURCE_EXHAUSTED", "host3 has"):
        first.api.create("vm", "huge", memory_bytes=1 << 40)


def test_disks_go_up_and_down_through_any_host(fleet, tmp_path):
    first, second, third = fleet.hosts
    disk = sample_disk()
    pool = third.api.create("volume", "probe", size_bytes=MIB).spec.pool
    put_volume(first.api, "relayed", disk, pool=pool)

    assert first.api.wait_ready("volume", "relayed").status.host == "host3"
    assert read_volume(second.api, "relayed") == disk
    link = second.api.LinkVolume(name="relayed").download_url
    assert second.address in link
    assert curl(second, "--range", f"{2 * MIB}-", link).stdout == disk[2 * MIB:]


def test_a_guest_is_reached_through_any_host(fleet, far):
    first, second, third = fleet.hosts
    assert far.get().metadata.uid in third.guests() and not first.guests()
    assert far.run("hostname") == "far"
    assert READY_LINE in second.cli("vm", "logs", "far").stdout
    with Terminal(BIN / "tutti", "vm", "console", "far", env=first.cli_env()) as earlier:
        wait_until(lambda: not earlier.echoes(), "raw mode")
        earlier.type("\recho answer-$((6 * 7))\r")
        earlier.expect("answer-42")
        with Terminal(BIN / "tutti", "vm", "console", "far", env=second.cli_env()) as later:
            earlier.wait()
            wait_until(lambda: not later.echoes(), "raw mode")
            later.type("\recho answer-$((6 * 8))\r")
            later.expect("answer-48")

    link = urllib.parse.urlsplit(second.api.ScreenVm(name="far").url)
    context = ssl.create_default_context(cafile=second.ca_file)
    with socket.create_connection((link.hostname, link.port), timeout=PATIENCE) as plain:
        with context.wrap_socket(plain, server_hostname=link.hostname) as line:
            assert VncSocket(line, link.path, {}).receive(4) == b"RFB "


def test_figures_come_from_the_host_that_has_them(fleet, far):
    first, second, third = fleet.hosts
    wait_until(lambda: first.api.GetMetricHistory(name="far").series, "a history")
    end = {"seconds": int(time.time())}
    assert first.api.GetMetricHistory(name="far", end_time=end) == third.api.GetMetricHistory(
        name="far", end_time=end)
    assert [load.memory_bytes for load in second.api.ListLoads().loads] == [128 * MIB]

    third.api.create("volume", "raw", size_bytes=MIB, flat=True)
    assert first.api.create("block-device", "raw", volume="raw").status.host == "host3"
    export = second.api.create("export", "raw", type="NBD", device="raw")
    run("qemu-io", "-f", "raw", "-c", "write 0 4k", f"nbd+unix:///?socket={export.status.socket}")
    assert first.api.InspectBlockDevice(name="raw").write.bytes == 4096


def test_a_dead_daemon_is_offline_until_it_returns_and_its_guest_goes_on(fleet, far):
    first, second, third = fleet.hosts
    boot = far.boot_id()
    third.kill()
    fleet.wait_online(third, False)

    doctor = second.cli("doctor", check=False)
    assert doctor.returncode == 1 and "host3" in doctor.stdout
    with refused("UNAVAILABLE", "host host3 does not answer"):
        far.log()
    with refused("RESOURCE_EXHAUSTED", "host3 is offline"):
        stopped_vm(first.api, "late", placement={"host": "host3"})
    with refused("FAILED_PRECONDITION", "host3 still has", "block-device raw"):
        first.api.DeleteHost(name="host3")

    third.start()
    assert far.boot_id() == boot
    events = first.api.ListEvents(all_projects=True, kind="host", name="host3").events
    assert [event.action for event in events if event.action.endswith("line")] == ["online", "offline"]


def test_another_daemon_takes_the_lead_and_a_lost_host_can_be_forgotten(fleet):
    def leaders():
        return [one for one in fleet.hosts if "this host now leads" in one.log()]

    extra = Host(4, "--join", fleet.hosts[2].api.InviteHost().token)
    try:
        extra.start()
        with refused("FAILED_PRECONDITION", "is online"):
            extra.api.DeleteHost(name="host4")
        orphan = extra.api.LaunchVm(vm={"metadata": {"name": "orphan"}, "spec": {
            "power": "STOPPED", "placement": {"host": "host4"}}}, disk_bytes=MIB)
        extra.api.wait_ready("vm", "orphan")
        [leader] = leaders()
    finally:
        extra.close()
    leader.kill()
    fleet.wait_online(leader, False)
    fleet.wait_online(extra, False)

    [successor] = set(leaders()) - {leader}
    successor.api.delete("vm", "orphan", wait=False)
    with refused("FAILED_PRECONDITION", "mark the host as lost"):
        successor.api.DeleteHost(name="host4")
    successor.cli("host", "update", "host4", "--lost")
    wait_until(lambda: not successor.api.find("volume", orphan.spec.volumes[0]), "the disk to go")
    wait_until(lambda: not successor.api.find("vm", "orphan"), "the machine to go")
    successor.api.delete("host", "host4")
    assert len(successor.api.list("host")) == 3
