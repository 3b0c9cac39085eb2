// Checks that the kinds of this domain share. `field` is what an error names, such as "spec.nqn".
#pragma once

#include <string_view>
#include <vector>

#include "cloud/core/transaction.h"

namespace tutti::block {

// Zero stands for the default in these two.
Status CheckBlockSize(int64_t block_size, std::string_view field);
Status CheckSize(int64_t size_bytes, std::string_view field);

Status CheckRange(int64_t value, int64_t least, int64_t most, std::string_view field);

// The form that the NVMe base specification gives a qualified name.
Status CheckNqn(std::string_view nqn, std::string_view field);

// Fills in the default, and refuses what no error message or route could show.
Status CompleteAlias(const v1::Metadata& metadata, std::string& alias);

// Refuses a field of `spec` that is set, unless it is its type, its alias or among the words of `allowed`.
// `what` completes "... does not apply to".
Status CheckOnlyFields(const core::Message& spec, std::string_view allowed, std::string_view what);

// The engine would refuse a claim that is taken. This does so first, and says who has it.
Status CheckClaims(core::Reader& reader, const core::Key& claimant, const std::vector<core::Index>& indexes);

}  // namespace tutti::block
