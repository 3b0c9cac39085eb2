#include "cloud/billing/bills.h"

#include <algorithm>
#include <array>

#include "cloud/billing/items.h"
#include "cloud/billing/rating.h"
#include "cloud/core/days.h"

namespace tutti::billing {
namespace {

constexpr size_t kMostBillsInList = 100'000;

class Totals {
 public:
  void Add(std::string_view item, absl::int128 amount) { of(TraitsOf(item).category) += amount; }

  StatusOr<v1::Bill> ToBill(const Payer& payer, Span span, const Calendar& calendar) {
    const absl::int128 total = sums_[0] + sums_[1] + sums_[2] + sums_[3];
    if (total > INT64_MAX)
      return OutOfRange("the bill of project {} does not fit in 63 bits; ask for a shorter range",
                        payer.name);
    v1::Bill bill;
    bill.set_project(payer.name);
    bill.set_project_number(payer.number);
    bill.set_first_day(FormatDay(span.first));
    bill.set_last_day(FormatDay(span.last));
    bill.set_time_zone(calendar.ZoneOn(span.last));
    bill.set_total(static_cast<int64_t>(total));
    bill.set_compute(static_cast<int64_t>(of(Category::kCompute)));
    bill.set_storage(static_cast<int64_t>(of(Category::kStorage)));
    bill.set_network(static_cast<int64_t>(of(Category::kNetwork)));
    bill.set_traffic(static_cast<int64_t>(of(Category::kTraffic)));
    return bill;
  }

 private:
  absl::int128& of(Category category) { return sums_.at(static_cast<size_t>(category)); }

  std::array<absl::int128, 4> sums_{};
};

struct LineSum {
  double quantity = 0;
  absl::int128 amount = 0;
};

template <class Request>
StatusOr<Span> RequestedSpan(core::Reader& reader, const Request& request) {
  if (!request.start().empty())
    return Span::Parse(request.start(), request.end().empty() ? request.start() : request.end());
  if (!request.end().empty()) return InvalidArgument("an end needs a start");
  ASSIGN_OR_RETURN(const Calendar calendar, core::CalendarOf(reader));
  return Span::Around(calendar.DayOf(reader.now()), Period::kMonth);
}

template <class Request>
StatusOr<Payer> RequestedPayer(const core::Caller& caller, const Payers& payers, const Request& request) {
  return request.project_number() != 0 ? payers.Numbered(caller, request.project_number())
                                       : payers.Named(caller, request.project());
}

StatusOr<Period> RequestedPeriod(v1::ListBillsRequest::Period period) {
  if (!v1::ListBillsRequest::Period_IsValid(period))
    return InvalidArgument("period must be DAY, MONTH or YEAR");
  if (period == v1::ListBillsRequest::DAY) return Period::kDay;
  return period == v1::ListBillsRequest::YEAR ? Period::kYear : Period::kMonth;
}

}  // namespace

StatusOr<v1::Bill> ItemisedBill(core::Reader& reader, const Payers& payers, const Payer& payer, Span span) {
  // By kind, name, uid and item.
  std::map<std::array<std::string, 4>, LineSum> lines;
  auto current = lines.end();
  RETURN_IF_ERROR(ForEachCharge(reader, payers, {payer}, span, [&](const Charge& charge) {
    // A line's days mostly come one after the other.
    if (current == lines.end() || current->first[2] != charge.uid || current->first[3] != charge.item)
      current = lines.try_emplace({charge.kind, charge.name, charge.uid, charge.item}).first;
    current->second.quantity += charge.quantity;
    current->second.amount += charge.amount;
  }));

  Totals totals;
  for (const auto& [key, sum] : lines) totals.Add(key[3], sum.amount);
  ASSIGN_OR_RETURN(const Calendar calendar, core::CalendarOf(reader));
  ASSIGN_OR_RETURN(v1::Bill bill, totals.ToBill(payer, span, calendar));
  for (const auto& [key, sum] : lines) {
    const auto& [kind, name, uid, item] = key;
    v1::Bill::Line& line = *bill.add_lines();
    line.set_kind(kind);
    line.set_name(name);
    line.set_uid(uid);
    line.set_item(item);
    line.set_quantity(sum.quantity);
    line.set_unit(std::string(TraitsOf(item).unit));
    line.set_amount(static_cast<int64_t>(sum.amount));
  }
  return bill;
}

StatusOr<std::vector<v1::Bill>> BillsByPeriod(core::Reader& reader, const Payers& payers,
                                              const std::vector<Payer>& wanted, Span span, Period period) {
  ASSIGN_OR_RETURN(const Calendar calendar, core::CalendarOf(reader));
  // By the period's first day and the payer's number.
  std::map<Day, std::map<int64_t, Totals>, std::greater<>> totals;
  std::map<int64_t, const Payer*> by_number;
  size_t count = 0;
  for (const Payer& payer : wanted) {
    by_number[payer.number] = &payer;
    const Day last = std::min(span.last, calendar.DayOf(payer.removed.value_or(reader.now())));
    for (Day day = std::max(span.first, calendar.DayOf(payer.created)); day <= last;
         day = Span::Around(day, period).last + std::chrono::days(1)) {
      totals[Span::Around(day, period).first].try_emplace(payer.number);
      if (++count > kMostBillsInList)
        return InvalidArgument("that is more than {} bills; ask for a shorter range", kMostBillsInList);
    }
  }
  RETURN_IF_ERROR(ForEachCharge(reader, payers, wanted, span, [&](const Charge& charge) {
    if (charge.amount != 0)
      totals[Span::Around(charge.day, period).first][charge.payer].Add(charge.item, charge.amount);
  }));

  std::vector<v1::Bill> bills;
  for (auto& [first, of_period] : totals) {
    const Span covered = {std::max(span.first, first), std::min(span.last, Span::Around(first, period).last)};
    for (auto& [number, sums] : of_period) {
      ASSIGN_OR_RETURN(bills.emplace_back(), sums.ToBill(*by_number.at(number), covered, calendar));
    }
  }
  return bills;
}

StatusOr<v1::Bill> GetBill(core::Reader& reader, const v1::GetBillRequest& request) {
  ASSIGN_OR_RETURN(const Payers payers, Payers::Load(reader));
  ASSIGN_OR_RETURN(const Payer payer, RequestedPayer(reader.caller(), payers, request));
  ASSIGN_OR_RETURN(const Span span, RequestedSpan(reader, request));
  return ItemisedBill(reader, payers, payer, span);
}

StatusOr<v1::ListBillsResponse> ListBills(core::Reader& reader, const v1::ListBillsRequest& request) {
  ASSIGN_OR_RETURN(const Payers payers, Payers::Load(reader));
  std::vector<Payer> wanted;
  if (request.all_projects()) {
    if (request.project_number() != 0)
      return InvalidArgument("give all_projects or project_number, not both");
    wanted = payers.VisibleTo(reader.caller());
  } else {
    ASSIGN_OR_RETURN(wanted.emplace_back(), RequestedPayer(reader.caller(), payers, request));
  }
  ASSIGN_OR_RETURN(const Span span, RequestedSpan(reader, request));
  ASSIGN_OR_RETURN(const Period period, RequestedPeriod(request.period()));
  ASSIGN_OR_RETURN(std::vector<v1::Bill> bills, BillsByPeriod(reader, payers, wanted, span, period));
  v1::ListBillsResponse response;
  for (v1::Bill& bill : bills) *response.add_bills() = std::move(bill);
  return response;
}

}  // namespace tutti::billing
