// What an inspection boot runs on: a small provisioning network, a copy of a server image and an iSCSI
// target, all owned by the node and in the project `default`. The image's tutti-guest then tells the
// hardware.
#pragma once

#include <optional>

#include "base/address.h"
#include "cloud/agents/agents.h"
#include "cloud/metal/nodes.h"

namespace tutti::metal {

struct InspectionSettings {
  // NAME or PROJECT/NAME. Blank if there are to be no inspection boots.
  std::string image;
  // Each inspection takes a /29 of it.
  Cidr range;
  // From the reset until tutti-guest must have answered.
  Duration timeout = 20min;
};

// Makes what is missing, a little in each transaction. Returns what it is waiting for; blank once the node
// can boot. UNAVAILABLE is worth another try, and any other error is not.
StatusOr<std::string> PrepareInspection(core::Transaction& txn, const v1::Node& node,
                                        const InspectionSettings& settings);

// Where the booted node's agent answers.
StatusOr<agent::NodeEndpoint> InspectionAgent(core::Reader& reader, const v1::Node& node);

StatusOr<bool> HasAskedToBoot(core::Reader& reader, const v1::Node& node);

// Deletes what PrepareInspection made. True once it has all gone.
StatusOr<bool> ClearInspection(core::Transaction& txn, const v1::Node& node);

// Asks the agent. It blocks, so it is not for a rule.
StatusOr<v1::Hardware> AskForHardware(agent::Agents& agents, const agent::NodeEndpoint& endpoint);

}  // namespace tutti::metal
