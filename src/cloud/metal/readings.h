// Taking what a BMC said into a node's record.
#pragma once

#include <optional>

#include "cloud/metal/nodes.h"
#include "tutti/records/metal.pb.h"

namespace tutti::metal {

struct Reading {
  bool on = false;
  v1::NodeStatus::Bmc bmc;
  bool surveyed = false;
  std::optional<v1::Hardware> hardware;
};

// Changes the node in memory. A BMC that answers again ends a failure that its silence caused.
void TakeReading(const Reading& reading, Time now, v1::Node& node, records::NodePart& part);

// The same for a BMC that did not let us in.
void TakeBmcError(const Status& error, v1::Node& node, records::NodePart& part);

// Sets the hardware that was found, and the facts that follow. Refused, with the node unchanged, if the card
// that it would boot from is another node's. A node in a server keeps its hardware.
Status TakeHardware(core::Reader& reader, const v1::Hardware& hardware, v1::Node& node);

// Creates a node whose BMC has just been read, so that it can be used at once.
StatusOr<v1::Node> CreateProbedNode(core::Transaction& txn, const v1::Node& node, const Reading& reading);

}  // namespace tutti::metal
