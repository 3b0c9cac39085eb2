"""A Redfish BMC with one system, over HTTPS with a self-signed certificate and basic authentication."""

import base64
import contextlib
import http.server
import json
import socketserver
import ssl
import subprocess
import threading
from typing import Any

from .chassis import Chassis

ROOT = "/redfish/v1"
SYSTEM = f"{ROOT}/Systems/1"
MANAGER = f"{ROOT}/Managers/1"
RESET = f"{SYSTEM}/Actions/ComputerSystem.Reset"
RESET_TYPES = {"On": "on", "ForceOff": "off", "GracefulShutdown": "button", "ForceRestart": "reset"}
BOOT_TARGETS = {"None": "none", "Hdd": "default", "Pxe": "pxe", "Cd": "cdrom", "BiosSetup": "bios"}
HEALTHY = {"State": "Enabled", "Health": "OK"}

Document = dict[str, Any]


def link(path: str) -> Document:
    return {"@odata.id": path}


def collection(path: str, schema: str, members: list[Document]) -> dict[str, Document]:
    """A collection and its members, by path."""
    found = {f"{path}/{number}": {"@odata.type": f"#{schema}.v1_1_0.{schema}", "Id": str(number),
                                  "Name": schema, **member} for number, member in enumerate(members, 1)}
    return {**found, path: {"@odata.type": f"#{schema}Collection.{schema}Collection", "Name": schema,
                            "Members": [link(member) for member in found], "Members@odata.count": len(found)}}


class RedfishBmc(socketserver.ThreadingTCPServer):
    """Like many real ones, it lists empty sockets and slots, and wants If-Match."""

    allow_reuse_address = True
    daemon_threads = True

    def __init__(self, chassis: Chassis, address: str, user: str, password: str) -> None:
        self.url = f"https://{address}"
        self.chassis = chassis
        self.mac = "52:54:01" + chassis.mac[8:]
        self.authorization = "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()
        self.override = "Disabled"
        self.overrides = ["Disabled", "Once", "Continuous"]
        self.version = 1
        key = chassis.folder / "bmc.pem"
        if not key.exists():
            subprocess.run(["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256",
                            "-nodes", "-subj", "/CN=bmc", "-addext", f"subjectAltName=IP:{address}",
                            "-keyout", key, "-out", key],
                           check=True, capture_output=True)
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        tls.load_cert_chain(key)
        super().__init__((address, 443), Handler)
        self.socket = tls.wrap_socket(self.socket, server_side=True, do_handshake_on_connect=False)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def close(self) -> None:
        self.shutdown()
        self.server_close()

    def documents(self) -> dict[str, Document]:
        chassis = self.chassis
        processor = {"Socket": "CPU 1", "ProcessorType": "CPU", "Manufacturer": "QEMU", "Model": "qemu64",
                     "MaxSpeedMHz": 2000, "TotalCores": chassis.cores, "TotalThreads": chassis.cores}
        module = {"CapacityMiB": chassis.memory_mib, "Manufacturer": "QEMU", "SerialNumber": "0001",
                  "PartNumber": "RAM", "DeviceLocator": "DIMM A", "OperatingSpeedMhz": 2666}
        absent = {"Status": {"State": "Absent", "Health": None}}
        unplugged = {"MACAddress": "52:54:02" + chassis.mac[8:], "SpeedMbps": None, "LinkStatus": "LinkDown"}
        plugged = {"MACAddress": chassis.mac.upper(), "SpeedMbps": 1000, "LinkStatus": "LinkUp"}
        return {
            ROOT: {"@odata.type": "#ServiceRoot.v1_5_0.ServiceRoot", "Id": "Root", "Name": "Root",
                   "RedfishVersion": "1.6.0", "Systems": link(f"{ROOT}/Systems"),
                   "Managers": link(f"{ROOT}/Managers"), "Links": {}},
            **collection(f"{ROOT}/Systems", "ComputerSystem", [self._system()]),
            **collection(f"{SYSTEM}/Processors", "Processor", [{**processor, "Status": HEALTHY}, absent]),
            **collection(f"{SYSTEM}/Memory", "Memory", [{**module, "Status": HEALTHY}, absent]),
            **collection(f"{SYSTEM}/EthernetInterfaces", "EthernetInterface", [unplugged, plugged]),
            **collection(f"{ROOT}/Managers", "Manager", [
                {"ManagerType": "BMC", "EthernetInterfaces": link(f"{MANAGER}/EthernetInterfaces")}]),
            **collection(f"{MANAGER}/EthernetInterfaces", "EthernetInterface", [{"MACAddress": self.mac}]),
        }

    def _system(self) -> Document:
        chassis = self.chassis
        target = next(name for name, device in BOOT_TARGETS.items() if device == chassis.boot_device)
        return {
            "SystemType": "Physical", "UUID": chassis.uuid, "Status": HEALTHY,
            "PowerState": "On" if chassis.is_on else "Off",
            "ProcessorSummary": {"Count": 1},
            "MemorySummary": {"TotalSystemMemoryGiB": chassis.memory_mib / 1024},
            "Boot": {"BootSourceOverrideEnabled": self.override, "BootSourceOverrideTarget": target,
                     "BootSourceOverrideMode": "UEFI" if chassis.uefi else "Legacy",
                     "BootSourceOverrideTarget@Redfish.AllowableValues": list(BOOT_TARGETS)},
            "Actions": {"#ComputerSystem.Reset": {"target": RESET,
                                                  "ResetType@Redfish.AllowableValues": list(RESET_TYPES)}},
            "Links": {"ManagedBy": [link(MANAGER)]},
            **{name: link(f"{SYSTEM}/{name}") for name in ("Processors", "Memory", "EthernetInterfaces")},
        }


class Handler(http.server.BaseHTTPRequestHandler):
    server: RedfishBmc

    def handle(self) -> None:
        with contextlib.suppress(OSError):  # A client that dislikes the certificate just leaves.
            super().handle()

    def log_message(self, format: str, *args: Any) -> None:
        pass

    def do_GET(self) -> None:
        path = self.path.rstrip("/")
        if path == ROOT or self._is_authorised():
            document = self.server.documents().get(path)
            if document is None:
                return self._refuse(404, "no such resource")
            self._reply(200, {**link(path), **document})

    def do_POST(self) -> None:
        verb = RESET_TYPES.get(self._body().get("ResetType", ""))
        if not self._is_authorised():
            return
        if self.path != RESET or verb is None:
            return self._refuse(400, "no such action")
        if (verb == "on") == self.server.chassis.is_on:
            return self._refuse(409, "not possible in this power state")
        self.server.chassis.command(verb)
        self._reply(204)

    def do_PATCH(self) -> None:
        boot = self._body().get("Boot", {})
        if not self._is_authorised():
            return
        if self.headers["If-Match"] != f'"{self.server.version}"':
            return self._refuse(428, "If-Match must have the current ETag")
        device = BOOT_TARGETS.get(boot.get("BootSourceOverrideTarget"))
        override = boot.get("BootSourceOverrideEnabled", "Once")
        if self.path != SYSTEM or device is None or override not in self.server.overrides:
            return self._refuse(400, "a value is not in the list of allowed ones")
        self.server.chassis.boot_device = device
        self.server.override = override
        self.server.version += 1
        self._reply(204)

    def _body(self) -> Any:
        return json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")

    def _is_authorised(self) -> bool:
        if self.headers["Authorization"] == self.server.authorization:
            return True
        self._refuse(401, "the credentials are not valid")
        return False

    def _refuse(self, status: int, text: str) -> None:
        self._reply(status, {"error": {"code": "Base.1.0.GeneralError", "message": text}})

    def _reply(self, status: int, document: Any = None) -> None:
        body = json.dumps(document).encode() if document else b""
        self.send_response(status)
        for name, value in {"Content-Type": "application/json", "Content-Length": str(len(body)),
                            "ETag": f'"{self.server.version}"', "OData-Version": "4.0"}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)
