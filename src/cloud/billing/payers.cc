#include "cloud/billing/payers.h"

#include <algorithm>

#include "cloud/core/projects.h"
#include "cloud/core/timestamps.h"

namespace tutti::billing {
namespace {

bool MaySee(const core::Caller& caller, const Payer& payer) {
  // A role under this name is one in the project that has the name now.
  return caller.administrator || (!payer.removed && caller.RoleIn(payer.name) >= v1::VIEWER);
}

Payer PayerFrom(const v1::Metadata& project) {
  return {project.number(), project.name(), core::FromTimestamp(project.create_time()), std::nullopt};
}

}  // namespace

StatusOr<Payers> Payers::Load(core::Reader& reader) {
  // In this order, so that a project that goes meanwhile is not missed.
  ASSIGN_OR_RETURN(const auto present, reader.AsSystem([&] { return reader.ListAll<v1::Project>(); }));
  ASSIGN_OR_RETURN(const std::vector<v1::Metadata> former, core::FormerProjects(reader));
  std::map<int64_t, Payer> by_number;
  for (const v1::Project& project : present)
    by_number[project.metadata().number()] = PayerFrom(project.metadata());
  for (const v1::Metadata& project : former) {
    Payer& payer = by_number[project.number()] = PayerFrom(project);
    payer.removed = core::FromTimestamp(project.delete_time());
  }
  Payers payers;
  for (const auto& [number, payer] : by_number) payers.by_name_[payer.name].push_back(payer);
  return payers;
}

const Payer* Payers::At(const std::string& name, Time time) const {
  const auto found = by_name_.find(name);
  if (found == by_name_.end()) return nullptr;
  const Payer* holder = &found->second.front();
  for (const Payer& payer : found->second) {
    if (payer.created <= time) holder = &payer;
  }
  return holder;
}

std::vector<Payer> Payers::VisibleTo(const core::Caller& caller) const {
  std::vector<Payer> visible;
  for (const auto& [name, holders] : by_name_) {
    for (const Payer& payer : holders) {
      if (MaySee(caller, payer)) visible.push_back(payer);
    }
  }
  std::ranges::sort(visible, {}, &Payer::number);
  return visible;
}

StatusOr<Payer> Payers::Named(const core::Caller& caller, std::string_view name) const {
  if (name.empty()) name = core::kDefaultProject;
  const auto found = by_name_.find(name);
  if (found == by_name_.end() || !MaySee(caller, found->second.back())) return core::NoSuchProject(name);
  return found->second.back();
}

StatusOr<Payer> Payers::Numbered(const core::Caller& caller, int64_t number) const {
  for (const Payer& payer : VisibleTo(caller)) {
    if (payer.number == number) return payer;
  }
  return NotFound("project number {} does not exist, or you have no role in it", number);
}

}  // namespace tutti::billing
