#include "cloud/core/operations.h"

#include "base/strings.h"
#include "base/units.h"
#include "cloud/core/fields.h"
#include "cloud/core/managed.h"
#include "cloud/core/timestamps.h"

namespace tutti::core {
namespace {

constexpr int kMostLogEntries = 16;
constexpr size_t kLongestLogEntry = 1000;
constexpr size_t kLargestKeptRequest = 4 * kKiB;
constexpr Duration kLongestLease = 24h;
// An operator that has let its lease lapse has this long to come back before the operation fails.
constexpr Duration kGraceAfterLease = 2min;

bool IsLive(const v1::Operation::Lease& lease, Time now) { return FromTimestamp(lease.expire_time()) > now; }

Status RequireRunningOperation(const Resource& resource, std::string_view action) {
  if (IsUnsteady(resource.status().phase())) return OkStatus();
  return FailedPrecondition("{} has no operation under way to {}", resource.key().ToString(), action);
}

Status CheckLeaseRequest(const Resource& resource, const LeaseRequest& request, Time now) {
  if (request.holder.empty() || request.holder.size() > 256) {
    return InvalidArgument(
        "the peer token must have 1 to 256 bytes: a value that is unique to the operator's process");
  }
  if (request.length > kLongestLease)
    return InvalidArgument("a lease lasts at most {}", FormatDuration(kLongestLease));
  RETURN_IF_ERROR(RequireRunningOperation(resource, "lease"));
  const v1::Operation::Lease lease = resource.status().operation().lease();
  if (!IsLive(lease, now) || lease.holder() == request.holder) return OkStatus();
  return FailedPrecondition("another operator holds the lease on {} until {}", resource.key().ToString(),
                            FormatTime(FromTimestamp(lease.expire_time())));
}

}  // namespace

StatusOr<Resource> CancelOperation(Transaction& txn, const Key& key) {
  ASSIGN_OR_RETURN(const Resource resource, txn.GetAny(key, v1::EDITOR));
  RETURN_IF_ERROR(CheckNotManaged(txn.caller(), resource));
  RETURN_IF_ERROR(RequireRunningOperation(resource, "cancel"));
  if (resource.deleting())
    return FailedPrecondition("{} is being deleted, which cannot be undone", key.ToString());
  const v1::Operation operation = resource.status().operation();
  if (operation.lease().cancel_disabled() && IsLive(operation.lease(), txn.now())) {
    return FailedPrecondition("the operator of {} has disabled cancelling until {}", key.ToString(),
                              FormatTime(FromTimestamp(operation.lease().expire_time())));
  }
  txn.Audit(key, "cancel", operation.verb());

  bool undone = false;
  if (const auto& cancel = resource.kind().rules.cancel) {
    const auto undo = [&](Resource& edited) {
      const Resource before = edited;
      Change<Message> change{txn, &before.message(), edited.message(), edited.private_part};
      return cancel(change);
    };
    // A cancellation is the one way for a tenant to interrupt an operator.
    ASSIGN_OR_RETURN(const Resource updated, txn.AsSystem([&] { return txn.UpdateAny(key, undo); }));
    undone = updated.metadata().generation() != resource.metadata().generation();
  }
  return txn.AmendAny(key, [&](Resource& edited) {
    records::CommonStatus status = edited.status();
    status.mutable_operation()->set_cancel_requested(!undone);
    AppendLog(*status.mutable_operation(), txn.now(),
              fmt::format("{} cancelled the {}", txn.caller().name, operation.verb()));
    edited.set_status(status);
    return OkStatus();
  });
}

StatusOr<Resource> LeaseOperation(Transaction& txn, const Key& key, const LeaseRequest& request) {
  RETURN_IF_ERROR(txn.caller().RequireOperator("lease operations"));
  return txn.AmendAny(key, [&](Resource& resource) {
    RETURN_IF_ERROR(CheckLeaseRequest(resource, request, txn.now()));
    records::CommonStatus status = resource.status();
    v1::Operation& operation = *status.mutable_operation();
    const Time expiry = txn.now() + request.length;
    operation.mutable_lease()->set_holder(request.holder);
    operation.mutable_lease()->set_cancel_disabled(request.cancel_disabled && request.length > 0s);
    *operation.mutable_lease()->mutable_expire_time() = ToTimestamp(expiry);
    if (!request.log_message.empty()) AppendLog(operation, txn.now(), request.log_message);
    const bool external = status.host().empty() && resource.kind().rules.reconciled;
    if (external) {
      *operation.mutable_deadline() =
          ToTimestamp(std::max(FromTimestamp(operation.deadline()), expiry + kGraceAfterLease));
    }
    resource.set_status(status);
    if (external && request.length == 0s) {
      txn.Audit(key, "complete", operation.verb());
      EndOperation(resource, txn.now(), resource.metadata().generation(), OkStatus());
    }
    return OkStatus();
  });
}

Status CheckMayInterrupt(const Transaction& txn, const Resource& resource) {
  const v1::Operation::Lease lease = resource.status().operation().lease();
  if (txn.caller().administrator || !IsLive(lease, txn.now())) return OkStatus();
  return FailedPrecondition("an operator works on {} until {}; wait{}", resource.key().ToString(),
                            FormatTime(FromTimestamp(lease.expire_time())),
                            lease.cancel_disabled() ? "" : ", or cancel the operation");
}

void StartOperation(const Transaction& txn, Resource& resource, v1::Phase phase, const OperationPlan& plan) {
  records::CommonStatus status = resource.status();
  status.set_phase(phase);
  status.clear_reason();
  v1::Operation& operation = *status.mutable_operation();
  operation.Clear();
  operation.set_verb(plan.verb);
  *operation.mutable_start_time() = ToTimestamp(txn.now());
  *operation.mutable_deadline() = ToTimestamp(txn.now() + plan.timeout);
  AppendLog(operation, txn.now(), fmt::format("{} requested by {}", plan.verb, txn.caller().name));
  if (const Message* const request = txn.request()) {
    const std::unique_ptr<Message> shown(request->New());
    shown->CopyFrom(*request);
    ClearSecrets(*shown);
    if (shown->ByteSizeLong() <= kLargestKeptRequest) operation.mutable_request()->PackFrom(*shown);
  }
  resource.set_status(status);
}

void AppendLog(v1::Operation& operation, Time now, std::string_view message) {
  std::string text = Abbreviate(message, kLongestLogEntry);
  if (!operation.log().empty() && operation.log().rbegin()->message() == text) return;
  if (operation.log_size() >= kMostLogEntries) operation.mutable_log()->DeleteSubrange(0, 1);
  v1::Operation::LogEntry& entry = *operation.add_log();
  *entry.mutable_time() = ToTimestamp(now);
  entry.set_message(std::move(text));
}

void EndOperation(Resource& resource, Time now, int64_t generation, const Status& result) {
  records::CommonStatus status = resource.status();
  status.set_observed_generation(generation);
  // A request that came meanwhile has an operation of its own, which goes on.
  if (generation == resource.metadata().generation()) {
    v1::Operation& operation = *status.mutable_operation();
    *operation.mutable_end_time() = ToTimestamp(now);
    operation.clear_lease();
    AppendLog(operation, now, result.ok() ? "done" : "failed: " + MessageOf(result));
    status.set_reason(Abbreviate(MessageOf(result), kLongestLogEntry));
    if (!resource.deleting()) status.set_phase(result.ok() ? v1::READY : v1::FAILED);
  }
  resource.set_status(status);
}

}  // namespace tutti::core
