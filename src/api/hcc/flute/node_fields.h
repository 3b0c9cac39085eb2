// A Flute node and ours, each from the other. What only Flute has is kept in annotations.
#pragma once

#include "api/hcc/identity.h"
#include "hcc/types.pb.h"
#include "tutti/v1/node.pb.h"

namespace tutti::api::hcc {

inline constexpr int kNodeInUse = 1;
inline constexpr int kNodeFree = 9;
// Of `groupID` and `nodeNum`.
inline constexpr int kUnassigned = -1;
inline constexpr uint64_t kBmcFailure = 42031;

// With the raw values of GetNode.
MsgType::Node ToFluteNode(const v1::Node& node, const Groups& groups);

// The address of the BMC alone, without protocol or port.
std::string BmcHostOf(const v1::Node& node);

// Sets the spec and the metadata from the fields that are not zero or empty. Whom the node serves is left
// out.
Status ApplyFluteFields(const MsgType::Node& fields, const Groups& groups, v1::Node& node);

// Whether any of serverUUID, nodeNum, nodeIP and active is given; and the holder that results, if any.
bool NamesHolder(const MsgType::Node& fields);
StatusOr<std::optional<v1::NodeStatus::Holder>> HolderAfter(const MsgType::Node& fields,
                                                            const v1::Node& node);

// A name for a node that no other has: `wanted` itself if it can be.
StatusOr<std::string> FreeNodeName(core::Reader& reader, std::string_view wanted);

}  // namespace tutti::api::hcc
