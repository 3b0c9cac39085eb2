#include "cloud/core/quota.h"

#include <algorithm>

#include "base/strings.h"
#include "base/units.h"
#include "cloud/core/cloud.h"
#include "cloud/core/layout.h"

namespace tutti::core {
namespace {

constexpr int64_t kUnlimited = -1;

int64_t AmountOf(const Amounts& amounts, std::string_view name, int64_t absent = 0) {
  const auto found = amounts.find(std::string(name));
  return found == amounts.end() ? absent : found->second;
}

std::string FormatAmount(std::string_view name, int64_t amount) {
  return name.ends_with("_bytes") ? FormatSize(amount) : std::to_string(amount);
}

StatusOr<records::Usage> ReadUsage(Reader& reader, std::string_view project) {
  ASSIGN_OR_RETURN(auto usage, reader.ReadMessage<records::Usage>(layout::Usage(project)));
  return std::move(usage).value_or(records::Usage());
}

StatusOr<Amounts> ReadLimits(Reader& reader, std::string_view project) {
  ASSIGN_OR_RETURN(const v1::Project found,
                   reader.AsSystem([&] { return reader.Get<v1::Project>("", project); }));
  return found.spec().quota();
}

}  // namespace

StatusOr<v1::Quota> GetQuota(Reader& reader, std::string_view project) {
  v1::Quota quota;
  quota.set_project(std::string(project.empty() ? kDefaultProject : project));
  RETURN_IF_ERROR(reader.caller().Require(v1::VIEWER, quota.project()));
  const StatusOr<Amounts> limits = ReadLimits(reader, quota.project());
  RETURN_IF_ERROR(absl::IsNotFound(limits.status()) ? NoSuchProject(quota.project()) : limits.status());
  ASSIGN_OR_RETURN(const records::Usage usage, ReadUsage(reader, quota.project()));
  for (const std::string& name : QuotaNames(reader.cloud().kinds())) {
    v1::Quota::Item& item = *quota.add_items();
    item.set_name(name);
    item.set_used(AmountOf(usage.used(), name));
    item.set_limit(AmountOf(*limits, name, kUnlimited));
  }
  return quota;
}

StatusOr<std::optional<int64_t>> RemainingQuota(Reader& reader, std::string_view project,
                                                std::string_view name) {
  ASSIGN_OR_RETURN(const Amounts limits, ReadLimits(reader, project));
  const int64_t limit = AmountOf(limits, name, kUnlimited);
  if (limit == kUnlimited) return std::nullopt;
  ASSIGN_OR_RETURN(const records::Usage usage, ReadUsage(reader, project));
  return std::max<int64_t>(0, limit - AmountOf(usage.used(), name));
}

std::vector<std::string> QuotaNames(const Registry& kinds) {
  std::vector<std::string> names = {"cores", "memory_bytes", "ssd_bytes", "hdd_bytes", "nodes"};
  for (const auto& [name, kind] : kinds.all()) {
    if (!kind.global()) names.push_back(kind.quota_name());
  }
  return names;
}

Status CheckQuotaNames(const Registry& kinds, const Footprint& quota) {
  const std::vector<std::string> names = QuotaNames(kinds);
  for (const auto& [name, limit] : quota) {
    if (std::ranges::find(names, name) == names.end()) {
      return InvalidArgument("there is no quota on {}; use one of {}", Quote(name), Join(names, ", "));
    }
    if (limit < kUnlimited) return InvalidArgument("the quota on {} is negative; -1 means unlimited", name);
  }
  return OkStatus();
}

Status Charge(Transaction& txn, std::string_view project, const Amounts& before, const Amounts& after) {
  ASSIGN_OR_RETURN(records::Usage usage, ReadUsage(txn, project));
  Footprint growth(after.begin(), after.end());
  for (const auto& [name, amount] : before) growth[name] -= amount;
  Amounts limits;
  if (std::ranges::any_of(growth, [](const auto& item) { return item.second > 0; })) {
    ASSIGN_OR_RETURN(limits, ReadLimits(txn, project));
  }
  for (const auto& [name, more] : growth) {
    const int64_t used = AmountOf(usage.used(), name);
    const int64_t limit = AmountOf(limits, name, kUnlimited);
    const int64_t free = std::max<int64_t>(0, (limit == kUnlimited ? INT64_MAX : limit) - used);
    if (more > free) {
      return ResourceExhausted(
          "the quota of project {} on {} is exceeded: {} wanted, {} of {} free; delete something, or ask an "
          "administrator for more",
          project, name, FormatAmount(name, more), FormatAmount(name, free), FormatAmount(name, limit));
    }
    (*usage.mutable_used())[name] = used + more;
    if (used + more == 0) usage.mutable_used()->erase(name);
  }
  usage.used().empty() ? txn.Erase(layout::Usage(project)) : txn.Put(layout::Usage(project), usage);
  return OkStatus();
}

}  // namespace tutti::core
