"""Accounts, logins, tokens, roles, quotas and the audit log, through the TLS listener."""

import concurrent.futures
import stat
import time

import grpc
import pytest

from harness import message, refused
from harness.rest import Rest
from harness.tenants import MIB, enrol

PASSWORD = "correct horse battery"


@pytest.fixture
def daemon(shared_daemon):
    return shared_daemon


def with_password(daemon, name):
    """Enrols an account as a person would be, and returns the first token."""
    code = daemon.api.EnrolAccount(name=name, email=f"{name}@example.org").code
    return daemon.connect().AcceptInvitation(code=code, password=PASSWORD)


def open_watch(client, project):
    watch = client.WatchVolumes(project=project)
    assert next(watch).type == message("VolumeEvent", type="SYNCED").type
    return watch


def test_from_invitation_to_logout(daemon):
    with_password(daemon, "ada")
    issued = daemon.connect().Login(account="ADA@example.org", password=PASSWORD)
    ada = daemon.connect(issued.token)
    assert (issued.account, issued.project) == ("ada", "ada")
    assert [membership.project for membership in ada.WhoAmI().memberships] == ["ada"]
    ada.create("volume", "notes", project="ada", size_bytes=MIB)
    account = ada.update("account", "ada", ssh_keys=[daemon.public_key + "\r\n"])
    assert account.spec.ssh_keys == [daemon.public_key]
    with refused("PERMISSION_DENIED", "administrator"):
        ada.update("account", "ada", administrator=True)
    with refused("PERMISSION_DENIED", "administrator"):
        ada.update("project", "ada", quota={"volumes": -1})
    ada.Logout()
    with refused("UNAUTHENTICATED", "revoked"):
        ada.WhoAmI()


def test_the_commands_that_other_tools_rely_on(daemon):
    daemon.cli("account", "create", "bob")
    daemon.cli("project", "create", "thesis", "--owner", "bob")
    token = daemon.cli("token", "create", "--account", "bob").stdout.strip()
    projects = daemon.cli_json("project", "list", env=daemon.tenant_env(token))
    assert [project["metadata"]["name"] for project in projects] == ["thesis"]


def test_the_manuals_commands_for_accounts_members_and_quotas(daemon):
    code = daemon.cli_json("account", "enrol", "cy", "--email", "cy@example.org")["code"]
    daemon.cli("account", "create", "di")
    cy = daemon.tenant_env(daemon.connect().AcceptInvitation(code=code, password=PASSWORD).token)
    daemon.cli("account", "update", "cy", "--ssh-key", daemon.key_file.with_suffix(".pub"), env=cy)
    daemon.cli("member", "add", "di", "--project", "cy", "--role", "viewer", env=cy)
    daemon.cli("token", "create", "--description", "ci", "--lifetime", "30d", env=cy)
    daemon.cli("project", "update", "cy", "--quota", "cores=16")
    assert daemon.api.get("account", "cy").spec.ssh_keys == [daemon.public_key]
    project = daemon.api.get("project", "cy").spec
    assert [member.account for member in project.members] == ["cy", "di"]
    assert (project.quota["cores"], project.quota["networks"]) == (16, 4)
    assert [token["spec"]["account"] for token in daemon.cli_json("token", "list", env=cy)] == ["cy", "cy"]
    invitation = daemon.cli_json("account", "invite", "di")["code"]
    di = daemon.connect(daemon.connect().AcceptInvitation(code=invitation, password=PASSWORD).token)
    assert di.WhoAmI().account == "di"
    assert "invite-" in daemon.cli("account", "reset", "cy").stdout
    assert daemon.cli("whoami", env=cy, check=False).returncode == 1


def test_a_token_survives_a_kill_of_the_daemon(daemon):
    token = enrol(daemon, "steady")
    authority = daemon.ca_file.read_bytes()
    daemon.kill()
    daemon.start()
    assert daemon.ca_file.read_bytes() == authority
    assert daemon.connect(token).WhoAmI().account == "steady"


@pytest.mark.parametrize("cause", ["revoked", "expired", "suspended", "reset", "removed"])
def test_an_open_stream_ends_with_the_right_to_it(daemon, cause):
    daemon.api.EnrolAccount(name=cause)
    issued = daemon.api.CreateToken(account=cause, lifetime_seconds=5 if cause == "expired" else 0)
    watch = open_watch(daemon.connect(issued.token), cause)
    take_away = {"revoked": lambda: daemon.api.DeleteToken(name=issued.name),
                 "expired": lambda: None,
                 "suspended": lambda: daemon.api.SuspendAccount(name=cause),
                 "reset": lambda: daemon.api.ResetAccount(name=cause),
                 "removed": lambda: daemon.api.RemoveMember(project=cause, name=cause)}
    take_away[cause]()
    with refused("PERMISSION_DENIED" if cause == "removed" else "UNAUTHENTICATED"):
        next(watch)


def test_a_request_that_is_held_back_cannot_outlive_its_token(daemon):
    issued = daemon.api.CreateToken(account=daemon.api.EnrolAccount(name="late").account)
    body = b'{"metadata": {"name": "late"}}'
    connection = Rest(daemon).connect()
    connection.request("POST", "/tutti/v1/projects/late/security-groups", headers={
        "Authorization": f"Bearer {issued.token}", "Content-Length": str(len(body)),
        "Expect": "100-continue"})
    assert connection.sock.recv(100).startswith(b"HTTP/1.1 100")  # The token has been accepted.
    daemon.api.DeleteToken(name=issued.name)
    time.sleep(1.1)  # How long a check of a token counts.
    connection.send(body)
    assert connection.getresponse().status == 401


def test_suspension_keeps_the_password_and_the_tokens_for_later(daemon):
    eve = daemon.connect(with_password(daemon, "eve").token)
    daemon.api.SuspendAccount(name="eve")
    with refused("UNAUTHENTICATED", "suspended"):
        daemon.connect().Login(account="eve", password=PASSWORD)
    with refused("UNAUTHENTICATED", "suspended"):
        eve.WhoAmI()
    daemon.api.ResumeAccount(name="eve")
    assert eve.WhoAmI().account == daemon.connect().Login(account="eve", password=PASSWORD).account


def test_an_operator_looks_everywhere_and_changes_nothing(daemon):
    enrol(daemon, "watched")
    daemon.api.create("volume", "data", project="watched", size_bytes=MIB)
    daemon.api.create("account", "robot", is_operator=True)
    robot = daemon.connect(daemon.api.CreateToken(account="robot").token)
    assert robot.get("volume", "data", "watched").spec.size_bytes == MIB
    with refused("PERMISSION_DENIED"):
        robot.delete("volume", "data", "watched")
    with refused("NOT_FOUND"):
        robot.CreateToken(account="watched")


def test_deleting_an_account_spares_its_data_unless_forced(daemon):
    leaver = daemon.connect(enrol(daemon, "leaver"))
    leaver.create("volume", "data", project="leaver", size_bytes=MIB)
    with refused("FAILED_PRECONDITION", "force"):
        daemon.api.delete("account", "leaver")
    daemon.api.delete("account", "leaver", force=True)
    assert daemon.api.find("project", "leaver") is None
    assert "leaver" not in {item.metadata.project for item in daemon.api.list("volume", all_projects=True)}
    with refused("UNAUTHENTICATED"):
        leaver.WhoAmI()


def test_failed_logins_are_limited_across_transports(daemon):
    with_password(daemon, "target")
    for _ in range(5):
        with refused("UNAUTHENTICATED", "wrong account or password"):
            daemon.connect().Login(account="target", password="a wrong guess")
    right = {"account": "target", "password": PASSWORD}
    assert Rest(daemon)("POST", "/tutti/v1/auth:login", right).is_refusal(429, "try again in")
    assert Rest(daemon, source="127.0.0.9")("POST", "/tutti/v1/auth:login", right).ok()["account"] == "target"


def test_password_hashing_does_not_starve_other_calls(daemon):
    tenant = daemon.connect(enrol(daemon, "patient"))
    flooder = Rest(daemon, source="127.0.0.8")
    connections = [flooder.connect() for _ in range(40)]
    for connection in connections:
        connection.connect()
    for number, connection in enumerate(connections):
        connection.request("POST", "/tutti/v1/auth:login", f'{{"account": "u{number}", "password": "x"}}')
    with concurrent.futures.ThreadPoolExecutor(len(connections)) as pool:
        logins = [pool.submit(connection.getresponse) for connection in connections]
        # These arrive after the whole flood, so they finish before it only if they do not queue behind it.
        tenant.create("security-group", "web", project="patient", wait=False)
        assert tenant.get("security-group", "web", "patient")
        assert sum(not login.done() for login in logins) > len(logins) / 2
    assert {login.result().status for login in logins} == {401}


def test_40_parallel_creates_against_a_quota_of_10_make_10(daemon):
    tenant = daemon.connect(enrol(daemon, "greedy"))
    daemon.api.update("project", "greedy", quota={"volumes": 10})

    def create(number):
        try:
            tenant.create("volume", f"v{number}", project="greedy", wait=False, size_bytes=MIB)
            return "OK"
        except grpc.RpcError as error:
            assert "volumes" in error.details() and "10" in error.details()
            return error.code().name

    with concurrent.futures.ThreadPoolExecutor(40) as pool:
        assert sorted(pool.map(create, range(40))) == ["OK"] * 10 + ["RESOURCE_EXHAUSTED"] * 30
    volumes = tenant.list("volume", project="greedy")
    quota = {item.name: (item.used, item.limit) for item in tenant.GetQuota(project="greedy").items}
    assert len(volumes) == 10 and quota["volumes"] == (10, 10)
    tenant.delete("volume", volumes[0].metadata.name, "greedy")
    assert [create(100), create(101)] == ["OK", "RESOURCE_EXHAUSTED"]


def test_the_audit_log_has_changes_and_refusals_and_no_secret_is_kept(start_daemon):
    daemon = start_daemon("--log-level", "debug")
    code = daemon.api.EnrolAccount(name="ada", request_id="enrol").code
    session = daemon.connect().AcceptInvitation(code=code, password=PASSWORD).token
    ada = daemon.connect(session)
    second = ada.CreateToken(request_id="token").token
    ada.SetPassword(current_password=PASSWORD, new_password="another pass phrase")
    ada.create("vm", "web", project="ada", power="STOPPED", memory_bytes=128 * MIB, user_data=b"my user data")
    with refused("PERMISSION_DENIED"):
        ada.EnrolAccount(name="friend")
    assert Rest(daemon)("POST", "/tutti/v1/auth:login?account=ada&password=in-the-query").status == 401

    events = daemon.api.ListEvents(all_projects=True).events
    seen = {(event.actor, event.action, event.kind, event.name) for event in events}
    assert {("ada", "login", "account", "ada"), ("ada", "set-password", "account", "ada"),
            ("ada", "create", "vm", "web")} <= seen
    refusals = {(event.actor, event.method.split(".")[-1], event.peer)
                for event in events if event.action == "refuse"}
    assert {("ada", "EnrolAccount", "127.0.0.1"), ("(anonymous)", "Login", "127.0.0.1")} <= refusals

    kept = [str(events).encode(), daemon.log().encode(), daemon.cli("events", "-A").stdout.encode()]
    kept += [path.read_bytes() for path in daemon.data_dir.rglob("*") if path.is_file()]
    kept.append(daemon.stored_bytes())  # In etcd, the records are not in that folder.
    secrets = [PASSWORD, "another pass phrase", "in-the-query", "my user data", code,
               session[-64:], second[-64:]]
    assert [secret for secret in secrets if any(secret.encode() in contents for contents in kept)] == []
    keys = list(daemon.data_dir.rglob("*.key"))
    assert len(keys) >= 3 and {stat.S_IMODE(key.stat().st_mode) for key in keys} == {0o600}
