#include "cloud/network/policy.h"

#include <set>

#include "base/strings.h"
#include "base/units.h"

namespace tutti::network {
namespace {

constexpr size_t kMostFloatingIps = 65536;
constexpr int64_t kLowestRate = kKiB;
// The kernel multiplies it by the nanoseconds of a second.
constexpr int64_t kHighestRate = 16 * kGiB;

StatusOr<std::pair<IpAddress, IpAddress>> ParseAddressSpan(std::string_view text) {
  const std::vector<std::string> ends = Split(text, '-');
  if (ends.size() != 2) {
    ASSIGN_OR_RETURN(const Cidr block, Cidr::ParseRangeOrAddress(Trim(text)));
    return std::pair(block.first(), block.last());
  }
  ASSIGN_OR_RETURN(const IpAddress first, IpAddress::Parse(Trim(ends[0])));
  ASSIGN_OR_RETURN(const IpAddress last, IpAddress::Parse(Trim(ends[1])));
  if (last < first) return InvalidArgument("{} ends before it begins", Quote(text));
  return std::pair(first, last);
}

}  // namespace

StatusOr<PortRange> PortRange::Parse(std::string_view text) {
  const std::vector<std::string> ends = Split(text, '-');
  const bool shaped = ends.size() == 1 || ends.size() == 2;
  const int64_t first = shaped ? ParseInt(Trim(ends.front())).value_or(0) : 0;
  const int64_t last = shaped ? ParseInt(Trim(ends.back())).value_or(0) : 0;
  if (first < 1 || last < first || last > 65535) {
    return InvalidArgument("{} is not a port from 1 to 65535, or a range such as 8000-8100", Quote(text));
  }
  return PortRange{static_cast<int>(first), static_cast<int>(last)};
}

std::string PortRange::ToString() const {
  return first == last ? std::to_string(first) : fmt::format("{}-{}", first, last);
}

Status CheckRateLimit(int64_t bytes_per_second, std::string_view field) {
  if (bytes_per_second == 0 || (kLowestRate <= bytes_per_second && bytes_per_second <= kHighestRate))
    return OkStatus();
  return InvalidArgument("{} must be from {} to {} a second, or 0 for none", field, FormatSize(kLowestRate),
                         FormatSize(kHighestRate));
}

StatusOr<std::vector<IpAddress>> ParseAddressPool(const std::vector<std::string>& texts) {
  std::set<IpAddress> pool;
  for (const std::string& text : texts) {
    ASSIGN_OR_RETURN(const auto span, ParseAddressSpan(text));
    if (span.second.is_v6()) return InvalidArgument("{} is IPv6, and floating IPs are IPv4", Quote(text));
    for (IpAddress address = span.first;; address = address.Plus(1)) {
      pool.insert(address);
      if (pool.size() > kMostFloatingIps)
        return InvalidArgument("a pool holds at most {} addresses", kMostFloatingIps);
      if (address == span.second) break;
    }
  }
  return std::vector(pool.begin(), pool.end());
}

}  // namespace tutti::network
