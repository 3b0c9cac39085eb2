// Decides the next step in a server's life from its stored state alone, and takes it. A step changes the
// server, which brings the next pass.
//
// A change of nodes does what can be undone first: the new nodes boot before any old one leaves, and the
// leader changes last.
#pragma once

#include <functional>
#include <optional>

#include "reconcile/servers/observer.h"

namespace tutti::reconcile {

// For one pass.
class ServerWorkflow {
 public:
  ServerWorkflow(Pass& pass, ServerView view, const servers::Policy& policy)
      : pass_(pass), view_(std::move(view)), server_(view_.server), policy_(policy) {}

  // Towards the spec. A failure's cause starts with the step that failed.
  StatusOr<Outcome> Advance();
  // Frees the nodes that never joined; after a failed creation, everything.
  StatusOr<Outcome> Undo();
  // Powers off and frees every node of a server that is being deleted.
  StatusOr<Outcome> Dismantle();
  // Repairs what needs no operation: its ports, spare roots, and a handover that a failure cut short.
  Status LookAfter();

 private:
  using Member = servers::Member;
  // Nothing if the phase has no work left.
  using Progress = StatusOr<std::optional<Outcome>>;
  using Phase = Progress (ServerWorkflow::*)();
  using Rule = std::function<Status(core::Transaction&, const v1::Server&)>;
  using MemberRule = Status (*)(core::Transaction&, const v1::Server&, const Member&);

  StatusOr<Outcome> Run(std::initializer_list<Phase> phases);

  Progress DismissNewcomers();
  Progress DismissUnwanted();
  Progress FreeLeavers();
  Progress EquipMembers();
  Progress EndHandover();
  Progress AwaitStorage();
  Progress BindNetwork();
  Progress BootMembers();
  Progress BeginHandover();
  Progress ReplaceLostLeader();
  Progress InformMembers();
  Progress DeleteSpareRoots();
  Progress FinishCreation();
  Progress DeleteParts();

  Progress StartMember(const Member& member);
  Progress WatchBoot(const Member& member);
  StatusOr<bool> HasAskedToBoot(const Member& member);
  // A wait for something that would not wake the server.
  Outcome Poll(std::string reason) const;
  bool IsWanted(const Member& member) const;
  std::string LastErrorOf(const Member& member) const;

  // Commits a rule, unless a request has come since the pass began. A refusal fails the operation.
  Progress Take(std::string_view step, const std::string& doing, const Rule& rule);
  Progress Take(std::string_view step, std::string_view doing, const Member& member, MemberRule rule);
  Status CommitUnlessStale(const Rule& rule);

  Pass& pass_;
  const ServerView view_;
  const v1::Server& server_;
  const servers::Policy& policy_;
};

}  // namespace tutti::reconcile
