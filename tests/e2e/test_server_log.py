"""Piccolo's WriteServerAction and WriteServerAlarm. The sample server does for this, and boots nothing."""

import pytest

from harness import refused
from harness.hcc import Hcc
from harness.hcc_aims import NO_UUID
from harness.tenants import SAMPLE_FLAGS, enrol, fill_with_samples

SCALE = "AutoScale Triggered"


class Log:
    """Writes as the original's services do: on a trusted connection, with a user's token in the request."""

    def __init__(self, daemon, rack):
        self.daemon = daemon
        self.tokens = {name: enrol(daemon, name) for name in ("ada", "bob")}
        fill_with_samples(daemon, rack, "ada")
        self.uuid = daemon.api.get("server", "ada", "ada").metadata.uid

    def action(self, uuid=None, api=None, **fields):
        uuid = self.uuid if uuid is None else uuid
        return Hcc(api or self.daemon.api).WriteServerAction(serverUUID=uuid, server_action=fields).result

    def alarm(self, uuid=None, **fields):
        uuid = self.uuid if uuid is None else uuid
        return Hcc(self.daemon.api).WriteServerAlarm(serverUUID=uuid, server_alarm=fields).result

    def lines(self):
        """Those that came through Piccolo, newest first."""
        events = self.daemon.api.ListEvents(project="ada", kind="server").events
        return [(event.actor, event.action, event.detail) for event in events if "Piccolo" in event.method]


@pytest.fixture(scope="module")
def log(outside, rack, start_shared_daemon):
    return Log(start_shared_daemon(*SAMPLE_FLAGS, "--provisioning-interface", rack.bridge), rack)


def test_an_action_is_put_down_to_the_tokens_user(log):
    token = log.tokens["ada"]
    result = log.action(action="harp / update_subnet", result="Failed", err_str="a\nb", token=token)
    assert result == "Success"
    assert log.lines()[0] == ("ada", "action", "harp / update_subnet: Failed: a\\nb")
    assert "harp / update_subnet: Failed" in log.daemon.cli("events", "--project", "ada").stdout

    log.action(api=log.daemon.connect(token), action="x" * 100_000)
    assert log.lines()[0] == ("ada", "action", "x" * 1000 + "...")


def test_an_alarm_goes_to_the_log_and_no_token_does(log):
    token = log.tokens["ada"]
    assert log.alarm(reason="Disk", detail="nearly full") == "Success"
    assert log.lines()[0] == ("(admin)", "alarm", "Disk: nearly full")
    log.alarm(reason="Scale up", detail=f"done!ViolinToken!{token}")
    assert log.lines()[0] == ("ada", "alarm", "Scale up: done")
    log.action(action="login", result="Failed", err_str=f"{token} was refused", token=token)
    assert log.lines()[0] == ("ada", "action", "login: Failed: (token) was refused")

    kept = b"".join(path.read_bytes() for path in log.daemon.data_dir.iterdir() if path.is_file())
    assert token[-64:].encode() not in kept + log.daemon.log().encode()


def test_the_autoscale_alarm_stands_once_until_it_is_turned_off(log):
    def notices():
        alarms = log.daemon.api.list("alarm", project="ada")
        return [alarm.spec.notice for alarm in alarms if alarm.spec.notice]

    earlier = log.lines()
    for detail in ("CPU at 95%", "CPU at 97%"):
        log.alarm(reason=SCALE, detail=detail)
    assert notices() == [f"{SCALE}: CPU at 95%"]
    log.alarm(reason=SCALE, detail="Turn Off AutoScale")
    assert notices() == []
    log.alarm(reason=SCALE, detail="CPU at 99%")
    assert log.lines() == [("(admin)", "alarm", f"{SCALE}: CPU at 99%"), ("(admin)", "alarm-clear", SCALE),
                           ("(admin)", "alarm", f"{SCALE}: CPU at 95%"), *earlier]


def test_what_is_refused_leaves_no_line(log):
    earlier = log.lines()
    stranger = log.daemon.connect(log.tokens["bob"])
    good = {"action": "boot", "token": log.tokens["ada"]}
    for wrong, code, words in [({"uuid": ""}, "INVALID_ARGUMENT", "serverUUID"),
                               ({"uuid": NO_UUID}, "NOT_FOUND", NO_UUID),
                               ({"action": " "}, "INVALID_ARGUMENT", "server_action.action"),
                               ({"token": ""}, "INVALID_ARGUMENT", "server_action.token"),
                               ({"token": "nonsense"}, "UNAUTHENTICATED", "the request's token"),
                               ({"token": log.tokens["bob"]}, "NOT_FOUND", "does not exist"),
                               ({"api": stranger}, "NOT_FOUND", "does not exist")]:
        with refused(code, words):
            log.action(**{**good, **wrong})
    with refused("NOT_FOUND", NO_UUID):
        log.alarm(uuid=NO_UUID, reason="Disk")
    with refused("INVALID_ARGUMENT", "reason"):
        log.alarm()
    with refused("UNAUTHENTICATED", "token"):
        log.alarm(reason="Disk", detail="full!ViolinToken!nonsense")
    assert log.lines() == earlier
