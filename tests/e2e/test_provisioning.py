"""Provisioning networks: leases and network boot for physical machines that share one wire."""

import contextlib
import socket
import subprocess
import uuid
from pathlib import Path

import pytest

from harness import refused, run, wait_until
from harness.plug import answer, ask, mirror, network_folder
from harness.wire import BIOS, UEFI, Box

IPXE = Path("/usr/lib/ipxe")
HOST_ON_WIRE = "192.168.90.2"
RED, BLUE, STRANGER = "52:54:00:aa:00:01", "52:54:00:aa:00:02", "52:54:00:aa:00:03"


def script(word):
    return f"#!ipxe\nset word {word}\necho booted-${{word}}-at-${{ip}}\nshell\n"


@pytest.fixture(scope="module")
def cloud(rack, outside, start_shared_daemon):
    run("ip", "address", "add", f"{HOST_ON_WIRE}/24", "dev", rack.bridge)
    daemon = start_shared_daemon("--provisioning-interface", rack.bridge, "--uplink", "nat")
    daemon.api.create("network", "red", provisioning=True, ipv4_cidr="10.61.0.0/24")
    daemon.api.create("network", "blue", provisioning=True, ipv4_cidr="10.62.0.0/24", dns_server="10.9.9.9")
    return daemon


@pytest.fixture
def place(cloud):
    """Makes ports of physical machines, which go when the test ends."""
    with contextlib.ExitStack() as stack:
        def create(name, network, address, **machine):
            cloud.api.create("port", name, network=network, ipv4_address=address, machine=machine)
            stack.callback(cloud.api.delete, "port", name)

        yield create


@pytest.fixture
def box(rack):
    with contextlib.ExitStack() as stack:
        yield lambda mac: stack.enter_context(contextlib.closing(Box(rack.bridge, mac)))


def test_each_network_answers_its_own_machines_and_nobody_else(place, box):
    place("r", "red", "10.61.0.1", mac_address=RED)
    place("b", "blue", "10.62.0.7", mac_address=BLUE.upper())
    red, blue, stranger = box(RED).offer(), box(BLUE).offer(), box(STRANGER)
    assert (red.address, red.address_in(3), red.address_in(6)) == ("10.61.0.1", "10.61.0.254", "10.61.0.254")
    assert (blue.address, blue.address_in(3), blue.address_in(6)) == ("10.62.0.7", "10.62.0.254", "10.9.9.9")
    assert stranger.offers() == []
    stranger.take("10.61.0.1", "10.61.0.254")
    assert stranger.run("ping", "-c1", "-W1", "10.61.0.254", check=False).returncode != 0


def test_firmware_gets_ipxe_and_ipxe_gets_a_script_that_no_other_machine_can_read(cloud, place, box,
                                                                                  tmp_path):
    (tmp_path / "kernel").write_bytes(b"k" * 3000)
    place("one", "red", "10.61.0.1", mac_address=RED, boot_script=script("one"),
          boot_files=[str(tmp_path / "kernel")])
    place("two", "red", "10.61.0.2", mac_address=BLUE)
    one, two = box(RED), box(BLUE)
    one.take("10.61.0.1", "10.61.0.254")
    two.take("10.61.0.2", "10.61.0.254")
    assert not cloud.api.get("port", "one").status.HasField("boot_request_time")

    for offer, content in ((one.offer(BIOS), (IPXE / "undionly.kpxe").read_bytes()),
                           (one.offer(UEFI), (IPXE / "snponly.efi").read_bytes()),
                           (one.offer(UEFI, ipxe=True), script("one").encode())):
        assert one.fetch(offer.boot_server, offer.boot_file) == content
    assert one.fetch("10.61.0.254", "kernel") == b"k" * 3000
    wait_until(lambda: cloud.api.get("port", "one").status.HasField("boot_request_time"),
               "the request to show")

    folder = network_folder(cloud.api.get("network", "red"))
    for place_of_script in "", "10.61.0.1/", "../10.61.0.1/", f"{folder}/boot/10.61.0.1/":
        assert two.fetch("10.61.0.254", place_of_script + "boot.ipxe") is None, place_of_script
    assert (folder / "boot/10.61.0.1/boot.ipxe").stat().st_mode & 0o777 == 0o400
    assert cloud.api.get("port", "one").spec.machine.boot_script == ""
    assert "set word" not in cloud.log()


def test_a_machine_whose_mac_is_unknown_is_known_by_its_uuid(place, box):
    machine = str(uuid.uuid4())
    place("new", "red", "10.61.0.9", uuid=machine, boot_script=script("new"))
    place("b", "blue", "10.62.0.7", mac_address=BLUE)
    unknown = box(STRANGER)
    assert unknown.offers(machine=str(uuid.uuid4())) == []
    assert unknown.offer(machine=machine).address == "10.61.0.9"
    assert box(BLUE).offer().address == "10.62.0.7"
    unknown.take("10.61.0.9", "10.61.0.254")
    assert unknown.fetch("10.61.0.254", "boot.ipxe") == script("new").encode()


def test_machines_go_out_through_their_router_and_the_host_keeps_its_place_on_the_wire(place, box, outside):
    place("r", "red", "10.61.0.1", mac_address=RED)
    node, neighbour = box(RED), box(STRANGER)
    node.take("10.61.0.1", "10.61.0.254")
    neighbour.take("192.168.90.3", HOST_ON_WIRE)
    with mirror(outside, 80), mirror(socket, 8080):
        assert answer(node, outside.address, 80) == outside.host_address
        assert answer(neighbour, HOST_ON_WIRE, 8080) == "192.168.90.3"
        assert ask(node, outside.host_address, 8080) is None


def test_leases_stop_and_start_and_come_back_after_a_reboot_of_the_host(cloud, place, box):
    place("r", "red", "10.61.0.1", mac_address=RED, boot_script=script("r"))
    node = box(RED)
    node.take("10.61.0.1", "10.61.0.254")
    cloud.api.update("network", "red", dhcp_off=True)
    assert node.offers() == [] and node.fetch("10.61.0.254", "boot.ipxe") is None
    cloud.api.update("network", "red", dhcp_off=False)
    assert node.offer().address == "10.61.0.1"

    cloud.kill()
    assert node.offer().address == "10.61.0.1"
    cloud.start()
    cloud.cut_power()
    cloud.start()
    assert node.offer().address == "10.61.0.1"
    assert node.fetch("10.61.0.254", "boot.ipxe") == script("r").encode()


def test_an_empty_network_can_move_to_another_range(cloud, box):
    cloud.api.create("network", "green", provisioning=True, ipv4_cidr="10.63.0.0/24")
    assert cloud.api.update("network", "green", ipv4_cidr="10.64.0.0/24").spec.ipv4_gateway == "10.64.0.254"
    cloud.api.create("port", "g", network="green", machine={"mac_address": RED})
    offer = box(RED).offer()
    assert (offer.address, offer.boot_server) == ("10.64.0.1", "10.64.0.254")
    with refused("FAILED_PRECONDITION", "port default/g"):
        cloud.api.update("network", "green", ipv4_cidr="10.63.0.0/24")
    with refused("FAILED_PRECONDITION", "physical machine"):
        cloud.api.create("vm", "v", ports=["g"])
    with refused("INVALID_ARGUMENT", "the host uses"):
        cloud.api.create("network", "bmcs", provisioning=True, ipv4_cidr="192.168.90.128/25")
    cloud.api.delete("port", "g")
    cloud.api.delete("network", "green")


def test_a_real_uefi_machine_chain_loads_ipxe_and_runs_its_script(rack, place):
    chassis = rack.add(uefi=True, memory_mib=256).chassis
    place("uefi", "red", "10.61.0.5", mac_address=chassis.mac, boot_script=script("uefi"))
    chassis.boot_device = "pxe"
    chassis.is_on = True
    try:
        wait_until(lambda: "booted-uefi-at-10.61.0.5" in chassis.console(), "the script to run", timeout=300)
    finally:
        chassis.is_on = False
    assert "snponly.efi" in chassis.console()


@pytest.mark.full
def test_a_real_bios_machine_chain_loads_ipxe_and_runs_its_script(rack, place, tmp_path):
    """QEMU has no PXE firmware but iPXE, so that is told to introduce itself as something else."""
    machine, console = str(uuid.uuid4()), tmp_path / "console"
    place("bios", "blue", "10.62.0.5", uuid=machine, boot_script=script("bios"))
    run("ip", "tuntap", "add", "plain0", "mode", "tap")
    run("ip", "link", "set", "plain0", "master", rack.bridge, "up")
    console.touch()
    with subprocess.Popen(
            ["qemu-system-x86_64", "-nodefaults", "-accel", "tcg", "-nographic", "-m", "64", "-uuid", machine,
             "-serial", f"file:{console}", "-kernel", IPXE / "ipxe.lkrn",
             "-append", "set user-class plain && autoboot",
             "-netdev", "tap,id=lan,ifname=plain0,script=no,downscript=no",
             "-device", f"virtio-net-pci,netdev=lan,mac={STRANGER},romfile="],
            stdin=subprocess.DEVNULL) as qemu:
        try:
            wait_until(lambda: b"booted-bios-at-10.62.0.5" in console.read_bytes(), "the script to run",
                       timeout=300)
        finally:
            qemu.kill()
    run("ip", "link", "delete", "plain0")
    assert b"undionly.kpxe" in console.read_bytes()
