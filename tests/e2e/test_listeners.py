"""The listeners: certificates, the trusted port, and clients that are slow or many."""

import contextlib
import socket
import ssl
import time

import grpc
import pytest

from harness import PATIENCE, Client, refused, run, wait_until
from harness.daemon import free_address
from harness.rest import Rest
from harness.tenants import enrol


def dial(address):
    host, port = address.rsplit(":", 1)
    return socket.create_connection((host, int(port)), PATIENCE)


def is_trusted(address, name, authority):
    context = ssl.create_default_context(cafile=authority)
    context.set_alpn_protocols(["h2", "http/1.1"])
    try:
        context.wrap_socket(dial(address), server_hostname=name).close()
        return True
    except ssl.SSLCertVerificationError:
        return False


def wait_for_hangup(connection):
    with contextlib.closing(connection), contextlib.suppress(ConnectionError, ssl.SSLError):
        while connection.recv(4096):
            pass


def self_signed(folder, name):
    run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", f"/CN={name}", "-days", "2",
        "-addext", f"subjectAltName=DNS:{name}", "-keyout", folder / "key.pem", "-out", folder / "cert.pem")
    return ["--tls-certificate", folder / "cert.pem", "--tls-key", folder / "key.pem"]


def failure_to_start(start_daemon, *flags):
    return start_daemon(*flags, start=False).refusal_to_start()


def test_the_generated_certificate_follows_the_clouds_names(start_daemon):
    daemon = start_daemon("--public-address", "old.example")
    authority = daemon.ca_file.read_bytes()
    daemon.flags = ["--public-address", "new.example", "--tls-name", "alias.example"]
    daemon.restart()
    assert daemon.ca_file.read_bytes() == authority
    for address in (daemon.grpc_address, daemon.http_address):
        for name in ("new.example", "alias.example", "localhost", "127.0.0.1"):
            assert is_trusted(address, name, daemon.ca_file)
        assert not is_trusted(address, "old.example", daemon.ca_file)


def test_a_listener_on_every_address_is_certified_for_them(outside, start_daemon):
    daemon = start_daemon("--http-listen", "0.0.0.0:20443")
    page = outside.run("curl", "-fsS", "--cacert", daemon.ca_file, "https://198.51.100.2:20443/openapi.json")
    assert '"openapi"' in page.stdout


def test_the_operators_certificate_is_used_and_renewed_without_a_restart(start_daemon, tmp_path):
    daemon = start_daemon(*self_signed(tmp_path, "own.example"))
    addresses = (daemon.grpc_address, daemon.http_address)
    assert all(is_trusted(address, "own.example", tmp_path / "cert.pem") for address in addresses)
    self_signed(tmp_path, "renewed.example")
    for address in addresses:
        wait_until(lambda: is_trusted(address, "renewed.example", tmp_path / "cert.pem"))


def test_a_wrong_certificate_is_explained(start_daemon, tmp_path):
    flags = self_signed(tmp_path, "own.example")
    assert "--tls-key" in failure_to_start(start_daemon, *flags[:2])
    run("openssl", "genpkey", "-algorithm", "ed25519", "-out", tmp_path / "key.pem")
    assert "is not the key of" in failure_to_start(start_daemon, *flags)


@pytest.mark.parametrize("flag", ["--listen", "--http-listen", "--trusted-listen"])
def test_a_port_in_use_is_an_error(start_daemon, flag):
    with socket.create_server(("127.0.0.1", 0), reuse_port=True) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        complaint = failure_to_start(start_daemon, flag, address).splitlines()[-1]
    assert flag in complaint and address in complaint


def test_only_the_trusted_listener_needs_no_token(start_daemon):
    assert "loopback" in failure_to_start(start_daemon, "--trusted-listen", "0.0.0.0:20181")
    address = free_address()
    daemon = start_daemon("--trusted-listen", address)
    assert Client(grpc.insecure_channel(address)).WhoAmI().administrator
    with refused("UNAUTHENTICATED"):
        daemon.connect().WhoAmI()
    with refused("UNAVAILABLE"):
        Client(grpc.insecure_channel(daemon.grpc_address)).WhoAmI()


def test_slow_and_idle_connections_time_out(start_daemon):
    daemon = start_daemon("--http-timeout", "2s")
    silent = [dial(daemon.http_address), dial(daemon.grpc_address)]
    open_body = b"POST /tutti/v1/auth:login HTTP/1.1\r\nContent-Length: 9999\r\n\r\n"
    for start in (b"GET / HTTP/1.1\r\nX: ", open_body):
        connection = Rest(daemon).connect()
        connection.send(start)
        with contextlib.closing(connection), pytest.raises(OSError):
            for _ in range(int(PATIENCE * 10)):  # Never idle, and never done.
                connection.send(b" ")
                time.sleep(0.1)
    for connection in silent:
        wait_for_hangup(connection)


def test_a_flood_of_connections_shuts_nobody_out(start_daemon):
    daemon = start_daemon("--http-max-connections", "16", "--http-timeout", "1h")
    token = enrol(daemon, "ada")
    bystander = Rest(daemon, token, source="127.0.0.2").connect()
    bystander.connect()
    with contextlib.ExitStack() as flood:
        connections = [flood.enter_context(dial(daemon.http_address)) for _ in range(200)]
        assert Rest(daemon, token)("GET", "/tutti/v1/auth").ok()["account"] == "ada"
        bystander.request("GET", "/openapi.json")
        assert bystander.getresponse().status == 200
        for connection in connections[:-16]:
            wait_for_hangup(connection)


def test_a_watcher_that_leaves_frees_its_connection(start_daemon):
    daemon = start_daemon("--http-max-connections", "2")
    rest = Rest(daemon, enrol(daemon, "ada"))

    def can_watch():
        with contextlib.suppress(OSError), rest.open("GET", "/tutti/v1/projects/ada/volumes:watch") as watch:
            return b"SYNCED" in watch.readline()

    for _ in range(6):
        wait_until(can_watch, timeout=30)
