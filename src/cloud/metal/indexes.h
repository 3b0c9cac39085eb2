// The indexes of nodes, which the files of this folder share.
#pragma once

#include "cloud/metal/nodes.h"

namespace tutti::metal {

inline constexpr const char* kUidIndex = "node.uid";
inline constexpr const char* kMacIndex = "node.mac";
inline constexpr const char* kProjectIndex = "node.project";
inline constexpr const char* kHolderIndex = "node.holder";
// "PROJECT/NUMBER/CORES/MEMORY/NAME", for each node that could be claimed. The scheduler needs no more.
inline constexpr const char* kFreeIndex = "node.free";

std::vector<core::Index> IndexesOf(const v1::Node& node, const core::PrivatePart& part);

// The nodes under one value of a plain index, without a comparison for each. Unchecked.
StatusOr<std::vector<v1::Node>> IndexedNodes(core::Reader& reader, std::string_view index,
                                             std::string_view value);

}  // namespace tutti::metal
