// The ledger: one entry for each change, written in the change's own transaction. The audit log is read from
// it, together with the refused calls, which are kept outside the store so that a stranger cannot fill it.
#pragma once

#include <vector>

#include "cloud/core/transaction.h"

namespace tutti::core {

// Thread-safe, and bounded in size.
class RefusalLog {
 public:
  virtual ~RefusalLog() = default;
  virtual void Append(const v1::Event& event) = 0;
  // Newest first.
  virtual std::vector<v1::Event> Recent() const = 0;
};

// Fills in the time and the caller.
void AppendToLedger(Transaction& txn, const Key& subject, records::LedgerEntry entry);

StatusOr<v1::ListEventsResponse> ListEvents(Reader& reader, const RefusalLog& refusals,
                                            const v1::ListEventsRequest& request);

// Drops a batch of entries older than `cutoff`; false when none is left. An entry that changed a footprint
// is what bills are read from, so that part of it is kept.
StatusOr<bool> ExpireEvents(Transaction& txn, Time cutoff);

}  // namespace tutti::core
