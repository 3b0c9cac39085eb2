#include "guest/actions.h"

#include <sys/socket.h>
#include <sys/time.h>

#include <algorithm>
#include <future>

#include "base/agent_contract.h"
#include "base/sockets.h"
#include "guest/key_pair.h"

namespace tutti::guest {
namespace {

constexpr char kRunning[] = "Running";

// "0" or nothing is every node, "2" one, and "2:4" a run of them.
StatusOr<std::pair<int64_t, int64_t>> ParseScope(const std::string& scope, int nodes) {
  if (scope.empty() || scope == "0") return std::pair<int64_t, int64_t>(1, nodes);
  const std::vector<std::string> ends = Split(scope, ':');
  const int64_t first = ParseInt(ends.front()).value_or(0);
  const int64_t last = ParseInt(ends.back()).value_or(0);
  if (ends.size() > 2 || first < 1 || last < first || last > nodes) {
    return InvalidArgument("action_scope {} is not 0, N or N:M with nodes from 1 to {}", Quote(scope), nodes);
  }
  return std::pair(first, last);
}

StatusOr<std::pair<IpAddress, IpAddress>> ParseAddressRange(const std::string& range) {
  const std::vector<std::string> ends = Words(Trim(range).empty() ? "0.0.0.0 255.255.255.255" : range);
  const StatusOr<IpAddress> first = IpAddress::Parse(ends.front());
  const StatusOr<IpAddress> last = IpAddress::Parse(ends.back());
  if (ends.size() > 2 || !first.ok() || !last.ok() || *last < *first) {
    return InvalidArgument("IPrange {} is not a first and a last address, such as \"10.0.0.1 10.0.0.4\"",
                           Quote(range));
  }
  return std::pair(*first, *last);
}

bool AgentListens(const Peer& peer) {
  const IpAddress address = IpAddress::Parse(peer.address()).value_or(IpAddress());
  const SocketAddress target(address, agent::kPort);
  const Fd connection(socket(address.family(), SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval patience{.tv_sec = 5};
  setsockopt(connection.get(), SOL_SOCKET, SO_SNDTIMEO, &patience, sizeof(patience));
  return connect(connection.get(), target.get(), target.size) == 0;
}

std::string NameOf(const Peer& peer) { return fmt::format("node {} ({})", peer.index(), peer.address()); }

Status CheckPeersAnswer(const std::vector<Peer>& peers) {
  std::vector<std::future<bool>> answers;
  answers.reserve(peers.size());
  for (const Peer& peer : peers) answers.push_back(std::async(std::launch::async, AgentListens, peer));
  std::vector<std::string> silent;
  for (size_t i = 0; i < peers.size(); ++i) {
    if (!answers[i].get()) silent.push_back(NameOf(peers[i]));
  }
  return silent.empty() ? OkStatus() : Unavailable("no answer from {}", Join(silent, ", "));
}

Status RunNodeAction(Node& node, const NodeRecord& record, const std::string& verb,
                     const MsgType::HccAction& action) {
  ASSIGN_OR_RETURN(const std::vector<Peer> peers, SelectPeers(record.config(), action));
  if (verb == "status") {
    for (const Peer& peer : peers) {
      if (!IsMember(record, peer))
        return FailedPrecondition("{} has been removed; add it again", NameOf(peer));
    }
    return CheckPeersAnswer(peers);
  }
  std::set<int> indexes;
  for (const Peer& peer : peers) indexes.insert(peer.index());
  if (verb == "add") {
    RETURN_IF_ERROR(CheckPeersAnswer(peers));
  } else if (indexes.erase(record.config().index()) != 0 && indexes.empty()) {
    return InvalidArgument("node {} cannot remove itself", record.config().index());
  }
  return node.SetMembership(indexes, verb == "add");
}

}  // namespace

StatusOr<std::vector<Peer>> SelectPeers(const NodeConfig& config, const MsgType::HccAction& action) {
  if (config.peers().empty()) return FailedPrecondition("this node has not been told its peers yet");
  int highest = 0;
  for (const Peer& peer : config.peers()) highest = std::max(highest, peer.index());
  ASSIGN_OR_RETURN(const auto scope, ParseScope(action.action_scope(), highest));
  ASSIGN_OR_RETURN(const auto range, ParseAddressRange(action.iprange()));
  std::vector<Peer> chosen;
  for (const Peer& peer : config.peers()) {
    ASSIGN_OR_RETURN(const IpAddress address, IpAddress::Parse(peer.address()));
    if (peer.index() < scope.first || peer.index() > scope.second) continue;
    if (range.first <= address && address <= range.second) chosen.push_back(peer);
  }
  if (chosen.empty()) return InvalidArgument("action_scope and IPrange match no node of this server");
  return chosen;
}

StatusOr<std::string> RunAction(Node& node, const MsgType::Action& action) {
  const MsgType::HccAction& asked = action.hcc_action();
  const NodeRecord record = node.Record();
  const std::string type = ToLower(action.action_type());
  const std::string area = ToLower(asked.action_area());
  const std::string verb = ToLower(asked.action_class());
  if (type != "hcc" && type != "normal") {
    return InvalidArgument("action_type {} is neither hcc nor normal", Quote(action.action_type()));
  }
  if (!asked.serveruuid().empty() && ToLower(asked.serveruuid()) != record.config().server_uid()) {
    return InvalidArgument("serverUUID {} is not this server's", Quote(asked.serveruuid()));
  }
  if (area == "nodes" && (verb == "status" || verb == "add" || verb == "del")) {
    RETURN_IF_ERROR(RunNodeAction(node, record, verb, asked));
    return kRunning;
  }
  if (area == "authkeys" && verb == "create") {
    SshKeyPair pair = MakeSshKeyPair();
    RETURN_IF_ERROR(node.AddKey(pair.public_key));
    return std::move(pair.private_key);
  }
  return InvalidArgument(
      "action_area {} with action_class {} is no action; there are nodes status, nodes add, nodes del and "
      "authkeys create",
      Quote(asked.action_area()), Quote(asked.action_class()));
}

}  // namespace tutti::guest
