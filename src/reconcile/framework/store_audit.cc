#include "reconcile/framework/store_audit.h"

#include <algorithm>
#include <set>

#include "base/units.h"
#include "cloud/core/layout.h"
#include "cloud/core/timestamps.h"
#include "cloud/core/unreadable.h"
#include "cloud/hosts/hosts.h"

namespace tutti::reconcile {
namespace {

constexpr std::string_view kCureOfUnreadable =
    "restore a backup of the control plane with `tutti admin restore`; guests keep running";

void AuditResource(const core::Reader& reader, const core::Resource& resource,
                   const std::set<std::string>& known_hosts, core::Findings& findings) {
  const std::string subject = resource.key().ToString();
  const records::CommonStatus status = resource.status();
  const Duration overdue = reader.now() - core::FromTimestamp(status.operation().deadline());
  if (core::IsUnsteady(status.phase()) && overdue > 0s) {
    findings.Problem(subject,
                     fmt::format("its {} is {} past its deadline: {}", status.operation().verb(),
                                 FormatDuration(overdue), status.reason()),
                     "remove that cause; the daemon keeps trying");
  } else if (status.phase() == v1::FAILED) {
    findings.Warning(subject, "it has failed: " + status.reason(), "try again, or delete it");
  }
  if (status.host().empty() || known_hosts.contains(status.host())) return;
  findings.Problem(subject,
                   fmt::format("it is on the host {}, which this cloud does not have", status.host()),
                   fmt::format("start tuttid with --host-name {}", status.host()));
}

Status AuditUsage(core::Reader& reader, std::map<std::string, core::Footprint> sums,
                  core::Findings& findings) {
  ASSIGN_OR_RETURN(const auto entries, reader.ScanPrefix(core::layout::kUsage));
  for (const store::Entry& entry : entries) {
    records::Usage usage;
    usage.ParseFromString(entry.value);
    for (const auto& [name, used] : usage.used())
      sums[entry.key.substr(core::layout::kUsage.size())][name] -= used;
  }
  for (const auto& [project, differences] : sums) {
    for (const auto& [name, difference] : differences) {
      if (difference == 0) continue;
      findings.Problem("project " + project,
                       fmt::format("its resources and its quota differ by {} {}", difference, name),
                       "restore the store from a backup");
    }
  }
  return OkStatus();
}

}  // namespace

Status ForEachRecord(core::Reader& reader,
                     const std::function<void(const core::Key&, const std::string&)>& visit) {
  const auto visit_entry = [&](const store::Entry& entry) {
    if (const auto key = core::Key::FromPath(entry.key.substr(core::layout::kResources.size())))
      visit(*key, entry.value);
    return true;
  };
  return reader.ScanInPages(store::Range::Prefix(core::layout::kResources), 512, visit_entry);
}

Status AuditStore(core::Reader& reader, core::Findings& findings) {
  std::map<std::string, core::Footprint> sums;
  int64_t readable = 0;
  ASSIGN_OR_RETURN(const std::vector<v1::Host> all_hosts, hosts::All(reader));
  std::set<std::string> known_hosts = {reader.cloud().host_name()};
  for (const v1::Host& host : all_hosts) known_hosts.insert(host.metadata().name());
  RETURN_IF_ERROR(ForEachRecord(reader, [&](const core::Key& key, const std::string& stored) {
    const core::Kind* const kind = reader.cloud().kinds().Find(key.kind);
    if (kind == nullptr)
      return findings.Problem(key.ToString(), "this release does not know its kind", "upgrade Tutti");
    const StatusOr<core::Resource> resource = core::Resource::Decode(*kind, stored);
    if (!resource.ok())
      return findings.Problem(key.ToString(), "its record is unreadable, and is set aside",
                              kCureOfUnreadable);
    ++readable;
    AuditResource(reader, *resource, known_hosts, findings);
    if (kind->global()) return;
    for (const auto& [name, amount] : resource->record.footprint()) sums[key.project][name] += amount;
  }));
  findings.Pass("store", fmt::format("{} resources, in format {}", readable, core::kStoreFormat));
  ASSIGN_OR_RETURN(const std::vector<std::string> lost_entries, core::UnreadableLedgerKeys(reader));
  for (const std::string& key : lost_entries)
    findings.Warning(key, "it is unreadable, so bills lack the change that it recorded", kCureOfUnreadable);
  return AuditUsage(reader, std::move(sums), findings);
}

v1::Diagnosis WithSafeCures(v1::Diagnosis diagnosis) {
  const auto is_unreadable = [](const v1::Finding& finding) {
    return finding.severity() == v1::Finding::PROBLEM && finding.cure() == kCureOfUnreadable;
  };
  if (std::ranges::none_of(diagnosis.findings(), is_unreadable)) return diagnosis;
  for (v1::Finding& finding : *diagnosis.mutable_findings()) {
    if (finding.severity() == v1::Finding::PROBLEM && !is_unreadable(finding))
      finding.set_cure("remove nothing yet: this may come from the record that is set aside");
  }
  return diagnosis;
}

}  // namespace tutti::reconcile
