// Flute's two JSON documents about a node's parts. One that a caller gave is kept as it came; otherwise it is
// made from the hardware that was found.
#pragma once

#include <optional>

#include "base/status.h"
#include "hcc/types.pb.h"
#include "tutti/v1/node.pb.h"

namespace tutti::api::hcc {

// Nothing once it has been deleted.
std::optional<MsgType::NodeDetail> DetailOf(const v1::Node& node);

// Keeps the documents that are not empty.
void StoreDetail(const MsgType::NodeDetail& detail, v1::Node& node);
void DeleteDetail(v1::Node& node);

// The first MAC in a `nic_detail_data`; blank if there is none.
std::string FirstMacIn(const std::string& nic_detail_data);

}  // namespace tutti::api::hcc
