// The cloud's one calendar, and quantities that are measured and summed by its days, such as traffic. The
// sums outlive the resource.
#pragma once

#include "base/calendar.h"
#include "cloud/core/transaction.h"
#include "tutti/records/metering.pb.h"

namespace tutti::core {

// Bills charge for these two, to the project of the resource. So record a byte for one resource only.
inline constexpr std::string_view kReceivedBytes = "received_bytes";
inline constexpr std::string_view kSentBytes = "sent_bytes";
inline constexpr std::string_view kUptimeMs = "uptime_ms";

StatusOr<Calendar> CalendarOf(Reader& reader);

// A blank zone keeps the present one, or is UTC in a new store. A change leaves the days so far as they are:
// tomorrow is stretched or shortened to end at midnight in the new zone.
Status SetTimeZone(Transaction& txn, const std::string& zone);

// Adds to the sums of the day of `when`. Call it in the transaction that advances the counter's last reading,
// so that a crash neither loses nor repeats anything.
Status AddMeasured(Transaction& txn, const Key& key, const std::string& uid, Time when,
                   const Footprint& amounts);

// Adds the milliseconds from `from` to `to`, each to its day. Of a longer time, only the last 60 days count.
Status AddMeasuredTime(Transaction& txn, const Key& key, const std::string& uid, std::string_view quantity,
                       Time from, Time to);

// Unchecked. The sums of a day by quantity; nothing if there is no record of that day.
StatusOr<std::optional<Footprint>> MeasuredOn(Reader& reader, const std::string& uid, Day day);

// Unchecked. Every resource's record of a day.
StatusOr<std::vector<records::MeasuredDay>> AllMeasuredOn(Reader& reader, Day day);

// Keeps what is measured from now on apart from what was before, so that it can have another price.
void StartMeasuringAfresh(Transaction& txn);

}  // namespace tutti::core
