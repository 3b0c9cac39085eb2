"""Requests of HCloud-Classic that aim at a project's samples, for the authorisation tests."""

from typing import Any

from . import schema
from .client import Client
from .tenants import provisioning_network

NO_GROUP = 999999
NO_UUID = "00000000-0000-4000-8000-000000000000"

# The kind that a field named UUID means, by a word in the name of its message. The first that fits counts.
UUID_KINDS = {"ServerNode": "member", "Node": "node", "Subnet": "network", "Volume": "volume",
              "Server": "server"}
FIELD_KINDS = {"serverUUID": "server", "nodeUUID": "node", "subnetUUID": "network", "uuid": "server"}

# What a request needs beside its target, so that it is not refused as malformed.
FURTHER_FIELDS: dict[str, dict[str, Any]] = {
    "GetNodeUptime": {"day": "240101"},
    "ScheduleHandler": {"server": {"numOfNodes": 1}},
    "ScheduleTester": {"server": {"numOfNodes": 1}},
    "GetTraffic": {"day": "240101"},
    "CreateAdaptiveIPServer": {"publicIP": "203.0.113.9"},
    "VolumeHandler": {"volume": {"action": "delete", "useType": "data"}},
    "PoolHandler": {"pool": {"action": "delete", "Name": "default"}},
    "MountHandler": {"volume": {"action": "unmount"}},
    "ControlVNC": {"vnc": {"action": "CREATE"}},
    "GetBillingData": {"billingType": "yearly", "dateStart": "24", "dateEnd": "24", "row": 1, "page": 1},
    "GetBillingDetail": {"billingType": "yearly", "dateStart": "24"},
    "Telegraph": {"metricInfo": {"metric": "cpu", "subMetric": "usage_user"}},
}

# Reads that fail even for an administrator, as the samples have no history and no running server.
NEEDS_MORE_THAN_SAMPLES = {"GetNodeUptime", "GetTraffic", "GetAdaptiveIPServer", "GetTaskList",
                           "GetMYSQLDEncryptedPassword"}

# Writes whose contract is to succeed for what does not exist, or to fail only in a text.
ALWAYS_SUCCEEDS = {"NodePowerControl", "CreatePemKey", "RecvPemKey", "DeleteServerNodeByServerUUID",
                   "DeleteAdaptiveIPServer", "DeleteDHCPDConf"}


class Aims:
    """The ids of the samples in `project`, which have its name; if it does not exist, ids of nothing."""

    def __init__(self, api: Client, project: str) -> None:
        def sample(kind: str) -> Any:
            return api.find(kind, provisioning_network(project) if kind == "network" else project, project)

        self.group = found.metadata.number if (found := sample("project")) else NO_GROUP
        samples = {kind: sample(kind) for kind in ("node", "network", "volume", "server")}
        self.uuids = {kind: found.metadata.uid if found else NO_UUID for kind, found in samples.items()}
        members = samples["server"].status.members if samples["server"] else []
        self.uuids["member"] = members[0].uid if members else NO_UUID

    def request(self, method: schema.Method) -> Any:
        request = method.request()
        self._aim(request)
        request.MergeFrom(method.request(**FURTHER_FIELDS.get(method.name, {})))
        return request

    def disguise(self, text: str) -> str:
        """The text, as it would read for a project that does not exist."""
        for uuid in self.uuids.values():
            text = text.replace(uuid, NO_UUID)
        return text.replace(f"group {self.group} ", f"group {NO_GROUP} ")

    def _aim(self, message: Any) -> None:
        type_name = message.DESCRIPTOR.name
        kinds = dict(FIELD_KINDS)
        if meant := [kind for word, kind in UUID_KINDS.items() if word in type_name]:
            kinds["UUID"] = meant[0]
        for field in message.DESCRIPTOR.fields:
            repeated = field.label == field.LABEL_REPEATED
            if field.message_type and field.message_type.file.package == "MsgType":
                part = getattr(message, field.name)
                self._aim(part.add() if repeated else part)
            elif field.name == "groupID" and repeated:
                message.groupID.append(self.group)
            elif field.name == "groupID" or (type_name, field.name) == ("Group", "id"):
                setattr(message, field.name, self.group)
            elif field.name in kinds:
                setattr(message, field.name, self.uuids[kinds[field.name]])
