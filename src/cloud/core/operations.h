// The life of an operation: how it starts, is logged, leased, cancelled and ended.
#pragma once

#include "cloud/core/transaction.h"

namespace tutti::core {

// With this annotation set to "external", a resource has an outside operator in place of a host.
inline constexpr std::string_view kOperatorAnnotation = "tutti/operator";

// Of the operation that the reconciler framework starts when a pass over a READY resource fails.
inline constexpr char kRepairVerb[] = "repair";

// Asks for the running operation to stop. See KindRules::cancel.
StatusOr<Resource> CancelOperation(Transaction& txn, const Key& key);

struct LeaseRequest {
  std::string holder;
  Duration length;
  std::string log_message;
  bool cancel_disabled = false;
};

// Grants or renews the lease on the running operation, to an operator. A length of zero gives the lease up;
// on a resource with an outside operator it also reports the work as done.
StatusOr<Resource> LeaseOperation(Transaction& txn, const Key& key, const LeaseRequest& request);

// Refuses a tenant's change that would replace an operation which an operator has leased.
Status CheckMayInterrupt(const Transaction& txn, const Resource& resource);

// For the engine and the reconciler framework. They change the resource in memory.
void StartOperation(const Transaction& txn, Resource& resource, v1::Phase phase, const OperationPlan& plan);
void AppendLog(v1::Operation& operation, Time now, std::string_view message);
// Ends the operation for `generation`, as READY or as FAILED with the cause in `result`.
void EndOperation(Resource& resource, Time now, int64_t generation, const Status& result);

}  // namespace tutti::core
