#include "reconcile/servers/server_reconciler.h"

#include "cloud/metal/claims.h"
#include "reconcile/servers/workflow.h"

namespace tutti::reconcile {
namespace {

// Stored before anything is undone, so that a restart goes on undoing, and with the same cause.
Status GiveUp(Pass& pass, const v1::Server& server, const std::string& cause) {
  RETURN_IF_ERROR(pass.Commit([&](core::Transaction& txn) -> Status {
    ASSIGN_OR_RETURN(const auto stored, txn.Get<v1::Server>(pass.key()));
    if (stored.metadata().generation() != server.metadata().generation()) return OkStatus();
    txn.Audit(pass.key(), "action", fmt::format("{}: Failed: {}", server.status().operation().verb(), cause));
    const auto note = [&](v1::ServerStatus& /*status*/, servers::Record& record) {
      record.set_abandoned_generation(server.metadata().generation());
      record.set_failure(cause);
    };
    return servers::EditServer(txn, stored, note).status();
  }));
  return pass.Step("given-up");
}

StatusOr<std::vector<core::Key>> ServerHoldingNode(core::Reader& reader, const core::Key& key) {
  ASSIGN_OR_RETURN(const auto node, reader.Find<v1::Node>(key));
  const std::optional<core::Key> holder = node ? metal::HolderOf(*node) : std::nullopt;
  return holder ? std::vector{*holder} : std::vector<core::Key>();
}

Status AuditServer(core::Reader& reader, const v1::Server& server, core::Findings& findings) {
  const std::string subject = core::KeyOf(server).ToString();
  for (const servers::Member& member : server.status().members()) {
    ASSIGN_OR_RETURN(const auto node, reader.Find<v1::Node>(metal::NodeKey(member.node())));
    if (!node || node->status().holder().server_uid() != server.metadata().uid())
      findings.Problem(subject, fmt::format("it counts on node {}, which it does not hold", member.node()));
  }
  if (core::IsUnsteady(server.status().phase())) return OkStatus();
  for (const std::string& name : servers::VolumesOf(server)) {
    ASSIGN_OR_RETURN(const auto volume, reader.Load({"volume", server.metadata().project(), name}));
    if (!volume) findings.Problem(subject, fmt::format("its volume {} is missing", name));
  }
  return OkStatus();
}

}  // namespace

void ServerReconciler::AddTo(Runner& runner) {
  runner.Add(*this);
  runner.WakeOnChange<v1::Node>(ServerHoldingNode);
}

StatusOr<Outcome> ServerReconciler::Reconcile(Pass& pass, const v1::Server& server) {
  const auto record = pass.private_part().As<servers::Record>();
  if (servers::IsAbandoned(server, record)) return Outcome::Failed(Aborted("{}", record.failure()));
  if (server.status().phase() == v1::READY) return LookAfter(pass);
  ASSIGN_OR_RETURN(ServerView view, ObserveServer(pass, links_, policy_));
  if (view.server.metadata().generation() != server.metadata().generation()) return Outcome::Wait("", 0s);
  ASSIGN_OR_RETURN(Outcome outcome, ServerWorkflow(pass, std::move(view), policy_).Advance());
  if (outcome.type == Outcome::Type::kFailed) RETURN_IF_ERROR(GiveUp(pass, server, MessageOf(outcome.cause)));
  return outcome;
}

StatusOr<Outcome> ServerReconciler::Abandon(Pass& pass, const v1::Server& server) {
  const auto record = pass.private_part().As<servers::Record>();
  if (server.status().phase() == v1::FAILED) return record.created() ? LookAfter(pass) : Outcome::Done();
  if (!servers::IsAbandoned(server, record))
    RETURN_IF_ERROR(GiveUp(pass, server, "it was stopped while " + server.status().reason()));
  ASSIGN_OR_RETURN(ServerView view, ServerView::Read(pass.reader(), pass.key()));
  if (view.server.metadata().generation() != server.metadata().generation()) return Outcome::Wait("", 0s);
  return ServerWorkflow(pass, std::move(view), policy_).Undo();
}

StatusOr<Outcome> ServerReconciler::LookAfter(Pass& pass) {
  ASSIGN_OR_RETURN(ServerView view, ObserveServer(pass, links_, policy_));
  const bool booting = view.server.status().state() == v1::Server::BOOTING;
  // An operation that has begun meanwhile has a pass of its own.
  if (!core::IsUnsteady(view.server.status().phase()))
    RETURN_IF_ERROR(ServerWorkflow(pass, std::move(view), policy_).LookAfter());
  return Outcome::Done(booting ? policy_.check_interval_while_booting() : policy_.check_interval);
}

StatusOr<Outcome> ServerReconciler::Remove(Pass& pass, const v1::Server& server) {
  on_removal_(server.metadata().uid());
  ASSIGN_OR_RETURN(ServerView view, ServerView::Read(pass.reader(), pass.key()));
  return ServerWorkflow(pass, std::move(view), policy_).Dismantle();
}

Status ServerReconciler::Audit(core::Reader& reader, core::Findings& findings) {
  ASSIGN_OR_RETURN(const auto all, reader.ListAll<v1::Server>());
  for (const v1::Server& server : all) RETURN_IF_ERROR(AuditServer(reader, server, findings));
  ASSIGN_OR_RETURN(const auto nodes, reader.ListAll<v1::Node>());
  for (const v1::Node& node : nodes) {
    const std::optional<core::Key> holder = metal::HolderOf(node);
    if (!holder) continue;
    ASSIGN_OR_RETURN(const auto server, reader.Find<v1::Server>(*holder));
    if (!server || servers::MemberNamed(*server, node.metadata().name()) == nullptr) {
      findings.Problem(core::KeyOf(node).ToString(),
                       fmt::format("it is claimed for {}, which does not have it", holder->ToString()));
    }
  }
  return OkStatus();
}

}  // namespace tutti::reconcile
