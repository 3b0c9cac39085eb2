#include "cloud/billing/rating.h"

#include <algorithm>

#include "cloud/billing/items.h"
#include "cloud/billing/usage.h"
#include "cloud/core/days.h"

namespace tutti::billing {
namespace {

using Report = std::function<void(const Charge&)>;

constexpr int64_t kMillisIn24Hours = 86'400'000;

// A day, or the part of it in which no price changed and which is not in the future. In Unix milliseconds.
struct Slice {
  int64_t start;
  int64_t end;
  Day day;
  int64_t day_length;
  const PriceMap* prices;
};

std::vector<Slice> SlicesIn(Span span, Time now, const Calendar& calendar, const Tariff& tariff) {
  std::vector<Slice> slices;
  for (Day day = span.first; day <= span.last; day += std::chrono::days(1)) {
    const Time midnight = calendar.StartOf(day);
    const Time next_midnight = calendar.EndOf(day);
    const Time day_end = std::min(now, next_midnight);
    for (Time start = midnight; start < day_end;) {
      const Time end = std::min(day_end, tariff.ChangeAfter(start));
      if (ToUnixMillis(start) < ToUnixMillis(end)) {
        slices.push_back({ToUnixMillis(start), ToUnixMillis(end), day,
                          ToUnixMillis(next_midnight) - ToUnixMillis(midnight), &tariff.At(start)});
      }
      start = end;
    }
  }
  return slices;
}

// Amounts times milliseconds, and those times their prices.
struct Tally {
  absl::int128 used = 0;
  absl::int128 priced = 0;
};

// Adds to the tally of each slice.
void TallyMeter(const MeterName& meter, const std::map<int64_t, MeterSum>& sums,
                const std::vector<Slice>& slices, std::vector<Tally>& tallies) {
  auto next = sums.begin();
  int64_t level = 0;
  for (size_t i = 0; i < slices.size(); ++i) {
    const Slice& slice = slices[i];
    for (; next != sums.end() && next->first < slice.start; ++next) level += next->second.change;
    const bool changed = next != sums.end() && next->first == slice.start;
    if (level == 0 && !changed) continue;
    const absl::int128 used = (changed ? next->second : MeterSum()).UseIn(slice.end - slice.start, level);
    // Less than nothing is used only if the clock was set back between a start and its stop.
    if (used <= 0) continue;
    tallies[i].used += used;
    if (!slice.prices->contains(meter.covered_by))
      tallies[i].priced += used * PriceOf(*slice.prices, meter.item);
  }
}

void RateResource(int64_t payer, const std::string& uid, const ResourceUsage& usage,
                  const std::vector<Slice>& slices, const Report& report) {
  std::map<std::string, std::vector<Tally>> by_item;
  for (const auto& [name, sums] : usage.meters) {
    const MeterName meter(name);
    TallyMeter(meter, sums, slices, by_item.try_emplace(meter.item, slices.size()).first->second);
  }
  for (const auto& [item, tallies] : by_item) {
    const ItemTraits traits = TraitsOf(item);
    Tally day;
    for (size_t i = 0; i < slices.size(); ++i) {
      day.used += tallies[i].used;
      day.priced += tallies[i].priced;
      if (day.used == 0 || (i + 1 < slices.size() && slices[i + 1].day == slices[i].day)) continue;
      const int64_t unit =
          traits.per_unit * (traits.by_running_time ? kMillisIn24Hours : slices[i].day_length);
      report({payer, usage.kind, usage.name, uid, item, slices[i].day,
              static_cast<double>(day.used) / static_cast<double>(unit), day.priced / unit});
      day = {};
    }
  }
}

// Whole KiB are counted for each direction and day, and each has the price of the time when it was completed.
void RateTraffic(const records::MeasuredDay& measured, Day day, const Account& account,
                 const Report& report) {
  const std::string item = kTraffic;
  const int64_t unit = TraitsOf(item).per_unit;
  Tally tally;
  for (const std::string_view direction : {core::kReceivedBytes, core::kSentBytes}) {
    int64_t bytes = 0;
    for (const records::MeasuredDay::Part& part : measured.parts()) {
      const auto more = part.amounts().find(std::string(direction));
      if (more == part.amounts().end()) continue;
      const absl::int128 units = (bytes + more->second) / unit - bytes / unit;
      bytes += more->second;
      tally.used += units;
      tally.priced += units * PriceOf(account.tariff.At(Time(Duration(part.first_unix_nanos()))), item);
    }
  }
  if (tally.used <= 0) return;
  report({account.payer.number, measured.kind(), measured.name(), measured.uid(), item, day,
          static_cast<double>(tally.used), tally.priced / kTrafficPriceScale});
}

}  // namespace

Status ForEachCharge(core::Reader& reader, const Payers& payers, const std::vector<Payer>& wanted, Span span,
                     const std::function<void(const Charge&)>& report) {
  ASSIGN_OR_RETURN(const Calendar calendar, core::CalendarOf(reader));
  const Time now = reader.now();
  span.last = std::min(span.last, calendar.DayOf(now));
  const Time end = std::min(now, calendar.EndOf(span.last));
  ASSIGN_OR_RETURN(const auto accounts, ReadAccounts(reader, calendar, payers, wanted, end));
  for (const auto& [number, account] : accounts) {
    if (account.resources.empty()) continue;
    const Span alive = {std::max(span.first, calendar.DayOf(account.payer.created)), span.last};
    const std::vector<Slice> slices = SlicesIn(alive, now, calendar, account.tariff);
    for (const auto& [uid, usage] : account.resources) RateResource(number, uid, usage, slices, report);
  }
  for (Day day = span.first; day <= span.last; day += std::chrono::days(1)) {
    ASSIGN_OR_RETURN(const std::vector<records::MeasuredDay> all, core::AllMeasuredOn(reader, day));
    for (const records::MeasuredDay& measured : all) {
      const Payer* const payer =
          payers.At(measured.project(), Time(Duration(measured.parts(0).first_unix_nanos())));
      if (payer != nullptr && accounts.contains(payer->number))
        RateTraffic(measured, day, accounts.at(payer->number), report);
    }
  }
  return OkStatus();
}

}  // namespace tutti::billing
