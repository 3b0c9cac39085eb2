// Choosing nodes: an exact fit if there is one, and else the smallest set that suffices.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/units.h"
#include "cloud/core/reader.h"

namespace tutti::metal {

// Rounded up, as firmware keeps a little of the memory that a machine was sold with.
inline int64_t WholeGiB(int64_t bytes) { return bytes / kGiB + (bytes % kGiB > 0 ? 1 : 0); }

struct Demand {
  // With neither cores nor memory, exactly this many nodes. Otherwise at most this many; 0 is no limit.
  int count = 0;
  // Of all the nodes together; 0 is any. Memory is compared in whole GiB, rounded up.
  int64_t cores = 0;
  int64_t memory_bytes = 0;
};

struct Candidate {
  std::string name;
  int64_t cores = 0;
  int64_t memory_bytes = 0;
};

// Positions in `candidates`, ascending; nothing if no set suffices. A set's size is its cores and its memory
// as shares of the demand, added up. Of equal sets the one with fewer nodes wins, and of equal nodes the
// earlier. The search is bounded: among very many different machines it settles for the best set it has seen.
std::optional<std::vector<size_t>> ChooseNodes(const std::vector<Candidate>& candidates,
                                               const Demand& demand);

// The nodes that a project could claim, oldest first. Unchecked. It reads an index, and no records.
StatusOr<std::vector<Candidate>> FreeNodes(core::Reader& reader, std::string_view project);

// The names of the free nodes of a project that meet the demand, oldest first. RESOURCE_EXHAUSTED says what
// was wanted and what is free. Unchecked, and reserves nothing: claim them in the same transaction.
StatusOr<std::vector<std::string>> Schedule(core::Reader& reader, std::string_view project,
                                            const Demand& demand);

}  // namespace tutti::metal
