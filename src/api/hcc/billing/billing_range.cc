#include "api/hcc/billing/billing_range.h"

#include <algorithm>
#include <array>

#include "base/calendar.h"
#include "base/strings.h"

namespace tutti::api::hcc {
namespace {

constexpr std::array<BillingType, 3> kBillingTypes = {{{"daily", billing::Period::kDay, "YYMMDD", 10},
                                                       {"monthly", billing::Period::kMonth, "YYMM", 7},
                                                       {"yearly", billing::Period::kYear, "YY", 4}}};

// As the native API writes it.
StatusOr<std::string> LongDate(const BillingType& type, const std::string& date, std::string_view field) {
  const StatusOr<Day> day = ParseShortDay(date + std::string("000101").substr(type.form.size()));
  if (day.ok()) return FormatDay(*day).substr(0, type.date_length);
  return InvalidArgument("{} is {}, but a {} bill needs a date as {}", field, Quote(date), type.name,
                         type.form);
}

}  // namespace

StatusOr<BillingRange> RangeOf(const RpcPiano::ReqBillingData& request, const std::string& end) {
  const auto* const type =
      std::ranges::find(kBillingTypes, ToLower(request.billingtype()), &BillingType::name);
  if (type == kBillingTypes.end())
    return InvalidArgument("billingType is {}; use daily, monthly or yearly", Quote(request.billingtype()));
  ASSIGN_OR_RETURN(const std::string first, LongDate(*type, request.datestart(), "dateStart"));
  ASSIGN_OR_RETURN(const std::string last, LongDate(*type, end, "dateEnd"));
  ASSIGN_OR_RETURN(const billing::Span span, billing::Span::Parse(first, last));
  return BillingRange{*type, span};
}

}  // namespace tutti::api::hcc
