#include "cloud/billing/usage.h"

#include <functional>

#include "cloud/billing/items.h"
#include "cloud/core/days.h"
#include "cloud/core/layout.h"
#include "cloud/core/timestamps.h"
#include "cloud/core/unreadable.h"
#include "tutti/records/billing.pb.h"

namespace tutti::billing {
namespace {

constexpr size_t kEntriesReadAtOnce = 2000;
// Each is read and erased, and rewrites the slices of up to two projects, within 128 operations.
constexpr size_t kEntriesFoldedAtOnce = 40;

// One ledger entry, as it concerns one payer.
struct Movement {
  std::string kind;
  std::string name;
  std::string uid;
  Time time;
  Meters changes;
};

// By the payer's number.
std::map<int64_t, Movement> MovementsOf(const records::LedgerEntry& entry, const Payers& payers) {
  std::map<int64_t, Movement> movements;
  const Time time = core::FromTimestamp(entry.event().time());
  for (auto& [project, changes] : MeterChangesOf(entry)) {
    if (const Payer* payer = payers.At(project, time))
      movements[payer->number] = {entry.event().kind(), entry.event().name(), entry.uid(), time,
                                  std::move(changes)};
  }
  return movements;
}

int64_t SliceStartOf(Time time, const Calendar& calendar, const Tariff& tariff) {
  return ToUnixMillis(std::max(calendar.StartOf(calendar.DayOf(time)), tariff.ChangeBefore(time)));
}

void AddChange(int64_t change, int64_t millis_into_slice, MeterSum& sum) {
  sum.change += change;
  sum.lateness += absl::int128(change) * millis_into_slice;
}

MeterSum SumFrom(const records::FoldedSlice::Sum& stored) {
  return {stored.change(), absl::MakeInt128(stored.lateness_high(), stored.lateness_low())};
}

std::string SlicesOf(int64_t payer) { return fmt::format("billing/slices/{}/", payer); }
std::string SlicesFrom(int64_t payer, int64_t start) {
  return fmt::format("{}{:016x}/", SlicesOf(payer), start);
}

// A page at a time, as the ledger can be larger than the memory that one request should take.
template <class Record>
Status ForEachRecord(core::Reader& reader, const store::Range& range,
                     const std::function<void(const std::string& key, const Record&)>& visit) {
  Record record;
  return reader.ScanInPages(range, kEntriesReadAtOnce, [&](const store::Entry& entry) -> StatusOr<bool> {
    if (record.ParseFromString(entry.value)) {
      visit(entry.key, record);
    } else if (!std::is_same_v<Record, records::LedgerEntry>) {
      // A ledger entry names no payer, and must not hold up every bill. Doctor reports it.
      return DataLoss("the record {} is unreadable", entry.key);
    }
    return true;
  });
}

// By payer, then by position in the ledger.
using Unfolded = std::map<int64_t, std::map<std::string, Movement>>;

// Entries move from the ledger to the expired ones and on into slices. Reading in that order misses none, and
// the position tells one that is met twice.
StatusOr<Unfolded> ReadUnfolded(core::Reader& reader, const Payers& payers,
                                const std::map<int64_t, Account>& accounts, Time end) {
  Unfolded unfolded;
  for (const std::string_view prefix : {core::layout::kLedger, core::layout::kMetered}) {
    const auto keep = [&](const std::string& key, const records::LedgerEntry& entry) {
      for (auto& [payer, movement] : MovementsOf(entry, payers)) {
        if (accounts.contains(payer) && movement.time < end)
          unfolded[payer].emplace(key.substr(prefix.size()), std::move(movement));
      }
    };
    RETURN_IF_ERROR(ForEachRecord<records::LedgerEntry>(reader, store::Range::Prefix(prefix), keep));
  }
  return unfolded;
}

Status FillAccount(core::Reader& reader, const Calendar& calendar,
                   const std::map<std::string, Movement>& unfolded, Time end, Account& account) {
  const auto usage_of = [&](const std::string& uid, const std::string& kind, const std::string& name) {
    return &account.resources.try_emplace(uid, ResourceUsage{kind, name, {}}).first->second;
  };
  std::map<std::pair<int64_t, std::string>, std::string> folded_through;
  const auto add_slice = [&](const std::string& /*key*/, const records::FoldedSlice& slice) {
    ResourceUsage* const usage = usage_of(slice.uid(), slice.kind(), slice.name());
    for (const auto& [meter, sum] : slice.sums())
      usage->meters[meter][slice.start_unix_millis()] = SumFrom(sum);
    if (!unfolded.empty() && slice.through() >= unfolded.begin()->first)
      folded_through[{slice.start_unix_millis(), slice.uid()}] = slice.through();
  };
  const int64_t payer = account.payer.number;
  RETURN_IF_ERROR(ForEachRecord<records::FoldedSlice>(
      reader, {SlicesOf(payer), SlicesFrom(payer, ToUnixMillis(end))}, add_slice));

  for (const auto& [position, movement] : unfolded) {
    const int64_t start = SliceStartOf(movement.time, calendar, account.tariff);
    const auto through = folded_through.find({start, movement.uid});
    if (through != folded_through.end() && position <= through->second) continue;
    ResourceUsage* const usage = usage_of(movement.uid, movement.kind, movement.name);
    for (const auto& [meter, change] : movement.changes)
      AddChange(change, ToUnixMillis(movement.time) - start, usage->meters[meter][start]);
  }
  return OkStatus();
}

Status FoldMovement(core::Transaction& txn, const Calendar& calendar, int64_t payer,
                    const std::string& position, const Movement& movement) {
  ASSIGN_OR_RETURN(const Tariff tariff, Tariff::Load(txn, payer));
  const int64_t start = SliceStartOf(movement.time, calendar, tariff);
  const std::string key = SlicesFrom(payer, start) + movement.uid;
  ASSIGN_OR_RETURN(auto stored, txn.ReadMessage<records::FoldedSlice>(key));
  records::FoldedSlice slice = std::move(stored).value_or(records::FoldedSlice());
  slice.set_kind(movement.kind);
  slice.set_name(movement.name);
  slice.set_uid(movement.uid);
  slice.set_start_unix_millis(start);
  if (position > slice.through()) slice.set_through(position);
  for (const auto& [meter, change] : movement.changes) {
    records::FoldedSlice::Sum& kept = (*slice.mutable_sums())[meter];
    MeterSum sum = SumFrom(kept);
    AddChange(change, ToUnixMillis(movement.time) - start, sum);
    kept.set_change(sum.change);
    kept.set_lateness_high(absl::Int128High64(sum.lateness));
    kept.set_lateness_low(absl::Int128Low64(sum.lateness));
  }
  txn.Put(key, slice);
  return OkStatus();
}

}  // namespace

StatusOr<std::map<int64_t, Account>> ReadAccounts(core::Reader& reader, const Calendar& calendar,
                                                  const Payers& payers, const std::vector<Payer>& wanted,
                                                  Time end) {
  std::map<int64_t, Account> accounts;
  for (const Payer& payer : wanted) {
    ASSIGN_OR_RETURN(Tariff tariff, Tariff::Load(reader, payer.number));
    accounts[payer.number] = {payer, std::move(tariff), {}};
  }
  ASSIGN_OR_RETURN(Unfolded unfolded, ReadUnfolded(reader, payers, accounts, end));
  for (auto& [number, account] : accounts)
    RETURN_IF_ERROR(FillAccount(reader, calendar, unfolded[number], end, account));
  return accounts;
}

StatusOr<bool> FoldUsage(core::Transaction& txn) {
  ASSIGN_OR_RETURN(const auto entries, txn.ScanPrefix(core::layout::kMetered, kEntriesFoldedAtOnce));
  if (entries.empty()) return false;
  ASSIGN_OR_RETURN(const Calendar calendar, core::CalendarOf(txn));
  ASSIGN_OR_RETURN(const Payers payers, Payers::Load(txn));
  for (const store::Entry& scanned : entries) {
    // Unlike the scan, this is checked at the commit, so two daemons cannot both fold it.
    const auto read = txn.ReadMessage<records::LedgerEntry>(scanned.key);
    if (absl::IsDataLoss(read.status())) {
      core::SetAside(txn, scanned);
      continue;
    }
    ASSIGN_OR_RETURN(const auto entry, read);
    if (!entry) continue;
    const std::string position = scanned.key.substr(core::layout::kMetered.size());
    for (const auto& [payer, movement] : MovementsOf(*entry, payers))
      RETURN_IF_ERROR(FoldMovement(txn, calendar, payer, position, movement));
    txn.Erase(scanned.key);
  }
  return entries.size() == kEntriesFoldedAtOnce;
}

}  // namespace tutti::billing
