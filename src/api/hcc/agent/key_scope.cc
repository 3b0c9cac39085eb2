#include "api/hcc/agent/key_scope.h"

#include <algorithm>

#include "base/address.h"
#include "base/strings.h"

namespace tutti::api::hcc {
namespace {

bool ScopeCoversAll(const std::string& scope, const v1::Server& server) {
  int highest = 0;
  for (const auto& member : server.status().members()) highest = std::max(highest, member.number());
  return scope.empty() || scope == "0" || scope == fmt::format("1:{}", highest) ||
         (scope == "1" && highest == 1);
}

bool RangeCoversAll(const std::string& range, const v1::Server& server) {
  const std::vector<std::string> ends = Words(range);
  if (ends.empty()) return true;
  const StatusOr<IpAddress> first = IpAddress::Parse(ends.front());
  const StatusOr<IpAddress> last = IpAddress::Parse(ends.back());
  if (ends.size() > 2 || !first.ok() || !last.ok()) return false;
  for (const auto& member : server.status().members()) {
    const StatusOr<IpAddress> address = IpAddress::Parse(member.address());
    if (address.ok() && (*address < *first || *last < *address)) return false;
  }
  return true;
}

}  // namespace

Status CheckCoversEveryNode(const MsgType::HccAction& asked, const v1::Server& server) {
  if (ScopeCoversAll(asked.action_scope(), server) && RangeCoversAll(asked.iprange(), server))
    return OkStatus();
  return InvalidArgument(
      "a key is the whole server's; leave action_scope and IPrange out, or cover every node");
}

}  // namespace tutti::api::hcc
