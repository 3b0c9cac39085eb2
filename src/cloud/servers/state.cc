#include "cloud/servers/state.h"

#include <algorithm>

#include "cloud/core/timestamps.h"
#include "cloud/servers/lookup.h"

namespace tutti::servers {
namespace {

// A desktop starts later than sshd.
constexpr Duration kVncGrace = 1min;

v1::Server::State StateOfLeader(const v1::ServerStatus& status, const Record& record, Time power_time,
                                const Policy& policy, Time now) {
  const Time ssh_time = core::FromTimestamp(record.ssh_time());
  if (!record.has_ssh_time() || ssh_time < power_time)
    return now - power_time < policy.boot_timeout ? v1::Server::BOOTING : v1::Server::BOOT_FAILED;
  if (record.seen().ssh()) {
    if (record.seen().vnc()) return v1::Server::RUNNING;
    const bool starting = status.state() == v1::Server::BOOTING && now - ssh_time < kVncGrace;
    return starting ? v1::Server::BOOTING : v1::Server::NO_VNC;
  }
  const bool too_long = status.state() == v1::Server::SILENT &&
                        now - core::FromTimestamp(status.state_time()) > policy.boot_timeout;
  return too_long || status.state() == v1::Server::LOST ? v1::Server::LOST : v1::Server::SILENT;
}

}  // namespace

bool IsChangingNodes(const v1::Server& server) {
  const auto& wanted = server.spec().nodes();
  const auto& members = server.status().members();
  if (wanted.size() != members.size()) return true;
  if (wanted.empty()) return false;
  return members[0].node() != wanted[0] || members[0].number() != kLeaderNumber ||
         std::ranges::any_of(members, [](const Member& member) { return member.stage() != Member::JOINED; });
}

v1::Server::State StateOf(const v1::Server& server, const Record& record, const std::vector<v1::Node>& nodes,
                          const Policy& policy, Time now) {
  const v1::ServerStatus& status = server.status();
  if (!IsAbandoned(server, record) && IsChangingNodes(server)) {
    const auto unpowered = [](const Member& member) { return member.stage() == Member::PREPARING; };
    return !record.created() && std::ranges::all_of(status.members(), unpowered) ? v1::Server::PREPARING
                                                                                 : v1::Server::BOOTING;
  }
  size_t on = 0;
  for (const v1::Node& node : nodes) {
    if (!node.status().bmc_error().empty()) return v1::Server::UNKNOWN;
    if (node.status().power() == v1::Node::ON) ++on;
  }
  if (on == 0) return v1::Server::STOPPED;
  if (on < nodes.size()) return v1::Server::PARTLY_OFF;
  return StateOfLeader(status, record, core::FromTimestamp(nodes[0].status().power_time()), policy, now);
}

void EnterState(v1::ServerStatus& status, v1::Server::State state, Time now) {
  if (status.state() == state) return;
  status.set_state(state);
  *status.mutable_state_time() = core::ToTimestamp(now);
}

}  // namespace tutti::servers
