"""Nodes through the native API and the CLI, against emulated BMCs."""

import pytest
import sushy

from harness import image_file, phase, refused, wait_until
from harness.crashes import Scenario

MIB = 1 << 20


@pytest.fixture(scope="module")
def machines(rack):
    return {"ipmi": rack.add(can_boot=False), "redfish": rack.add("redfish", can_boot=False, cores=6),
            "bootable": rack.add()}


@pytest.fixture(scope="module")
def cloud(rack, machines, start_shared_daemon):
    return start_shared_daemon("--bmc-poll-interval", "1s", "--node-shutdown-grace", "1s")


@pytest.fixture(autouse=True)
def fresh_nodes(cloud, machines):
    yield
    cloud.delete_everything()
    for machine in machines.values():
        machine.chassis.is_on = False
        machine.chassis.heeds_button = True
        machine.chassis.boot_device = "default"
        machine.chassis.history.clear()
        machine.start_bmc()


def account(machine):
    return {"bmc": machine.bmc_url, "bmc_user": machine.user, "bmc_password": machine.password}


@pytest.mark.parametrize("protocol", ["ipmi", "redfish"])
def test_the_cli_registers_and_switches_a_node(cloud, machines, protocol):
    machine = machines[protocol]
    chassis = machine.chassis
    node = cloud.cli_json("node", "create", "n1", "--bmc", machine.bmc_address, "--bmc-user", machine.user,
                          "--bmc-password-file", "-", "--boot-device", "network", input=machine.password)

    known = node["status"]["bmc"]
    assert known["url"].startswith(machine.bmc_url) and known["system_uuid"] == chassis.uuid
    assert known.get("cipher_suite", 0) == (3 if protocol == "ipmi" else 0)
    assert chassis.boot_device == "pxe"

    for command, power in [("start", "ON"), ("reset", "ON"), ("stop", "OFF"), ("start", "ON")]:
        assert cloud.cli_json("node", command, "n1")["status"]["power"] == power
    cloud.cli("node", "stop", "n1", "--force")
    assert chassis.history == ["on", "reset", "button", "on", "off"]
    assert int(cloud.cli_json("node", "get-uptime", "n1")["milliseconds"]) > 0

    cloud.cli("node", "update", "n1", "--boot-device", "setup")
    assert chassis.boot_device == "bios"


def test_a_password_is_nowhere_in_the_clear(cloud, machines):
    machine = machines["ipmi"]
    cloud.api.create("node", "n1", **machine.spec())
    cloud.cli("node", "start", "n1")

    shown = [cloud.cli(*words, "-o", "json").stdout for words in (["node", "get", "n1"], ["events"])]
    stored = [path.read_text("latin-1") for path in cloud.store_files()]
    assert any(machine.bmc_url in text for text in stored)
    assert not any(machine.password in text for text in [*shown, *stored, cloud.log()])


def test_a_wrong_password_fails_the_node_until_it_is_corrected(cloud, machines):
    machine = machines["ipmi"]
    cloud.api.create("node", "n1", wait=False, **{**machine.spec(), "bmc_password": "wrong"})

    assert "refused the password" in cloud.api.wait_failed("node", "n1")
    assert "refused the password" in cloud.cli("doctor").stdout
    assert not cloud.api.update("node", "n1", bmc_password=machine.password).status.bmc_error


def test_a_node_recovers_when_its_bmc_comes_back(cloud, machines):
    machine = machines["redfish"]
    machine.stop_bmc()
    cloud.api.create("node", "n1", wait=False, **account(machine))
    assert "unreachable" in cloud.api.wait_failed("node", "n1")

    machine.start_bmc()

    wait_until(lambda: phase(cloud.api.get("node", "n1")) == "READY", "the node to recover")
    assert cloud.api.get("node", "n1").status.cores == 6


def test_a_node_that_ignores_the_button_has_its_power_cut(cloud, machines):
    chassis = machines["ipmi"].chassis
    chassis.is_on, chassis.heeds_button = True, False
    cloud.api.create("node", "n1", **machines["ipmi"].spec())

    assert "cutting its power" in cloud.cli("node", "stop", "n1", "-o", "json").stdout

    assert chassis.history == ["button", "off"]


def test_a_cancelled_shutdown_does_not_cut_the_power(machines, start_daemon):
    chassis, daemon = machines["ipmi"].chassis, start_daemon("--node-shutdown-grace", "4m")
    chassis.is_on, chassis.heeds_button = True, False
    daemon.api.create("node", "n1", **machines["ipmi"].spec())
    daemon.api.StopNode(name="n1")
    wait_until(lambda: chassis.history == ["button"])

    daemon.api.CancelNode(name="n1")

    assert "cancelled" in daemon.api.wait_failed("node", "n1")
    assert chassis.is_on


def test_a_survey_finds_new_hardware(cloud, machines, monkeypatch):
    machine = machines["redfish"]
    assert cloud.api.create("node", "n1", **account(machine)).status.cores == 6
    monkeypatch.setattr(machine.chassis, "cores", 8)

    assert cloud.cli_json("node", "survey", "n1")["status"]["cores"] == 8


def test_a_bmc_with_another_tls_key_is_refused_until_that_is_pinned(cloud, machines):
    machine = machines["redfish"]
    first_pin = cloud.api.create("node", "n1", **account(machine)).status.bmc.tls_pin
    (machine.chassis.folder / "bmc.pem").unlink()
    machine.start_bmc()

    cloud.api.StartNode(name="n1")
    reason = cloud.api.wait_failed("node", "n1")

    assert "another TLS key" in reason and not machine.chassis.history
    new_pin = reason.split("--bmc-tls-pin ")[1].rstrip("`")
    assert new_pin != first_pin
    cloud.cli("node", "update", "n1", "--bmc-tls-pin", new_pin)
    cloud.cli("node", "start", "n1")
    assert machine.chassis.is_on


def test_a_bmc_without_a_lasting_boot_override_is_told_before_each_boot(cloud, machines):
    machine = machines["redfish"]
    machine.bmc.overrides.remove("Continuous")
    cloud.api.create("node", "n1", boot_device="NETWORK", **account(machine))
    machine.chassis.boot_device = "default"

    cloud.cli("node", "start", "n1")

    assert (machine.chassis.boot_device, machine.bmc.override) == ("pxe", "Once")


def test_sushy_reads_and_drives_the_same_redfish_mock(cloud, machines, monkeypatch):
    machine = machines["redfish"]
    ours = cloud.api.create("node", "n1", **account(machine)).status
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(machine.chassis.folder / "bmc.pem"))
    login = sushy.auth.BasicAuth(machine.user, machine.password)
    root = sushy.Sushy(f"{machine.bmc_url}/redfish/v1", auth=login)
    (system,) = root.get_system_collection().get_members()

    assert (system.uuid, system.power_state) == (ours.bmc.system_uuid, sushy.PowerState.OFF)
    assert sum(cpu.total_cores or 0 for cpu in system.processors.get_members()) == ours.cores == 6
    cards = {card.mac_address.lower() for card in system.ethernet_interfaces.get_members()}
    assert cards == {nic.mac_address for nic in ours.hardware.nics}
    assert (ours.pxe_mac, ours.nic_mbps, ours.memory_bytes) == (machine.chassis.mac, 1000, 512 * MIB)

    system.set_system_boot_options(sushy.BootSource.PXE, sushy.BootSourceOverrideEnabled.CONTINUOUS)
    system.reset_system(sushy.ResetType.ON)
    assert machine.chassis.boot_device == "pxe"
    wait_until(lambda: cloud.cli_json("node", "get", "n1")["status"]["power"] == "ON", "a poll to notice")


def test_an_inventory_is_imported_whole_or_not_at_all_and_can_be_corrected(cloud, machines, tmp_path):
    ipmi, redfish = machines["ipmi"], machines["redfish"]

    def imported(password, memory, **options):
        lines = ["Rack 7;;;;;;", "Host name;IPMI IP;Login;Password;MAC address;CPU cores;RAM (MB)",
                 f"gpu.lab;{redfish.bmc_address};admin;{redfish.password};;;", ";;;;;;",
                 f"Node 01;{ipmi.bmc_url};admin;{password};{ipmi.chassis.mac.upper()};8;{memory}"]
        (tmp_path / "rack.csv").write_text("\r\n".join(lines), "utf-8-sig")
        return cloud.cli("node", "import", tmp_path / "rack.csv", "--assigned-to", "default", **options)

    assert 'line 5: "lots" is no amount of memory' in imported(ipmi.password, "lots", check=False).stderr
    assert not cloud.api.list("node")
    failed = imported("wrong", "65.536", check=False)
    assert failed.returncode and "line 5" in failed.stderr and "refused the password" in failed.stderr

    imported(ipmi.password, "65.536")

    nodes = cloud.api.list("node")
    assert {(phase(node), node.spec.assigned_to) for node in nodes} == {("READY", "default")}
    assert [(node.metadata.name, node.status.cores, node.status.memory_bytes // MIB) for node in nodes] == [
        ("Node-01", 8, 65536), ("gpu", 6, 512)]


def test_an_ipmi_node_cannot_be_surveyed_without_an_image(cloud, machines):
    cloud.api.create("node", "n1", **account(machines["ipmi"]))

    assert "--inspection-image" in cloud.cli("node", "survey", "n1", check=False).stderr

    assert not machines["ipmi"].chassis.history
    with refused("INVALID_ARGUMENT", "spec.pxe_mac"):
        cloud.api.update("node", "n1", pxe_mac="ff:ff:ff:ff:ff:ff")


def test_a_kill_at_each_step_of_registering_switching_and_deleting(machines, start_daemon):
    machine, daemon = machines["redfish"], start_daemon()

    def register_and_start():
        daemon.api.create("node", "n1", wait=False, action="POWER_ON", **account(machine))

    scenario = Scenario(daemon, lambda _: [("node", "n1", register_and_start)])
    steps = [*scenario.steps_of(scenario.create), *scenario.steps_of(scenario.delete)]
    assert {"node/switched", "node/contacted", "node/removed"} <= set(steps)

    def life():
        scenario.create()
        assert daemon.api.get("node", "n1").status.cores == 6
        scenario.delete()

    for step in steps:
        machine.chassis.is_on = False
        machine.chassis.history.clear()
        scenario.crash_during(life, step)
        assert machine.chassis.history == ["on"], step


def test_an_inspection_boot_finds_what_ipmi_does_not_tell(rack, machines, start_daemon):
    machine = machines["bootable"]
    daemon = start_daemon("--provisioning-interface", rack.bridge, "--inspection-image", "inspector")
    daemon.cli("image", "import", "inspector", image_file("tiny-server.qcow2"))

    daemon.api.create("node", "n1", wait=False, **account(machine))
    wait_until(lambda: phase(daemon.api.get("node", "n1")) != "CREATING", "the inspection", timeout=600)

    status = daemon.api.wait_ready("node", "n1").status
    assert (status.cores, status.memory_bytes, status.pxe_mac) == (1, 512 * MIB, machine.chassis.mac)
    assert status.hardware.source == "inspection" and machine.chassis.history == ["on", "off"]
    assert not any(daemon.api.list(kind) for kind in ("network", "port", "volume", "iscsi-target"))
