"""n0stack's VirtualMachineService with real guests, made through that API alone."""

import pytest

from harness import PATIENCE, Guest, image_file, refused, wait_until
from harness.disks import MIB, Mirror, curl
from harness.n0stack import N0stack, state
from harness.qemu import qemu_pid

UUID = "0b5f1d52-6a0e-4d2b-9c3e-7d1a2b3c4d5e"
SMALL = {"cpu_core": 1, "memory_bytes": 128 * MIB}
BOOT_ID = "cat /proc/sys/kernel/random/boot_id"


def nic(name):
    return {"network_name": "lan", "network_interface_name": name}


@pytest.fixture(scope="module")
def cloud(start_shared_daemon):
    return start_shared_daemon("--fetch-allow", "127.0.0.1/32")


def tenant_with_network(cloud):
    tenant = N0stack.new_tenant(cloud)
    tenant.networks.create("lan", ipv4_cidr="10.7.0.0/24")
    return tenant


def fetch(tenant, name, file, **fields):
    with Mirror() as mirror:
        tenant.disks.send("Fetch*", name, fields, source_url=mirror.add(f"/{file.name}", file.read_bytes()))
        return tenant.disks.wait(name)


@pytest.fixture(scope="module")
def tenant(cloud):
    return tenant_with_network(cloud)


@pytest.fixture(scope="module")
def web(tenant):
    """A running guest. Each test leaves it running."""
    fetch(tenant, "root", image_file("tiny.qcow2"))
    tenant.reserve("lan", "front", ipv4_address="10.7.0.80", hardware_address="52:54:00:00:00:80")
    shown = tenant.vms.create("web", **SMALL, uuid=UUID, block_storage_names=["root"], nics=[nic("front")],
                              authorized_user_names=[tenant.project], is_running=True)
    assert shown.is_running
    guest = Guest(tenant.daemon, "web", tenant.project)
    guest.wait_ssh()
    return guest


def test_the_guest_is_what_was_asked_for(tenant, web):
    assert web.run("cat /sys/class/dmi/id/product_uuid /sys/class/net/eth0/address").split() == [
        UUID, "52:54:00:00:00:80"]
    assert "10.7.0.80/24" in web.run("ip address show eth0")
    assert "web" in tenant.vms.names()
    native = tenant.daemon.cli_json("vm", "get", "web", "--project", tenant.project)
    assert native["spec"]["ports"] == ["front"]
    with refused("FAILED_PRECONDITION", "web"):
        tenant.release("lan", "front")
    with refused("NOT_FOUND", "project"):
        tenant.api.ListVirtualMachines(project="default")


def test_update_plugs_and_unplugs_live(tenant, web):
    vms = tenant.vms
    boot = web.run(BOOT_ID)
    tenant.disks.create("extra", bytes=4 * MIB)
    vms.update("web", block_storage_names=["root", "extra"], nics=[nic("front"), nic("back")])
    vms.wait("web")
    mac = tenant.interfaces("lan")["back"].hardware_address
    wait_until(lambda: web.succeeds(f"test -b /dev/vdb && grep {mac} /sys/class/net/*/address"), "both")

    web.run("echo written by the guest > /dev/vdb && sync")
    tenant.disks.send("Clone*", "copy", {}, source_block_storage_name="extra")
    copy = curl(tenant.daemon, tenant.disks.wait("copy").download_url).stdout
    assert copy.startswith(b"written by the guest")
    tenant.disks.update("extra", bytes=8 * MIB)
    wait_until(lambda: web.run("cat /sys/block/vdb/size") == str(8 * MIB // 512), "the disk to grow")

    vms.update("web", block_storage_names=["root"], nics=[nic("front")])
    vms.wait("web")
    assert not web.succeeds(f"test -b /dev/vdb || grep {mac} /sys/class/net/*/address")
    assert list(tenant.interfaces("lan")) == ["front"] and not tenant.disks.get("extra").in_use
    assert web.run(BOOT_ID) == boot
    with refused("INVALID_ARGUMENT", "is_running", "read-only"):
        vms.update("web", is_running=False)


def test_the_console_link_leads_to_novnc(tenant, web):
    url = tenant.api.OpenVirtualMachineConsole(project=tenant.project, name="web").console_url
    assert b"noVNC" in curl(tenant.daemon, "-L", url).stdout


def test_a_soft_reboot_is_clean_and_applies_a_new_size(tenant, web):
    vms = tenant.vms
    vms.update("web", cpu_core=2)
    assert vms.wait("web").annotations["tutti/pending-changes"] == "cpu_core" and web.run("nproc") == "1"
    web.run("echo unsynced > /root/note")
    assert state(vms.call("Reboot*", "web")) == "REBOOTING"
    assert "tutti/pending-changes" not in vms.wait("web").annotations
    assert web.run("nproc; cat /root/note").split() == ["2", "unsynced"]
    vms.update("web", cpu_core=1)
    vms.wait("web")


def test_a_shutdown_that_is_ignored_can_be_cancelled_and_hard_needs_no_help(tenant, web):
    vms = tenant.vms
    boot = web.run(f"kill $(pidof acpid); sync; {BOOT_ID}")
    assert state(vms.call("Shutdown*", "web")) == "STOPPING"
    vms.call("Cancel*Operation", "web")
    assert vms.wait("web").is_running and web.run(BOOT_ID) == boot

    vms.call("Reboot*", "web", hard=True)
    wait_until(lambda: state(vms.get("web")) == "AVAILABLE", "a reboot within the guest's two minutes", 100)
    assert web.run(f"kill $(pidof acpid); sync; {BOOT_ID}") != boot
    vms.call("Shutdown*", "web", hard=True)
    wait_until(lambda: qemu_pid(web) is None, "a stop within the guest's two minutes", 100)
    assert not vms.wait("web").is_running

    assert state(vms.call("Boot*", "web")) == "BOOTING"
    assert vms.wait("web").is_running
    web.run("echo goodbye > /root/note")
    vms.call("Shutdown*", "web")
    assert not vms.wait("web").is_running and qemu_pid(web) is None
    vms.call("Boot*", "web")
    assert web.run("cat /root/note") == "goodbye"


def test_a_machine_that_is_not_to_run_is_not_booted_and_deleting_it_keeps_its_disks(cloud):
    tenant = tenant_with_network(cloud)
    vms = tenant.vms
    tenant.disks.create("data", bytes=MIB)
    tenant.reserve("lan", "kept")
    nics = [nic("kept"), nic("made"), nic("")]
    shown = vms.create("idle", **SMALL, block_storage_names=["data"], nics=nics)
    assert not shown.is_running and shown.uuid and qemu_pid(Guest(cloud, "idle", tenant.project)) is None
    assert [card.network_interface_name for card in shown.nics] == ["kept", "made", "idle2"]
    assert set(tenant.interfaces("lan")) == {"kept", "made", "idle2"}
    for rpc in ("Reboot*", "Open*Console"):
        with refused("FAILED_PRECONDITION", "start it"):
            vms.call(rpc, "idle")

    vms.delete("idle")
    assert list(tenant.interfaces("lan")) == ["kept"] and not tenant.disks.get("data").in_use
    for rpc in ("Get*", "Delete*", "Boot*", "Shutdown*"):
        with refused("NOT_FOUND", "idle"):
            vms.call(rpc, "idle")


def test_a_launched_machine_is_shown_and_leaves_its_disk_too(cloud):
    tenant = N0stack.new_tenant(cloud)
    vm = {"metadata": {"project": tenant.project, "name": "native"}, "spec": {"power": "STOPPED"}}
    cloud.api.LaunchVm(vm=vm, disk_bytes=MIB)
    shown = tenant.vms.wait("native")
    assert [card.network_interface_name for card in shown.nics] == list(tenant.interfaces("default"))
    tenant.vms.delete("native")
    assert tenant.disks.names() == list(shown.block_storage_names) != []
    assert tenant.interfaces("default") == {}


@pytest.mark.parametrize("code, fields, word", [
    ("INVALID_ARGUMENT", {"cpu_core": 0}, "cpu_core"),
    ("INVALID_ARGUMENT", {"cpu_core": 2 ** 32 - 1}, "cpu_core"),
    ("INVALID_ARGUMENT", {"memory_bytes": 0}, "memory_bytes"),
    ("INVALID_ARGUMENT", {"uuid": "nonsense"}, "uuid"),
    ("NOT_FOUND", {"block_storage_names": ["absent"]}, "block_storage_names"),
    ("NOT_FOUND", {"authorized_user_names": ["absent"]}, "absent"),
    ("INVALID_ARGUMENT", {"nics": [nic("spare"), nic("spare")]}, "twice"),
    ("NOT_FOUND", {"nics": [nic("spare"), {"network_name": "wan"}]}, "wan")])
def test_a_bad_machine_leaves_nothing(tenant, code, fields, word):
    with refused(code, word):
        tenant.vms.create("bad", **{**SMALL, "nics": [nic("spare")], **fields})
    assert "bad" not in tenant.vms.names() and "spare" not in tenant.interfaces("lan")


def test_a_machine_can_have_the_most_disks_and_nics_at_once(cloud):
    tenant = tenant_with_network(cloud)
    names = [tenant.disks.create(f"disk{number}", bytes=MIB).name for number in range(12)]
    shown = tenant.vms.create("big", **SMALL, block_storage_names=names, nics=[nic("")] * 8)
    assert (list(shown.block_storage_names), len(shown.nics)) == (names, 8)
    tenant.vms.update("big", nics=[nic(f"other{number}") for number in range(8)])
    assert set(tenant.interfaces("lan")) == {f"other{number}" for number in range(8)}
    with refused("INVALID_ARGUMENT", "the most is 8"):
        tenant.vms.update("big", nics=[nic("")] * 9)


def test_a_guest_boots_from_a_cd(cloud):
    tenant = tenant_with_network(cloud)
    fetch(tenant, "cd", image_file("tiny.iso"), is_cd=True)
    tenant.vms.create("live", cpu_core=1, memory_bytes=256 * MIB, block_storage_names=["cd"], nics=[nic("")],
                      authorized_user_names=[tenant.project], is_running=True)
    guest = Guest(cloud, "live", tenant.project)
    assert guest.run("hostname") == "live" and not guest.succeeds("ls /sys/block | grep '^[sv]d'")
    tenant.vms.delete("live")


@pytest.mark.full
def test_stock_debian_is_fetched_cloned_grown_booted_and_entered(cloud, debian_image):
    tenant = tenant_with_network(cloud)
    size = fetch(tenant, "debian", debian_image).bytes + 2048 * MIB
    tenant.disks.send("Clone*", "root", {}, source_block_storage_name="debian")
    tenant.disks.wait("root")
    tenant.disks.update("root", bytes=size)
    assert tenant.disks.wait("root").bytes == size
    tenant.vms.create("server", cpu_core=1, memory_bytes=512 * MIB, block_storage_names=["root"],
                      nics=[nic("eth0")], authorized_user_names=[tenant.project])
    tenant.vms.call("Boot*", "server")

    guest = Guest(cloud, "server", tenant.project)
    guest.wait_ssh(timeout=4 * PATIENCE)
    assert guest.run(". /etc/os-release; echo $ID $VERSION_ID $(hostname)") == "debian 12 server"
    assert tenant.interfaces("lan")["eth0"].ipv4_address in guest.run("ip -4 address")
    assert int(guest.run("df --output=size -B1 / | tail -n 1")) > size - 1024 * MIB
    tenant.vms.delete("server")
