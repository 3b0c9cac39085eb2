#include "cloud/servers/servers.h"

#include <algorithm>

#include "base/units.h"
#include "cloud/core/cloud.h"
#include "cloud/hosts/assignment.h"
#include "cloud/metal/power.h"
#include "cloud/metal/scheduler.h"
#include "cloud/network/machines.h"
#include "cloud/servers/key_pair.h"
#include "cloud/servers/members.h"
#include "cloud/servers/parts.h"
#include "cloud/servers/record.h"
#include "cloud/servers/spec.h"
#include "cloud/servers/state.h"

namespace tutti::servers {
namespace {

// Only a last resort: each boot has a timeout of its own, and a part that fails ends the wait.
constexpr Duration kLongestServerWork = 12h;

// A node keeps the failure of its last action until it is asked for another.
Status RetryHandover(core::Transaction& txn, const v1::Server& server) {
  for (const Member& member : server.status().members()) {
    if (member.stage() == Member::CHANGING_ROLE)
      RETURN_IF_ERROR(metal::RequestAction(txn, member.node(), v1::Node::SHUT_DOWN));
  }
  return OkStatus();
}

// No node can boot while they are off.
Status ResumeLeases(core::Transaction& txn, const v1::Server& server) {
  ASSIGN_OR_RETURN(const auto network, txn.Find<v1::Network>(NetworkKeyOf(server)));
  if (!network || !network->spec().dhcp_off()) return OkStatus();
  return network::SetLeases(txn, NetworkKeyOf(server), true).status();
}

Status FollowRequest(core::Transaction& txn, const v1::Server* before, const v1::Server& after) {
  if (before != nullptr && before->metadata().generation() == after.metadata().generation())
    return OkStatus();
  ASSIGN_OR_RETURN(const v1::Server claimed, ClaimMembers(txn, after));
  if (before == nullptr) return CreateSharedParts(txn, claimed);
  RETURN_IF_ERROR(MatchTarget(txn, claimed));
  ASSIGN_OR_RETURN(const Record earlier, RecordOf(txn, claimed));
  const bool retrying = IsAbandoned(*before, earlier);
  if (retrying) RETURN_IF_ERROR(RetryHandover(txn, claimed));
  const bool other_nodes = !std::ranges::equal(before->spec().nodes(), claimed.spec().nodes());
  if ((other_nodes || retrying) && IsChangingNodes(claimed)) RETURN_IF_ERROR(ResumeLeases(txn, claimed));
  return EditServer(txn, claimed,
                    [&](v1::ServerStatus& status, Record& record) {
                      // At once, so that a client that polls never takes the old state for the outcome.
                      if (record.created() && IsChangingNodes(claimed))
                        EnterState(status, v1::Server::BOOTING, txn.now());
                      // A boot that has timed out is tried again from the start.
                      for (Member& member : *status.mutable_members()) {
                        if (member.stage() == Member::BOOTING && retrying)
                          member.set_stage(Member::PREPARING);
                      }
                    })
      .status();
}

std::vector<core::Index> ServerClaims(const v1::Server& server, const core::PrivatePart& /*unused*/) {
  std::vector<core::Index> claims = {
      {kServerUidClaim, server.metadata().uid(), Internal("a server's uid was given twice")}};
  if (!server.status().target().empty()) {
    claims.push_back({kServerNetworkClaim, NetworkKeyOf(server).Path(),
                      FailedPrecondition("network {} is in use by another server", server.spec().network())});
  }
  return claims;
}

// For the verbs. They start from the nodes that the server has, where the spec may still name one that failed
// to join; and they start an operation even if the spec stays, which tries a failed one again.
StatusOr<v1::Server> ChangeServer(core::Transaction& txn, const core::Key& key, const std::string& verb,
                                  const std::function<Status(v1::Server&)>& edit) {
  ASSIGN_OR_RETURN(const auto stored, txn.Get<v1::Server>(key, v1::EDITOR));
  RETURN_IF_ERROR(CheckCanChange(txn, stored));
  ASSIGN_OR_RETURN(const Record record, RecordOf(txn, stored));
  // Its spec then lacks nodes that it is about to keep.
  if (IsAbandoned(stored, record) && core::IsUnsteady(stored.status().phase()))
    return FailedPrecondition("server {} is undoing a change that failed; try again shortly", key.name);
  const auto edit_present = [&](v1::Server& server) {
    const std::vector<std::string> nodes = NodesOf(server);
    server.mutable_spec()->mutable_nodes()->Assign(nodes.begin(), nodes.end());
    return edit(server);
  };
  const bool creating = stored.status().phase() == v1::CREATING;
  return txn.Update<v1::Server>(key, edit_present,
                                {.operation = {{creating ? "create" : verb, kLongestServerWork}}});
}

std::string KeyContext(const v1::Server& server) { return "server-key " + server.metadata().uid(); }

}  // namespace

void RegisterKinds(core::Registry& kinds, const Policy& policy) {
  kinds.Add<v1::Server>({
      .reconciled = true,
      // Its volumes are served from the host that its nodes boot from.
      .place =
          [](core::Transaction& txn, const v1::Server& server) {
            return hosts::Beside(
                txn, core::KeyFor<v1::Network>(server.metadata().project(), server.spec().network()));
          },
      .prepare = [policy](core::Change<v1::Server>& change) { return PrepareServer(change, policy); },
      .after_change =
          [](core::Transaction& txn, const v1::Server* before, const v1::Server& after) {
            return txn.AsSystem([&] { return FollowRequest(txn, before, after); });
          },
      .indexes = ServerClaims,
      .footprint =
          [](const v1::Server& server, const core::PrivatePart& /*unused*/) {
            return core::Footprint{{"nodes", server.status().members_size()}};
          },
      .operation =
          [](const v1::Server* before, const v1::Server& /*after*/) {
            return core::OperationPlan{before == nullptr ? "create" : "update", kLongestServerWork};
          },
  });
}

std::vector<std::string> NodesOf(const v1::Server& server) {
  const bool failed = server.status().phase() == v1::FAILED;
  std::vector<std::string> nodes;
  const auto add = [&](const Member* member) {
    if (member != nullptr && member->stage() != Member::LEAVING) nodes.push_back(member->node());
  };
  if (failed) {
    for (const Member& member : server.status().members()) add(&member);
  } else {
    for (const std::string& name : server.spec().nodes()) add(MemberNamed(server, name));
  }
  return nodes;
}

StatusOr<v1::Server> SetNodes(core::Transaction& txn, const core::Key& key,
                              const std::vector<std::string>& nodes) {
  return ChangeServer(txn, key, "update", [&](v1::Server& server) {
    server.mutable_spec()->mutable_nodes()->Assign(nodes.begin(), nodes.end());
    return OkStatus();
  });
}

StatusOr<v1::Server> Grow(core::Transaction& txn, const core::Key& key) {
  return ChangeServer(txn, key, "grow", [&](v1::Server& server) -> Status {
    if (server.spec().nodes().empty())
      return FailedPrecondition("server {} has no node for another to match; name its nodes", key.name);
    const Member& leader = *MemberNamed(server, server.spec().nodes(0));
    ASSIGN_OR_RETURN(const auto free, metal::FreeNodes(txn, key.project));
    for (const metal::Candidate& node : free) {
      if (node.cores != leader.cores() ||
          metal::WholeGiB(node.memory_bytes) != metal::WholeGiB(leader.memory_bytes()))
        continue;
      server.mutable_spec()->add_nodes(node.name);
      return OkStatus();
    }
    return ResourceExhausted(
        "project {} has no free node with {} core(s) and {} of memory, as {} has; {} other(s) are free",
        key.project, leader.cores(), FormatSize(leader.memory_bytes()), leader.node(), free.size());
  });
}

StatusOr<v1::Server> MountVolume(core::Transaction& txn, const core::Key& key, const std::string& volume) {
  return ChangeServer(txn, key, "mount", [&](v1::Server& server) -> Status {
    if (std::ranges::count(server.spec().volumes(), volume) > 0)
      return AlreadyExists("volume {} is mounted on server {} already", volume, key.name);
    server.mutable_spec()->add_volumes(volume);
    return OkStatus();
  });
}

StatusOr<v1::Server> UnmountVolume(core::Transaction& txn, const core::Key& key, const std::string& volume) {
  return ChangeServer(txn, key, "unmount", [&](v1::Server& server) -> Status {
    auto& volumes = *server.mutable_spec()->mutable_volumes();
    const auto found = std::ranges::find(volumes, volume);
    if (found == volumes.end())
      return FailedPrecondition("volume {} is not mounted on server {}", volume, key.name);
    volumes.erase(found);
    return OkStatus();
  });
}

StatusOr<v1::Server> Rekey(core::Transaction& txn, const core::Key& key, const std::string& private_key) {
  ASSIGN_OR_RETURN(const v1::Server server,
                   ChangeServer(txn, key, "rekey", [](v1::Server& /*server*/) { return OkStatus(); }));
  ASSIGN_OR_RETURN(const KeyPair pair, private_key.empty() ? MakeKeyPair() : ReadKeyPair(private_key));
  return EditServer(txn, server, [&](v1::ServerStatus& status, Record& record) {
    status.set_public_key(pair.public_key);
    record.set_sealed_key(txn.cloud().sealer().Seal(pair.private_key, KeyContext(server)));
  });
}

StatusOr<v1::ServerKey> GetKey(core::Reader& reader, const core::Key& key) {
  ASSIGN_OR_RETURN(const auto server, reader.Get<v1::Server>(key, v1::EDITOR));
  ASSIGN_OR_RETURN(const Record record, RecordOf(reader, server));
  if (record.sealed_key().empty())
    return NotFound("server {0} has no key of its own; make one with `tutti server rekey {0}`", key.name);
  v1::ServerKey shown;
  ASSIGN_OR_RETURN(*shown.mutable_private_key(),
                   reader.cloud().sealer().Unseal(record.sealed_key(), KeyContext(server)));
  const Member* const leader = LeaderOf(server);
  const bool runs = leader != nullptr && leader->stage() == Member::JOINED &&
                    server.status().state() != v1::Server::STOPPED;
  shown.set_installed(!runs || record.installed_key() == server.status().public_key());
  return shown;
}

}  // namespace tutti::servers
