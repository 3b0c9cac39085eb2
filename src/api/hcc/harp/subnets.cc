// Subnets, and their leases and network boot.
#include "cloud/servers/subnets.h"

#include "api/hcc/harp/service.h"
#include "api/hcc/identity.h"
#include "api/hcc/lists.h"
#include "api/hcc/metadata.h"
#include "api/hcc/os_name.h"
#include "api/transport/read_only.h"
#include "base/crypto.h"
#include "cloud/core/labels.h"
#include "cloud/network/machines.h"
#include "cloud/network/networks.h"
#include "cloud/network/provisioning.h"
#include "cloud/servers/lookup.h"
#include "hcc/harp.pb.h"

namespace tutti::api::hcc {
namespace {

// The original keeps it too, and boots its nodes from elsewhere.
constexpr const char* kNextServerAnnotation = "hcc/next-server";
constexpr std::string_view kDefaultDomain = "internal";
constexpr int64_t kBadArgumentVerdict = 1;

// Leaves out the networks that Tutti makes for itself, to inspect nodes on.
bool IsSubnet(const v1::Network& network) {
  return network.spec().provisioning() && !core::IsDeleting(network) && network.metadata().owner().empty();
}

StatusOr<v1::Network> SubnetByUuid(core::Reader& reader, const std::string& uuid, v1::Role role) {
  ASSIGN_OR_RETURN(v1::Network network, GetByUuid<v1::Network>(reader, uuid, "subnet", role));
  if (!IsSubnet(network)) return NotFound("subnet {} does not exist", Abbreviate(uuid, 64));
  return network;
}

StatusOr<MsgType::Subnet> ShowSubnet(core::Reader& reader, const Groups& groups, const v1::Network& network) {
  const v1::Metadata& metadata = network.metadata();
  const v1::NetworkSpec& spec = network.spec();
  const auto dotted = network::DottedSubnet::Of(network);
  MsgType::Subnet subnet;
  subnet.set_uuid(metadata.uid());
  subnet.set_groupid(groups.Id(metadata.project()));
  subnet.set_networkip(dotted.network);
  subnet.set_netmask(dotted.netmask);
  subnet.set_gateway(dotted.gateway);
  subnet.set_next_server(AnnotationOf(metadata, kNextServerAnnotation, dotted.gateway));
  subnet.set_name_server(spec.dns_server().empty() ? dotted.gateway : spec.dns_server());
  if (spec.dns_domain() != kDefaultDomain) subnet.set_domain_name(spec.dns_domain());
  subnet.set_subnet_name(ShownName(metadata));
  *subnet.mutable_created_at() = metadata.create_time();
  ASSIGN_OR_RETURN(const std::optional<v1::Server> server,
                   servers::FindServerOnNetwork(reader, core::KeyOf(network)));
  if (!server || groups.Id(server->metadata().project()) == 0) return subnet;
  subnet.set_serveruuid(server->metadata().uid());
  subnet.set_os(OsOf(*server));
  if (const servers::Member* leader = servers::LeaderOf(*server))
    subnet.set_leader_nodeuuid(leader->node_uid());
  return subnet;
}

template <class Response>
StatusOr<Response> ReplyWithSubnet(core::Reader& reader, const v1::Network& network) {
  ASSIGN_OR_RETURN(const Groups groups, Groups::Read(reader));
  Response response;
  ASSIGN_OR_RETURN(*response.mutable_subnet(), ShowSubnet(reader, groups, network));
  return response;
}

template <class Response>
StatusOr<Effect> EffectOnSubnet(core::Reader& reader, const v1::Network& network) {
  ASSIGN_OR_RETURN(const Response response, ReplyWithSubnet<Response>(reader, network));
  return Effect{response.SerializeAsString(), {core::KeyOf(network)}};
}

// Of one group, or with 0 of all that the caller may see.
StatusOr<std::vector<MsgType::Subnet>> ListSubnets(core::Reader& reader, int64_t group) {
  ASSIGN_OR_RETURN(const Groups groups, Groups::Read(reader));
  ASSIGN_OR_RETURN(std::vector<v1::Network> networks, reader.ListAll<v1::Network>());
  SortNewestFirst(networks);
  std::vector<MsgType::Subnet> subnets;
  for (const v1::Network& network : networks) {
    const int64_t own = groups.Id(network.metadata().project());
    if (!IsSubnet(network) || own == 0 || (group != 0 && own != group)) continue;
    ASSIGN_OR_RETURN(subnets.emplace_back(), ShowSubnet(reader, groups, network));
  }
  return subnets;
}

// Copies the address and name fields of a request. Those left blank stay as they are, but for the domain.
Status ApplySubnetFields(core::Reader& reader, const MsgType::Subnet& sent, const network::Policy& policy,
                         const std::optional<core::Key>& replaced, v1::Network& network) {
  network::DottedSubnet dotted = replaced ? network::DottedSubnet::Of(network) : network::DottedSubnet();
  if (!sent.networkip().empty()) dotted.network = sent.networkip();
  if (!sent.netmask().empty()) dotted.netmask = sent.netmask();
  if (!sent.gateway().empty()) dotted.gateway = sent.gateway();
  ASSIGN_OR_RETURN(const network::SubnetVerdict verdict,
                   network::JudgeSubnet(reader, dotted, replaced, policy));
  if (verdict.fault != network::SubnetFault::kNone)
    return WithCode(InvalidArgument("{}", verdict.message), kHarpBadAddress);
  for (const auto& [field, text] :
       {std::pair("next_server", sent.next_server()), std::pair("name_server", sent.name_server())}) {
    if (!text.empty() && !network::ParseIpv4(text))
      return WithCode(InvalidArgument("{} {} is no IPv4 address", field, Quote(text)), kHarpBadAddress);
  }
  v1::NetworkSpec& spec = *network.mutable_spec();
  spec.set_ipv4_cidr(verdict.range.ToString());
  spec.set_ipv4_gateway(std::string(Trim(dotted.gateway)));
  spec.set_dns_domain(std::string(Trim(sent.domain_name())));
  if (!sent.name_server().empty()) spec.set_dns_server(sent.name_server());
  v1::Metadata& metadata = *network.mutable_metadata();
  if (!sent.next_server().empty())
    (*metadata.mutable_annotations())[kNextServerAnnotation] = std::string(Trim(sent.next_server()));
  if (!sent.subnet_name().empty()) metadata.set_display_name(sent.subnet_name());
  return OkStatus();
}

// "-" clears a field, and so says no more than a blank.
bool NamesBinding(const MsgType::Subnet& sent) {
  const auto names = [](const std::string& text) { return !text.empty() && text != "-"; };
  return names(sent.serveruuid()) || names(sent.leader_nodeuuid()) || names(sent.os());
}

// Subnets' names are free text and may repeat. VMs join the network `default` unasked, so that is left to
// them.
StatusOr<std::string> NameForSubnet(core::Reader& reader, const std::string& project,
                                    const std::string& wanted) {
  if (core::CheckName(wanted, "").ok() && wanted != network::kDefaultNetwork) {
    ASSIGN_OR_RETURN(const std::optional<core::Resource> taken,
                     reader.Load(core::KeyFor<v1::Network>(project, wanted)));
    if (!taken) return wanted;
  }
  return "subnet-" + HexEncode(RandomBytes(4));
}

StatusOr<Effect> CreateSubnet(core::Transaction& txn, const MsgType::Subnet& sent,
                              const network::Policy& policy) {
  ASSIGN_OR_RETURN(const std::string project, ProjectOfGroup(txn, sent.groupid()));
  RETURN_IF_ERROR(txn.caller().Require(v1::EDITOR, project));
  for (const auto& [field, text] :
       {std::pair("networkIP", sent.networkip()), std::pair("netmask", sent.netmask()),
        std::pair("gateway", sent.gateway()), std::pair("next_server", sent.next_server()),
        std::pair("name_server", sent.name_server()), std::pair("subnet_name", sent.subnet_name())}) {
    if (Trim(text).empty()) return InvalidArgument("subnet.{} is missing", field);
  }
  RETURN_IF_ERROR(CheckReadOnly(sent, MsgType::Subnet(), {"UUID", "created_at"}));
  if (NamesBinding(sent))
    return InvalidArgument(
        "a new subnet has no serverUUID, leader_nodeUUID or OS; CreateServer gives it those");
  v1::Network network;
  network.mutable_metadata()->set_project(project);
  ASSIGN_OR_RETURN(*network.mutable_metadata()->mutable_name(),
                   NameForSubnet(txn, project, sent.subnet_name()));
  network.mutable_spec()->set_provisioning(true);
  RETURN_IF_ERROR(ApplySubnetFields(txn, sent, policy, std::nullopt, network));
  ASSIGN_OR_RETURN(network, txn.Create(network));
  ASSIGN_OR_RETURN(Effect effect, EffectOnSubnet<RpcHarp::ResCreateSubnet>(txn, network));
  effect.created = true;
  return effect;
}

bool HasWellFormedNames(const MsgType::Subnet& sent) {
  for (const std::string& server : {sent.next_server(), sent.name_server()}) {
    if (!server.empty() && !network::ParseIpv4(server)) return false;
  }
  std::string_view domain = Trim(sent.domain_name());
  if (domain.size() > 1 && domain.ends_with('.')) domain.remove_suffix(1);
  for (const std::string& label : Split(domain, '.')) {
    if (!core::CheckName(label, "domain_name").ok()) return false;
  }
  v1::Metadata metadata;
  metadata.set_display_name(sent.subnet_name());
  return core::CheckUserMetadata(metadata).ok();
}

// Whether the fields that no edit changes fit `edited`, or a new subnet if there is none.
StatusOr<bool> FitsItsSubnet(core::Reader& reader, const MsgType::Subnet& sent,
                             const std::optional<v1::Network>& edited) {
  ASSIGN_OR_RETURN(const Groups groups, Groups::Read(reader));
  MsgType::Subnet present;
  if (edited) {
    ASSIGN_OR_RETURN(present, ShowSubnet(reader, groups, *edited));
  } else if (groups.Project(sent.groupid()).ok()) {
    present.set_groupid(sent.groupid());
  }
  if (NamesBinding(sent) && !CheckReadOnly(sent, present, {"serverUUID", "leader_nodeUUID", "OS"}).ok())
    return false;
  return CheckReadOnly(sent, present, {"UUID", "groupID", "created_at"}).ok();
}

StatusOr<RpcHarp::ResValidCheckSubnet> ValidCheckSubnet(core::Reader& reader,
                                                        const RpcHarp::ReqValidCheckSubnet& request,
                                                        const network::Policy& policy) {
  const MsgType::Subnet& sent = request.subnet();
  std::optional<v1::Network> edited;
  std::optional<core::Key> replaced;
  if (request.isupdate()) {
    const StatusOr<v1::Network> found = SubnetByUuid(reader, sent.uuid(), v1::VIEWER);
    if (found.ok()) {
      edited = *found;
      replaced = core::KeyOf(*found);
    }
  }
  ASSIGN_OR_RETURN(
      const network::SubnetVerdict verdict,
      network::JudgeSubnet(reader, {sent.networkip(), sent.netmask(), sent.gateway()}, replaced, policy));
  RpcHarp::ResValidCheckSubnet response;
  response.set_errorcode(static_cast<int64_t>(verdict.fault));  // The faults are in the order of the codes.
  if (verdict.fault != network::SubnetFault::kNone) return response;
  // The original has no codes of their own for the other fields.
  ASSIGN_OR_RETURN(const bool fits, FitsItsSubnet(reader, sent, edited));
  if (!fits || !HasWellFormedNames(sent)) response.set_errorcode(kBadArgumentVerdict);
  return response;
}

StatusOr<RpcHarp::ResGetSubnet> GetSubnet(core::Reader& reader, const RpcHarp::ReqGetSubnet& request) {
  ASSIGN_OR_RETURN(const v1::Network network, SubnetByUuid(reader, request.uuid(), v1::VIEWER));
  return ReplyWithSubnet<RpcHarp::ResGetSubnet>(reader, network);
}

StatusOr<RpcHarp::ResGetSubnetByServer> GetSubnetByServer(core::Reader& reader,
                                                          const RpcHarp::ReqGetSubnetByServer& request) {
  const auto find = [&]() -> StatusOr<v1::Network> {
    ASSIGN_OR_RETURN(const v1::Server server, servers::GetServerByUid(reader, request.serveruuid()));
    ASSIGN_OR_RETURN(const auto bound, servers::FindServerOnNetwork(reader, servers::NetworkKeyOf(server)));
    if (!bound || bound->metadata().uid() != server.metadata().uid())
      return NotFound("server {} has no subnet", server.metadata().name());
    return reader.Get<v1::Network>(servers::NetworkKeyOf(server));
  };
  const StatusOr<v1::Network> network = find();
  // The original's Violin looks for these words.
  if (absl::IsNotFound(network.status()))
    return NotFound("{} (no rows in result set)", MessageOf(network.status()));
  RETURN_IF_ERROR(network);
  return ReplyWithSubnet<RpcHarp::ResGetSubnetByServer>(reader, *network);
}

StatusOr<RpcHarp::ResGetSubnetList> GetSubnetList(core::Reader& reader,
                                                  const RpcHarp::ReqGetSubnetList& request) {
  ASSIGN_OR_RETURN(std::vector<MsgType::Subnet> subnets, ListSubnets(reader, 0));
  RpcHarp::ResGetSubnetList response;
  RETURN_IF_ERROR(FillPage(std::move(subnets), request.subnet(), request.row(), request.page(),
                           *response.mutable_subnet()));
  return response;
}

StatusOr<RpcHarp::ResGetAvailableSubnetList> GetAvailableSubnetList(
    core::Reader& reader, const RpcHarp::ReqGetAvailableSubnetList& request) {
  RETURN_IF_ERROR(ProjectOfGroup(reader, request.groupid()));
  ASSIGN_OR_RETURN(const std::vector<MsgType::Subnet> subnets, ListSubnets(reader, request.groupid()));
  RpcHarp::ResGetAvailableSubnetList response;
  for (const MsgType::Subnet& subnet : subnets) {
    if (subnet.serveruuid().empty()) *response.add_subnet() = subnet;
  }
  return response;
}

StatusOr<RpcHarp::ResGetSubnetNum> GetSubnetNum(core::Reader& reader,
                                                const RpcHarp::ReqGetSubnetNum& request) {
  if (request.groupid() != 0) RETURN_IF_ERROR(ProjectOfGroup(reader, request.groupid()));
  ASSIGN_OR_RETURN(const std::vector<MsgType::Subnet> subnets, ListSubnets(reader, request.groupid()));
  RpcHarp::ResGetSubnetNum response;
  response.set_num(std::ssize(subnets));
  return response;
}

Status BindSubnet(core::Transaction& txn, const v1::Network& network, const MsgType::Subnet& sent) {
  if (sent.serveruuid().empty() || sent.leader_nodeuuid().empty())
    return InvalidArgument("give addresses or names to change, or both serverUUID and leader_nodeUUID");
  if (sent.serveruuid() == "-") {
    RETURN_IF_ERROR(servers::CheckUnbound(txn, network));
    return NamesBinding(sent) ? InvalidArgument("a subnet without a server has no leader_nodeUUID or OS")
                              : OkStatus();
  }
  ASSIGN_OR_RETURN(const v1::Server server, servers::GetServerByUid(txn, sent.serveruuid(), v1::EDITOR));
  RETURN_IF_ERROR(servers::ConfirmBinding(txn, network, server, sent.leader_nodeuuid()));
  if (sent.os().empty() || sent.os() == OsOf(server) || sent.os() == server.spec().image()) return OkStatus();
  return InvalidArgument("OS {} is not the server's, which is {}", Quote(sent.os()), OsOf(server));
}

StatusOr<v1::Network> EditSubnet(core::Transaction& txn, const v1::Network& network,
                                 const MsgType::Subnet& sent, const network::Policy& policy) {
  RETURN_IF_ERROR(servers::CheckUnbound(txn, network));
  if (NamesBinding(sent))
    return InvalidArgument("serverUUID, leader_nodeUUID and OS cannot be set along with addresses or names");
  const core::Key key = core::KeyOf(network);
  return txn.Update<v1::Network>(
      key, [&](v1::Network& edited) { return ApplySubnetFields(txn, sent, policy, key, edited); });
}

StatusOr<Effect> UpdateSubnet(core::Transaction& txn, const MsgType::Subnet& sent,
                              const network::Policy& policy) {
  ASSIGN_OR_RETURN(v1::Network network, SubnetByUuid(txn, sent.uuid(), v1::EDITOR));
  ASSIGN_OR_RETURN(const int64_t group, GroupOfProject(txn, network.metadata().project()));
  if (sent.groupid() != 0 && sent.groupid() != group)
    return InvalidArgument("a subnet cannot move to another group; create one there");
  MsgType::Subnet present;
  *present.mutable_created_at() = network.metadata().create_time();
  RETURN_IF_ERROR(CheckReadOnly(sent, present, {"created_at"}));
  const std::string edits = sent.networkip() + sent.netmask() + sent.gateway() + sent.next_server() +
                            sent.name_server() + sent.domain_name() + sent.subnet_name();
  if (edits.empty()) {
    RETURN_IF_ERROR(BindSubnet(txn, network, sent));
  } else {
    ASSIGN_OR_RETURN(network, EditSubnet(txn, network, sent, policy));
  }
  ASSIGN_OR_RETURN(auto response, ReplyWithSubnet<RpcHarp::ResUpdateSubnet>(txn, network));
  // A new leader takes its place only once both nodes have shut down.
  if (!response.subnet().serveruuid().empty())
    response.mutable_subnet()->set_leader_nodeuuid(ToLower(sent.leader_nodeuuid()));
  return Effect{response.SerializeAsString(), {core::KeyOf(network)}};
}

StatusOr<Effect> DeleteSubnet(core::Transaction& txn, const RpcHarp::ReqDeleteSubnet& request) {
  ASSIGN_OR_RETURN(const v1::Network network, SubnetByUuid(txn, request.uuid(), v1::EDITOR));
  RETURN_IF_ERROR(servers::CheckUnbound(txn, network));
  RETURN_IF_ERROR(txn.Delete(core::KeyOf(network)));
  return EffectOnSubnet<RpcHarp::ResDeleteSubnet>(txn, network);
}

StatusOr<Effect> CreateDhcpdConf(core::Transaction& txn, const RpcHarp::ReqCreateDHCPDConf& request) {
  ASSIGN_OR_RETURN(const v1::Network network, SubnetByUuid(txn, request.subnetuuid(), v1::EDITOR));
  ASSIGN_OR_RETURN(const v1::Server server, servers::StartNetworkBoot(txn, network));
  RpcHarp::ResCreateDHCPDConf response;
  response.set_result("leases and network boot are on for the nodes of server " + server.metadata().name());
  return Effect{response.SerializeAsString(), {core::KeyOf(network)}};
}

StatusOr<Effect> DeleteDhcpdConf(core::Transaction& txn, const RpcHarp::ReqDeleteDHCPDConf& request) {
  ASSIGN_OR_RETURN(const v1::Network network, SubnetByUuid(txn, request.subnetuuid(), v1::EDITOR));
  RETURN_IF_ERROR(network::SetLeases(txn, core::KeyOf(network), false));
  RpcHarp::ResDeleteDHCPDConf response;
  response.set_result("leases and network boot are off");
  return Effect{response.SerializeAsString(), {core::KeyOf(network)}};
}

}  // namespace

void AddSubnetMethods(HarpService& harp) {
  const network::Policy& policy = harp.policy();
  const ErrorCodes group_is_an_argument{.not_found = kHarp.bad_argument};
  const ErrorCodes in_use{.conflict = kHarpSubnetInUse};
  harp.Awaited<RpcHarp::ReqCreateSubnet>(
      "CreateSubnet",
      [&policy](core::Transaction& txn, const RpcHarp::ReqCreateSubnet& request) {
        return CreateSubnet(txn, request.subnet(), policy);
      },
      {.not_found = kHarp.bad_argument, .conflict = kHarpOperationFailed});
  harp.Query<RpcHarp::ReqValidCheckSubnet>(
      "ValidCheckSubnet", Permission::kEditor,
      [&policy](core::Reader& reader, const RpcHarp::ReqValidCheckSubnet& request) {
        return ValidCheckSubnet(reader, request, policy);
      });
  harp.Query<RpcHarp::ReqGetSubnet>("GetSubnet", Permission::kSignedIn, GetSubnet);
  harp.Query<RpcHarp::ReqGetSubnetByServer>("GetSubnetByServer", Permission::kSignedIn, GetSubnetByServer);
  harp.Query<RpcHarp::ReqGetSubnetList>("GetSubnetList", Permission::kSignedIn, GetSubnetList);
  harp.Query<RpcHarp::ReqGetAvailableSubnetList>("GetAvailableSubnetList", Permission::kSignedIn,
                                                 GetAvailableSubnetList, group_is_an_argument);
  harp.Query<RpcHarp::ReqGetSubnetNum>("GetSubnetNum", Permission::kSignedIn, GetSubnetNum,
                                       group_is_an_argument);
  harp.Awaited<RpcHarp::ReqUpdateSubnet>(
      "UpdateSubnet",
      [&policy](core::Transaction& txn, const RpcHarp::ReqUpdateSubnet& request) {
        return UpdateSubnet(txn, request.subnet(), policy);
      },
      in_use);
  harp.Awaited<RpcHarp::ReqDeleteSubnet>("DeleteSubnet", DeleteSubnet, in_use);
  harp.Awaited<RpcHarp::ReqCreateDHCPDConf>("CreateDHCPDConf", CreateDhcpdConf, {.conflict = kHarpDhcpFailed},
                                            kHarpDhcpFailed);
  harp.Awaited<RpcHarp::ReqDeleteDHCPDConf>("DeleteDHCPDConf", DeleteDhcpdConf, {}, kHarpDhcpFailed);
}

}  // namespace tutti::api::hcc
