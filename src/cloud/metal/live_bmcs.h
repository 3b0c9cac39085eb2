// What requests need of BMCs beyond the stored state. The node's reconciler provides it.
#pragma once

#include <functional>

#include "cloud/metal/readings.h"

namespace tutti::metal {

// Thread-safe. No call waits for a BMC or checks the caller. `done` runs once, on any thread.
class LiveBmcs {
 public:
  using NodeCallback = std::function<void(const StatusOr<v1::Node>&)>;

  virtual ~LiveBmcs() = default;

  // Surveys a machine that is no node yet.
  virtual void Probe(const v1::NodeSpec& spec, std::function<void(const StatusOr<Reading>&)> done) = 0;

  // Gives the node once its BMC has been asked anew, or else why that failed.
  virtual void Refresh(const v1::Node& node, NodeCallback done) = 0;

  // Takes a node as RequestAction returned it, and gives it once that action has ended, or else why it
  // failed. For SHUT_DOWN it is enough that the button has been pressed.
  virtual void AwaitAction(const v1::Node& node, NodeCallback done) = 0;
};

}  // namespace tutti::metal
