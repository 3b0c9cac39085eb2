"""What is measured, from the machine to the bill: a node's power and a guest's traffic."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime, timedelta, timezone

import pytest

from harness import PATIENCE, wait_until
from harness.clock import Clock
from harness.hcc import MASTER_GROUP, Hcc

MIB = 1 << 20
START = datetime(2024, 6, 1, tzinfo=timezone.utc)


def detail_of(daemon, noun, group=MASTER_GROUP):
    reply = Hcc(daemon.api).GetBillingDetail(groupID=[group], billingType="daily", dateStart="240601")
    return json.loads(reply.result)[f"detail_{noun}"]


def test_a_node_pays_for_its_card_while_assigned_and_for_the_rest_while_on(rack, start_daemon, tmp_path):
    clock = Clock(tmp_path, START)
    daemon = start_daemon(env=clock.env)
    api = daemon.api
    api.SetPrices(defaults=True, prices={"core": "240", "memory": "24", "nic-1000": "48"})
    api.create("project", "lab")
    machine = rack.add("redfish", can_boot=False, cores=6, memory_mib=2048)
    node = api.create("node", "n1", assigned_to="lab", **machine.spec())

    for hour, command in [(2, ["start"]), (7, ["stop", "--force"]),
                          (9, ["update", "--assigned-to", "default"])]:
        clock.set(START + timedelta(hours=hour))
        daemon.cli("node", *command, "n1")
    clock.set(START + timedelta(days=2))

    (lab,) = detail_of(daemon, "node", Hcc(api).group("lab"))
    assert lab["node"] == {"uuid": node.metadata.uid, "kind": "node", "name": "n1", "cpu_cores": 6,
                           "memory": 2, "nic_speed": "1Gbps", "uptime": "0d 5h 0m 0s"}
    assert [lab["node_bill"][f"charge_{item}"] for item in ("cpu", "memory", "nic")] == [300, 10, 18]
    assert api.GetBill(start="2024-06").total == 2 * (15 + 24)

    api.update("node", "n1", wait=False, nic_mbps=1500)
    (lab,) = detail_of(daemon, "node", Hcc(api).group("lab"))
    assert (lab["node"]["nic_speed"], lab["node_bill"]["charge_nic"]) == ("1.5Gbps", 18)


def test_a_guests_transfers_are_billed_across_a_reboot_of_the_host(outside, start_daemon, tmp_path):
    clock = Clock(tmp_path, START)
    daemon = start_daemon("--uplink", "nat", "--network-check-interval", "1s", env=clock.env)
    daemon.api.SetPrices(defaults=True, prices={"traffic": "0.5"})
    guest = daemon.launch("web")

    def send(size):
        def drain():
            with listener.accept()[0] as sender:
                return sum(map(len, iter(lambda: sender.recv(MIB), b"")))

        with outside.call(socket.create_server, ("", 0)) as listener, ThreadPoolExecutor(1) as pool:
            listener.settimeout(PATIENCE)
            received = pool.submit(drain)
            port = listener.getsockname()[1]
            guest.run(f"head -c {size} /dev/zero | socat -u - TCP:{outside.address}:{port}")
            assert received.result() == size

    def await_charge(amount):
        wait_until(lambda: daemon.api.GetBill().traffic >= amount, "the transfer to be billed")
        assert daemon.api.GetBill().traffic == pytest.approx(amount, rel=0.05)

    send(4 * MIB)
    await_charge(2048)
    daemon.cut_power()
    clock.set(START + timedelta(minutes=1))
    daemon.start()
    daemon.api.SetPrices(defaults=True, prices={"traffic": "2"})
    wait_until(lambda: guest.succeeds("true"), "the guest to be back")
    send(2 * MIB)
    await_charge(2048 + 4096)

    daemon.api.delete("vm", "web")
    (server,) = detail_of(daemon, "server")
    assert server["server"]["name"] == "web (Deleted)"
    assert server["server"]["network_traffic"].startswith("6.")
    assert server["server_bill"]["charge_traffic"] == daemon.api.GetBill().total
