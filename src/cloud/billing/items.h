// The things that have a price, and how a resource's footprint maps to them.
#pragma once

#include <array>
#include <map>
#include <string>
#include <vector>

#include "tutti/records/core.pb.h"

namespace tutti::billing {

inline constexpr char kCore[] = "core";
inline constexpr char kMemory[] = "memory";
inline constexpr char kSsd[] = "ssd";
inline constexpr char kHdd[] = "hdd";
inline constexpr char kNetwork[] = "network";
inline constexpr char kFloatingIp[] = "floating-ip";
inline constexpr char kTraffic[] = "traffic";
// A node's network card: this and its speed in Mbit/s.
inline constexpr std::string_view kNicPrefix = "nic-";
inline constexpr std::array kNicSpeeds = {10, 100, 1000, 2500, 5000, 10000, 20000, 40000};
// A hosted server's size: this and "TEMPLATE/NUMBER".
inline constexpr std::string_view kSizePrefix = "size/";
// Metered like an item, but it has no price: 1 while a machine runs.
inline constexpr char kRunning[] = "running";

enum class Category { kCompute, kStorage, kNetwork, kTraffic };

struct ItemTraits {
  Category category;
  std::string_view unit;
  // How many of the metered amount, such as bytes, make one unit.
  int64_t per_unit = 1;
  // Its day is 24 hours of running. Otherwise it is a day of the calendar, however long.
  bool by_running_time = false;
};

ItemTraits TraitsOf(std::string_view item);

// All but the sizes.
std::vector<std::string> FixedItems();

// A meter counts one item of one resource. It is named after the item, or "ITEM@SIZE" if it is free whenever
// that size has a price.
struct MeterName {
  explicit MeterName(const std::string& meter);

  std::string item;
  std::string covered_by;
};

using Meters = std::map<std::string, int64_t>;

// How a ledger entry moves its resource's meters, by the name of the project that pays.
std::map<std::string, Meters> MeterChangesOf(const records::LedgerEntry& entry);

}  // namespace tutti::billing
