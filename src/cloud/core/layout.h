// Where the engine keeps things in the store. PATH is Key::Path.
//
//   resource/PATH              the Record
//   holder/TARGET/HOLDER       a reference
//   child/OWNER/CHILD          ownership
//   pin/PATH                   rewritten with each new holder or child, to conflict with a deletion
//   claim/INDEX/VALUE          the PATH that holds a claim
//   index/INDEX/VALUE\0PATH    an entry of an index that is not unique
//   usage/PROJECT              the sum of the footprints
//   sequence/NAME              a counter
//   guard/NAME                 rewritten by every rule about one set, so that two of them conflict
//   ledger/TIME-SERIAL         a LedgerEntry
//   metered/TIME-SERIAL        what bills need of an expired one
//   request/HASH               a RememberedRequest
//   unreadable/KEY             a ledger entry that is set aside (unreadable.h)
//   measured/DAY/UID           a MeasuredDay (days.h)
//   former-project/NUMBER      the Metadata of a deleted project (projects.h)
//   meta/format, meta/id       the stored format's version and the cloud's id
//   meta/time-zones            the calendar's TimeZones
//   meta/measuring-since       when prices last changed, which starts a new part of each MeasuredDay
//
// Changing any of this takes a new kStoreFormat and a migration.
#pragma once

#include <string>

#include "cloud/core/key.h"

namespace tutti::core::layout {

inline constexpr std::string_view kResources = "resource/";
inline constexpr std::string_view kHolders = "holder/";
inline constexpr std::string_view kChildren = "child/";
inline constexpr std::string_view kLedger = "ledger/";
inline constexpr std::string_view kMetered = "metered/";
inline constexpr std::string_view kRequests = "request/";
inline constexpr std::string_view kUsage = "usage/";

inline std::string Record(const Key& key) { return std::string(kResources) + key.Path(); }
inline std::string HoldersOf(const Key& target) { return fmt::format("{}{}/", kHolders, target.Path()); }
inline std::string ChildrenOf(const Key& owner) { return fmt::format("{}{}/", kChildren, owner.Path()); }
inline std::string Pin(const Key& key) { return "pin/" + key.Path(); }
inline std::string Usage(std::string_view project) { return fmt::format("{}{}", kUsage, project); }

inline std::string Claim(std::string_view index, std::string_view value) {
  return fmt::format("claim/{}/{}", index, value);
}

inline std::string Indexed(std::string_view index, std::string_view value) {
  return fmt::format("index/{}/{}", index, value) + '\0';
}

// The target or owner in a holder or child key; nothing for any other key.
inline std::optional<Key> LinkedTo(std::string_view key) {
  if (!key.starts_with(kHolders) && !key.starts_with(kChildren)) return std::nullopt;
  key.remove_prefix(key.find('/') + 1);
  const size_t name_start = key.find('/', key.find('/') + 1) + 1;
  return Key::FromPath(key.substr(0, key.find('/', name_start)));
}

}  // namespace tutti::core::layout
