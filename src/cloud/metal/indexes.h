// The indexes of nodes, which the files of this folder share.
#pragma once

#include "cloud/metal/nodes.h"

namespace tutti::metal {

inline constexpr const char* kUidIndex = "node.uid";
inline constexpr const char* kMacIndex = "node.mac";
// "PROJECT/NUMBER/CORES/MEMORY/NAME", for each node that could be claimed. The scheduler needs no more.
inline constexpr const char* kFreeIndex = "node.free";

std::vector<core::Index> IndexesOf(const v1::Node& node, const core::PrivatePart& part);

}  // namespace tutti::metal
