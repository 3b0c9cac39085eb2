#include "reconcile/servers/workflow.h"

#include <algorithm>

#include "base/units.h"
#include "cloud/core/timestamps.h"
#include "cloud/metal/power.h"
#include "cloud/servers/members.h"
#include "cloud/servers/parts.h"
#include "cloud/servers/state.h"
#include "tutti/v1/iscsi.pb.h"
#include "tutti/v1/network.pb.h"
#include "tutti/v1/storage.pb.h"

namespace tutti::reconcile {
namespace {

Outcome StepFailed(std::string_view doing, const Status& cause) {
  return Outcome::Failed(Annotate(cause, doing));
}

template <class R>
StatusOr<std::optional<Outcome>> AwaitPart(core::Reader& reader, const core::Key& key,
                                           const std::string& doing) {
  ASSIGN_OR_RETURN(const auto part, reader.Find<R>(key));
  if (!part || core::IsDeleting(*part)) return StepFailed(doing, NotFound("{} is gone", key.ToString()));
  if (part->status().phase() == v1::FAILED)
    return StepFailed(doing, Unavailable("{}", part->status().reason()));
  if (core::IsReady(*part)) return std::nullopt;
  return Outcome::Wait(doing);
}

}  // namespace

StatusOr<Outcome> ServerWorkflow::Advance() {
  using W = ServerWorkflow;
  return Run({&W::DismissNewcomers, &W::FreeLeavers, &W::EquipMembers, &W::EndHandover, &W::AwaitStorage,
              &W::BindNetwork, &W::BootMembers, &W::DismissUnwanted, &W::BeginHandover, &W::InformMembers,
              &W::DeleteSpareRoots, &W::FinishCreation});
}

StatusOr<Outcome> ServerWorkflow::Undo() {
  using W = ServerWorkflow;
  if (view_.record.created()) return Run({&W::DismissNewcomers, &W::FreeLeavers});
  return Run({&W::DismissUnwanted, &W::FreeLeavers, &W::DeleteParts});
}

StatusOr<Outcome> ServerWorkflow::Dismantle() {
  return Run({&ServerWorkflow::DismissUnwanted, &ServerWorkflow::FreeLeavers});
}

Status ServerWorkflow::LookAfter() {
  using W = ServerWorkflow;
  RETURN_IF_ERROR(DeleteSpareRoots());
  return Run({&W::EndHandover, &W::BindNetwork, &W::BootMembers, &W::ReplaceLostLeader}).status();
}

StatusOr<Outcome> ServerWorkflow::Run(std::initializer_list<Phase> phases) {
  for (const Phase phase : phases) {
    ASSIGN_OR_RETURN(std::optional<Outcome> outcome, (this->*phase)());
    if (outcome) return *std::move(outcome);
  }
  return Outcome::Done();
}

Outcome ServerWorkflow::Poll(std::string reason) const {
  return Outcome::Wait(std::move(reason), policy_.check_interval_while_booting());
}

bool ServerWorkflow::IsWanted(const Member& member) const {
  if (core::IsDeleting(server_)) return false;
  if (servers::IsAbandoned(server_, view_.record)) return view_.record.created() && member.established();
  return std::ranges::count(server_.spec().nodes(), member.node()) > 0;
}

// They hold no data, so they need not wait for their successors.
ServerWorkflow::Progress ServerWorkflow::DismissNewcomers() {
  for (const Member& member : server_.status().members()) {
    if (!IsWanted(member) && !member.established() && member.stage() != Member::LEAVING)
      return Take("dismissed", "powering off", member, servers::Dismiss);
  }
  return std::nullopt;
}

ServerWorkflow::Progress ServerWorkflow::DismissUnwanted() {
  for (const Member& member : server_.status().members()) {
    if (!IsWanted(member) && member.stage() != Member::LEAVING)
      return Take("dismissed", "powering off", member, servers::Dismiss);
  }
  return std::nullopt;
}

ServerWorkflow::Progress ServerWorkflow::FreeLeavers() {
  std::optional<Outcome> waiting;
  for (const Member& member : server_.status().members()) {
    if (member.stage() != Member::LEAVING) continue;
    const v1::Node& node = view_.NodeOf(member);
    const std::optional<Status> off = metal::ActionOutcome(node);
    if (!off) {
      waiting = Outcome::Wait("powering off node " + member.node());
    } else if (off->ok() && node.status().power() == v1::Node::ON) {
      return Take("dismissed", "powering off", member, servers::Dismiss);  // Somebody switched it on again.
    } else {
      // A dead BMC must not keep the server for ever. The node loses its root and its lease all the same.
      if (!off->ok()) pass_.Log(fmt::format("node {} may still be on: {}", member.node(), MessageOf(*off)));
      return Take("freed", "freeing", member, servers::Free);
    }
  }
  return waiting;
}

ServerWorkflow::Progress ServerWorkflow::EquipMembers() {
  for (const Member& member : server_.status().members()) {
    if (member.root_volume().empty())
      return Take("equipped", "cloning the image for", member, servers::Equip);
  }
  return std::nullopt;
}

ServerWorkflow::Progress ServerWorkflow::EndHandover() {
  bool moving = false;
  for (const Member& member : server_.status().members()) {
    if (member.stage() != Member::CHANGING_ROLE) continue;
    moving = true;
    const std::string doing = fmt::format("shutting down node {} to change the leader", member.node());
    const std::optional<Status> off = metal::ActionOutcome(view_.NodeOf(member));
    if (!off) return Outcome::Wait(doing);
    // Removing it is the way out when its BMC stays dead.
    if (!off->ok() && !IsWanted(member)) return Take("dismissed", "powering off", member, servers::Dismiss);
    // Two nodes must never have the data volumes at once.
    if (!off->ok()) return StepFailed(doing, *off);
  }
  if (!moving) return std::nullopt;
  return Take("handed-over", "changing the leader", servers::EndHandover);
}

ServerWorkflow::Progress ServerWorkflow::AwaitStorage() {
  std::optional<Outcome> waiting;
  for (const std::string& name : servers::VolumesOf(server_)) {
    const auto& members = server_.status().members();
    const auto owner = std::ranges::find(members, name, &Member::root_volume);
    const std::string doing =
        owner == members.end() ? "making volume " + name : "cloning the image for node " + owner->node();
    ASSIGN_OR_RETURN(
        auto outcome,
        AwaitPart<v1::Volume>(pass_.reader(), core::KeyFor<v1::Volume>(pass_.key().project, name), doing));
    if (outcome && outcome->type == Outcome::Type::kFailed) return outcome;
    if (!waiting) waiting = std::move(outcome);
  }
  if (waiting) return waiting;
  return AwaitPart<v1::IscsiTarget>(pass_.reader(), servers::TargetKeyOf(server_), "exporting the volumes");
}

ServerWorkflow::Progress ServerWorkflow::BindNetwork() {
  const std::string doing = "binding network " + server_.spec().network();
  bool placed = false;
  const Status result = CommitUnlessStale([&](core::Transaction& txn, const v1::Server& server) -> Status {
    ASSIGN_OR_RETURN(placed, servers::MatchPorts(txn, server));
    return OkStatus();
  });
  if (IsRefusal(result)) return StepFailed(doing, result);
  RETURN_IF_ERROR(result);
  if (placed) return std::nullopt;
  RETURN_IF_ERROR(pass_.Step("binding"));
  for (const Member& member : server_.status().members()) {
    ASSIGN_OR_RETURN(const auto port, pass_.reader().Find<v1::Port>(pass_.key().project, member.port()));
    if (port && port->status().phase() == v1::FAILED)
      return StepFailed(doing, Unavailable("{}", port->status().reason()));
  }
  return Poll(doing);
}

ServerWorkflow::Progress ServerWorkflow::BootMembers() {
  std::optional<Outcome> waiting;
  for (const Member& member : server_.status().members()) {
    const bool starting = member.stage() == Member::PREPARING;
    if (!IsWanted(member) || (!starting && member.stage() != Member::BOOTING)) continue;
    ASSIGN_OR_RETURN(std::optional<Outcome> outcome, starting ? StartMember(member) : WatchBoot(member));
    if (!outcome) continue;
    // After a step the view is out of date.
    if (outcome->type == Outcome::Type::kFailed || outcome->again_in == 0s) return outcome;
    if (!waiting) waiting = std::move(outcome);
  }
  return waiting;
}

ServerWorkflow::Progress ServerWorkflow::StartMember(const Member& member) {
  const std::string doing = "powering off node " + member.node();
  const std::optional<Status> off = metal::ActionOutcome(view_.NodeOf(member));
  if (!off) return Outcome::Wait(doing);
  if (!off->ok() && !member.established()) return StepFailed(doing, *off);
  const Member* const leader = servers::LeaderOf(server_);
  if (leader != nullptr && leader != &member && IsWanted(*leader) && leader->stage() != Member::JOINED) {
    ASSIGN_OR_RETURN(const bool leader_boots, HasAskedToBoot(*leader));
    if (!leader_boots) return Poll("booting node " + leader->node());
  }
  return Take("powered-on", "powering on", member, servers::PowerOn);
}

ServerWorkflow::Progress ServerWorkflow::WatchBoot(const Member& member) {
  if (view_.informed.contains(member.uid())) return Take("joined", "booting", member, servers::Admit);
  const std::optional<Status> on = metal::ActionOutcome(view_.NodeOf(member));
  if (!on) return Outcome::Wait("powering on node " + member.node());
  if (!on->ok()) return StepFailed("powering on node " + member.node(), *on);

  const std::string doing = "booting node " + member.node();
  if (!view_.just_visited) return Poll(doing);
  const Duration waited = pass_.reader().now() - core::FromTimestamp(member.stage_time());
  ASSIGN_OR_RETURN(const bool asked, HasAskedToBoot(member));
  if (!asked && waited > policy_.network_boot_timeout) {
    return StepFailed(doing,
                      DeadlineExceeded("it did not ask for a network boot within {}; check that the card {} "
                                       "is on the provisioning network, and that PXE is enabled for it",
                                       FormatDuration(policy_.network_boot_timeout),
                                       view_.NodeOf(member).status().pxe_mac()));
  }
  if (waited <= policy_.boot_timeout) return Poll(doing);
  return StepFailed(doing, DeadlineExceeded("tutti-guest did not answer within {}; is {} a server image?{}",
                                            FormatDuration(policy_.boot_timeout), server_.spec().image(),
                                            LastErrorOf(member)));
}

StatusOr<bool> ServerWorkflow::HasAskedToBoot(const Member& member) {
  ASSIGN_OR_RETURN(const auto port, pass_.reader().Find<v1::Port>(pass_.key().project, member.port()));
  return member.stage() == Member::BOOTING && port &&
         port->status().boot_request_time().seconds() >= member.stage_time().seconds();
}

std::string ServerWorkflow::LastErrorOf(const Member& member) const {
  const auto& errors = view_.record.seen().errors();
  return errors.contains(member.uid()) ? fmt::format(" ({})", errors.at(member.uid())) : "";
}

ServerWorkflow::Progress ServerWorkflow::BeginHandover() {
  if (server_.spec().nodes().empty()) return std::nullopt;
  const Member& chosen = *servers::MemberNamed(server_, server_.spec().nodes(0));
  if (chosen.number() == servers::kLeaderNumber) return std::nullopt;
  return Take("handing-over", "handing the lead to", chosen, servers::BeginHandover);
}

// After an operation that ended between the old leader's leaving and the handover.
ServerWorkflow::Progress ServerWorkflow::ReplaceLostLeader() {
  if (server_.status().members().empty() || servers::LeaderOf(server_) != nullptr) return std::nullopt;
  return Take("handing-over", "handing the lead to", server_.status().members(0), servers::BeginHandover);
}

// A node that is off is told when it comes back.
ServerWorkflow::Progress ServerWorkflow::InformMembers() {
  for (const Member& member : server_.status().members()) {
    if (view_.informed.contains(member.uid()) || view_.NodeOf(member).status().power() != v1::Node::ON)
      continue;
    const std::string doing = fmt::format("telling node {} its peers, keys and disks", member.node());
    const Time since = std::max(core::FromTimestamp(server_.status().operation().start_time()),
                                core::FromTimestamp(server_.status().state_time()));
    const bool failing = view_.just_visited && !LastErrorOf(member).empty();
    if (!failing || pass_.reader().now() - since <= policy_.boot_timeout) return Poll(doing);
    return StepFailed(doing, Unavailable("tutti-guest does not answer{}", LastErrorOf(member)));
  }
  return std::nullopt;
}

ServerWorkflow::Progress ServerWorkflow::DeleteSpareRoots() {
  if (view_.record.spare_roots().empty()) return std::nullopt;
  const Status deleted = CommitUnlessStale(servers::DeleteSpareRoot);
  // One that something else refers to goes later.
  if (IsRefusal(deleted)) return std::nullopt;
  RETURN_IF_ERROR(deleted);
  RETURN_IF_ERROR(pass_.Step("root-deleted"));
  return Poll("deleting the roots of the nodes that have left");
}

ServerWorkflow::Progress ServerWorkflow::FinishCreation() {
  if (view_.record.created()) return std::nullopt;
  const std::string doing = "waiting for the leader's SSH and VNC ports";
  if (server_.status().state() == v1::Server::BOOTING) return Poll(doing);
  if (server_.status().state() == v1::Server::BOOT_FAILED) {
    if (!view_.just_visited) return Poll(doing);
    return StepFailed(doing,
                      DeadlineExceeded("SSH did not answer within {}", FormatDuration(policy_.boot_timeout)));
  }
  return Take("created", doing, [](core::Transaction& txn, const v1::Server& server) {
    const auto mark = [](v1::ServerStatus& /*status*/, servers::Record& record) { record.set_created(true); };
    return servers::EditServer(txn, server, mark).status();
  });
}

ServerWorkflow::Progress ServerWorkflow::DeleteParts() {
  ASSIGN_OR_RETURN(const std::vector<core::Key> parts, pass_.reader().ChildKeys(pass_.key()));
  bool going = false;
  for (const core::Key& part : parts) {
    const Status deleted = pass_.Commit([&](core::Transaction& txn) { return txn.Delete(part).status(); });
    // A part that another still uses is tried again; one that a stranger uses stays until the server goes.
    if (!IsRefusal(deleted)) RETURN_IF_ERROR(deleted);
    going = going || !absl::IsFailedPrecondition(deleted);
  }
  if (going) return Poll("deleting its volumes and ports");
  if (server_.status().target().empty()) return std::nullopt;
  return Take("undone", "freeing its network", [](core::Transaction& txn, const v1::Server& server) {
    const auto forget = [&](v1::ServerStatus& status, servers::Record& record) {
      status.clear_target();
      status.clear_data_volume();
      servers::EnterState(status, v1::Server::STATE_UNSPECIFIED, txn.now());
      record.clear_spare_roots();
    };
    return servers::EditServer(txn, server, forget).status();
  });
}

Status ServerWorkflow::CommitUnlessStale(const Rule& rule) {
  return pass_.Commit([&](core::Transaction& txn) -> Status {
    ASSIGN_OR_RETURN(const auto server, txn.Get<v1::Server>(pass_.key()));
    return server.metadata().generation() == server_.metadata().generation() ? rule(txn, server) : OkStatus();
  });
}

ServerWorkflow::Progress ServerWorkflow::Take(std::string_view step, const std::string& doing,
                                              const Rule& rule) {
  const Status taken = CommitUnlessStale(rule);
  if (IsRefusal(taken)) return StepFailed(doing, taken);
  RETURN_IF_ERROR(taken);
  RETURN_IF_ERROR(pass_.Step(step));
  return Outcome::Wait(doing, 0s);
}

ServerWorkflow::Progress ServerWorkflow::Take(std::string_view step, std::string_view doing,
                                              const Member& member, MemberRule rule) {
  return Take(step, fmt::format("{} node {}", doing, member.node()),
              [&](core::Transaction& txn, const v1::Server& server) { return rule(txn, server, member); });
}

}  // namespace tutti::reconcile
