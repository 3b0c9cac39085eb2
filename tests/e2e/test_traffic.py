"""What guests send and receive through the uplink shows in their bills, once."""

import contextlib
import datetime

import pytest

from harness import run, wait_until
from harness.plug import Plug, network_folder
from harness.wire import transfer

KIB, MIB = 1 << 10, 1 << 20
FLAGS = "--uplink", "nat", "--floating-ips", "198.51.100.64"


def billed_kib(daemon):
    """By kind and name. Yesterday counts too, in case midnight falls within the test."""
    today = datetime.datetime.now(datetime.timezone.utc).date()
    bill = daemon.api.GetBill(project="default", start=str(today - datetime.timedelta(days=1)),
                              end=str(today))
    return {(line.kind, line.name): line.quantity for line in bill.lines if line.item == "traffic"}


def test_a_guests_download_is_billed_to_it_even_if_it_is_deleted_before_any_reading(outside, start_daemon):
    daemon = start_daemon(*FLAGS, "--network-check-interval", "1h")
    guest = daemon.launch("web")
    outside.spawn("busybox", "nc", "-ll", "-p", "9001", "-e", "head", "-c", 4 * MIB, "/dev/zero")
    wait_until(lambda: ":9001 " in outside.run("ss", "-tln").stdout, "the server to listen")
    assert int(guest.run(f"socat -u TCP:{outside.address}:9001 - | wc -c")) == 4 * MIB

    daemon.api.delete("vm", "web")

    assert billed_kib(daemon) == {("vm", "web"): pytest.approx(4 * KIB, rel=0.05)}


def test_traffic_survives_a_kill_a_counter_reset_and_a_reboot(outside, start_daemon):
    daemon = start_daemon(*FLAGS, "--network-check-interval", "1s")
    network = daemon.api.create("network", "lab")
    port = daemon.api.create("port", "p", network="lab")
    neighbour = daemon.api.create("port", "q", network="lab")
    daemon.api.create("floating-ip", "f", port="p")

    def expect(mib):
        wait_until(lambda: billed_kib(daemon).get(("port", "p"), 0) >= mib * KIB, f"{mib} MiB to be billed")
        assert billed_kib(daemon) == {("port", "p"): pytest.approx(mib * KIB, rel=0.05)}

    with contextlib.closing(Plug(network, port)) as guest, contextlib.closing(Plug(network,
                                                                                   neighbour)) as other:
        transfer(guest, other, other.address, up=8 * MIB, down=8 * MIB)
        transfer(outside, guest, "198.51.100.64", up=6 * MIB, down=2 * MIB)
        expect(8)

        daemon.kill()
        transfer(guest, outside, outside.address, up=2 * MIB, down=2 * MIB)
        daemon.start()
        expect(12)

        run("nsenter", f"--net={network_folder(network)}/router", "nft", "reset", "counters")
        transfer(guest, outside, outside.address, up=2 * MIB, down=2 * MIB)
        expect(16)

    daemon.cut_power()
    daemon.start()
    wait_until(lambda: daemon.cli("doctor", check=False).returncode == 0, "the network to be made again")
    with contextlib.closing(Plug(network, port)) as guest:
        transfer(guest, outside, outside.address, up=8 * MIB, down=8 * MIB)
        expect(32)
