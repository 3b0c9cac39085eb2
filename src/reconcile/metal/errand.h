// One visit to a BMC, as plain values. It blocks, and knows nothing of the store.
#pragma once

#include <optional>

#include "cloud/metal/readings.h"
#include "drivers/bmc/bmc.h"

namespace tutti::reconcile {

// The power is always read. The rest is done in this order.
struct Errand {
  bool survey = false;
  std::optional<v1::Node::BootDevice> boot_device;
  // SHUT_DOWN only presses the button. The other power actions also wait to see their effect.
  v1::Node::Action action = v1::Node::ACTION_UNSPECIFIED;
};

struct ErrandResult {
  // Nothing if the BMC did not let us in; `status` then says why.
  std::optional<metal::Reading> reading;
  Status status;
};

// `node` has its secrets in the clear.
ErrandResult RunErrand(bmc::Connector& connector, const v1::Node& node, const Errand& errand,
                       const CancelToken& cancel);

}  // namespace tutti::reconcile
