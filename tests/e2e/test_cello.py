"""Cello's pools and refusals, on a server whose node never boots. test_inside_server.py boots one."""

import os

import pytest

from harness import wait_until
from harness.disks import MIB, tenant
from harness.hcc import MASTER_GROUP, Hcc, fails
from harness.hcc_aims import NO_UUID
from harness.servers import add_blank_image, create_server, create_subnet, register_node

GIB = 1 << 30


@pytest.fixture(scope="module")
def hcc(rack, start_shared_daemon):
    daemon = start_shared_daemon("--provisioning-interface", rack.bridge)
    client = Hcc(daemon.api)
    client.daemon = daemon
    return client


@pytest.fixture(scope="module")
def server(rack, hcc):
    register_node(hcc, rack.add(can_boot=False))
    add_blank_image(hcc.daemon, "os")
    uuid = create_server(hcc, create_subnet(hcc, 31), 1).UUID
    asked = {"serverUUID": uuid}
    wait_until(lambda: [lun.state for lun in hcc.GetLunList(volume=asked).lun] == ["mounted"] * 2,
               "the root and the data volume to be exported")
    return uuid


def pool(hcc, action, **fields):
    return hcc.PoolHandler(pool={"action": action, **fields}).pool


def volume(hcc, action, **fields):
    return hcc.VolumeHandler(volume={"action": action, **fields}).volume


def new_volume(hcc, server, **fields):
    usual = {"serverUUID": server, "userUUID": "ann", "useType": "data", "size": "1"}
    return volume(hcc, "create", **{**usual, **fields})


def volumes(hcc, server, **paging):
    return list(hcc.GetVolumeList(volume={"serverUUID": server, "action": "read_list"}, **paging).volume)


def test_the_default_pool_is_as_large_as_its_file_system(hcc):
    space = os.statvfs(hcc.daemon.data_dir)

    shown = pool(hcc, "READ")

    assert (shown.Name, shown.Health) == ("default", "ONLINE")
    assert int(shown.Size) == space.f_blocks * space.f_frsize // GIB
    assert abs(int(shown.Free) - space.f_bavail * space.f_frsize // GIB) <= 5
    assert int(shown.AvailableSize) == int(shown.Size) - int(shown.Used)


def test_a_pool_promises_no_more_than_its_size_and_stays_while_in_use(hcc, server):
    small = pool(hcc, "create", Name="small", Size="4G")
    assert hcc.api.get("pool", "small").spec.capacity_bytes == 4 * GIB

    made = new_volume(hcc, server, size="3", pool="small")

    (shown,) = hcc.GetPoolList(pool={"action": "read", "Name": "sma"}).pool
    assert (shown.Size, shown.Used, shown.AvailableSize, shown.Capacity) == ("4", "3", "1", "75%")
    before = volumes(hcc, server)
    with fails(22026, "pool small has 1 GiB"):
        new_volume(hcc, server, size="2", pool="small")
    assert volumes(hcc, server) == before
    with fails(22025, "in use"):
        pool(hcc, "delete", UUID=small.UUID)
    with fails(22025, "has promised 3 GiB"):
        pool(hcc, "update", UUID=small.UUID, Size="2")
    assert pool(hcc, "update", UUID=small.UUID, Size="3").AvailableSize == "0"
    assert [each.Name for each in hcc.AvailablePoolList(group={"id": MASTER_GROUP}).pool] == ["default"]

    volume(hcc, "delete", UUID=made.UUID, useType="data")
    assert pool(hcc, "delete", Name="small").UUID == small.UUID

    with fails(26016, "does not exist"):
        pool(hcc, "read", UUID=small.UUID)


def test_a_volume_goes_to_the_pool_with_most_room(hcc, server):
    pool(hcc, "create", Name="vast", Size="60000")
    made = new_volume(hcc, server)
    assert made.pool == "vast"
    volume(hcc, "delete", UUID=made.UUID)
    pool(hcc, "delete", Name="vast")


def test_a_tenant_sees_what_its_quota_allows_and_changes_no_pool(hcc):
    ann = Hcc(tenant(hcc.daemon, "ann"))
    hcc.api.update("project", "ann", quota={"ssd_bytes": 2 * GIB})

    (shown,) = ann.AvailablePoolList(group={"id": hcc.group("ann")}).pool

    assert shown.AvailableSize == "2"
    with fails(26016, "does not exist"):
        ann.AvailablePoolList(group={"id": MASTER_GROUP})
    with fails(25008, "permission denied"):
        pool(ann, "create", Name="mine")


def test_volumes_are_listed_oldest_first_and_in_pages(hcc, server):
    made = new_volume(hcc, server, size="2G")

    listed = volumes(hcc, server)

    assert sorted(each.useType for each in listed[:2]) == ["data", "os"] and listed[2] == made
    assert (made.size, made.userUUID, made.groupID, made.state) == ("2", "ann", MASTER_GROUP, "mounted")
    assert volumes(hcc, server, row=2, page=2) == [made] == [volume(hcc, "read", UUID=made.UUID)]
    (root,) = [each for each in listed if each.useType == "os"]
    assert (root.filesystem, root.gateway_IP) == ("os", "10.31.0.254")
    assert volume(hcc, "delete", UUID=made.UUID) == made
    assert volumes(hcc, server) == listed[:2]


def test_every_field_of_a_volume_is_a_filter_or_a_condition(hcc, server):
    made = new_volume(hcc, server, size="2", network_IP="10.31.0.1", gateway_IP="10.31.0.254")
    hcc.api.create("project", "other")
    asked, other = {"serverUUID": server, "userUUID": "whoever asks"}, {"id": hcc.group("other")}

    assert list(hcc.GetVolumeList(volume={**asked, "size": "2G"}, group={"id": 1}).volume) == [made]
    assert [lun.UUID for lun in hcc.GetLunList(volume={**asked, "lun": made.lun}).lun] == [made.UUID]
    assert not hcc.GetVolumeList(volume=asked, group=other).volume
    with fails(25005, "cannot set groupID"):
        hcc.VolumeHandler(volume={"action": "delete", "UUID": made.UUID}, group=other)
    with fails(25005, "cannot set filesystem"):
        volume(hcc, "update", UUID=made.UUID, size="3", filesystem="xfs")

    for action in ("unmount", "mount"):  # The second time, its state is out of date.
        made.action, made.lun = action, 0
        hcc.MountHandler(volume=made, row=10, page=1)
    made.action = "delete"
    made.userUUID = "bob"
    assert hcc.VolumeHandler(volume=made).volume.UUID == made.UUID
    noted = {event.detail for event in hcc.api.ListEvents(project="default", kind="volume").events}
    assert {'cello / unmount: userUUID is "ann"', 'cello / mount: userUUID is "ann"',
            'cello / delete: userUUID is "bob"'} <= noted


def test_bad_requests_name_their_cause_and_change_nothing(hcc, server):
    before = volumes(hcc, server)
    root, data = ([each.UUID for each in before if each.useType == use][0] for use in ("os", "data"))
    layered = hcc.api.create("volume", "layered", size_bytes=MIB).metadata.uid
    data_lun = volume(hcc, "read", UUID=data).lun

    def mount(action, uuid, lun=0):
        return hcc.MountHandler(volume={"action": action, "UUID": uuid, "serverUUID": server, "lun": lun})

    for code, words, call in [
        (25005, "is not create", lambda: volume(hcc, "format", UUID=data)),
        (25005, "whole number of GiB", lambda: new_volume(hcc, server, size="1.5T")),
        (25005, "userUUID is missing", lambda: new_volume(hcc, server, userUUID="")),
        (25005, "neither os nor data", lambda: new_volume(hcc, server, useType="swap")),
        (26016, "does not exist", lambda: new_volume(hcc, NO_UUID)),
        (26016, "does not exist", lambda: new_volume(hcc, server, pool="absent")),
        (22024, "CreateServer", lambda: new_volume(hcc, server, useType="os", filesystem="os")),
        (22024, "DeleteServer", lambda: volume(hcc, "delete", serverUUID=server, useType="os")),
        (22024, "DeleteServer", lambda: volume(hcc, "delete", UUID=root, useType="data")),
        (25005, "neither mount nor unmount", lambda: mount("attach", data)),
        (22029, "already", lambda: mount("mount", data)),
        (22029, "already", lambda: mount("mount", data, lun=data_lun)),
        (25005, "lun cannot be chosen", lambda: mount("mount", layered, lun=9)),
        (25005, "lun cannot be chosen", lambda: mount("unmount", data, lun=data_lun + 1)),
        (22029, "not mounted", lambda: mount("unmount", layered)),
        (22029, "flat", lambda: mount("mount", layered)),
        (22029, "a node's root", lambda: mount("unmount", root)),
        (25005, "serverUUID is missing", lambda: hcc.GetLunList(volume={})),
        (26016, "does not exist", lambda: volumes(hcc, NO_UUID)),
        (25005, "page", lambda: hcc.GetPoolList(row=1)),
        (25005, "is not create", lambda: pool(hcc, "scrub")),
        (25005, "cannot set UUID", lambda: new_volume(hcc, server, UUID=NO_UUID)),
        (25005, "server's subnet", lambda: new_volume(hcc, server, gateway_IP="10.99.0.1")),
        (25005, "cannot set state", lambda: volume(hcc, "read", UUID=data, state="available")),
        (25005, "cannot set Health", lambda: pool(hcc, "create", Name="new", Health="ONLINE")),
        (25005, "cannot set Free", lambda: pool(hcc, "update", Name="default", Size="9", Free="999999")),
        (26016, "group 99", lambda: hcc.GetPoolList(group={"id": 99})),
        (25005, "is named default", lambda: hcc.GetPoolList(group={"id": 1, "name": "other"})),
        (25005, "only one page", lambda: hcc.MountHandler(
            volume={"action": "unmount", "UUID": data, "serverUUID": server}, row=1, page=2)),
        (22025, "exists", lambda: pool(hcc, "create", Name="default")),
    ]:
        with fails(code, words):
            call()

    assert volumes(hcc, server) == before


def test_tuba_and_viola_need_a_server_whose_leader_runs(hcc, server):
    with fails(11001, "tutti-server"):
        hcc.GetTaskList()
    with fails(11001, "does not exist"):
        Hcc(hcc.api, NO_UUID).GetTaskList()
    with fails(11001, "is not running"):
        Hcc(hcc.api, server).GetTaskList()
    with fails(95005, "cannot set action_result"):
        Hcc(hcc.api, server).RegCmdHandler(action={"action_type": "hcc", "action_result": "Failed"})
    with fails(92015, "is not running"):
        Hcc(hcc.api, server).RegCmdHandler(action={"action_type": "hcc"})


def test_a_key_cannot_be_asked_for_only_some_nodes(hcc, server):
    for code, words, nodes in [(95005, "whole server's", {"action_scope": "2"}),
                               (95005, "whole server's", {"IPrange": "10.31.0.2 10.31.0.9"}),
                               (92015, "not running", {"action_scope": "1", "IPrange": "10.31.0.1"})]:
        asked = {"action_area": "authkeys", "action_class": "create", **nodes}
        with fails(code, words):
            Hcc(hcc.api, server).RegCmdHandler(action={"action_type": "normal", "hcc_action": asked})
