"""Fixtures of the end-to-end tests. docs/development.md shows how to write a test.

When a daemon's fixture ends, `tutti doctor` must pass, everything is deleted, and the host is searched for
leaks. Whatever is found fails the test and is removed by force.
"""

import contextlib
import os
from pathlib import Path

import pytest

pytest.register_assert_rewrite("harness")

from harness import Daemon, Outside, image_file  # noqa: E402
from harness.blockd import Blockd  # noqa: E402
from harness.called_methods import CalledMethods  # noqa: E402
from harness.etcd import Etcd  # noqa: E402
from harness.fleet import Fleet  # noqa: E402
from harness.isolation import isolate  # noqa: E402
from harness.paths import BUILD  # noqa: E402
from rack import Rack  # noqa: E402

OPEN_DAEMONS = []
OPEN_FLEETS = []


def pytest_addoption(parser):
    parser.addoption("--full", action="store_true", help="also run the tests against slow peers")
    parser.addoption("--etcd", action="store_true", help="give each daemon an etcd in place of SQLite")


def pytest_configure(config):
    if os.geteuid() != 0:
        raise pytest.UsageError("the end-to-end tests make namespaces and guests: run them as root")
    isolate()
    config.addinivalue_line("markers", "sweep: calls methods wholesale, which does not count as testing them")
    config.pluginmanager.register(CalledMethods(config, suite=Path(__file__).parent, reports=BUILD))


def pytest_collection_modifyitems(config, items):
    if not config.getoption("--full"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("full")])
        items[:] = [item for item in items if not item.get_closest_marker("full")]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    report = (yield).get_result()
    if report.skipped:
        report.outcome = "failed"
        report.longrepr = f"a missing prerequisite must fail a test, not skip it: {report.longrepr}"
    if report.failed:
        for daemon in OPEN_DAEMONS:
            report.sections.append((f"log of tuttid {' '.join(daemon.flags)}", daemon.log()[-6000:]))
        for fleet in OPEN_FLEETS:
            report.sections += fleet.logs()


def daemon_starter(config):
    with contextlib.ExitStack() as stack:
        def start(*flags, env=None, start=True):
            daemon = Daemon(*flags, env=env)
            if config.getoption("--etcd"):
                stack.enter_context(contextlib.closing(Etcd())).admit(daemon)
            OPEN_DAEMONS.append(daemon)
            stack.callback(daemon.close)
            stack.callback(OPEN_DAEMONS.remove, daemon)
            return daemon.start() if start else daemon

        yield start


@pytest.fixture
def start_daemon(pytestconfig):
    """`start_daemon("--uplink", "nat", env={...})` gives a running daemon for this test."""
    yield from daemon_starter(pytestconfig)


@pytest.fixture(scope="module")
def start_shared_daemon(pytestconfig):
    """The same, for fixtures that the tests of a file share."""
    yield from daemon_starter(pytestconfig)


@pytest.fixture
def daemon(start_daemon):
    return start_daemon()


@pytest.fixture(scope="module")
def shared_daemon(start_shared_daemon):
    return start_shared_daemon()


@pytest.fixture(autouse=True)
def shared_daemons_stay_healthy():
    shared = list(OPEN_DAEMONS)  # Fixtures of a wider scope are set up first.
    yield
    for daemon in shared:
        daemon.check_health()
    for fleet in OPEN_FLEETS:
        fleet.heal()


@pytest.fixture(scope="module")
def start_fleet():
    """`start_fleet(*flags)` gives the file's one cloud of three hosts; `start=False` leaves it down."""
    with contextlib.ExitStack() as stack:
        def start(*flags, start=True, **options):
            fleet = stack.enter_context(contextlib.closing(Fleet(*flags, **options)))
            OPEN_FLEETS.append(fleet)
            stack.callback(OPEN_FLEETS.remove, fleet)
            return fleet.start() if start else fleet

        yield start


@pytest.fixture(scope="module")
def fleet(start_fleet):
    return start_fleet()


@pytest.fixture(scope="module")
def outside():
    with contextlib.closing(Outside()) as world:
        yield world


@pytest.fixture(scope="module")
def rack():
    """An empty rack of emulated nodes. Ask for it before `start_shared_daemon`, so that it ends after."""
    with contextlib.closing(Rack()) as made:
        yield made


@pytest.fixture
def blockd():
    """A tutti-blockd without a daemon."""
    with contextlib.closing(Blockd()) as process:
        yield process


@pytest.fixture
def debian_image():
    """The file of a stock Debian guest with cloud-init, for `full` tests."""
    return image_file("debian.qcow2")


@pytest.fixture
def minetest_image():
    """The file of the Debian guest with the Minetest server, for `full` tests."""
    return image_file("minetest.qcow2")
