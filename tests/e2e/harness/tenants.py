"""Accounts that have a project of their own, and a sample of every kind to fill one with."""

from typing import Any

from . import schema
from .daemon import Daemon

MIB = 1 << 20
# The flags that a daemon needs for the samples.
SAMPLE_FLAGS = ("--uplink", "nat", "--floating-ips", "203.0.113.0/28")
SAMPLE_TEMPLATE = "sample"


def enrol(daemon: Daemon, name: str) -> str:
    """Makes an account and its project, and returns a token."""
    daemon.api.EnrolAccount(name=name)
    return str(daemon.api.CreateToken(account=name).token)


def sample_specs(name: str) -> dict[str, dict[str, Any]]:
    """A valid spec for every kind that lives in a project, in the order in which they can be made.

    They refer to one another by `name`.
    """
    return {
        "network": {},
        "security-group": {},
        "port": {"network": name},
        "floating-ip": {"port": name},
        "port-forward": {"port": name, "target_port": 80},
        "volume": {"size_bytes": MIB},
        "iscsi-target": {"network": name},
        "snapshot": {"volumes": [name]},
        "image": {"source": {"volume": name}},
        "vm": {"power": "STOPPED", "cores": 1, "memory_bytes": 128 * MIB, "volumes": [name]},
        "hosted-server": {"template": SAMPLE_TEMPLATE, "instance_size": 1, "stopped": True},
    }


def resource_options(kind: str) -> Any:
    return schema.option(schema.message_class(schema.kinds()[kind].title).DESCRIPTOR, "resource")


def ensure_sample_template(daemon: Daemon) -> None:
    if daemon.api.find("server-template", SAMPLE_TEMPLATE) is None:
        daemon.api.create("volume", SAMPLE_TEMPLATE, size_bytes=MIB)
        daemon.api.create("image", SAMPLE_TEMPLATE, source={"volume": SAMPLE_TEMPLATE})
        size = {"instance_size": 1, "cores": 1, "memory_bytes": 128 * MIB, "disk_bytes": 8 * MIB}
        daemon.api.create("server-template", SAMPLE_TEMPLATE, image=SAMPLE_TEMPLATE, start_script="true",
                          ports=[{"number": 80}], sizes=[size])


def fill_with_samples(daemon: Daemon, project: str) -> None:
    """Makes one resource of every kind in the project, each with the project's name."""
    specs = sample_specs(project)
    lacking = {kind for kind in schema.kinds() if not getattr(resource_options(kind), "global")} - set(specs)
    assert not lacking, f"add {sorted(lacking)} to sample_specs, so that the authorisation tests cover them"
    ensure_sample_template(daemon)
    for kind, spec in specs.items():
        daemon.api.create(kind, project, project=project, **spec)
