"""Accounts that have a project of their own, and a sample of every kind to fill one with."""

from typing import Any

from . import schema
from .daemon import Daemon

MIB = 1 << 20
# The flags that a daemon needs for the samples.
SAMPLE_FLAGS = ("--uplink", "nat", "--floating-ips", "203.0.113.0/28")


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
        "snapshot": {"volumes": [name]},
        "image": {"source": {"volume": name}},
        "vm": {"power": "STOPPED", "cores": 1, "memory_bytes": 128 * MIB, "volumes": [name]},
    }


def resource_options(kind: str) -> Any:
    return schema.option(schema.message_class(schema.kinds()[kind].title).DESCRIPTOR, "resource")


def fill_with_samples(daemon: Daemon, project: str) -> None:
    """Makes one resource of every kind in the project, each with the project's name."""
    specs = sample_specs(project)
    lacking = {kind for kind in schema.kinds() if not getattr(resource_options(kind), "global")} - set(specs)
    assert not lacking, f"add {sorted(lacking)} to sample_specs, so that the authorisation tests cover them"
    for kind, spec in specs.items():
        daemon.api.create(kind, project, project=project, **spec)
