#include "cloud/billing/items.h"

#include <fmt/format.h>

#include "base/units.h"

namespace tutti::billing {
namespace {

using StoredFootprint = google::protobuf::Map<std::string, int64_t>;

// "pending_cores" is the part of "cores" that is reserved but does not exist yet.
constexpr std::string_view kPendingPrefix = "pending_";

// Blank for what is not billed.
std::string ItemOfAmount(std::string_view name) {
  constexpr std::string_view kNicAmount = "nic_mbps/";
  if (name == "cores") return kCore;
  if (name == "memory_bytes") return kMemory;
  if (name == "ssd_bytes") return kSsd;
  if (name == "hdd_bytes") return kHdd;
  if (name == "networks") return kNetwork;
  if (name == "floating_ips") return kFloatingIp;
  if (name.starts_with(kNicAmount)) return fmt::format("{}{}", kNicPrefix, name.substr(kNicAmount.size()));
  return name.starts_with(kSizePrefix) ? std::string(name) : "";
}

void AddFootprint(const std::string& project, const StoredFootprint& footprint, int64_t sign,
                  std::map<std::string, Meters>& changes) {
  std::string size;
  for (const auto& [name, amount] : footprint) {
    if (!project.empty() && name.starts_with(kSizePrefix)) size = name;
  }
  for (const auto& [name, amount] : footprint) {
    // A resource of no project, such as a node, names its payer in each amount: "PROJECT/cores".
    const size_t slash = project.empty() ? name.find('/') : std::string::npos;
    const std::string_view counted = std::string_view(name).substr(slash + 1);
    const bool pending = counted.starts_with(kPendingPrefix);
    const std::string item = ItemOfAmount(counted.substr(pending ? kPendingPrefix.size() : 0));
    if (item.empty()) continue;
    Meters& meters = changes[project.empty() ? name.substr(0, slash) : project];
    const bool covered = !size.empty() && (item == kCore || item == kMemory);
    meters[covered ? fmt::format("{}@{}", item, size) : item] += sign * (pending ? -amount : amount);
    if (item == kCore && !pending) meters[kRunning] += sign;
  }
}

}  // namespace

ItemTraits TraitsOf(std::string_view item) {
  if (item == kCore) return {Category::kCompute, "core-day", 1, true};
  if (item == kMemory) return {Category::kCompute, "GiB-day", kGiB, true};
  if (item == kSsd || item == kHdd) return {Category::kStorage, "GiB-day", kGiB};
  if (item == kNetwork || item == kFloatingIp) return {Category::kNetwork, "day"};
  if (item == kTraffic) return {Category::kTraffic, "KiB", kKiB};
  return {Category::kCompute, "day", 1, !item.starts_with(kNicPrefix)};
}

std::vector<std::string> FixedItems() {
  std::vector<std::string> items = {kCore, kMemory, kSsd, kHdd, kNetwork, kFloatingIp, kTraffic};
  for (const int speed : kNicSpeeds) items.push_back(fmt::format("{}{}", kNicPrefix, speed));
  return items;
}

MeterName::MeterName(const std::string& meter) : item(meter.substr(0, meter.find('@'))) {
  if (item.size() < meter.size()) covered_by = meter.substr(item.size() + 1);
}

std::map<std::string, Meters> MeterChangesOf(const records::LedgerEntry& entry) {
  std::map<std::string, Meters> changes;
  AddFootprint(entry.event().project(), entry.footprint_before(), -1, changes);
  AddFootprint(entry.event().project(), entry.footprint_after(), 1, changes);
  for (auto& [project, meters] : changes)
    std::erase_if(meters, [](const auto& meter) { return meter.second == 0; });
  std::erase_if(changes, [](const auto& change) { return change.second.empty(); });
  return changes;
}

}  // namespace tutti::billing
