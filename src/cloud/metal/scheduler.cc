#include "cloud/metal/scheduler.h"

#include "base/strings.h"
#include "base/units.h"
#include "cloud/metal/indexes.h"

namespace tutti::metal {
namespace {

std::string DescribeNodes(int64_t count, int64_t cores, int64_t memory_bytes) {
  std::vector<std::string> amounts;
  if (cores > 0) amounts.push_back(fmt::format("{} core(s)", cores));
  if (memory_bytes > 0) amounts.push_back(FormatSize(memory_bytes));
  const std::string nodes = count > 0 ? fmt::format("{} node(s)", count) : "nodes";
  return amounts.empty() ? nodes : fmt::format("{} with {} together", nodes, Join(amounts, " and "));
}

Status TooFewNodes(std::string_view project, const Demand& demand, const std::vector<Candidate>& free) {
  Candidate sum;
  for (const Candidate& candidate : free) {
    sum.cores += candidate.cores;
    sum.memory_bytes += candidate.memory_bytes;
  }
  const bool limited = demand.count > 0 && (demand.cores > 0 || demand.memory_bytes > 0);
  return ResourceExhausted(
      "too few nodes: wanted {}{}, and project {} has {} free; an administrator assigns more with `tutti "
      "node update NAME --assigned-to {}`",
      limited ? "at most " : "", DescribeNodes(demand.count, demand.cores, demand.memory_bytes), project,
      free.empty() ? "none" : DescribeNodes(std::ssize(free), sum.cores, sum.memory_bytes), project);
}

}  // namespace

StatusOr<std::vector<Candidate>> FreeNodes(core::Reader& reader, std::string_view project) {
  ASSIGN_OR_RETURN(const std::vector<std::string> values,
                   reader.ClaimedValues(kFreeIndex, fmt::format("{}/", project)));
  std::vector<Candidate> candidates;
  candidates.reserve(values.size());
  for (const std::string& value : values) {
    const std::vector<std::string> parts = Split(value, '/');
    if (parts.size() != 5) return DataLoss("the index entry {} is unreadable", Quote(value));
    candidates.push_back({parts[4], ParseInt(parts[2]).value_or(0), ParseInt(parts[3]).value_or(0)});
  }
  return candidates;
}

StatusOr<std::vector<std::string>> Schedule(core::Reader& reader, std::string_view project,
                                            const Demand& demand) {
  if (demand.count < 0 || demand.cores < 0 || demand.memory_bytes < 0) {
    return InvalidArgument("the number of nodes, the cores and the memory cannot be negative");
  }
  if (demand.count == 0 && demand.cores == 0 && demand.memory_bytes == 0) {
    return InvalidArgument("give a number of nodes, or cores and memory");
  }
  ASSIGN_OR_RETURN(const std::vector<Candidate> free, FreeNodes(reader, project));
  const std::optional<std::vector<size_t>> chosen = ChooseNodes(free, demand);
  if (!chosen) return TooFewNodes(project, demand, free);
  std::vector<std::string> names;
  names.reserve(chosen->size());
  for (const size_t position : *chosen) names.push_back(free[position].name);
  return names;
}

}  // namespace tutti::metal
