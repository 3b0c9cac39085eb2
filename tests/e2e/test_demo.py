"""`./run demo` as a newcomer runs it. These are `full` tests because the demo reconfigures build/."""

import contextlib
import os
import tempfile
from pathlib import Path

import pytest

from harness import ROOT, image_file, run
from harness.host import volatile_traces
from harness.system import System
from harness.terminal import Terminal

pytestmark = pytest.mark.full


@pytest.fixture
def env():
    """The demo's environment. Its clean-up must leave the host as it was."""
    folder = Path(tempfile.mkdtemp())
    folder.chmod(0o755)
    before = volatile_traces()
    variables = {**os.environ, "TUTTI_SKIP_INSTALL": "1", "TUTTI_DEMO_DIR": str(folder)}
    yield variables
    demo(variables, "--clean")
    assert not folder.exists()
    assert volatile_traces() == before


def demo(env, *flags):
    return run(ROOT / "run", "demo", *flags, env=env, timeout=900).stdout


def tutti(env, *words):
    return run(Path(env["TUTTI_DEMO_DIR"], "tutti"), *words).stdout


def test_it_runs_a_command_in_a_guest_and_a_second_run_finds_the_same_guest(env):
    first = demo(env)
    assert "Hello from demo, Linux" in first and "./run demo --clean" in first
    tutti(env, "vm", "ssh", "demo", "--", "echo kept > /root/note")

    assert "Hello from demo, Linux" in demo(env)
    assert tutti(env, "vm", "ssh", "demo", "--", "cat /root/note") == "kept\n"


def test_at_a_terminal_it_offers_nat(env, outside):
    with Terminal(ROOT / "run", "demo", env=env) as terminal:
        terminal.expect("through NAT? [y/N]")
        terminal.type("y\n")
        terminal.expect("Remove it all:")
        assert terminal.wait() == 0

    assert "1 packets received" in tutti(env, "vm", "ssh", "demo", "--", f"ping -c1 -W20 {outside.address}")


def test_the_rack_gives_a_server_on_emulated_nodes(env):
    shown = demo(env, "--rack")

    assert "the leader" in shown and "server grow big" in shown


def test_a_fresh_clone_in_a_clean_debian_lacks_nothing(tmp_path):
    """The root has only what `./run demo --prepare` has installed, and here nothing more can be fetched."""
    variables = {"PATH": "/usr/sbin:/usr/bin", "HOME": "/root"}
    before = volatile_traces()
    with contextlib.ExitStack() as stack:
        system = System(image_file("demo-root"), tmp_path, stack)
        try:
            shown = system.run(ROOT / "run", "demo", env=variables, timeout=900).stdout
        finally:
            system.run(ROOT / "run", "demo", "--clean", env=variables)

        assert "Hello from demo, Linux" in shown
        assert "<script" in system.run("cat", ROOT / "build/share/tutti/console/index.html").stdout
    assert volatile_traces() == before
