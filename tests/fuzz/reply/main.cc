// The parsers of what QEMU, BMCs, AWS, Kubernetes, Ceph and other hosts answer. The real clients talk to
// stand-ins, so an input is the script of all their answers.
#include <algorithm>

#include "base/units.h"
#include "base/unix_socket.h"
#include "drivers/aws/ec2.h"
#include "drivers/aws/eks.h"
#include "drivers/aws/errors.h"
#include "drivers/aws/iam.h"
#include "drivers/bmc/ipmi.h"
#include "drivers/bmc/redfish.h"
#include "drivers/ceph/client.h"
#include "drivers/ceph/image_reader.h"
#include "drivers/ceph/programs.h"
#include "drivers/kube/api_server.h"
#include "drivers/qemu/departure.h"
#include "drivers/qemu/guest_usage.h"
#include "drivers/qemu/hardware_query.h"
#include "drivers/qemu/open_layers.h"
#include "drivers/qemu/qmp_monitor.h"
#include "live/fleet/peer_protocol.h"
#include "reply/stand_ins.h"

namespace tutti::fuzz {
namespace {

using namespace std::string_literals;

const qemu::GuestFolder& TheGuest() {
  static const qemu::GuestFolder kGuest(Scratch());
  return kGuest;
}

const Fd& MonitorListener() {
  Must(MakeDirectories(TheGuest().run()));
  static const Fd kListener = Must(ListenUnix(TheGuest().monitor_socket()));
  return kListener;
}

StatusOr<qemu::Qmp> ConnectToStandIn() {
  return qemu::Qmp::Negotiate(Must(ConnectUnix(TheGuest().monitor_socket())), 10s);
}

bool CheckGuestState(const std::string& input) {
  const StandIn qemu(MonitorListener(), SpeakQmp, input);
  const StatusOr<std::unique_ptr<qemu::Monitor>> monitor = qemu::ConnectMonitor(TheGuest(), 10s);
  if (!Accepted(monitor)) return false;
  const StatusOr<qemu::GuestState> state = (*monitor)->Observe();
  if (!Accepted(state)) return false;
  for (const auto& [name, disk] : state->disks) Require(!disk.layer_ids.empty(), "an open disk has a layer");
  return !state->disks.empty() && Accepted((*monitor)->ObserveFrontEnds());
}

bool CheckGuestHardware(const std::string& input) {
  const StandIn qemu(MonitorListener(), SpeakQmp, input);
  StatusOr<qemu::Qmp> qmp = ConnectToStandIn();
  return Accepted(qmp) && Accepted(qemu::QueryHardware(*qmp));
}

bool IsSoundProgress(const StatusOr<qemu::CopyProgress>& progress) {
  if (!Accepted(progress)) return false;
  Require(progress->done_bytes >= 0 && progress->done_bytes <= progress->total_bytes &&
              progress->total_bytes <= qemu::kLargestAmount,
          "progress is a part of a possible total");
  return true;
}

bool CheckDeparture(const std::string& input) {
  const StandIn qemu(MonitorListener(), SpeakQmp, input);
  StatusOr<qemu::Qmp> qmp = ConnectToStandIn();
  if (!Accepted(qmp)) return false;
  const std::unique_ptr<qemu::Departure> departure = qemu::MakeDeparture(*std::move(qmp));
  return IsSoundProgress(departure->DiskProgress()) && IsSoundProgress(departure->StateProgress()) &&
         Accepted(departure->FinishMirrors()) && Accepted(departure->FinishState());
}

bool CheckRecall(const std::string& input) {
  const StandIn qemu(MonitorListener(), SpeakQmp, input);
  StatusOr<qemu::Qmp> qmp = ConnectToStandIn();
  return Accepted(qmp) && Accepted(qemu::RecallGuest(*qmp));
}

bool CheckNewLayers(const std::string& input) {
  const qemu::Layer in_file{.id = "1", .path = ScratchFile("layer", "").string(), .format = "raw"};
  const qemu::Layer in_ceph{.id = "2", .rbd = RbdImage{.name = "a"}};
  const StandIn qemu(MonitorListener(), SpeakQmp, input);
  StatusOr<qemu::Qmp> qmp = ConnectToStandIn();
  return Accepted(qmp) && Accepted(qemu::OpenLayer(*qmp, "a", in_file, /*writable=*/false, "")) &&
         Accepted(qemu::OpenLayer(*qmp, "b", in_ceph, /*writable=*/true, ""));
}

bool CheckDiskCounters(const std::string& input) {
  Must(MakeDirectories(TheGuest().run()));
  static const Fd kListener = Must(ListenUnix(TheGuest().screen_socket()));
  const StandIn qemu(kListener, SpeakQmp, input);
  qemu::GuestUsage usage;
  if (!Accepted(qemu::CountDiskWork(TheGuest(), usage))) return false;
  for (const auto& [name, disk] : usage.disks)
    Require(std::min({disk.reads, disk.writes, disk.read_bytes, disk.written_bytes}) >= 0,
            "no count is negative");
  return !usage.disks.empty();
}

// What a BMC tells goes into its node's record.
bool Survey(bmc::Bmc& bmc) {
  if (!Accepted(bmc.IsOn())) return false;
  const StatusOr<std::optional<v1::Hardware>> hardware = bmc.Survey();
  if (!Accepted(hardware)) return false;
  const v1::Hardware found = hardware->value_or(v1::Hardware());
  Require(found.cores() >= 0 && found.memory_bytes() >= 0, "no amount is negative");
  Require(v1::Hardware().ParseFromString(found.SerializeAsString()) &&
              bmc::Knowledge().ParseFromString(bmc.knowledge().SerializeAsString()),
          "the record can be read again");
  return !bmc.knowledge().mac_address().empty();
}

std::string LoopbackUrl() { return fmt::format("http://127.0.0.1:{}", TheLoopback().port); }

bool CheckRedfish(const std::string& input) {
  const StandIn service(TheLoopback().listener, SpeakHttp, input);
  const std::unique_ptr<bmc::Bmc> bmc =
      bmc::MakeRedfish({Must(BmcAddress::Parse(LoopbackUrl())), "u", "p"}, {});
  return Survey(*bmc) && Accepted(bmc->Press(bmc::Switch::kButton));
}

bool CheckIpmitool(const std::string& input) {
  StandInForProgram("ipmitool", input);
  const BmcAddress address{BmcAddress::Protocol::kIpmi, "127.0.0.1", TheLoopback().port};
  return Survey(*bmc::MakeIpmi({address, "u", "p"}, {}));
}

bool CheckRbd(const std::string& input) {
  StandInForProgram("rbd", input);
  const StatusOr<std::unique_ptr<images::DiskReader>> reader = ceph::OpenImageReader({.name = "a"});
  if (!Accepted(reader)) return false;
  StandInForProgram("rbd", input);
  // The reader notes each object that has data, and an image of petabytes may well have billions.
  if (Must(ceph::SizeOfImage({.name = "a"})) > 16 * kGiB) return false;
  const StatusOr<int64_t> next = (*reader)->NextData(kMiB, kGiB);
  Require(!next.ok() || (*next >= kMiB && *next <= kGiB), "the next data is within the range");
  return Accepted(next) && *next < kGiB;
}

bool CheckCephLists(const std::string& input) {
  StandInForProgram("rbd", input);
  StandInForProgram("ceph", input);
  const std::unique_ptr<ceph::Client> client = ceph::MakeClient();
  const StatusOr<std::vector<std::string>> names = client->List({}, "t-");
  if (!Accepted(names)) return false;
  for (const std::string& name : *names) Require(name.starts_with("t-"), "only our own images are listed");
  const StatusOr<images::Space> space = client->Measure({});
  Require(!space.ok() || (space->total >= 0 && space->free >= 0), "no amount is negative");
  return Accepted(space) && !names->empty();
}

bool CheckCephBlocklist(const std::string& input) {
  StandInForProgram("ceph", input);
  if (!Accepted(ceph::MakeClient()->Block({}, Must(IpAddress::Parse("192.0.2.1")), 1h))) return false;
  Require(input.find("cidr:192.0.2.1:0/32") != std::string::npos, "a fence holds only if Ceph lists it");
  return true;
}

// The first line names the call.
bool CheckAwsReply(const std::string& input) {
  const std::vector<std::string> parts = Parts(input, 2);
  // After a refusal the client may sleep, so those are read by CheckAwsRefusal.
  if (input.find("\n!") != std::string::npos || input.find("\n?") != std::string::npos) return false;
  const StandIn service(TheLoopback().listener, SpeakHttp, parts[1]);
  aws::Client client(Must(aws::Endpoints::Parse(LoopbackUrl())), "us-east-1", {"id", "secret"}, {});
  aws::Ec2 ec2(client);
  aws::Eks eks(client);
  aws::Iam iam(client);
  const std::string& call = parts[0];
  if (call == "create") return Accepted(ec2.Create(aws::kVpc, {}, {}));
  if (call == "zones") return Accepted(ec2.Zones());
  if (call == "type") return Accepted(ec2.DescribeInstanceType("a"));
  if (call == "ranges") return Accepted(ec2.RangesOfVpc("a"));
  if (call == "routes") return Accepted(ec2.HasPrivateWayOut("a")) && Accepted(ec2.AssociationsOf("a"));
  if (call == "role") return Accepted(iam.GetRole("a"));
  if (call == "versions") return Accepted(eks.Versions());
  if (call == "cluster") return Accepted(eks.DescribeCluster("a"));
  return call == "group" && Accepted(eks.DescribeNodeGroup("a", "b"));
}

std::string AwsXml(std::string_view action, std::string_view contents) {
  return fmt::format("<{0}Response>{1}</{0}Response>\n", action, contents);
}

std::vector<std::string> AwsSeeds() {
  const std::string routes = AwsXml(
      "DescribeRouteTables",
      "<routeTableSet><item><routeSet><item><destinationCidrBlock>0.0.0.0/0</destinationCidrBlock></item>"
      "</routeSet><associationSet><item><subnetId>s</subnetId></item></associationSet></item></"
      "routeTableSet>");
  return {
      "create\n" + AwsXml("CreateVpc", "<vpc><vpcId>a</vpcId></vpc>"),
      "zones\n" + AwsXml("DescribeAvailabilityZones",
                         "<availabilityZoneInfo><item><zoneState>available</zoneState>"
                         "<zoneType>availability-zone</zoneType></item></availabilityZoneInfo>"),
      "type\n" +
          AwsXml("DescribeInstanceTypes",
                 "<instanceTypeSet><item><gpuInfo><gpus><item/></gpus></gpuInfo></item></instanceTypeSet>"),
      "ranges\n" + AwsXml("DescribeVpcs", "<nextToken>a</nextToken>") +
          AwsXml(
              "DescribeVpcs",
              "<vpcSet><item><cidrBlockAssociationSet><item><cidrBlock>10.0.0.0/16</"
              "cidrBlock><cidrBlockState>"
              "<state>associated</state></cidrBlockState></item></cidrBlockAssociationSet></item></vpcSet>"),
      "routes\n" + routes + routes,
      "role\n" + AwsXml("GetRole",
                        "<GetRoleResult><Role><Arn>a</Arn><Tags><member><Key>k</Key></member></Tags></Role>"
                        "</GetRoleResult>"),
      R"(versions
{"clusterVersions": [{"clusterVersion": "1.33"}], "nextToken": "a"}
{"clusterVersions": ["b"]})",
      R"(cluster
{"cluster": {"status": "ACTIVE", "tags": {"a": "b"}, "health": {"issues": [{"code": "c"}]}}})",
      R"(group
{"nodegroup": {"scalingConfig": {"minSize": 1}}})"};
}

bool CheckAwsRefusal(const std::string& input) {
  const std::vector<std::string> parts = Parts(input, 2);
  const aws::Refusal refusal = aws::Refusal::Read(400, parts[0], parts[1]);
  Require(!Accepted(refusal.ToStatus("ec2:CreateVpc")), "a refusal is an error");
  return !refusal.code.empty();
}

bool CheckAwsEndpoint(const std::string& input) {
  const StatusOr<aws::Endpoints> endpoints = aws::Endpoints::Parse(input);
  Require(!endpoints.ok() || endpoints->is_public() == (input == "public"),
          "only the word leads to AWS itself");
  return Accepted(endpoints);
}

bool CheckKubernetes(const std::string& input) {
  const tls::IdentityFiles& identity = TheIdentity();
  const StandIn service(MonitorListener(), SpeakTls, input);
  const std::unique_ptr<kube::ApiServer> server =
      kube::OpenApiServer({.dial = [] { return ConnectUnix(TheGuest().monitor_socket()); },
                           .authority = Must(ReadFile(Scratch() / "ca.crt")),
                           .certificate = Must(ReadFile(identity.certificate)),
                           .key = Must(ReadFile(identity.key))});
  return Accepted(server->ListNodes()) && Accepted(server->Drain("a"));
}

bool CheckPeerReply(const std::string& input) {
  static const tls::Context kContext = Must(tls::MakeContext("", nullptr));
  const StandIn peer(TheLoopback().listener, SpeakTls, input);
  tls::Connection connection =
      Must(tls::Connection::Connect(kContext, TheLoopback().address, TheLoopback().port, 10s));
  const live::PeerAnswer answer = live::BeginCall(connection, "a", "b", 10s);
  if (!Accepted(answer)) return false;
  Require(!answer->ok() || (*answer)->size() < input.size(), "an answer lies within its frame");
  return true;
}

}  // namespace

std::vector<Parser> Parsers() {
  google::protobuf::SetLogHandler(nullptr);  // It would print a line for each string that is not UTF-8.
  const std::string ok = "HTTP/1.0 200 OK\r|\r|";
  return {
      {"qmp-state",
       CheckGuestState,
       {R"(!{"QMP": {}}
{}
{"status": "running"}
"pc-q35-7.2-machine"
[{"name": "nic-a"}]
[{"id": "flatten-a", "status": "concluded", "error": "b"}]
{}
[{"fdset-id": 1, "fds": [{"fd": 9, "opaque": "write:a:p/1"}]}]
[{"name": "ceph_10000_read_a_2"}]
[{"qdev": "disk-a", "node-name": "layer1", "backing": {"node-name": "layer10000"}}]
[{"qdev": "disk-a", "inserted": {"iops": 5, "image": {"virtual-size": 512}}}]
[{"name": "functions"}, {"name": "front-a"}]
[{"devices": [{"qdev_id": "functions", "pci_bridge": {"devices": [)"
        R"({"qdev_id": "front-a", "class_info": {"class": 264},)"
        R"( "regions": [{"bar": 0, "address": 4096}]}]}}]}]
"101c: 0x00000001")"}},
      {"qmp-hardware",
       CheckGuestHardware,
       {R"(!{"error": {"class": "DeviceNotFound", "desc": "a"}, "id": "old"}
{}
"pc"
[{"name": "disk-a", "type": "child<ide-cd>"}, {"name": "nic-b", "type": "child<e1000>"}]
"ide.1"
1
"slot3"
"52:54:00:12:34:56"
-1)"}},
      {"qmp-departure", CheckDeparture, {R"({}
{"status": "running"}
[{"id": "mirror1", "status": "running", "current-progress": 1, "total-progress": 2}]
{"status": "finish-migrate"}
[{"id": "mirror1", "status": "ready", "current-progress": 2, "total-progress": 2}]
{"status": "pre-switchover", "ram": {"total": 9, "remaining": 1}}
[{"id": "mirror1"}]
{}
[{"id": "mirror1", "status": "concluded", "error": ""}]
{}
[]
[]
[]
[]
[]
{}
{"status": "completed", "error-desc": ""})"}},
      {"qmp-recall", CheckRecall, {R"({}
{}
{"status": "cancelled"}
{"status": "paused"}
{}
[]
[]
[{"fdset-id": 1, "fds": [{"fd": 9, "opaque": "write:a:p/1"}]}]
[]
[{"qdev": "disk-a", "node-name": "layer1"}]
[]
{}
{}
{"status": "postmigrate"}
{})"}},
      {"qmp-layers", CheckNewLayers, {R"({}
{"fdset-id": 3}
{}
[{"name": "ceph_10000_read_a_2"}]
{}
{})"}},
      {"qmp-counters", CheckDiskCounters, {R"({}
[{"qdev": "/machine/peripheral/disk-a/virtio-backend", "stats": {"rd_bytes": 512, "wr_operations": 1}}])"}},
      {"redfish",
       CheckRedfish,
       {R"({"Members": [{"@odata.id": "/redfish/v1/Systems/1"}]}
{"PowerState": "On", "Links": {"ManagedBy": [{"@odata.id": "/m"}]}, "Processors": {"@odata.id": "/p"},)"
        R"( "Memory": {"@odata.id": "/r"}, "EthernetInterfaces": {"@odata.id": "/e"},)"
        R"( "Actions": {"#ComputerSystem.Reset": {"target": "/t"}}}
{"EthernetInterfaces": {"@odata.id": "/n"}}
{"Members": [{"@odata.id": "/n/1"}]}
{"MACAddress": "52:54:00:12:34:56"}
{"Members": [{"@odata.id": "/p/1"}], "Members@odata.nextLink": "/q"}
{"TotalCores": 8, "Model": "a", "Status": {"Health": "OK"}}
?{"error": {"@Message.ExtendedInfo": [{"Message": "a"}]}}
{"Members": [{"@odata.id": "/r/1"}]}
{"CapacityMiB": 1e3}
{"Members": [{"@odata.id": "/e/1"}]}
{"PermanentMACAddress": "52:54:00:12:34:57", "LinkStatus": "LinkUp"}
{})"}},
      {"ipmitool",
       CheckIpmitool,
       {"!Unable to establish|Chassis Power is on|System GUID : 11111111-2222-4333-8444-555555555555|"
        "IP Address : a\nMAC Address : 52:54:00:12:34:56"}},
      {"rbd", CheckRbd, {"{\"size\": 1073741824}|Offset Length Type\n8388608 4194304 data\n"}},
      {"ceph-lists",
       CheckCephLists,
       {R"([{"image": "t-a", "snapshot": "s"}, {"image": "b"}]|[{"id": "1", "name": "t-c"}]|)"
        R"({"stats": {"total_bytes": 2, "total_avail_bytes": 1}})"}},
      {"ceph-blocklist", CheckCephBlocklist, {"|cidr:192.0.2.1:0/32 2030-01-01T00:00:00\n"}},
      {"aws-reply", CheckAwsReply, AwsSeeds()},
      {"aws-refusal",
       CheckAwsRefusal,
       {"\n<Response><Errors><Error><Code>A.NotFound</Code><Message>b</Message></Error></Errors></Response>",
        "a#Throttling:b\n{\"message\": \"c\"}", "\n{\"__type\": \"AccessDenied\"}"}},
      {"aws-endpoint", CheckAwsEndpoint, {"public", "http://[::1]:4566/"}},
      {"kubernetes",
       CheckKubernetes,
       {ok + R"({"items": [{"metadata": {"name": "a"}, "status": {"conditions": [{"type": "Ready"}]}}]})" +
        "\n" + ok + "{}\n" + ok +
        R"({"items": [{"metadata": {"name": "p", "ownerReferences": [{"kind": "Job"}]}}]})" +
        "\nHTTP/1.0 429 \r|\r|{}"}},
      {"peer-reply", CheckPeerReply, {"\0\0\0\3\x1a\1a"s, "\0\0\0\5\x08\5\x12\1a"s}},
  };
}

}  // namespace tutti::fuzz
