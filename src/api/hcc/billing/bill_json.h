// Bills in the JSON of Piano's replies. A virtual machine stands among the nodes, so that a client that knows
// only the original's five arrays and four charges still arrives at the whole bill.
#pragma once

#include <span>
#include <string>

#include "cloud/core/reader.h"
#include "cloud/network/floating_pool.h"
#include "tutti/v1/billing.pb.h"

namespace tutti::api::hcc {

// `date_length` is how much of YYYY-MM-DD names a period.
std::string BillingDataJson(std::span<const v1::Bill> bills, size_t date_length);

// What describes a resource, beyond its name, is read from its record and so is blank once it is deleted. The
// caller must have been given the bill.
StatusOr<std::string> BillingDetailJson(core::Reader& reader, const network::FloatingPool& pool,
                                        const v1::Bill& bill, const std::string& date, size_t date_length);

}  // namespace tutti::api::hcc
