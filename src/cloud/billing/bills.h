// Bills. Nothing of them is stored: each is worked out from usage and prices when it is asked for.
#pragma once

#include <vector>

#include "cloud/billing/payers.h"
#include "cloud/billing/span.h"
#include "tutti/v1/billing.pb.h"

namespace tutti::billing {

// Unchecked: `payer` is one that Payers gave the caller. The lines are in order of kind, name, uid and item,
// and include the running time of machines, as the free item kRunning.
StatusOr<v1::Bill> ItemisedBill(core::Reader& reader, const Payers& payers, const Payer& payer, Span span);

// Unchecked, likewise. A bill without lines for each period of the span in which a project existed, newest
// first and then by project number.
StatusOr<std::vector<v1::Bill>> BillsByPeriod(core::Reader& reader, const Payers& payers,
                                              const std::vector<Payer>& wanted, Span span, Period period);

StatusOr<v1::Bill> GetBill(core::Reader& reader, const v1::GetBillRequest& request);
StatusOr<v1::ListBillsResponse> ListBills(core::Reader& reader, const v1::ListBillsRequest& request);

}  // namespace tutti::billing
