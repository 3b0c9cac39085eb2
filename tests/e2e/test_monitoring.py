"""Metrics and alarms of a real guest: Telegraph, the native API, `tutti top` and /metrics."""

import contextlib
import datetime
import sqlite3
import statistics
import time

import pytest

from harness import BIN, refused, wait_until
from harness.hcc import Hcc, fails
from harness.monitoring import next_row, scrape, telegraph
from harness.rest import Rest
from harness.tenants import MIB, enrol
from harness.terminal import Terminal

WEB = 'project="ada",kind="vm",name="web"'


class Site:
    """The guest web of the tenant ada, and a second tenant."""

    def __init__(self, daemon):
        self.daemon = daemon
        self.tokens = {name: enrol(daemon, name) for name in ("ada", "bob")}
        self.api = daemon.connect(self.tokens["ada"])
        self.guest = daemon.launch("web", project="ada")
        self.uuid = self.guest.get().metadata.uid

    def ask(self, metric, fields, **more):
        return telegraph(self.api, self.uuid, metric, fields, **more)

    def next_row(self, metric, fields, **more):
        return next_row(self.api, self.uuid, metric, fields, **more)

    def cli(self, *args, **options):
        return self.daemon.cli(*args, "--project", "ada", **options)

    def alarm_events(self):
        events = self.api.ListEvents(project="ada", kind="vm", name="web").events
        return [(event.action, event.detail) for event in reversed(events) if "alarm" in event.action]


@pytest.fixture(scope="module")
def site(start_shared_daemon):
    return Site(start_shared_daemon("--metrics-interval", "1s"))


def test_a_busy_loop_shows_in_telegraph_and_sets_off_an_alarm(site):
    def usage():
        user, system, idle = site.next_row("cpu", "usage_user,usage_system,usage_idle", aggregateFn=",,")
        assert user + system + idle == pytest.approx(100)
        return user

    def state():
        return site.daemon.cli_json("alarm", "get", "busy", "--project", "ada")["status"]["state"]

    # Far from 100, as the guest gets only its share of a loaded machine.
    wait_until(lambda: usage() < 5, "the guest to be idle")
    site.cli("alarm", "create", "busy", "--vm", "web", "--metric", "cpu.usage_user", "--above", 15,
             "--duration", "2s")
    assert state() == "QUIET"

    site.guest.background("touch /tmp/busy; while [ -e /tmp/busy ]; do :; done")
    wait_until(lambda: usage() > 15, "the loop to show")
    wait_until(lambda: state() == "FIRING", "the alarm to fire")
    assert "firing" in site.cli("alarm", "list").stdout
    assert scrape(site.daemon, site.tokens["ada"])['tutti_alarm_firing{project="ada",name="busy"}'] == 1

    site.guest.run("rm /tmp/busy")
    wait_until(lambda: state() == "QUIET", "the alarm to clear")
    events = site.alarm_events()
    assert (events[0][0], events[-1][0]) == ("alarm", "alarm-clear")
    assert "busy (cpu.usage_user above 15 for 2s on vm/web): now" in site.cli("events").stdout
    assert "counter" in site.cli("alarm", "update", "busy", "--metric", "net.bytes_sent", check=False).stderr
    site.cli("alarm", "delete", "busy")


def test_known_amounts_of_disk_and_network_work_show(site):
    def counters():
        return [*site.next_row("diskio", "write_bytes"), *site.next_row("net", "bytes_recv,bytes_sent")]

    site.guest.run("sync")
    before = counters()
    site.guest.ssh("cat > /root/data && sync && rm /root/data", input=b"x" * (4 * MIB))
    written, received, sent = (after - earlier for after, earlier in zip(counters(), before))
    assert 4 * MIB <= written < 6 * MIB
    assert 4 * MIB <= received < 5 * MIB and sent < MIB

    vm = site.guest.get()
    for metric, field, tag, device in (("diskio", "write_rate", "name", vm.spec.volumes[0]),
                                       ("net", "recv_rate", "interface", vm.spec.ports[0])):
        (series,) = site.ask(metric, field, aggregateFn="max", groupBy=f"host, {tag}")
        assert series["tags"] == {"host": site.uuid, tag: device}
        assert series["values"][0][1] > 20_000

    total, used, used_percent = site.next_row("mem", "total,used,used_percent")
    assert 16 * MIB < used <= total == vm.spec.memory_bytes
    assert used_percent == pytest.approx(100 * used / total)


def test_telegraphs_filters_aggregates_and_limits(site):
    fields = "uptime,n_cpus"
    wait_until(lambda: len(site.ask("system", fields)[0]["values"]) >= 5, "five samples")
    (series,) = site.ask("system", fields, aggregateFn=",", limit=4, duration="1h", orderBy="time")
    assert (series["name"], series["columns"]) == ("system", ["time", "uptime", "n_cpus"])
    times = [row[0] for row in series["values"]]
    assert len(times) == 4 and times == sorted(times, reverse=True) and "tags" not in series
    since = times[2] * 10**6
    assert [row[0] for row in site.ask("system", fields, time=since)[0]["values"]][-2:] == times[:2]
    assert site.ask("system", fields, time=time.time_ns() + 10**12) == []

    assert site.ask("system", fields, time=since, period="s")[0]["values"][-1][0] == times[1] // 1000
    text = site.ask("system", fields, time=since, period="")[0]["values"][-1][0]
    assert datetime.datetime.fromisoformat(text).timestamp() == pytest.approx(times[1] / 1000, abs=1e-4)

    (summary,) = site.ask("system", "uptime,uptime,uptime,uptime", time=since,
                          aggregateFn="count,MEAN,mean,first")
    assert summary["columns"] == ["time", "count", "mean", "mean_1", "first"]
    ((start, count, mean, _, first),) = summary["values"]
    uptimes = [row[1] for row in site.ask("system", "uptime", time=since)[0]["values"]][-count:]
    assert (start, mean, first) == (times[2], pytest.approx(statistics.mean(uptimes)), uptimes[-1])

    (steps,) = site.ask("cpu", "time_user", aggregateFn="count", groupBy="cpu,time(2s)")
    assert steps["tags"] == {"cpu": "cpu-total"} and len(steps["values"]) > 1
    assert all(start % 2000 == 0 for start, _ in steps["values"])


def test_telegraphs_duration_bounds_the_rows_and_order_by_turns_them_round(site):
    def times(**more):
        return [row[0] for series in site.ask("system", "uptime", **more) for row in series["values"]]

    wait_until(lambda: len(times()) >= 5, "five samples")
    oldest, asked_at = times()[-1], time.time() * 1000
    assert all(taken > asked_at - 2001 for taken in times(duration="2s")) and oldest < asked_at - 2001
    assert times(duration="0")[-1] == times(duration="1d", orderBy="period")[-1] == oldest
    rising = times(orderBy="time ASC", limit=3)
    assert len(rising) == 3 and rising == sorted(rising) and rising[0] > oldest


def test_telegraph_names_what_is_wrong(site):
    for wrong, words in [
            ({"uuid": ""}, "uuid is missing"),
            ({"metric": "cpu; DROP DATABASE telegraf"}, "one of cpu, mem"),
            ({"subMetric": 'usage_user" FROM mem --'}, "cpu has usage_active"),
            ({"subMetric": ""}, "subMetric"),
            ({"subMetric": "usage_user," * 200}, "subMetric is longer"),
            ({"subMetric": "usage_steal"}, "only on servers"),
            ({"aggregateFn": "average"}, '"average" is not one of mean'),
            ({"aggregateFn": "mean,max"}, "each of the 1 fields"),
            ({"period": "weeks"}, "period"),
            ({"time": "0 OR 1=1"}, "nanoseconds"),
            ({"time": "9" * 30}, "nanoseconds"),
            ({"limit": "-1"}, "limit"),
            ({"duration": "soon"}, "not a duration"),
            ({"orderBy": "usage_user"}, "orderBy"),
            ({"groupBy": "interface"}, "has no tag"),
            ({"groupBy": "time(1m)"}, "needs aggregateFn"),
            ({"groupBy": "time(0s)", "aggregateFn": "mean"}, "from 1s")]:
        with fails(75005, words):
            Hcc(site.api).Telegraph(
                metricInfo={"uuid": site.uuid, "metric": "cpu", "subMetric": "usage_user", **wrong})
    with fails(72015, site.uuid, "does not exist"):
        telegraph(site.daemon.connect(site.tokens["bob"]), site.uuid, "cpu", "usage_user")


def test_the_history_for_a_chart(site):
    site.next_row("cpu", "usage_active")
    path = "/tutti/v1/projects/ada/metric-histories/web?metrics=mem.total&metrics=net.sent_rate"
    history = Rest(site.daemon, site.tokens["ada"])("GET", path).ok()
    memory, traffic = history["series"]
    assert (history["step_seconds"], memory["unit"], memory["device"]) == ("12", "bytes", "")
    assert {point["mean"] for point in memory["points"]} == {128 * MIB}
    assert traffic["device"] == site.guest.get().spec.ports[0]
    assert all(point["min"] <= point["mean"] + 1e-6 <= point["max"] + 2e-6 for point in traffic["points"])
    times = [point["time"] for point in memory["points"]]
    assert times == sorted(times)

    shown = site.cli("metric", "history", "web", "--metric", "mem.total", "--span", "1d", "--step", "1h")
    assert "128 MiB" in shown.stdout
    assert "cpu.usage_active" in site.cli("metric", "list").stdout
    assert not site.api.GetMetricHistory(project="ada", name="web", end_time={"seconds": 10**9}).series
    for wrong, words in [({"metrics": ["cpu"]}, "no metric"), ({"kind": "volume"}, "vm or server"),
                         ({"span_seconds": -5}, "span_seconds"), ({"span_seconds": 2**62}, "400 days"),
                         ({"step_seconds": 1}, "from 2 to 3600"),
                         ({"end_time": {"seconds": 2**60}}, "end_time")]:
        with refused("INVALID_ARGUMENT", words):
            site.api.GetMetricHistory(project="ada", name="web", **wrong)


def test_top_prints_once_into_a_pipe_and_goes_on_at_a_terminal(site):
    site.next_row("cpu", "usage_active")
    titles, line = site.cli("top").stdout.splitlines()
    assert titles.split()[:3] == ["MACHINE", "CPU", "MEMORY"]
    assert line.startswith("vm/web") and "%" in line and "of 128 MiB" in line
    assert site.daemon.cli_json("top") == []
    (load,) = site.daemon.cli_json("top", "--all-projects")
    assert (load["project"], load["name"], load["memory_bytes"]) == ("ada", "web", str(128 * MIB))

    with Terminal(BIN / "tutti", "top", "-A", "--interval", "200ms", env=site.daemon.cli_env()) as terminal:
        for _ in range(3):
            terminal.expect("vm/web")
            terminal.screen = ""
        terminal.type("\x03")
        terminal.wait()


def test_prometheus_gets_what_its_token_may_see(site):
    daemon = site.daemon
    site.next_row("diskio", "reads")
    daemon.api.create("account", "prometheus", is_operator=True)
    token = daemon.api.CreateToken(account="prometheus")
    figures = scrape(daemon, token.token)
    host = f'{{host="{daemon.api.GetServerInfo().host}"}}'
    assert figures[f"tutti_guest_up{{{WEB}}}"] == 1 and figures[f"tutti_guest_cpu_seconds_total{{{WEB}}}"] > 0
    disk = site.guest.get().spec.volumes[0]
    assert figures[f'tutti_guest_disk_read_bytes_total{{{WEB},device="{disk}"}}'] > MIB
    physical = daemon.api.list("host")[0].status.physical
    assert figures[f"tutti_host_memory_bytes{host}"] == physical.memory_bytes
    assert figures[f"tutti_host_claimed_memory_bytes{host}"] == 128 * MIB
    assert figures['tutti_resources{kind="vm",phase="ready"}'] == 1
    assert figures["process_resident_memory_bytes"] > MIB and figures["tutti_samples_bytes"] > 0

    own = scrape(daemon, site.tokens["ada"])
    assert own and all('project="ada"' in series for series in own)
    assert scrape(daemon, site.tokens["bob"]) == {}
    daemon.api.delete("token", token.name)
    for bad in ("", "nonsense", token.token):
        assert Rest(daemon, bad)("GET", "/metrics").is_refusal(401, "token")


@pytest.mark.parametrize("flag, value", [("--metrics-interval", "10ms"), ("--metrics-disk-limit", "1M")])
def test_a_setting_out_of_range_is_refused(start_daemon, flag, value):
    assert flag in start_daemon(flag, value, start=False).refusal_to_start()


def test_samples_outlive_a_crash_and_a_stop_and_go_with_their_machine(site):
    daemon = site.daemon
    site.cli("alarm", "create", "on", "--metric", "system.n_cpus", "--above", 0)
    wait_until(lambda: site.api.get("alarm", "on", "ada").status.firing, "the alarm to fire")
    rows = site.ask("system", "uptime")[0]["values"]
    events = site.alarm_events()
    daemon.kill()
    daemon.start()
    site.api = daemon.connect(site.tokens["ada"])
    site.next_row("cpu", "usage_active")
    assert site.ask("system", "uptime")[0]["values"][-len(rows):] == rows
    assert site.alarm_events() == events

    site.guest.stop(force=True)
    wait_until(lambda: "does not run" in site.alarm_events()[-1][1], "the alarm to clear")
    assert site.ask("system", "uptime")[0]["values"][-len(rows):] == rows
    assert not site.api.ListLoads(project="ada").loads
    assert scrape(daemon, site.tokens["ada"])[f"tutti_guest_up{{{WEB}}}"] == 0

    def rows_kept():
        daemon.stop()  # It holds the file's lock.
        with contextlib.closing(sqlite3.connect(daemon.data_dir / "metrics/samples.db")) as file:
            (count,) = file.execute("SELECT count(*) FROM samples").fetchone()
        daemon.start()
        return count

    assert rows_kept() > len(rows)
    daemon.api.delete("vm", "web", "ada")
    wait_until(lambda: rows_kept() == 0, "the samples to go")
