#include "cloud/migration/drain.h"

#include "base/strings.h"
#include "cloud/core/operations.h"

namespace tutti::migration {
namespace {

constexpr Duration kLongestDrain = 48h;
constexpr size_t kLongestDrainReport = 16384;

StatusOr<v1::Host> SetDrained(core::Transaction& txn, const std::string& name, bool drained) {
  const core::Key key = core::KeyFor<v1::Host>("", name);
  const core::OperationPlan plan{drained ? "drain" : "undrain", kLongestDrain};
  const auto edit = [&](v1::Host& host) {
    host.mutable_spec()->set_drained(drained);
    return OkStatus();
  };
  RETURN_IF_ERROR(txn.Update<v1::Host>(key, edit, {.operation = plan}));
  // The engine starts operations only on kinds that have a reconciler.
  ASSIGN_OR_RETURN(const core::Resource host, txn.AmendAny(key, [&](core::Resource& stored) {
    core::StartOperation(txn, stored, v1::UPDATING, plan);
    if (!drained) core::EndOperation(stored, txn.now(), stored.metadata().generation(), OkStatus());
    return OkStatus();
  }));
  return host.as<v1::Host>();
}

Status AmendDrain(core::Transaction& txn, const v1::Host& host,
                  const std::function<void(core::Resource&)>& edit) {
  const auto amend = [&](core::Resource& stored) {
    if (stored.metadata().generation() == host.metadata().generation() && IsDraining(stored.as<v1::Host>()))
      edit(stored);
    return OkStatus();
  };
  return txn.AmendAny(core::KeyOf(host), amend).status();
}

}  // namespace

StatusOr<v1::Host> DrainHost(core::Transaction& txn, const v1::DrainHostRequest& request) {
  ASSIGN_OR_RETURN(const auto host, txn.Get<v1::Host>("", request.name(), v1::EDITOR));
  if (!host.status().online()) {
    return FailedPrecondition(
        "host {0} is offline, so its guests cannot be migrated; `tutti host update {0} --drained` keeps new "
        "ones off it",
        request.name());
  }
  return IsDraining(host) ? host : SetDrained(txn, request.name(), true);
}

StatusOr<v1::Host> UndrainHost(core::Transaction& txn, const v1::DrainHostRequest& request) {
  return SetDrained(txn, request.name(), false);
}

bool IsDraining(const v1::Host& host) {
  const v1::Operation& operation = host.status().operation();
  return host.status().phase() == v1::UPDATING && operation.verb() == "drain" &&
         !operation.cancel_requested();
}

Status ReportDrain(core::Transaction& txn, const v1::Host& host, const std::string& progress) {
  return AmendDrain(txn, host, [&](core::Resource& stored) {
    stored.as<v1::Host>().mutable_status()->set_reason(progress);
  });
}

Status EndDrain(core::Transaction& txn, const v1::Host& host, const std::vector<std::string>& staying) {
  const std::string why = fmt::format("{} guest(s) cannot move: {}", staying.size(), Join(staying, ". "));
  return AmendDrain(txn, host, [&](core::Resource& stored) {
    core::EndOperation(stored, txn.now(), stored.metadata().generation(),
                       staying.empty() ? OkStatus() : FailedPrecondition("{}", why));
    // An operation's own cause has room for a few guests only.
    if (!staying.empty())
      stored.as<v1::Host>().mutable_status()->set_reason(Abbreviate(why, kLongestDrainReport));
  });
}

}  // namespace tutti::migration
