"""The daemon is killed at each step of a provision, a resize and an account's deletion."""

import contextlib
import itertools
import signal

import grpc
import pytest

from harness import wait_until
from harness.hosting import HOSTING_FLAGS, MEMORY, Customer, add_shell_template, play
from harness.inventory import inventory


def steps_of(daemon, request, is_done):
    """The distinct steps that carrying out a request passes."""
    known = len(daemon.steps())
    request()
    wait_until(is_done)
    return list(dict.fromkeys(daemon.steps()[known:]))


def kill_during(daemon, step, request, is_done):
    """Carries out a request with the daemon set to die at a step, and says whether it died midway.

    It may not: some steps are passed at every start, and some only when two reconcilers race.
    """
    daemon.kill()
    daemon.spawn(TUTTI_CRASH_AT=step)
    wait_until(lambda: not daemon.is_running() or daemon.answers())
    taken = done = False
    with contextlib.suppress(grpc.RpcError):
        request()
        taken = True
        done = bool(wait_until(is_done))
    if not done:
        assert daemon.wait_exit() == -signal.SIGKILL
    daemon.kill()
    daemon.start()
    request()
    wait_until(is_done)
    daemon.check_health()
    return taken and not done


class Life:
    """The requests of one account's server. Each is sent only if it has not been taken yet."""

    def __init__(self, daemon, name):
        self.daemon, self.name = daemon, name
        self.id = Customer(daemon, name).id

    @property
    def junimo(self):
        return self.daemon.api.service("junimohost")

    def servers(self):
        return self.junimo.GetServersForAccount(account_id=self.id).servers

    def provision(self):
        if not self.servers():
            self.junimo.ProvisionServer(admin_account_id=self.id, instance_size=1)

    def resize(self, size):
        self.junimo.UpdateServerSize(server_id=self.servers()[0].server_id, instance_size=size)

    def delete(self):
        account = self.daemon.api.find("account", self.name)
        if account and not account.metadata.HasField("delete_time"):
            self.junimo.DeleteAccount(account_id=self.id)

    def is_ready(self):
        api = self.daemon.api
        servers = api.list("hosted-server", project=self.name)
        return [api.wait_ready("hosted-server", each.metadata.name, self.name) for each in servers]

    def is_gone(self):
        return self.daemon.api.find("account", self.name) is None


@pytest.fixture
def cloud(outside, start_daemon):
    """At its end the fixture searches the host for leaks."""
    daemon = start_daemon(*HOSTING_FLAGS)
    add_shell_template(daemon)
    return daemon


def test_a_kill_during_provision_or_account_deletion_leaks_nothing(cloud):
    before = inventory(cloud.api)
    life = Life(cloud, "ann")
    making = steps_of(cloud, life.provision, life.is_ready)
    deleting = steps_of(cloud, life.delete, life.is_gone)
    kills = set()
    for first, second in itertools.zip_longest(making, deleting, fillvalue="hosted-server/steered"):
        life = Life(cloud, "ann")
        if kill_during(cloud, first, life.provision, life.is_ready):
            kills.add(first)
        assert len(life.servers()) == len(cloud.api.list("vm", all_projects=True)) == 1
        if kill_during(cloud, second, life.delete, life.is_gone):
            kills.add(second)
        assert inventory(cloud.api) == before
    assert kills >= {"vm/guest-running", "hosted-server/done", "vm/files-removed", "volume/removed"}


def test_a_kill_during_a_resize_keeps_the_data_and_the_address(cloud, outside):
    life = Life(cloud, "ann")
    life.provision()
    uri = life.servers()[0].host_uri
    for step, size in [("vm/process-ended", 2), ("vm/guest-running", 1), ("hosted-server/done", 2)]:
        play(outside, uri, f"echo {step} > save")
        assert kill_during(cloud, step, lambda: life.resize(size), life.is_ready)
        assert life.servers()[0].host_uri == uri
        assert play(outside, uri, "cat save") == step
        assert (int(play(outside, uri, MEMORY)) > 128) == (size == 2)
