"""A raw upload and a download through signed links, beside curl copying the same file to and from nginx."""

import contextlib
import filecmp
import os
import subprocess
from pathlib import Path
from typing import Iterator

from harness import Daemon, run, wait_until

from .report import Row, alternate, seconds_of

SIZE_MIB = 1024
PEER_URL = "https://127.0.0.1:8443/copy"
NGINX_CONFIG = """
daemon off; master_process off; pid nginx.pid;
events {}
http {
  access_log off;
  client_body_temp_path temp; proxy_temp_path temp; fastcgi_temp_path temp;
  uwsgi_temp_path temp; scgi_temp_path temp;
  server {
    listen 127.0.0.1:8443 ssl;
    ssl_protocols TLSv1.3; ssl_certificate peer.crt; ssl_certificate_key peer.key;
    root files; dav_methods PUT; client_max_body_size 0; client_body_buffer_size 1m; output_buffers 2 1m;
  }
}
"""


def curl(authority: Path, *args: object) -> None:
    run("curl", "--silent", "--show-error", "--fail", "--cacert", authority, *args)


@contextlib.contextmanager
def nginx(folder: Path) -> Iterator[None]:
    (folder / "files").mkdir()
    (folder / "nginx.conf").write_text(NGINX_CONFIG)
    run("openssl", "req", "-x509", "-newkey", "ed25519", "-nodes", "-subj", "/CN=peer", "-keyout", "peer.key",
        "-out", "peer.crt", "-addext", "subjectAltName=IP:127.0.0.1", cwd=folder)
    with subprocess.Popen(["nginx", "-p", folder, "-c", "nginx.conf", "-e", "stderr"]) as server:
        try:
            wait_until((folder / "nginx.pid").exists, "nginx to start", timeout=20)
            yield
        finally:
            server.terminate()


class Transfers:
    """Each method returns MiB a second."""

    def __init__(self, daemon: Daemon, folder: Path) -> None:
        self.daemon = daemon
        self.folder = folder
        self.file = folder / "disk.raw"
        with self.file.open("wb") as file:
            for _ in range(SIZE_MIB):
                file.write(b"data" + os.urandom((1 << 20) - 4))

    def upload(self) -> float:
        api = self.daemon.api
        if api.find("volume", "copy"):
            api.delete("volume", "copy")
        api.create("volume", "copy", wait=False, size_bytes=SIZE_MIB << 20, source={"upload": True})
        url = api.LinkVolume(name="copy").upload_url

        def put() -> None:
            curl(self.daemon.ca_file, "--upload-file", self.file, url)
            api.wait_ready("volume", "copy")

        os.sync()
        return SIZE_MIB / seconds_of(put)

    def peer_upload(self) -> float:
        copy = self.folder / "files/copy"
        copy.unlink(missing_ok=True)

        def put() -> None:
            curl(self.folder / "peer.crt", "--upload-file", self.file, PEER_URL)
            run("sync", copy)  # A ready volume is on the disk, so the copy must be as well.

        os.sync()
        return SIZE_MIB / seconds_of(put)

    def download(self, output: Path = Path(os.devnull)) -> float:
        url = self.daemon.api.LinkVolume(name="copy").download_url
        return SIZE_MIB / seconds_of(lambda: curl(self.daemon.ca_file, "--output", output, url))

    def peer_download(self) -> float:
        return SIZE_MIB / seconds_of(lambda: curl(self.folder / "peer.crt", "--output", os.devnull, PEER_URL))

    def check_round_trip(self) -> None:
        self.download(self.folder / "back.raw")
        assert filecmp.cmp(self.file, self.folder / "back.raw", shallow=False), "the download differs"


def measure(daemon: Daemon, rounds: int) -> list[Row]:
    folder = daemon.folder / "transfer"
    folder.mkdir()
    transfers = Transfers(daemon, folder)
    with nginx(folder):
        up, peer_up = alternate(transfers.upload, transfers.peer_upload, rounds)
        transfers.check_round_trip()
        os.sync()
        down, peer_down = alternate(transfers.download, transfers.peer_download, rounds)
    return [Row("Upload 1 GiB, raw", "PUT to nginx", up, peer_up, "MiB/s", 0.8, more_is_better=True),
            Row("Download 1 GiB", "GET from nginx", down, peer_down, "MiB/s", 0.8, more_is_better=True)]
