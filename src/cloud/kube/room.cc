#include "cloud/kube/room.h"

#include <algorithm>

#include "base/units.h"
#include "cloud/core/quota.h"
#include "cloud/hosts/hosts.h"
#include "cloud/metal/scheduler.h"

namespace tutti::kube {
namespace {

std::string DescribeDemand(const v1::Cluster& cluster, int count) {
  return fmt::format("{} node(s) with {} cores and {} each", count, cluster.spec().cores(),
                     FormatSize(cluster.spec().memory_bytes()));
}

Status CheckQuota(core::Reader& reader, const v1::Cluster& cluster, const core::Footprint& wanted) {
  const std::string& project = cluster.metadata().project();
  for (const auto& [name, amount] : wanted) {
    ASSIGN_OR_RETURN(const std::optional<int64_t> free, core::RemainingQuota(reader, project, name));
    if (!free || *free >= amount) continue;
    const bool bytes = name.ends_with("_bytes");
    return ResourceExhausted(
        "the quota of project {} on {} is too small: {} wanted, {} free; ask for fewer workers, or ask an "
        "administrator for more",
        project, name, bytes ? FormatSize(amount) : std::to_string(amount),
        bytes ? FormatSize(*free) : std::to_string(*free));
  }
  return OkStatus();
}

Status CheckHosts(core::Reader& reader, const v1::Cluster& cluster, int count) {
  ASSIGN_OR_RETURN(const auto hosts, reader.AsSystem([&] { return reader.ListAll<v1::Host>(); }));
  int64_t fitting = 0;
  for (const v1::Host& host : hosts) {
    if (!host.status().online() || host.spec().drained()) continue;  // Placement passes it over.
    const v1::Capacity& limit = host.status().allocatable();
    const v1::Capacity& claimed = host.status().claimed();
    const int64_t by_cores = (limit.cores() - claimed.cores()) / cluster.spec().cores();
    const int64_t by_memory = (limit.memory_bytes() - claimed.memory_bytes()) / cluster.spec().memory_bytes();
    fitting += std::max<int64_t>(0, std::min(by_cores, by_memory));
  }
  if (fitting >= count) return OkStatus();
  return ResourceExhausted(
      "too little capacity: wanted {}, and the hosts have room for {}; ask for fewer or smaller nodes, or "
      "stop a guest",
      DescribeDemand(cluster, count), fitting);
}

}  // namespace

Status CheckRoom(core::Reader& reader, const v1::Cluster& cluster, int more_nodes) {
  if (more_nodes <= 0) return OkStatus();
  if (cluster.spec().provider() == kMaasProvider) {
    RETURN_IF_ERROR(CheckQuota(reader, cluster, {{"nodes", more_nodes}}));
    return ChoosePhysicalNodes(reader, cluster, more_nodes).status();
  }
  RETURN_IF_ERROR(CheckHosts(reader, cluster, more_nodes));
  return CheckQuota(reader, cluster,
                    {{"vms", more_nodes},
                     {"cores", int64_t{more_nodes} * cluster.spec().cores()},
                     {"memory_bytes", more_nodes * cluster.spec().memory_bytes()}});
}

StatusOr<std::vector<std::string>> ChoosePhysicalNodes(core::Reader& reader, const v1::Cluster& cluster,
                                                       int count) {
  const std::string& project = cluster.metadata().project();
  ASSIGN_OR_RETURN(std::vector<metal::Candidate> free, metal::FreeNodes(reader, project));
  std::erase_if(free, [&](const metal::Candidate& node) {
    return node.cores < cluster.spec().cores() ||
           metal::WholeGiB(node.memory_bytes) * kGiB < cluster.spec().memory_bytes();
  });
  if (std::ssize(free) < count) {
    return ResourceExhausted(
        "too few nodes: wanted {}, and project {} has {} such free; an administrator assigns more with "
        "`tutti node update NAME --assigned-to {}`",
        DescribeDemand(cluster, count), project, free.size(), project);
  }
  std::ranges::stable_sort(
      free, {}, [](const metal::Candidate& node) { return std::pair(node.cores, node.memory_bytes); });
  std::vector<std::string> names;
  for (int i = 0; i < count; ++i) names.push_back(free[i].name);
  return names;
}

}  // namespace tutti::kube
