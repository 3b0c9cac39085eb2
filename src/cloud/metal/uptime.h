// How long nodes are on. A stretch is added to the days' sums in the transaction that ends it.
// What a node did while the daemon was away is not known: it counts as it was last seen.
#pragma once

#include <optional>

#include "base/calendar.h"
#include "cloud/metal/nodes.h"

namespace tutti::metal {

// A node whose BMC is silent may have lost its power with it, so that time is neither counted nor billed.
bool CountsAsOn(const v1::Node& node);

// For KindRules::on_write.
Status RecordUptime(core::Transaction& txn, const v1::Node* before, const v1::Node* after);

// A long stretch is added a day at a time, as one transaction has room for only so many days.
StatusOr<bool> IsUptimeOverdue(core::Reader& reader, const v1::Node& node);
Status SettleUptime(core::Transaction& txn, const core::Key& key);

// Milliseconds, with the stretch that is still going on. Nothing for a day that has not begun, or that ended
// before the node was registered.
StatusOr<std::optional<int64_t>> UptimeOn(core::Reader& reader, const v1::Node& node, Day day);

StatusOr<v1::NodeUptime> GetUptime(core::Reader& reader, const v1::GetNodeUptimeRequest& request);

}  // namespace tutti::metal
