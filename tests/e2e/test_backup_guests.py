"""`tutti backup`: a guest's archive, and restoring it here or elsewhere."""

import hashlib
import json
import signal
import subprocess
import threading

import grpc
import pytest

from harness import BIN, READY_LINE, Client, Guest, refused, run, wait_until
from harness.backups import repacked, stopped_vm
from harness.daemon import CHANNEL_OPTIONS
from harness.disks import MIB, pool_files, read_volume, sample_disk, tenant
from harness.inventory import inventory


@pytest.fixture(scope="module")
def archive(shared_daemon, tmp_path_factory):
    """Of the stopped machine `db`, which has a disk, a port on `lan` and a security group."""
    api = shared_daemon.api
    api.create("network", "lan", ipv4_cidr="10.7.0.0/24")
    api.create("security-group", "closed")
    api.create("port", "plug", network="lan", ipv4_address="10.7.0.77", security_groups=["closed"])
    stopped_vm(api, "db", sample_disk(), ports=["plug"], user_data=b"#!/bin/sh\n")
    file = tmp_path_factory.mktemp("archives") / "db.tar.zst"
    shared_daemon.cli("backup", "create", "db", file)
    return file


def refusal(daemon, *arguments):
    """The error of a restore, which must leave nothing behind."""
    before = inventory(daemon.api), pool_files(daemon)
    result = daemon.cli("backup", "restore", *arguments, check=False)
    assert result.returncode == 1, result
    assert (inventory(daemon.api), pool_files(daemon)) == before
    return result.stderr


def test_a_running_guest_restored_into_an_empty_data_folder_boots_with_its_files(start_daemon, tmp_path):
    source = start_daemon()
    source.api.create("volume", "data", size_bytes=64 * MIB)
    guest = source.launch("web", volumes=["data"])
    guest.run("echo kept > /root/note && sync")
    # Each count reaches the end of the root disk before it reaches the other disk.
    last_sector = source.api.get("volume", guest.get().spec.volumes[0]).status.size_bytes // 512 - 1
    count = "printf '%-511d\\n' $n | dd bs=512 conv=notrunc,fsync"
    guest.background(f"n=0; while n=$((n+1)); do {count} of=/dev/vda seek={last_sector}; "
                     f"{count} of=/dev/vdb; done")
    wait_until(lambda: guest.succeeds("head -c 512 /dev/vdb | grep '[0-9]'"), "the counting to begin")

    source.cli("backup", "create", "web", tmp_path / "web.tar.zst")

    original = guest.get()
    mac = source.api.get("port", original.spec.ports[0]).spec.mac_address
    assert guest.run("echo changed > /root/note; cat /root/note") == "changed"
    assert not source.api.list("snapshot")
    source.check_nothing_leaks()

    target = start_daemon()
    target.key_file.write_bytes(source.key_file.read_bytes())
    target.key_file.with_suffix(".pub").write_text(source.public_key)
    target.cli("backup", "restore", tmp_path / "web.tar.zst")

    restored = Guest(target, "web")
    restored.wait_for_log(READY_LINE)
    assert restored.run("cat /root/note") == "kept"
    first, second = restored.run(f"dd if=/dev/vda skip={last_sector}; head -c 512 /dev/vdb").split()
    assert int(first) - int(second) in (0, 1), "the disks are of different instants"
    assert restored.get().spec == original.spec
    assert restored.get().metadata.annotations["tutti/instance-id"] == original.metadata.uid
    assert target.api.get("port", original.spec.ports[0]).spec.mac_address == mac
    target.api.delete("vm", "web")
    assert [volume.metadata.name for volume in target.api.list("volume")] == ["data"]


def test_standard_tools_read_an_archive(shared_daemon, archive, tmp_path):
    assert archive.stat().st_mode & 0o777 == 0o600
    assert run("tar", "-xvf", archive, "-C", tmp_path).stdout.split() == [
        "manifest.json", "disks/0.qcow2", "SHA256SUMS"]
    run("sha256sum", "--check", "--strict", "SHA256SUMS", cwd=tmp_path)
    run("qemu-img", "convert", tmp_path / "disks/0.qcow2", tmp_path / "raw")

    assert (tmp_path / "raw").read_bytes() == sample_disk()
    manifest = json.loads((tmp_path / "manifest.json").read_text())
    assert (manifest["format"], manifest["version"]) == ("tutti-backup", 1)
    assert manifest["guest"]["vm"]["spec"]["user_data"] == "IyEvYmluL3NoCg=="
    shown = shared_daemon.cli("backup", "verify", archive, env={"TUTTI_ENDPOINT": "unix:/nowhere"}).stdout
    assert "volume db-disk: 4 MiB" in shown and "10.7.0.77 on network lan" in shown


def test_a_file_is_replaced_only_by_force_and_a_failure_leaves_none(shared_daemon, archive, tmp_path):
    assert "--force" in shared_daemon.cli("backup", "create", "db", archive, check=False).stderr
    assert "does not exist" in shared_daemon.cli("backup", "create", "none", tmp_path, check=False).stderr
    assert not list(tmp_path.iterdir())

    (tmp_path / "piped").write_bytes(shared_daemon.cli("backup", "create", "db", "-", text=False).stdout)
    shared_daemon.cli("backup", "verify", tmp_path / "piped")


def test_a_killed_command_leaves_no_file(shared_daemon, archive, tmp_path):
    shared_daemon.process.send_signal(signal.SIGSTOP)  # So the command waits, with its file open.
    command = subprocess.Popen([BIN / "tutti", "backup", "create", "db", tmp_path / "file"],
                               env=shared_daemon.cli_env())
    try:
        wait_until(lambda: str(tmp_path) in run("ls", "-l", f"/proc/{command.pid}/fd", check=False).stdout,
                   "the file to be opened", timeout=30)
    finally:
        command.kill()
        command.wait()
        shared_daemon.process.send_signal(signal.SIGCONT)

    assert not list(tmp_path.iterdir())


def test_a_damaged_archive_is_refused_before_anything_changes(shared_daemon, archive, tmp_path):
    whole = archive.read_bytes()
    middle = len(whole) // 2
    for name, contents in {"flipped": whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1:],
                           "half": whole[:middle], "nearly": whole[:-1], "text": b"hello\n" * 200}.items():
        (tmp_path / name).write_bytes(contents)
    with repacked(archive, tmp_path / "edited", new_checksums=False) as folder:
        (folder / "manifest.json").write_text((folder / "manifest.json").read_text().replace("lan", "wan"))
    events = shared_daemon.api.ListEvents().events

    for name in ("flipped", "half", "nearly", "text", "edited"):
        assert "damaged or cut short" in refusal(shared_daemon, tmp_path / name, "copy"), name
    assert shared_daemon.api.ListEvents().events == events


def test_disks_pass_the_image_gate(shared_daemon, archive, tmp_path):
    with repacked(archive, tmp_path / "crafted", new_checksums=True) as folder:
        (folder / "disks/0.qcow2").rename(tmp_path / "base")
        run("qemu-img", "create", "-f", "qcow2", "-b", tmp_path / "base", "-F", "qcow2",
            folder / "disks/0.qcow2")

    assert "refers to another file" in refusal(shared_daemon, tmp_path / "crafted", "copy")


def test_a_disk_that_begins_like_an_image_comes_back_as_it_was(shared_daemon, tmp_path):
    api = shared_daemon.api
    api.create("volume", "nested", size_bytes=3 * MIB + 512)
    api.create("vm", "host", power="STOPPED", memory_bytes=128 * MIB, volumes=["nested"])
    (file,) = [file for file in pool_files(shared_daemon) if file.stat().st_size == 3 * MIB + 512]
    with file.open("r+b") as disk:
        disk.write(b"QFI\xfb" + b"\1" * 100)
    shared_daemon.cli("backup", "create", "host", tmp_path / "host")

    copy = shared_daemon.cli_json("backup", "restore", tmp_path / "host", "host2")

    assert read_volume(api, copy["spec"]["volumes"][0]) == file.read_bytes()


def test_beside_its_original_it_is_a_copy_under_another_name(shared_daemon, archive):
    api = shared_daemon.api
    assert "another name" in refusal(shared_daemon, archive)

    result = shared_daemon.cli("backup", "restore", archive, "db2")

    original, copy = api.get("vm", "db"), api.get("vm", "db2")
    port = api.get("port", copy.spec.ports[0]).spec
    assert f"db-disk is now named {copy.spec.volumes[0]}" in result.stderr
    assert read_volume(api, copy.spec.volumes[0]) == sample_disk()
    assert (copy.status.power, copy.spec.hostname) == (original.status.power, "db2")
    assert copy.spec.smbios_uuid != original.spec.smbios_uuid and not copy.metadata.annotations
    assert port.ipv4_address != "10.7.0.77" and port.security_groups == ["closed"]


def test_what_is_missing_is_named_and_can_be_replaced(shared_daemon, archive):
    ada = tenant(shared_daemon, "ada")
    ada.create("network", "home", project="ada", ipv4_cidr="10.9.0.0/24")
    shared_daemon.api.create("pool", "slow")
    restore = (archive, "--project", "ada")

    missing = refusal(shared_daemon, *restore, "--pool", "default=fast", "--network", "wan=home")
    for words in ("no pool fast", 'no network "wan"', "--network lan=OTHER", "no security-group closed"):
        assert words in missing

    notes = shared_daemon.cli("backup", "restore", *restore, "--network", "lan=home",
                              "--pool", "default=slow", "--security-group", "closed=").stderr
    port = ada.get("port", "plug", "ada").spec
    assert "has a new address" in notes and port.ipv4_address.startswith("10.9.0.")
    assert port.mac_address == shared_daemon.api.get("port", "plug").spec.mac_address
    assert ada.get("volume", "db-disk", "ada").spec.pool == "slow"
    assert b"".join(chunk.data for chunk in ada.BackupVm(project="ada", name="db"))


def test_only_an_editor_of_the_project_may_back_up_or_restore(shared_daemon, archive):
    shared_daemon.api.create("project", "lab")
    stopped_vm(shared_daemon.api, "theirs", bytes(MIB), "lab")
    eve = tenant(shared_daemon, "eve")

    for code in ("NOT_FOUND", "PERMISSION_DENIED"):
        with refused(code):
            list(eve.BackupVm(project="lab", name="theirs"))
        with refused(code):
            eve.RestoreBackup([{**two_disks(b"x"), "project": "lab"}])
        shared_daemon.api.AddMember(project="lab", name="eve", role="VIEWER")


def test_a_restore_is_charged_to_the_quota_and_a_backup_is_not(shared_daemon, archive, tmp_path):
    api = tenant(shared_daemon, "bob")
    stopped_vm(api, "own", sample_disk(2), "bob")
    shared_daemon.cli("quota", "set", "--project", "bob", "ssd=4M")
    token = shared_daemon.api.CreateToken(account="bob").token
    as_bob = {**shared_daemon.tenant_env(token), "TUTTI_PROJECT": "bob"}

    shared_daemon.cli("backup", "create", "own", tmp_path / "own", env=as_bob)

    assert "ssd_bytes" in refusal(shared_daemon, tmp_path / "own", "more", "--project", "bob")
    api.delete("vm", "own", "bob")
    api.delete("volume", "own-disk", "bob")
    shared_daemon.cli("backup", "restore", tmp_path / "own", env=as_bob)
    assert read_volume(api, "own-disk", "bob") == sample_disk(2)


def two_disks(contents):
    volumes = [{"metadata": {"name": name}, "spec": {"size_bytes": len(contents)}} for name in ("one", "two")]
    vm = {"metadata": {"name": "half"}, "spec": {"memory_bytes": 128 * MIB}}
    return {"guest": {"vm": vm, "volumes": volumes},
            "checksums": [f"sha256:{hashlib.sha256(contents).hexdigest()}"] * 2}


@pytest.mark.parametrize("interruption", ["the client goes", "the daemon stops", "the daemon is killed"])
def test_an_interrupted_restore_leaks_nothing(shared_daemon, interruption):
    go_on = threading.Event()

    def requests():
        yield two_disks(b"x" * MIB)
        yield {"disk": 0, "data": b"x" * MIB}
        yield {"disk": 1, "data": b"x"}
        go_on.wait()

    def restore():
        with pytest.raises(grpc.RpcError):
            api.RestoreBackup(requests())

    api = Client(grpc.insecure_channel(shared_daemon.endpoint, CHANNEL_OPTIONS))
    before = inventory(shared_daemon.api), pool_files(shared_daemon)
    thread = threading.Thread(target=restore)
    thread.start()
    try:
        wait_until(lambda: shared_daemon.api.find("volume", "two"))
        shared_daemon.api.wait_ready("volume", "one")
        if interruption == "the client goes":
            api.channel.close()
        else:
            shared_daemon.kill() if interruption == "the daemon is killed" else shared_daemon.stop()
            shared_daemon.start()
        wait_until(lambda: (inventory(shared_daemon.api), pool_files(shared_daemon)) == before, "the undoing")
    finally:
        go_on.set()
        thread.join()


def test_a_stream_that_lacks_a_disk_or_has_other_bytes_is_refused(shared_daemon):
    api = shared_daemon.api
    first = two_disks(b"x" * MIB)
    for pieces, words in (([(0, b"x")], "has not been sent"), ([(0, b"y"), (1, b"x")], "checksum"),
                          ([(5, b"x")], "disk 5")):
        with refused("INVALID_ARGUMENT", words):
            api.RestoreBackup([first, *({"disk": disk, "data": byte * MIB} for disk, byte in pieces)])
        wait_until(lambda: not api.find("vm", "half"))
        assert not api.find("volume", "one")


def test_an_interrupted_backup_lets_go_of_what_it_captured(shared_daemon):
    api = shared_daemon.api
    api.create("volume", "flat", size_bytes=MIB, flat=True)  # Its capture is a file that can be seen.
    stopped_vm(api, "big", sample_disk(3) * 8)
    api.update("vm", "big", volumes=["big-disk", "flat"])
    before = pool_files(shared_daemon)
    channel = grpc.insecure_channel(shared_daemon.endpoint, [*CHANNEL_OPTIONS, ("grpc.http2.bdp_probe", 0)])

    stream = Client(channel).BackupVm(name="big")
    next(stream)
    assert len(pool_files(shared_daemon) - before) == 1
    stream.cancel()

    wait_until(lambda: pool_files(shared_daemon) == before, "the copy to go")
