// AdaptiveIPs and their pool. The *internal* range is the pool of floating IPs, and the *external* one is
// what a router further out translates it to.
#include "api/hcc/harp/service.h"
#include "api/hcc/identity.h"
#include "api/hcc/lists.h"
#include "cloud/network/floating_pool.h"
#include "cloud/network/machines.h"
#include "cloud/network/provisioning.h"
#include "cloud/servers/lookup.h"
#include "cloud/servers/public_address.h"
#include "hcc/harp.pb.h"

namespace tutti::api::hcc {
namespace {

using network::FloatingPool;

StatusOr<MsgType::AdaptiveIPSetting> ShowPoolSetting(core::Reader& reader, const network::Policy& policy) {
  ASSIGN_OR_RETURN(const records::FloatingPool stored, network::DescribeFloatingPool(reader, policy));
  ASSIGN_OR_RETURN(const FloatingPool pool, FloatingPool::Load(reader, policy));
  MsgType::AdaptiveIPSetting setting;
  setting.set_ext_ifaceip_address(stored.uplink_address());
  setting.set_netmask(network::NetmaskOfPrefix(stored.uplink_prefix()));
  setting.set_gateway_address(stored.uplink_gateway());
  setting.set_internal_startip_address(stored.first());
  setting.set_internal_endip_address(stored.last());
  setting.set_external_startip_address(stored.public_first());
  setting.set_external_endip_address(pool.PublicOf(pool.addresses().back()).ToString());
  return setting;
}

StatusOr<RpcHarp::ResCreateAdaptiveIPSetting> CreateAdaptiveIpSetting(core::Transaction& txn,
                                                                      const MsgType::AdaptiveIPSetting& sent,
                                                                      const network::Policy& policy) {
  const google::protobuf::Descriptor& type = *MsgType::AdaptiveIPSetting::descriptor();
  for (int index = 0; index < type.field_count(); ++index) {
    if (MsgType::AdaptiveIPSetting::GetReflection()->HasField(sent, type.field(index))) continue;
    return WithCode(InvalidArgument("{} is missing", type.field(index)->name()), kHarp.bad_argument);
  }
  const std::optional<int> prefix = network::PrefixOfNetmask(sent.netmask());
  if (!prefix) return InvalidArgument("{} is not a netmask, such as 255.255.255.0", Quote(sent.netmask()));
  records::FloatingPool pool;
  pool.set_uplink_address(sent.ext_ifaceip_address());
  pool.set_uplink_prefix(*prefix);
  pool.set_uplink_gateway(sent.gateway_address());
  pool.set_first(sent.internal_startip_address());
  pool.set_last(sent.internal_endip_address());
  pool.set_public_first(sent.external_startip_address());
  RETURN_IF_ERROR(network::SetFloatingPool(txn, pool, sent.external_endip_address(), policy));
  RpcHarp::ResCreateAdaptiveIPSetting response;
  ASSIGN_OR_RETURN(*response.mutable_adaptiveip_setting(), ShowPoolSetting(txn, policy));
  return response;
}

StatusOr<RpcHarp::ResGetAdaptiveIPSetting> GetAdaptiveIpSetting(core::Reader& reader,
                                                                const network::Policy& policy) {
  RpcHarp::ResGetAdaptiveIPSetting response;
  ASSIGN_OR_RETURN(*response.mutable_adaptiveip_setting(), ShowPoolSetting(reader, policy));
  return response;
}

StatusOr<RpcHarp::ResGetAdaptiveIPAvailableIPList> ListAvailableIps(core::Reader& reader,
                                                                    const network::Policy& policy) {
  ASSIGN_OR_RETURN(const FloatingPool pool, FloatingPool::Load(reader, policy));
  ASSIGN_OR_RETURN(const std::vector<IpAddress> free, pool.FreeAddresses(reader));
  RpcHarp::ResGetAdaptiveIPAvailableIPList response;
  MsgType::AdaptiveIPAvailableIPList& list = *response.mutable_adaptiveip_availableip_list();
  for (const IpAddress& address : free) list.add_available_ip(pool.PublicOf(address).ToString());
  return response;
}

StatusOr<MsgType::AdaptiveIPServer> ShowAdaptiveIp(core::Reader& reader, const FloatingPool& pool,
                                                   const v1::Server& server, const v1::FloatingIp& floating) {
  ASSIGN_OR_RETURN(const v1::Network subnet, reader.Get<v1::Network>(servers::NetworkKeyOf(server)));
  ASSIGN_OR_RETURN(const IpAddress leader, network::MachineAddress(subnet, 0));
  ASSIGN_OR_RETURN(const IpAddress address, IpAddress::Parse(floating.spec().address()));
  ASSIGN_OR_RETURN(const int64_t group, GroupOfProject(reader, server.metadata().project()));
  MsgType::AdaptiveIPServer shown;
  shown.set_serveruuid(server.metadata().uid());
  shown.set_groupid(group);
  shown.set_publicip(pool.PublicOf(address).ToString());
  shown.set_privateip(leader.ToString());
  shown.set_private_gateway(subnet.spec().ipv4_gateway());
  *shown.mutable_created_at() = floating.metadata().create_time();
  return shown;
}

// Newest first. Those outside the present pool are left out.
StatusOr<std::vector<MsgType::AdaptiveIPServer>> ListAdaptiveIps(core::Reader& reader,
                                                                 const network::Policy& policy) {
  ASSIGN_OR_RETURN(const FloatingPool pool, FloatingPool::Load(reader, policy));
  ASSIGN_OR_RETURN(const std::vector<v1::Server> all, reader.ListAll<v1::Server>());
  std::map<int64_t, MsgType::AdaptiveIPServer, std::greater<>> by_number;
  for (const v1::Server& server : all) {
    ASSIGN_OR_RETURN(const std::optional<v1::FloatingIp> floating,
                     servers::FindPublicAddress(reader, server));
    if (!floating || !pool.Contains(IpAddress::Parse(floating->spec().address()).value_or(IpAddress())))
      continue;
    ASSIGN_OR_RETURN(by_number[floating->metadata().number()],
                     ShowAdaptiveIp(reader, pool, server, *floating));
  }
  std::vector<MsgType::AdaptiveIPServer> listed;
  listed.reserve(by_number.size());
  for (auto& [number, shown] : by_number) listed.emplace_back(std::move(shown)).set_status("Using");
  return listed;
}

StatusOr<Effect> CreateAdaptiveIp(core::Transaction& txn, const RpcHarp::ReqCreateAdaptiveIPServer& request,
                                  const network::Policy& policy) {
  if (request.serveruuid().empty()) return InvalidArgument("serverUUID is missing");
  ASSIGN_OR_RETURN(const v1::Server server, servers::GetServerByUid(txn, request.serveruuid(), v1::EDITOR));
  if (request.publicip().empty()) return InvalidArgument("publicIP is missing");
  ASSIGN_OR_RETURN(const int64_t group, GroupOfProject(txn, server.metadata().project()));
  if (request.groupid() != 0 && request.groupid() != group)
    return InvalidArgument("groupID is {}, but the server is in group {}", request.groupid(), group);
  if (server.status().members().empty())
    return WithCode(FailedPrecondition("server {} has no nodes on a subnet", server.metadata().name()),
                    kHarpServerHasNoSubnet);
  ASSIGN_OR_RETURN(const FloatingPool pool, FloatingPool::Load(txn, policy));
  const std::optional<IpAddress> seen = network::ParseIpv4(request.publicip());
  const std::optional<IpAddress> address = seen ? pool.FromPublic(*seen) : std::nullopt;
  if (!address) {
    return WithCode(
        InvalidArgument(
            "publicIP {} is not in the external range; GetAdaptiveIPAvailableIPList has those that are",
            Quote(request.publicip())),
        kHarpBadAddress);
  }
  ASSIGN_OR_RETURN(const v1::FloatingIp floating, servers::AddPublicAddress(txn, server, *address));
  RpcHarp::ResCreateAdaptiveIPServer response;
  ASSIGN_OR_RETURN(*response.mutable_adaptiveip_server(), ShowAdaptiveIp(txn, pool, server, floating));
  return Effect{response.SerializeAsString(), {core::KeyOf(floating)}, true};
}

StatusOr<RpcHarp::ResGetAdaptiveIPServer> GetAdaptiveIp(core::Reader& reader,
                                                        const RpcHarp::ReqGetAdaptiveIPServer& request,
                                                        const network::Policy& policy) {
  ASSIGN_OR_RETURN(const v1::Server server, servers::GetServerByUid(reader, request.serveruuid()));
  ASSIGN_OR_RETURN(const std::optional<v1::FloatingIp> floating, servers::FindPublicAddress(reader, server));
  if (!floating) return NotFound("server {} has no AdaptiveIP", server.metadata().name());
  ASSIGN_OR_RETURN(const FloatingPool pool, FloatingPool::Load(reader, policy));
  RpcHarp::ResGetAdaptiveIPServer response;
  ASSIGN_OR_RETURN(*response.mutable_adaptiveip_server(), ShowAdaptiveIp(reader, pool, server, *floating));
  return response;
}

StatusOr<RpcHarp::ResGetAdaptiveIPServerList> GetAdaptiveIpList(
    core::Reader& reader, const RpcHarp::ReqGetAdaptiveIPServerList& request, const network::Policy& policy) {
  ASSIGN_OR_RETURN(std::vector<MsgType::AdaptiveIPServer> all, ListAdaptiveIps(reader, policy));
  RpcHarp::ResGetAdaptiveIPServerList response;
  RETURN_IF_ERROR(FillPage(std::move(all), request.adaptiveip_server(), request.row(), request.page(),
                           *response.mutable_adaptiveip_server()));
  return response;
}

StatusOr<RpcHarp::ResGetAdaptiveIPServerNum> CountAdaptiveIps(
    core::Reader& reader, const RpcHarp::ReqGetAdaptiveIPServerNum& request, const network::Policy& policy) {
  RETURN_IF_ERROR(ProjectOfGroup(reader, request.groupid()));
  ASSIGN_OR_RETURN(const std::vector<MsgType::AdaptiveIPServer> all, ListAdaptiveIps(reader, policy));
  RpcHarp::ResGetAdaptiveIPServerNum response;
  response.set_num(std::ranges::count(all, request.groupid(), &MsgType::AdaptiveIPServer::groupid));
  return response;
}

StatusOr<Effect> DeleteAdaptiveIp(core::Transaction& txn, const RpcHarp::ReqDeleteAdaptiveIPServer& request) {
  ASSIGN_OR_RETURN(const v1::Server server, servers::GetServerByUid(txn, request.serveruuid(), v1::EDITOR));
  ASSIGN_OR_RETURN(const std::optional<v1::FloatingIp> floating, servers::RemovePublicAddress(txn, server));
  RpcHarp::ResDeleteAdaptiveIPServer response;
  response.set_serveruuid(server.metadata().uid());
  Effect effect{response.SerializeAsString()};
  if (floating) effect.keys.push_back(core::KeyOf(*floating));
  return effect;
}

// Gives a handler the policy as its last argument.
template <class Handler>
auto WithPolicy(Handler handler, const network::Policy& policy) {
  return [handler, &policy](auto& access, const auto& request) { return handler(access, request, policy); };
}

}  // namespace

void AddAdaptiveIpMethods(HarpService& harp) {
  const network::Policy& policy = harp.policy();
  harp.Mutation<RpcHarp::ReqCreateAdaptiveIPSetting>(
      "CreateAdaptiveIPSetting", Permission::kAdministrator,
      [&policy](core::Transaction& txn, const RpcHarp::ReqCreateAdaptiveIPSetting& request) {
        return CreateAdaptiveIpSetting(txn, request.adaptiveip_setting(), policy);
      },
      {.bad_argument = kHarpOperationFailed, .conflict = kHarpOperationFailed});
  harp.Query<MsgType::Empty>("GetAdaptiveIPSetting", Permission::kAdministrator,
                             [&policy](core::Reader& reader, const MsgType::Empty&) {
                               return GetAdaptiveIpSetting(reader, policy);
                             });
  harp.Query<MsgType::Empty>(
      "GetAdaptiveIPAvailableIPList", Permission::kSignedIn,
      [&policy](core::Reader& reader, const MsgType::Empty&) { return ListAvailableIps(reader, policy); });
  harp.Awaited<RpcHarp::ReqCreateAdaptiveIPServer>(
      "CreateAdaptiveIPServer", WithPolicy(CreateAdaptiveIp, policy),
      {.not_found = kHarpServerHasNoSubnet, .exists = kHarpTakenOrMissing, .conflict = kHarpOperationFailed});
  harp.Query<RpcHarp::ReqGetAdaptiveIPServer>("GetAdaptiveIPServer", Permission::kSignedIn,
                                              WithPolicy(GetAdaptiveIp, policy));
  harp.Query<RpcHarp::ReqGetAdaptiveIPServerList>("GetAdaptiveIPServerList", Permission::kSignedIn,
                                                  WithPolicy(GetAdaptiveIpList, policy));
  harp.Query<RpcHarp::ReqGetAdaptiveIPServerNum>("GetAdaptiveIPServerNum", Permission::kSignedIn,
                                                 WithPolicy(CountAdaptiveIps, policy),
                                                 {.not_found = kHarp.bad_argument});
  harp.Awaited<RpcHarp::ReqDeleteAdaptiveIPServer>("DeleteAdaptiveIPServer", DeleteAdaptiveIp);
}

}  // namespace tutti::api::hcc
