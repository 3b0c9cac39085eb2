// Reads the type and the dates of a request for bills.
#pragma once

#include <string>
#include <string_view>

#include "base/status.h"
#include "cloud/billing/span.h"
#include "hcc/piano.pb.h"

namespace tutti::api::hcc {

struct BillingType {
  std::string_view name;
  billing::Period period;
  std::string_view form;  // Of a date in a request.
  size_t date_length;     // Of one in a reply.
};

struct BillingRange {
  BillingType type;
  billing::Span span;
};

// From the request's dateStart to `end`.
StatusOr<BillingRange> RangeOf(const RpcPiano::ReqBillingData& request, const std::string& end);

}  // namespace tutti::api::hcc
