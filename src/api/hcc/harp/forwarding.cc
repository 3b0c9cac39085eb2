// Port forwardings of AdaptiveIPs, and the traffic of servers.
#include "api/hcc/harp/service.h"
#include "api/hcc/identity.h"
#include "api/hcc/lists.h"
#include "api/hcc/metadata.h"
#include "api/hcc/units.h"
#include "api/transport/read_only.h"
#include "cloud/core/days.h"
#include "cloud/servers/lookup.h"
#include "cloud/servers/public_address.h"
#include "hcc/harp.pb.h"

namespace tutti::api::hcc {
namespace {

// In place of a server's UUID, it means the management host itself.
constexpr std::string_view kMasterHost = "master";

StatusOr<v1::Server> ServerOfForwarding(core::Reader& reader, const MsgType::PortForwarding& sent,
                                        v1::Role role) {
  if (sent.serveruuid().empty()) return InvalidArgument("portForwarding.serverUUID is missing");
  if (sent.serveruuid() == kMasterHost) {
    return InvalidArgument(
        "serverUUID \"master\" is not supported: Tutti closes no port of the host, and leaves its firewall "
        "to the operator");
  }
  return servers::GetServerByUid(reader, sent.serveruuid(), role);
}

MsgType::PortForwarding ShowForwarding(const v1::Server& server, const v1::PortForward& forward) {
  MsgType::PortForwarding shown;
  shown.set_serveruuid(server.metadata().uid());
  shown.set_forwardtcp(forward.spec().protocol() != v1::PortForwardSpec::UDP);
  shown.set_forwardudp(forward.spec().protocol() != v1::PortForwardSpec::TCP);
  shown.set_external_port(forward.spec().external_port());
  shown.set_internal_port(forward.spec().target_port());
  shown.set_description(AnnotationOf(forward.metadata(), kDescriptionAnnotation));
  return shown;
}

StatusOr<int> ForwardedPortNumber(int64_t number, const char* field) {
  if (number < 1 || number > 65535)
    return InvalidArgument("{} is {}, and must be from 1 to 65535", field, number);
  return static_cast<int>(number);
}

StatusOr<Effect> CreatePortForwarding(core::Transaction& txn,
                                      const RpcHarp::ReqCreatePortForwarding& request) {
  const MsgType::PortForwarding& sent = request.portforwarding();
  ASSIGN_OR_RETURN(const v1::Server server, ServerOfForwarding(txn, sent, v1::EDITOR));
  if (!sent.forwardtcp() && !sent.forwardudp()) return InvalidArgument("set forwardTCP, forwardUDP or both");
  if (sent.description().empty()) return InvalidArgument("portForwarding.description is missing");
  ASSIGN_OR_RETURN(const int external, ForwardedPortNumber(sent.external_port(), "external_port"));
  ASSIGN_OR_RETURN(const int internal, ForwardedPortNumber(sent.internal_port(), "internal_port"));
  v1::PortForward forward;
  (*forward.mutable_metadata()->mutable_annotations())[kDescriptionAnnotation] = sent.description();
  v1::PortForwardSpec& spec = *forward.mutable_spec();
  spec.set_external_port(external);
  spec.set_target_port(internal);
  spec.set_protocol(sent.forwardtcp() ? v1::PortForwardSpec::TCP : v1::PortForwardSpec::UDP);
  if (sent.forwardtcp() && sent.forwardudp()) spec.set_protocol(v1::PortForwardSpec::TCP_AND_UDP);
  ASSIGN_OR_RETURN(const v1::PortForward made, servers::AddForward(txn, server, forward));
  RpcHarp::ResCreatePortForwarding response;
  *response.mutable_portforwarding() = ShowForwarding(server, made);
  return Effect{response.SerializeAsString(), {core::KeyOf(made)}, true};
}

StatusOr<RpcHarp::ResGetPortForwardingList> GetPortForwardingList(
    core::Reader& reader, const RpcHarp::ReqGetPortForwardingList& request) {
  const MsgType::PortForwarding& pattern = request.portforwarding();
  RpcHarp::ResGetPortForwardingList response;
  if (pattern.serveruuid() == kMasterHost) return response;
  const StatusOr<v1::Server> server = ServerOfForwarding(reader, pattern, v1::VIEWER);
  if (absl::IsNotFound(server.status())) return response;  // It is a filter, which nothing matches.
  RETURN_IF_ERROR(server);
  ASSIGN_OR_RETURN(const std::vector<v1::PortForward> forwards, servers::ForwardsOf(reader, *server));
  std::vector<MsgType::PortForwarding> all;
  for (const v1::PortForward& forward : forwards) {
    MsgType::PortForwarding shown = ShowForwarding(*server, forward);
    const bool same_protocols =
        shown.forwardtcp() == pattern.forwardtcp() && shown.forwardudp() == pattern.forwardudp();
    if (same_protocols || (!pattern.forwardtcp() && !pattern.forwardudp())) all.push_back(std::move(shown));
  }
  RETURN_IF_ERROR(
      FillPage(std::move(all), pattern, request.row(), request.page(), *response.mutable_portforwarding()));
  return response;
}

StatusOr<Effect> DeletePortForwarding(core::Transaction& txn,
                                      const RpcHarp::ReqDeletePortForwarding& request) {
  const MsgType::PortForwarding& sent = request.portforwarding();
  ASSIGN_OR_RETURN(const v1::Server server, ServerOfForwarding(txn, sent, v1::EDITOR));
  RETURN_IF_ERROR(ForwardedPortNumber(sent.external_port(), "external_port"));
  ASSIGN_OR_RETURN(const std::vector<v1::PortForward> forwards, servers::ForwardsOf(txn, server));
  for (const v1::PortForward& forward : forwards) {
    if (forward.spec().external_port() != sent.external_port()) continue;
    RETURN_IF_ERROR(CheckReadOnlyExcept(sent, ShowForwarding(server, forward), {"serverUUID"}));
  }
  ASSIGN_OR_RETURN(std::vector<core::Key> removed,
                   servers::RemoveForwards(txn, server, sent.external_port()));
  RpcHarp::ResDeletePortForwarding response;
  response.set_serveruuid(server.metadata().uid());
  return Effect{response.SerializeAsString(), std::move(removed)};
}

StatusOr<RpcHarp::ResGetTraffic> GetTraffic(core::Reader& reader, const RpcHarp::ReqGetTraffic& request) {
  if (request.serveruuid().empty()) return InvalidArgument("serverUUID is missing");
  ASSIGN_OR_RETURN(const v1::Server server, servers::GetServerByUid(reader, request.serveruuid()));
  ASSIGN_OR_RETURN(const Day day, Annotate(ParseShortDay(request.day()), "day"));
  ASSIGN_OR_RETURN(std::optional<core::Footprint> sums,
                   core::MeasuredOn(reader, server.metadata().uid(), day));
  if (!sums) return NotFound("server {} had no traffic on {}", server.metadata().name(), FormatDay(day));
  ASSIGN_OR_RETURN(const int64_t group, GroupOfProject(reader, server.metadata().project()));
  RpcHarp::ResGetTraffic response;
  MsgType::Traffic& traffic = *response.mutable_traffic();
  traffic.set_serveruuid(server.metadata().uid());
  traffic.set_groupid(group);
  traffic.set_day(FormatShortDay(day));
  traffic.set_txkb((*sums)[std::string(core::kSentBytes)] / kKiB);
  traffic.set_rxkb((*sums)[std::string(core::kReceivedBytes)] / kKiB);
  return response;
}

}  // namespace

void AddForwardingMethods(HarpService& harp) {
  const ErrorCodes taken_or_missing{
      .not_found = kHarpTakenOrMissing, .exists = kHarpTakenOrMissing, .conflict = kHarpTakenOrMissing};
  harp.Awaited<RpcHarp::ReqCreatePortForwarding>("CreatePortForwarding", CreatePortForwarding,
                                                 taken_or_missing);
  harp.Query<RpcHarp::ReqGetPortForwardingList>("GetPortForwardingList", Permission::kSignedIn,
                                                GetPortForwardingList);
  harp.Awaited<RpcHarp::ReqDeletePortForwarding>("DeletePortForwarding", DeletePortForwarding,
                                                 taken_or_missing);
  harp.Query<RpcHarp::ReqGetTraffic>("GetTraffic", Permission::kSignedIn, GetTraffic);
}

}  // namespace tutti::api::hcc
