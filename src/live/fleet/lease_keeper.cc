#include "live/fleet/lease_keeper.h"

#include <set>

#include "base/log.h"
#include "base/thread_pool.h"
#include "cloud/hosts/hosts.h"

namespace tutti::live {
namespace {

constexpr const char* kLeaderKey = "live/leader";
constexpr Duration kHeartbeat = 1s;
// For clocks that run at slightly different rates.
constexpr Duration kLeaseMargin = 500ms;

Status MarkOffline(core::Transaction& txn, const std::string& host) {
  ASSIGN_OR_RETURN(const std::optional<std::string> lease, txn.Read(hosts::LeaseKey(host)));
  return lease ? OkStatus() : hosts::SetOnline(txn, host, false);
}

}  // namespace

Status LeaseKeeper::Enlist() {
  if (!is_shared()) return OkStatus();
  const auto asked = std::chrono::steady_clock::now();
  store::Store& store = cloud_.store();
  ASSIGN_OR_RETURN(const store::LeaseId lease, store.GrantLease(hosts::kLeaseTime));
  RETURN_IF_ERROR(store.Commit({.writes = {{hosts::LeaseKey(cloud_.host_name()), address_, lease}}}));
  lease_ = lease;
  leads_ = announced_ = false;
  good_until_ = asked + hosts::kLeaseTime - kLeaseMargin;
  return OkStatus();
}

void LeaseKeeper::Start() {
  if (!is_shared()) return;
  renewer_ = std::thread([this] { Repeat("lease", &LeaseKeeper::Renew); });
  supervisor_ = std::thread([this] { Repeat("leader", &LeaseKeeper::Supervise); });
}

void LeaseKeeper::Stop() {
  stopping_.Cancel();
  if (supervisor_.joinable()) supervisor_.join();
  if (renewer_.joinable()) renewer_.join();
  if (leads_.exchange(false) && has_lease()) LogIfError(Resign(), "giving up the lead");
}

bool LeaseKeeper::has_lease() const {
  return !is_shared() || std::chrono::steady_clock::now() < good_until_.load();
}

void LeaseKeeper::Repeat(const char* what, Status (LeaseKeeper::*step)()) {
  NameThisThread(what);
  Status last;
  do {
    const Status status = (this->*step)();
    if (status != last) LogIfError(status, fmt::format("the host's duties ({})", what));
    last = status;
  } while (stopping_.SleepFor(kHeartbeat));
}

Status LeaseKeeper::Renew() {
  const auto asked = std::chrono::steady_clock::now();
  const Status renewed = cloud_.store().RenewLease(lease_);
  if (absl::IsNotFound(renewed)) {
    LogWarning("this host's lease has run out; taking a new one");
    RETURN_IF_ERROR(Enlist());
  } else {
    RETURN_IF_ERROR(renewed);
    good_until_ = asked + hosts::kLeaseTime - kLeaseMargin;
  }
  RETURN_IF_ERROR(Campaign());
  // Not waited for: the committer may have a long queue. If it fails, the leader puts it right.
  if (!std::exchange(announced_, true)) {
    cloud_.Submit(
        core::Caller::System(),
        [](core::Transaction& txn) { return hosts::SetOnline(txn, txn.cloud().host_name(), true); },
        [](const Status& status) { LogIfError(status, "marking this host online"); });
  }
  return OkStatus();
}

Status LeaseKeeper::Campaign() {
  if (leads_) return OkStatus();
  ASSIGN_OR_RETURN(const std::optional<store::Entry> leader, cloud_.store().Get(kLeaderKey));
  // Our own name is what an earlier daemon of this host has left.
  if (leader && leader->value != cloud_.host_name()) return OkStatus();
  const Status won = cloud_.store()
                         .Commit({.comparisons = {{kLeaderKey, leader ? leader->revision : 0}},
                                  .writes = {{kLeaderKey, cloud_.host_name(), lease_}}})
                         .status();
  leads_ = won.ok();
  if (won.ok()) LogInfo("this host now leads");
  return absl::IsAborted(won) ? OkStatus() : won;
}

Status LeaseKeeper::Resign() {
  ASSIGN_OR_RETURN(const std::optional<store::Entry> leader, cloud_.store().Get(kLeaderKey));
  if (!leader || leader->value != cloud_.host_name()) return OkStatus();
  return cloud_.store()
      .Commit({.comparisons = {{kLeaderKey, leader->revision}}, .writes = {{kLeaderKey}}})
      .status();
}

Status LeaseKeeper::Supervise() {
  if (!is_leader()) return OkStatus();
  const core::Caller system = core::Caller::System();
  core::Reader reader(cloud_, system);
  ASSIGN_OR_RETURN(const std::vector<v1::Host> all, hosts::All(reader));
  ASSIGN_OR_RETURN(const std::vector<store::Entry> entries, reader.ScanPrefix(hosts::LeaseKey("")));
  std::set<std::string> leases;
  for (const store::Entry& entry : entries) leases.insert(entry.key);
  Status result;
  for (v1::Host host : all) {
    const std::string name = host.metadata().name();
    const bool leased = leases.contains(hosts::LeaseKey(name)) && !host.spec().lost();
    if (leased != host.status().online()) {
      RETURN_IF_ERROR(cloud_.Commit(system, [&](core::Transaction& txn) {
        return leased ? hosts::SetOnline(txn, name, true) : MarkOffline(txn, name);
      }));
      ASSIGN_OR_RETURN(host, hosts::Get(reader, name));
      LogWarning("host {} is {}", name, host.status().online() ? "online" : "offline");
    }
    for (const Rescuer& rescue : rescuers_) {
      if ((!host.status().online() || host.status().has_fence()) && is_leader())
        result.Update(Annotate(rescue(host), "host " + name));
    }
  }
  return result;
}

}  // namespace tutti::live
