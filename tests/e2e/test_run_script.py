"""What `./run` says when it cannot do as asked."""

import os

from harness import ROOT, run


def test_an_unknown_command_gets_the_usage():
    result = run(ROOT / "run", "dmeo", check=False)

    assert result.returncode == 2
    assert "dmeo" in result.stderr and "demo" in result.stderr


def test_on_another_system_it_says_what_to_install(tmp_path):
    (tmp_path / "os-release").write_text('ID=fedora\nVERSION_ID="42"\n')
    script = 'mount --bind "$1" /etc/os-release && exec "$2" build'

    result = run("unshare", "--mount", "sh", "-c", script, "-", tmp_path / "os-release", ROOT / "run",
                 check=False, env={**os.environ, "TUTTI_SKIP_INSTALL": ""})

    assert result.returncode == 1
    assert "Debian 12" in result.stderr and "qemu-system-x86" in result.stderr
    assert "Installing" not in result.stdout


def test_the_demo_without_root_names_sudo():
    result = run("scripts/demo", cwd=ROOT, user=65534, check=False)

    assert result.returncode == 1
    assert "sudo ./run demo" in result.stderr
