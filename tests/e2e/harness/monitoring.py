"""Reading metrics as Piano's clients and Prometheus do."""

import json
import re
import shutil
import time
from typing import Any

from .client import Client
from .commands import run
from .daemon import Daemon
from .hcc import Hcc
from .paths import BUILD, built
from .rest import Rest
from .waiting import wait_until


def telegraph(api: Client, uuid: str, metric: str, fields: str, **more: Any) -> list[dict[str, Any]]:
    """The series of an answer. `more` are further fields of MetricInfo."""
    info = {"uuid": uuid, "metric": metric, "subMetric": fields, "period": "ms", **more}
    data = Hcc(api).Telegraph(metricInfo={key: str(value) for key, value in info.items()}).monitoringData
    (result,) = json.loads(data.result)
    assert (data.uuid, list(result), result["Messages"]) == (uuid, ["Series", "Messages"], None), data
    assert result["Series"] != [], "InfluxDB writes null for no series"
    return list(result["Series"] or [])


def next_row(api: Client, uuid: str, metric: str, fields: str, **more: Any) -> list[Any]:
    """The values of a sample that is taken after this call."""
    now = time.time_ns()
    series = wait_until(lambda: telegraph(api, uuid, metric, fields, time=now, limit=1, **more), "a sample")
    return list(series[0]["values"][0][1:])


def scrape(daemon: Daemon, token: str) -> dict[str, float]:
    """The values on /metrics, by name and labels as written there. promtool must accept the page."""
    answer = Rest(daemon, token)("GET", "/metrics")
    assert answer.status == 200 and answer.headers["Content-Type"].startswith("text/plain; version=0.0.4")
    promtool = shutil.which("promtool") or built(BUILD / "tools/promtool", "./run test")
    run(promtool, "check", "metrics", input=answer.body)
    lines = re.findall(r"^([^#].*) (\S+)$", answer.body.decode(), re.MULTILINE)
    assert len(dict(lines)) == len(lines), "a series is there twice"
    return {series: float(value) for series, value in lines}
