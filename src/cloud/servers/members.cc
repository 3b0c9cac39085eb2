#include "cloud/servers/members.h"

#include <algorithm>

#include "base/crypto.h"
#include "cloud/core/timestamps.h"
#include "cloud/metal/claims.h"
#include "cloud/metal/power.h"
#include "cloud/network/machines.h"
#include "cloud/servers/parts.h"
#include "cloud/servers/record.h"

namespace tutti::servers {
namespace {

void EnterStage(Member& member, Member::Stage stage, Time now) {
  member.set_stage(stage);
  *member.mutable_stage_time() = core::ToTimestamp(now);
  if (stage == Member::JOINED) member.set_established(true);
}

// Adds `member`, or replaces the one with its uid.
void PutMember(v1::ServerStatus& status, const Member& member) {
  auto& members = *status.mutable_members();
  const auto found = std::ranges::find(members, member.uid(), &Member::uid);
  *(found == members.end() ? members.Add() : &*found) = member;
}

void SortAndSumMembers(v1::ServerStatus& status) {
  auto& members = *status.mutable_members();
  std::sort(members.begin(), members.end(),
            [](const Member& a, const Member& b) { return a.number() < b.number(); });
  status.clear_cores();
  status.clear_memory_bytes();
  for (const Member& member : members) {
    status.set_cores(status.cores() + member.cores());
    status.set_memory_bytes(status.memory_bytes() + member.memory_bytes());
  }
}

StatusOr<v1::Server> StoreMembers(core::Transaction& txn, const v1::Server& server,
                                  const std::vector<Member>& changed) {
  return EditServer(txn, server, [&](v1::ServerStatus& status, Record& record) {
    for (const Member& member : changed) {
      PutMember(status, member);
      // Only an answer from after the power-on shows that it has booted.
      if (member.stage() == Member::BOOTING) record.mutable_seen()->mutable_told()->erase(member.uid());
    }
    SortAndSumMembers(status);
  });
}

Status MoveMember(core::Transaction& txn, const v1::Server& server, Member member, Member::Stage stage) {
  EnterStage(member, stage, txn.now());
  return StoreMembers(txn, server, {member}).status();
}

// Gives a member its place, here and in the node's own record.
StatusOr<v1::Node> Seat(core::Transaction& txn, const v1::Server& server, Member& member, int number) {
  ASSIGN_OR_RETURN(const auto network, txn.Get<v1::Network>(NetworkKeyOf(server)));
  ASSIGN_OR_RETURN(const IpAddress address, network::MachineAddress(network, number - 1));
  member.set_number(number);
  member.set_address(address.ToString());
  member.set_port(network::MachinePortKey(server.metadata(), number - 1).name);
  EnterStage(member, Member::PREPARING, txn.now());
  return metal::ClaimNode(txn, member.node(),
                          {core::KeyOf(server), server.metadata().uid(), number, member.address()});
}

int LowestFreeNumber(const std::vector<Member>& members, bool may_lead) {
  int number = may_lead ? kLeaderNumber : kLeaderNumber + 1;
  while (std::ranges::count(members, number, &Member::number) > 0) ++number;
  return number;
}

}  // namespace

StatusOr<v1::Server> ClaimMembers(core::Transaction& txn, const v1::Server& server) {
  std::vector<Member> members(server.status().members().begin(), server.status().members().end());
  std::vector<Member> claimed;
  for (const std::string& name : server.spec().nodes()) {
    if (const Member* present = MemberNamed(server, name)) {
      if (present->stage() != Member::LEAVING) continue;
      return FailedPrecondition("node {} is still leaving the server; try again when it is free", name);
    }
    Member member;
    member.set_node(name);
    const int number = LowestFreeNumber(members, /*may_lead=*/name == server.spec().nodes(0));
    ASSIGN_OR_RETURN(const v1::Node node, Seat(txn, server, member, number));
    member.set_node_uid(node.metadata().uid());
    member.set_uid(NewUuid());
    *member.mutable_create_time() = core::ToTimestamp(txn.now());
    member.set_cores(node.status().cores());
    member.set_memory_bytes(node.status().memory_bytes());
    members.push_back(member);
    claimed.push_back(std::move(member));
  }
  return StoreMembers(txn, server, claimed);
}

Status Equip(core::Transaction& txn, const v1::Server& server, const Member& member) {
  RETURN_IF_ERROR(metal::RequestAction(txn, member.node(), v1::Node::POWER_OFF));
  int64_t serial = 0;
  RETURN_IF_ERROR(EditServer(txn, server, [&](v1::ServerStatus& /*status*/, Record& record) {
    serial = record.roots_made() + 1;
    record.set_roots_made(serial);
  }));
  Member equipped = member;
  ASSIGN_OR_RETURN(*equipped.mutable_root_volume(), CreateRoot(txn, server, serial));
  ASSIGN_OR_RETURN(const v1::Server changed, StoreMembers(txn, server, {equipped}));
  return MatchTarget(txn, changed);
}

Status PowerOn(core::Transaction& txn, const v1::Server& server, const Member& member) {
  // A reset, as somebody may have switched it on before there was anything to boot.
  RETURN_IF_ERROR(metal::RequestAction(txn, member.node(), v1::Node::RESET));
  return MoveMember(txn, server, member, Member::BOOTING);
}

Status Admit(core::Transaction& txn, const v1::Server& server, const Member& member) {
  txn.Audit(core::KeyOf(server), "action", fmt::format("booting node {}: Success", member.node()));
  return MoveMember(txn, server, member, Member::JOINED);
}

Status BeginHandover(core::Transaction& txn, const v1::Server& server, const Member& member) {
  for (const Member* moving : {&member, LeaderOf(server)}) {
    if (moving == nullptr) continue;
    RETURN_IF_ERROR(metal::RequestAction(txn, moving->node(), v1::Node::SHUT_DOWN));
    RETURN_IF_ERROR(MoveMember(txn, server, *moving, Member::CHANGING_ROLE));
  }
  return OkStatus();
}

Status EndHandover(core::Transaction& txn, const v1::Server& server) {
  std::vector<Member> moving;
  std::ranges::copy_if(server.status().members(), std::back_inserter(moving),
                       [](const Member& member) { return member.stage() == Member::CHANGING_ROLE; });
  if (moving.empty()) return OkStatus();
  // They are in order of number, so the old leader, if it stays, is the first.
  const int vacated = moving.back().number();
  if (moving.size() > 1) RETURN_IF_ERROR(Seat(txn, server, moving.front(), vacated));
  RETURN_IF_ERROR(Seat(txn, server, moving.back(), kLeaderNumber));
  return StoreMembers(txn, server, moving).status();
}

Status Dismiss(core::Transaction& txn, const v1::Server& server, const Member& member) {
  const bool has_data_open =
      member.number() == kLeaderNumber && member.stage() == Member::JOINED && !core::IsDeleting(server);
  ASSIGN_OR_RETURN(const Record record, RecordOf(txn, server));
  RETURN_IF_ERROR(metal::RequestAction(
      txn, member.node(), has_data_open && record.created() ? v1::Node::SHUT_DOWN : v1::Node::POWER_OFF));
  return MoveMember(txn, server, member, Member::LEAVING);
}

Status Free(core::Transaction& txn, const v1::Server& server, const Member& member) {
  RETURN_IF_ERROR(metal::ReleaseNode(txn, member.node(), server.metadata().uid()));
  const auto forget = [&](v1::ServerStatus& status, Record& record) {
    auto& members = *status.mutable_members();
    members.erase(std::ranges::find(members, member.uid(), &Member::uid));
    SortAndSumMembers(status);
    record.mutable_seen()->mutable_told()->erase(member.uid());
    record.mutable_seen()->mutable_errors()->erase(member.uid());
    if (!member.root_volume().empty()) record.add_spare_roots(member.root_volume());
  };
  ASSIGN_OR_RETURN(const v1::Server changed, EditServer(txn, server, forget));
  txn.Audit(core::KeyOf(server), "action", fmt::format("freeing node {}: Success", member.node()));
  ASSIGN_OR_RETURN(const std::optional<core::Resource> target, txn.Load(TargetKeyOf(server)));
  return target && !target->deleting() && !core::IsDeleting(server) ? MatchTarget(txn, changed) : OkStatus();
}

}  // namespace tutti::servers
