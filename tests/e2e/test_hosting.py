"""Hosted servers with real guests, as their owner and as a player outside meet them."""

import pytest

from harness import BOOT_ID, ROOT, Guest, refused, run, wait_until
from harness.hosting import (HOSTING_FLAGS, MEMORY, Customer, add_shell_template, exchange_datagram, play,
                             try_to_play)

TEMPLATES = ROOT / "examples/templates"


class World:
    """Ann's server. Each test leaves it running."""

    def __init__(self, daemon, outside):
        self.daemon, self.outside = daemon, outside
        self.ann = Customer(daemon, "ann")
        provisioned = self.ann.provision()
        self.id, self.uri = provisioned.server_id, provisioned.host_uri
        self.name = self.ann.server().metadata.name

    def play(self, command):
        return play(self.outside, self.uri, command)

    def verb(self, verb, *args, **options):
        return self.ann.cli("hosted-server", verb, self.name, *args, **options)

    def logs(self):
        return self.verb("logs").stdout

    def resize(self, size):
        return self.ann.junimo.UpdateServerSize(server_id=self.id, instance_size=size).server


@pytest.fixture(scope="module")
def world(outside, start_shared_daemon):
    daemon = start_shared_daemon(*HOSTING_FLAGS)
    add_shell_template(daemon)
    return World(daemon, outside)


def test_a_player_outside_reaches_the_game_over_tcp_and_udp(world):
    assert world.uri.startswith(f"{world.outside.host_address}:")
    assert world.play("grep -c '^/dev/vdb /srv/data ext4' /proc/mounts; pwd") == "1\n/srv/data"
    first, second = world.ann.server().status.endpoints
    assert first == world.uri
    assert wait_until(lambda: exchange_datagram(world.outside, second, b"ping")) == b"ping"
    assert f"the game's {world.name} is up" in world.logs()
    row = world.ann.cli("hosted-server", "list").stdout
    assert world.uri in row and "running" in row.lower()


def test_a_resize_shuts_down_cleanly_and_keeps_the_data_and_the_address(world):
    assert int(world.play(MEMORY)) < 128
    world.play("echo farm > save")  # With no sync.
    resized = world.resize(2)
    assert (resized.instance_size, resized.host_uri) == (2, world.uri)
    world.ann.server()
    assert 128 < int(world.play(MEMORY)) < 256
    assert world.play("cat save") == "farm"
    assert "reboot: Power down" in world.logs()
    assert int(world.play("df -m . | awk 'END { print $2 }'")) > 48


def test_a_size_that_does_not_fit_leaves_the_server_running_as_it_was(world):
    boot, before = world.play(BOOT_ID), world.ann.server()
    with refused("RESOURCE_EXHAUSTED", "quota", "cores"):
        world.resize(9)
    assert (world.play(BOOT_ID), world.ann.server()) == (boot, before)


def test_a_crashed_guest_comes_back_and_then_a_crashed_game(world):
    boot = world.play(f"echo kept > crash; sync; {BOOT_ID}")
    try_to_play(world.outside, world.uri, "echo c > /proc/sysrq-trigger", patience=1)
    wait_until(lambda: world.ann.server().status.restart_count == 1)
    assert world.play(BOOT_ID) != boot
    assert world.play("cat crash") == "kept"

    boot, game = world.play(BOOT_ID), world.play("cat /run/game.pid")
    try_to_play(world.outside, world.uri, f"kill -9 {game}")
    wait_until(lambda: world.play("cat /run/game.pid") != game)
    assert world.play(BOOT_ID) == boot
    assert "the game ended with status 137" in world.logs()


def test_the_owner_cannot_change_the_parts(world):
    status = world.ann.server().status
    for command in (["vm", "update", status.vm, "--cores", "4"], ["vm", "stop", status.vm],
                    ["vm", "delete", status.vm], ["volume", "update", status.data_volume, "--size", "1G"]):
        result = world.ann.cli(*command, check=False)
        assert result.returncode == 1 and f"a part of hosted-server {world.name}" in result.stderr


def test_a_suspension_stops_the_server_and_keeps_its_data(world):
    world.play("echo winter > season")
    world.daemon.api.update("account", "ann", suspended=True)
    wait_until(lambda: world.daemon.cli_json("hosted-server", "get", world.name, "--project", "ann")
               ["status"]["power"] == "STOPPED")
    assert not try_to_play(world.outside, world.uri, "true")
    world.daemon.api.update("account", "ann", suspended=False)
    assert world.play("cat season") == "winter"


def test_the_data_is_snapshotted_downloaded_and_restored(world, tmp_path):
    world.play("echo monday > day; sync")
    world.verb("snapshot", "--snapshot", "monday")
    world.play("echo tuesday > day; sync")
    world.verb("restart")  # Which also moves the file out of the journal, where debugfs does not look.
    assert world.play("cat day") == "tuesday"
    world.verb("download", cwd=tmp_path)
    backup = tmp_path / f"{world.name}.img"
    assert run("debugfs", "-R", "cat day", backup).stdout == "tuesday\n"

    world.verb("restore", "--snapshot", "monday")
    assert world.play("cat day") == "monday"
    world.ann.cli("volume", "import", "backup", backup)
    world.verb("restore", "--volume", "backup")
    assert world.play("cat day") == "tuesday"
    assert world.ann.server().status.host_uri == world.uri
    wait_until(lambda: len(world.ann.api.list("volume", project="ann")) == 3, "the replaced volumes to go")


def test_damaged_data_is_never_formatted(world, tmp_path):
    world.verb("snapshot", "--snapshot", "good")
    damaged = tmp_path / "damaged.img"
    damaged.write_bytes(bytes(8192) + b"what is left of a world".ljust(1 << 20))
    world.ann.cli("volume", "import", "damaged", damaged)
    world.verb("restore", "--volume", "damaged")
    wait_until(lambda: "cannot be mounted" in world.logs())
    world.verb("download", tmp_path / "after.img")
    assert (tmp_path / "after.img").read_bytes().rstrip(b"\0") == damaged.read_bytes()
    world.verb("restore", "--snapshot", "good")
    assert world.play("test -d lost+found && echo mounted") == "mounted"


def test_the_stardew_valley_template_says_that_it_needs_the_game(world):
    api = world.daemon.api
    api.create("image", "stardew-valley", source={"image": "tiny"})
    world.daemon.cli("server-template", "create", "-f", TEMPLATES / "stardew-valley.yaml")
    api.update("server-template", "stardew-valley", sizes=api.get("server-template", "shell").spec.sizes)
    world.daemon.cli("hosted-server", "create", "farm", "--template=stardew-valley", "--instance-size=1")
    (forward,) = api.list("port-forward")
    assert (forward.spec.target_port, forward.spec.protocol) == (24642, forward.spec.UDP)
    Guest(world.daemon, api.get("hosted-server", "farm").status.vm).wait_for_log("must add a licensed copy")
    world.daemon.cli("hosted-server", "delete", "farm")
    assert not api.list("vm") and not api.list("volume") and not api.list("port-forward")


def test_the_minetest_template_loads(world):
    world.daemon.api.create("image", "minetest", source={"image": "tiny"})
    loaded = world.daemon.cli_json("server-template", "create", "-f", TEMPLATES / "minetest.yaml")
    assert loaded["spec"]["ports"] == [{"number": 30000, "protocol": "UDP"}]
    world.daemon.cli("server-template", "delete", "minetest")
    world.daemon.cli("image", "delete", "minetest")
