#include "reconcile/servers/observer.h"

#include <algorithm>
#include <map>

#include "base/crypto.h"
#include "cloud/core/timestamps.h"
#include "cloud/metal/power.h"
#include "cloud/servers/parts.h"
#include "cloud/servers/state.h"
#include "tutti/v1/iscsi.pb.h"

namespace tutti::reconcile {
namespace {

using servers::Member;

struct Errand {
  std::string member_uid;
  agent::NodeEndpoint node;
  guest::NodeConfig config;
};

struct VisitPlan {
  std::vector<Errand> errands;
  std::optional<agent::NodeEndpoint> leader;
};

std::string DigestOfConfig(const guest::NodeConfig& config) { return Sha256(config.SerializeAsString()); }

// By the members' uids. The leader has none while its LUNs are changing, as it would look for them too early.
StatusOr<std::map<std::string, guest::NodeConfig>> NodeConfigs(core::Reader& reader, const core::Key& key) {
  ASSIGN_OR_RETURN(const auto server, reader.GetWithSecrets<v1::Server>(key));
  std::map<std::string, guest::NodeConfig> configs;
  if (server.status().members().empty()) return configs;
  ASSIGN_OR_RETURN(const auto target, reader.Find<v1::IscsiTarget>(servers::TargetKeyOf(server)));
  guest::NodeConfig common;
  common.set_server_uid(server.metadata().uid());
  common.set_user_data(server.spec().user_data());
  *common.mutable_ssh_public_keys() = server.spec().ssh_keys();
  if (!server.status().public_key().empty()) common.add_ssh_public_keys(server.status().public_key());
  for (const Member& member : server.status().members()) {
    if (member.stage() == Member::LEAVING) continue;
    guest::Peer& peer = *common.add_peers();
    peer.set_index(member.number());
    peer.set_host_name(servers::HostNameOf(server, member.number()));
    peer.set_address(member.address());
  }
  for (const Member& member : server.status().members()) {
    const bool leads = member.number() == servers::kLeaderNumber;
    if (leads && (!target || core::IsUnsteady(target->status().phase()))) continue;
    guest::NodeConfig& config = configs[member.uid()] = common;
    config.set_index(member.number());
    if (!leads) continue;
    for (const v1::Lun& lun : target->spec().luns()) {
      if (std::ranges::count(server.spec().volumes(), lun.volume()) > 0) config.add_data_luns(lun.number());
    }
  }
  return configs;
}

bool MayAnswer(const Member& member, const v1::Node& node) {
  if (node.status().power() != v1::Node::ON) return false;
  return member.stage() == Member::JOINED ||
         (member.stage() == Member::BOOTING && metal::ActionOutcome(node).has_value());
}

StatusOr<VisitPlan> PlanVisit(core::Reader& reader, const ServerView& view) {
  ASSIGN_OR_RETURN(const auto configs, NodeConfigs(reader, core::KeyOf(view.server)));
  VisitPlan plan;
  for (const Member& member : view.server.status().members()) {
    if (!MayAnswer(member, view.NodeOf(member))) continue;
    ASSIGN_OR_RETURN(const auto endpoint, servers::AccessTo(reader, view.server, member.node()));
    if (member.number() == servers::kLeaderNumber && member.stage() == Member::JOINED) plan.leader = endpoint;
    const auto config = configs.find(member.uid());
    if (config != configs.end() && !view.informed.contains(member.uid()))
      plan.errands.push_back({member.uid(), endpoint, config->second});
  }
  return plan;
}

std::string VisitNodes(const NodeLinks& links, const VisitPlan& plan, const CancelToken& cancel) {
  records::ServerVisit visit;
  for (const Errand& errand : plan.errands) {
    if (cancel.cancelled()) break;
    // A node that is not up yet is found out sooner this way than by the call's own timeout.
    Status told = links.dial(errand.node, agent::kPort).status();
    if (told.ok()) told = links.agents.Configure(errand.node, errand.config).status();
    if (told.ok()) {
      (*visit.mutable_told())[errand.member_uid] = DigestOfConfig(errand.config);
    } else {
      (*visit.mutable_errors())[errand.member_uid] = MessageOf(told);
    }
  }
  visit.set_ssh(plan.leader && links.dial(*plan.leader, servers::kSshPort).ok());
  visit.set_vnc(visit.ssh() && links.dial(*plan.leader, servers::kVncPort).ok());
  return visit.SerializeAsString();
}

void MergeVisit(const records::ServerVisit& visit, const ServerView& view, Time now,
                servers::Record& record) {
  records::ServerVisit& seen = *record.mutable_seen();
  for (const Member& member : view.server.status().members()) {
    const std::string& uid = member.uid();
    if (visit.errors().contains(uid)) (*seen.mutable_errors())[uid] = visit.errors().at(uid);
    if (!visit.told().contains(uid)) continue;
    (*seen.mutable_told())[uid] = visit.told().at(uid);
    seen.mutable_errors()->erase(uid);
  }
  const bool rebooted = !view.nodes.empty() && core::FromTimestamp(record.ssh_time()) <
                                                   core::FromTimestamp(view.nodes[0].status().power_time());
  if (visit.ssh() && (!seen.ssh() || rebooted)) *record.mutable_ssh_time() = core::ToTimestamp(now);
  seen.set_ssh(visit.ssh());
  seen.set_vnc(visit.vnc());
}

// In one transaction, so that the state is that of the spec and the members as they are by then.
Status RecordObservation(core::Transaction& txn, const core::Key& key,
                         const std::optional<records::ServerVisit>& visit, const servers::Policy& policy) {
  ASSIGN_OR_RETURN(ServerView view, ServerView::Read(txn, key));
  if (visit) {
    RETURN_IF_ERROR(servers::EditServer(txn, view.server, [&](v1::ServerStatus&, servers::Record& record) {
      MergeVisit(*visit, view, txn.now(), record);
    }));
    ASSIGN_OR_RETURN(view, ServerView::Read(txn, key));
  }
  const Member* const leader = servers::LeaderOf(view.server);
  const auto show = [&](v1::ServerStatus& status, servers::Record& record) {
    if (leader != nullptr && view.informed.contains(leader->uid()))
      record.set_installed_key(status.public_key());
    servers::EnterState(status, servers::StateOf(view.server, record, view.nodes, policy, txn.now()),
                        txn.now());
  };
  return servers::EditServer(txn, view.server, show).status();
}

}  // namespace

StatusOr<ServerView> ServerView::Read(core::Reader& reader, const core::Key& key) {
  ServerView view;
  ASSIGN_OR_RETURN(view.server, reader.Get<v1::Server>(key));
  ASSIGN_OR_RETURN(view.record, servers::RecordOf(reader, view.server));
  ASSIGN_OR_RETURN(const auto configs, NodeConfigs(reader, key));
  const auto& told = view.record.seen().told();
  for (const Member& member : view.server.status().members()) {
    ASSIGN_OR_RETURN(view.nodes.emplace_back(), reader.Get<v1::Node>(metal::NodeKey(member.node())));
    const std::string& uid = member.uid();
    if (configs.contains(uid) && told.contains(uid) && told.at(uid) == DigestOfConfig(configs.at(uid)))
      view.informed.insert(uid);
  }
  return view;
}

const v1::Node& ServerView::NodeOf(const Member& member) const {
  return *std::ranges::find_if(nodes,
                               [&](const v1::Node& node) { return node.metadata().name() == member.node(); });
}

StatusOr<ServerView> ObserveServer(Pass& pass, const NodeLinks& links, const servers::Policy& policy) {
  ASSIGN_OR_RETURN(ServerView view, ServerView::Read(pass.reader(), pass.key()));
  ASSIGN_OR_RETURN(VisitPlan plan, PlanVisit(pass.reader(), view));
  const auto result =
      pass.RunJob("visit", [links, plan = std::move(plan)](const JobContext& job) -> StatusOr<std::string> {
        return VisitNodes(links, plan, job.cancel);
      });
  std::optional<records::ServerVisit> visit;
  if (result && result->ok()) visit.emplace().ParseFromString(**result);
  RETURN_IF_ERROR(
      pass.Commit([&](core::Transaction& txn) { return RecordObservation(txn, pass.key(), visit, policy); }));
  ASSIGN_OR_RETURN(view, ServerView::Read(pass.reader(), pass.key()));
  view.just_visited = visit.has_value();
  return view;
}

}  // namespace tutti::reconcile
