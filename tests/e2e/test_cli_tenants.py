"""`tutti` in the hands of an operator who enrols people, and of those people, over TLS."""

import signal

import pytest

from harness import BIN, refused, run
from harness.terminal import Terminal

PASSWORD = "correct horse battery"


class Laptop:
    """A user's machine, which has nothing but the cloud's address and its authority's file."""

    def __init__(self, daemon, folder):
        self.daemon = daemon
        self.env = {"HOME": str(folder)}
        self.login = ("login", daemon.grpc_address, "--ca-file", daemon.ca_file)
        self.contexts = folder / ".config/tutti/contexts.toml"

    def __call__(self, *args, **options):
        return run(BIN / "tutti", *args, env=self.env, **options)

    def error(self, *args, **options):
        result = self(*args, check=False, **options)
        assert result.returncode == 1, result
        return result.stderr

    def enrol(self, name):
        code = self.daemon.cli_json("account", "enrol", name)["code"]
        self(*self.login, "--invitation", code, "--password-file", "-", input=PASSWORD + "\n")


@pytest.fixture
def laptop(shared_daemon, tmp_path):
    return Laptop(shared_daemon, tmp_path)


def test_the_fixed_commands_give_a_tenant_a_token(shared_daemon):
    shared_daemon.cli("account", "create", "ci")
    shared_daemon.cli("project", "create", "builds", "--owner", "ci")
    token = shared_daemon.cli("token", "create", "--account", "ci").stdout
    assert token.split() == [token[:-1]]
    env = shared_daemon.tenant_env(token)
    shared_daemon.cli("volume", "create", "cache", "--size", "1M", "--project", "builds", env=env)
    assert shared_daemon.api.find("volume", "cache", "builds")
    assert shared_daemon.cli("project", "create", "mine", env=env, check=False).returncode == 1

    events = shared_daemon.cli_json("events", "--project", "builds", "--actor", "ci", "--kind", "volume")
    assert [(event["action"], event["name"]) for event in events] == [("create", "cache")]
    assert "volume/cache" in shared_daemon.cli("events", "--all-projects").stdout


def test_login_password_change_and_logout(laptop, tmp_path):
    laptop.enrol("ada")
    assert laptop.contexts.stat().st_mode & 0o777 == 0o600
    laptop("volume", "create", "notes", "--size", "1M")
    assert laptop.daemon.api.find("volume", "notes", "ada")

    (tmp_path / "old").write_text(PASSWORD)
    laptop("account", "passwd", "--current-password-file", tmp_path / "old", "--password-file", "-",
           input="another password")
    token = laptop.contexts.read_text().split("token = ")[1].split()[0][1:-1]
    assert laptop.daemon.connect(token).WhoAmI().account == "ada"
    laptop("logout")
    with refused("UNAUTHENTICATED"):
        laptop.daemon.connect(token).WhoAmI()
    assert token not in laptop.contexts.read_text()
    assert "login" in laptop.error("volume", "list")

    assert PASSWORD not in laptop.error("login", "--password-file", "-", input=PASSWORD)
    laptop("login", "--password-file", "-", input="another password\r\n")
    assert "notes" in laptop("volume", "list").stdout


def test_a_terminal_never_shows_the_password(laptop):
    laptop.enrol("grace")
    with Terminal(BIN / "tutti", "login", env=laptop.env) as term:
        term.expect("Password of grace: ")
        term.type("\x03")
        assert term.wait() == -signal.SIGINT and term.echoes()
    with Terminal(BIN / "tutti", "login", env=laptop.env) as term:
        term.expect("Password of grace: ")
        term.type(PASSWORD + "\n")
        assert term.wait() == 0
    assert "Logged in as grace" in term.screen and PASSWORD not in term.screen


def test_an_unknown_authority_is_refused_with_the_cure(laptop):
    error = laptop.error("login", laptop.daemon.grpc_address, "--account", "x", "--password-file", "-",
                         input=PASSWORD)
    assert "--ca-file" in error and not laptop.contexts.exists()


def test_keys_members_and_contexts(laptop):
    laptop.enrol("bob")
    laptop.enrol("eve")
    key = laptop.daemon.public_key
    laptop("account", "update", "eve", "--add-ssh-key", key)
    assert laptop.daemon.api.get("account", "eve").spec.ssh_keys == [key]
    laptop("account", "update", "eve", "--remove-ssh-key", " ".join(key.split()[:2]))
    assert not laptop.daemon.api.get("account", "eve").spec.ssh_keys

    laptop("member", "add", "bob", "--role", "viewer")
    assert ["bob", "viewer"] in [line.split() for line in laptop("member", "list").stdout.splitlines()]
    laptop("context", "use", f"bob@{laptop.daemon.grpc_address}")
    laptop("context", "update", "--project", "eve")
    assert "account: bob" in laptop("whoami").stdout
    laptop("volume", "list")
    laptop.error("volume", "create", "x", "--size", "1M")
    laptop("member", "remove", "bob", "--context", f"eve@{laptop.daemon.grpc_address}")
    laptop.error("quota")


def test_quota_shows_use_against_the_limits_that_were_set(shared_daemon):
    def tutti(*args, **options):
        return shared_daemon.cli(*args, "--project", "lab", **options)

    shared_daemon.cli("project", "create", "lab", "--quota", "cores=3")
    tutti("quota", "set", "ssd=10M", "floating-ips=unlimited")
    tutti("volume", "create", "a", "--size", "6M")
    rows = {line.split()[0]: line.split()[1:] for line in tutti("quota").stdout.splitlines()}
    assert rows["ssd"] == ["6", "MiB", "10", "MiB", "4", "MiB"]
    assert rows["cores"] == ["0", "3", "3"] and rows["floating-ips"][1] == "unlimited"
    assert "quota" in tutti("volume", "create", "b", "--size", "6M", check=False).stderr
    assert "corez" in tutti("quota", "set", "corez=1", check=False).stderr


def test_a_roster_is_checked_whole_and_can_be_imported_again(laptop, tmp_path):
    daemon, roster = laptop.daemon, tmp_path / "roster.csv"
    head = "Operating systems;;\r\nUsername;E-mail;Name\r\nzoe;zoe@example.org;Zoë Bond\r\n"
    roster.write_text(head + "b@d;bad@example.org;\r\nyan;not an address;\r\n", encoding="utf-16")
    error = daemon.cli("account", "import", roster, check=False).stderr
    assert "line 4" in error and "line 5" in error and "line 3" not in error
    assert daemon.api.find("account", "zoe") is None

    roster.write_text(head, encoding="utf-16")
    row = daemon.cli("account", "import", roster, "--label", "class=os").stdout.splitlines()[1].split()
    assert row[:2] == ["zoe", "new"]
    assert daemon.api.get("account", "zoe").metadata.display_name == "Zoë Bond"
    assert daemon.api.get("project", "zoe").metadata.labels["class"] == "os"

    roster.write_text(head + "yan;yan@example.org;\r\n", encoding="utf-16")
    again = daemon.cli_json("account", "import", roster)
    assert [(item["account"], bool(item["code"])) for item in again] == [("zoe", False), ("yan", True)]
    laptop(*laptop.login, "--invitation", row[2], "--password-file", "-", input=PASSWORD)
    reinvited = daemon.cli_json("account", "import", roster, "--reinvite")
    assert not reinvited[0]["code"] and reinvited[1]["code"] not in ("", again[1]["code"])

    roster.write_text("account,email\nzoe,another@example.org\n")
    assert "line 2: account zoe exists" in daemon.cli("account", "import", roster, check=False).stderr
