"""The shipped Minetest template, with the real game."""

import pytest

from harness import PATIENCE, ROOT, Guest, run, upload, wait_until
from harness.hosting import Customer, exchange_datagram

PROTOCOL_ID = bytes.fromhex("4f457403")
# An empty packet from a peer that has no id yet, and the start of the reliable SET_PEER_ID that answers it.
HELLO = PROTOCOL_ID + bytes.fromhex("0000 00 01")
WELCOME = PROTOCOL_ID + bytes.fromhex("0001 00 03 ffdc 00 01")


@pytest.mark.full
def test_minetest_answers_at_its_host_uri_at_each_boot(outside, start_daemon, minetest_image, tmp_path):
    daemon = start_daemon("--uplink", "nat", "--public-address", outside.host_address,
                          "--default-template", "minetest")
    upload(daemon, "image", "minetest", minetest_image)
    daemon.cli("server-template", "create", "-f", ROOT / "examples/templates/minetest.yaml")
    ann = Customer(daemon, "ann")
    uri = ann.provision().host_uri
    name = ann.server().metadata.name

    def shake_hands():
        guest = Guest(daemon, ann.server().status.vm, "ann")
        try:
            answer = wait_until(lambda: exchange_datagram(outside, uri, HELLO), "Minetest", 4 * PATIENCE)
        except AssertionError as error:
            raise AssertionError(f"{error}\n{guest.log()[-4000:]}") from None
        assert answer.startswith(WELCOME) and len(answer) == len(WELCOME) + 2
        return guest

    shake_hands().wait_for_log("listening on")
    ann.cli("hosted-server", "restart", name)
    log = shake_hands().log()
    assert log.count("formatting the blank data volume") == 1
    ann.cli("hosted-server", "download", name, tmp_path / "data.img")
    # The game writes this file when it ends in good order.
    assert "game_time" in run("debugfs", "-R", "cat world/env_meta.txt", tmp_path / "data.img").stdout
