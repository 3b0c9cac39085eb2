"""`tutti vm launch`, and the ways into a guest. The tests share one guest."""

import concurrent.futures
import functools
import http.server
import os
import shutil
import stat
import threading

import pytest

from harness import BIN, READY_LINE, Guest, image_file, phase, run, wait_until
from harness.inventory import inventory
from harness.terminal import Terminal

SMALL = ("--memory", "128M")


@pytest.fixture(scope="module")
def first(shared_daemon):
    """A first-time user's launch, with no key yet and a folder whose name needs quoting."""
    env = {"TUTTI_CONFIG_DIR": str(shared_daemon.home / "it's 100% new")}
    script = shared_daemon.home / "setup.sh"
    script.write_text("#!/bin/sh\necho prepared > /root/marker\n")
    launch = shared_daemon.cli("vm", "launch", "first", "--image", image_file(), *SMALL, "--disk", "256M",
                               "--user-data", script, "--ssh-key", shared_daemon.public_key + "\r\n", env=env)
    # At once, while the guest still boots.
    hostname = shared_daemon.cli("vm", "ssh", "first", "--", "hostname", env=env)
    guest = Guest(shared_daemon, "first")
    guest.launch, guest.hostname, guest.config = launch, hostname, env["TUTTI_CONFIG_DIR"]
    return guest


def test_launch_then_ssh_needs_nothing_else(first):
    assert "running" in first.launch.stdout and first.address in first.launch.stdout
    assert "no way out" in first.launch.stderr
    assert (first.hostname.stdout, first.hostname.stderr) == ("first\n", "")
    assert stat.S_IMODE(os.stat(f"{first.config}/ssh/id_ed25519").st_mode) == 0o600
    assert first.run("cat /sys/block/vda/size") == str((256 << 20) // 512)
    wait_until(lambda: first.succeeds("grep prepared /root/marker"))


def test_ssh_passes_on_arguments_bytes_and_the_exit_status(first):
    words = first.daemon.cli("vm", "ssh", "first", "--", "printf", "%s|", "a  b", "$HOME", "", "--help")
    assert words.stdout == "a  b|$HOME||--help|"
    data = os.urandom(3 << 20)
    assert first.ssh("cat", input=data).stdout == data
    failed = first.ssh("echo oops >&2; exit 42", check=False)
    assert (failed.returncode, failed.stderr) == (42, "oops\n")


def test_ssh_at_a_terminal_gives_a_shell(first):
    with Terminal(BIN / "tutti", "vm", "ssh", "first", env=first.daemon.cli_env()) as term:
        term.expect("#")
        term.type("exit $((3 + 4))\r")
        assert term.wait() == 7


def test_a_tunnel_to_a_closed_port_fails(first):
    result = first.daemon.cli("vm", "tunnel", "first", "81", check=False)
    assert result.returncode == 1 and "vm logs first" in result.stderr


def test_console_and_logs(first):
    first.wait_for_log(READY_LINE)
    with Terminal(BIN / "tutti", "vm", "console", "first", env=first.daemon.cli_env()) as term:
        wait_until(lambda: not term.echoes(), "raw mode")
        term.type("\recho answer-$((6 * 7))\r")
        term.expect("answer-42")
        term.type("\x1d")
        assert term.wait() == 0 and term.echoes()
    log = first.daemon.cli("vm", "logs", "first").stdout
    assert READY_LINE in log and "answer-42" in log
    assert len(first.daemon.cli("vm", "logs", "first", "--tail", "10", text=False).stdout) == 10


def test_update_says_what_waits_for_the_next_start(first):
    assert "next start: memory" in first.daemon.cli("vm", "update", "first", "--memory", "160M").stderr


def test_a_launch_that_was_interrupted_can_be_run_again(daemon, tmp_path):
    (tmp_path / "big.raw").write_bytes(os.urandom(1 << 20) * 128)
    launch = ("vm", "launch", "web", "--image", tmp_path / "big.raw", *SMALL, "--power", "stopped")
    with Terminal(BIN / "tutti", *launch, env=daemon.cli_env()) as term:
        term.expect("uploading")
        term.type("\x03")
        term.wait()
    daemon.cli(*launch[:2], "again", *launch[3:])
    assert [phase(image) for image in daemon.api.list("image")] == ["READY"]


def test_twenty_launches_at_once_import_a_file_once(daemon, tmp_path):
    (tmp_path / "a.raw").write_bytes(os.urandom(8 << 20))
    shutil.copy(tmp_path / "a.raw", tmp_path / "b.raw")

    def launch(i):
        daemon.cli("vm", "launch", f"vm{i}", "--image", tmp_path / f"{'ab'[i % 2]}.raw", *SMALL,
                   "--power", "stopped", env={"TUTTI_CONFIG_DIR": str(tmp_path / "config")})

    with concurrent.futures.ThreadPoolExecutor(20) as pool:
        list(pool.map(launch, range(20)))
    vms = daemon.api.list("vm")
    assert len(vms) == 20 and len(daemon.api.list("image")) == 1
    assert {key for vm in vms for key in vm.spec.ssh_keys} == {
        (tmp_path / "config/ssh/id_ed25519.pub").read_text().strip()}

    # The same path, size and date with other contents is another image.
    before = (tmp_path / "a.raw").stat()
    (tmp_path / "a.raw").write_bytes(os.urandom(8 << 20))
    os.utime(tmp_path / "a.raw", ns=(before.st_atime_ns, before.st_mtime_ns))
    launch(20)
    assert len(daemon.api.list("image")) == 2
    assert "tutti vm start vm0" in daemon.cli("vm", "ssh", "vm0", check=False).stderr


def test_a_refused_launch_leaves_nothing(daemon, tmp_path):
    good, overlay = tmp_path / "good.raw", tmp_path / "overlay.qcow2"
    good.write_bytes(os.urandom(4 << 20))
    run("qemu-img", "create", "-f", "qcow2", "-F", "raw", "-b", good, overlay)
    before = inventory(daemon.api)
    for words, cause in [(["web", "--image", good, "--memory", "900T"], "memory"),
                         (["not a name", "--image", good], "name"),
                         (["web", "--image", good, "--disk", "1M"], "4 MiB"),
                         (["web", "--image", good, "--network", "absent"], "absent"),
                         (["web", "--image", good, "--ssh-key", daemon.key_file], "private key"),
                         (["web", "--image", overlay], "backing"),
                         (["web", "--image", tmp_path / "absent.qcow2"], "No such file"),
                         (["web", "--image", "absent"], "no image"),
                         (["web", "--image", "absent:12"], "absent:12")]:
        result = daemon.cli("vm", "launch", *words, check=False)
        assert result.returncode == 1 and cause in result.stderr, result
        assert inventory(daemon.api) == before, words


def test_a_launch_from_a_url_or_a_volume(daemon, tmp_path):
    (tmp_path / "disk.raw").write_bytes(os.urandom(1 << 20))
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=tmp_path)
    stopped = (*SMALL, "--power", "stopped")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        url = f"http://127.0.0.1:{server.server_port}"
        for name in ("a", "b"):
            daemon.cli("vm", "launch", name, "--image", f"{url}/disk.raw", *stopped)
        daemon.cli("volume", "import", "golden", f"{url}/disk.raw")
        before = inventory(daemon.api)
        missing = daemon.cli("vm", "launch", "c", "--image", f"{url}/absent.raw", *stopped, check=False)
        server.shutdown()
    assert missing.returncode == 1 and "404" in missing.stderr
    assert inventory(daemon.api) == before and len(daemon.api.list("image")) == 1
    disk = daemon.cli_json("vm", "launch", "c", "--image", "golden", *stopped)["spec"]["volumes"][0]
    assert daemon.api.get("volume", disk).spec.source.volume == "golden"
