// Calling tutti-guest on a booted node. Calls block, and may be made from any thread, but not inside a rule.
#pragma once

#include <google/protobuf/empty.pb.h>

#include <string>

#include "base/address.h"
#include "base/agent_contract.h"
#include "base/clock.h"
#include "tutti/guest/agent.pb.h"

namespace tutti::agent {

struct NodeEndpoint {
  int64_t network = 0;  // Its `metadata.number`.
  IpAddress address;
  std::string token;  // From iscsi::CredentialsFor.
};

class Agents {
 public:
  virtual ~Agents() = default;

  // `method` is one of base/agent_contract.h. A node that does not answer within `timeout` is UNAVAILABLE.
  virtual Status Call(const NodeEndpoint& node, const std::string& method,
                      const google::protobuf::Message& request, google::protobuf::Message& reply,
                      Duration timeout) = 0;

  // Repeatable. The node applies it again by itself after a reboot.
  StatusOr<guest::NodeState> Configure(const NodeEndpoint& node, const guest::NodeConfig& config,
                                       Duration timeout = 30s) {
    return Ask<guest::NodeState>(node, kConfigure, config, timeout);
  }
  StatusOr<guest::NodeState> GetState(const NodeEndpoint& node, Duration timeout = 5s) {
    return Ask<guest::NodeState>(node, kGetState, google::protobuf::Empty(), timeout);
  }
  StatusOr<guest::Counters> GetCounters(const NodeEndpoint& node, Duration timeout = 5s) {
    return Ask<guest::Counters>(node, kGetCounters, google::protobuf::Empty(), timeout);
  }
  StatusOr<guest::Hardware> GetHardware(const NodeEndpoint& node, Duration timeout = 5s) {
    return Ask<guest::Hardware>(node, kGetHardware, google::protobuf::Empty(), timeout);
  }

 private:
  template <class Reply>
  StatusOr<Reply> Ask(const NodeEndpoint& node, const std::string& method,
                      const google::protobuf::Message& request, Duration timeout) {
    Reply reply;
    RETURN_IF_ERROR(Call(node, method, request, reply, timeout));
    return reply;
  }
};

}  // namespace tutti::agent
