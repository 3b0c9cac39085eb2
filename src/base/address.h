// IP addresses, ranges, MAC addresses and endpoints as values.
#pragma once

#include <sys/socket.h>

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/status.h"

namespace tutti {

// An IPv4 or IPv6 address. Ordered by family, then numerically.
class IpAddress {
 public:
  IpAddress() = default;  // 0.0.0.0
  static StatusOr<IpAddress> Parse(std::string_view text);
  // Takes 4 or 16 bytes in network order.
  static IpAddress FromBytes(std::span<const uint8_t> bytes);
  static std::optional<IpAddress> FromSockaddr(const sockaddr* address);

  bool is_v4() const { return !v6_; }
  bool is_v6() const { return v6_; }
  int family() const { return v6_ ? AF_INET6 : AF_INET; }
  int bits() const { return v6_ ? 128 : 32; }
  std::span<const uint8_t> bytes() const { return {bytes_.data(), v6_ ? 16U : 4U}; }
  bool IsLoopback() const;
  bool IsUnspecified() const;

  // The IPv4 address inside ::ffff:a.b.c.d; any other address as it is.
  IpAddress Unmapped() const;
  // Wraps around at the end of the address space.
  IpAddress Plus(int64_t offset) const;
  std::string ToString() const;

  auto operator<=>(const IpAddress&) const = default;  // NOLINT(modernize-use-nullptr): clang-tidy 14 errs.

 private:
  bool v6_ = false;
  std::array<uint8_t, 16> bytes_{};
};

// A range of addresses with a common prefix.
class Cidr {
 public:
  Cidr() = default;  // 0.0.0.0/0
  // The range that holds `address`.
  Cidr(const IpAddress& address, int prefix);
  // Refuses "10.0.0.5/24", naming the range that was probably meant.
  static StatusOr<Cidr> Parse(std::string_view text);
  // Also takes a single address.
  static StatusOr<Cidr> ParseRangeOrAddress(std::string_view text);

  const IpAddress& first() const { return first_; }
  IpAddress last() const;
  int prefix() const { return prefix_; }
  // The number of addresses, at most 2^62.
  int64_t size() const;
  bool Contains(const IpAddress& address) const;
  bool Contains(const Cidr& other) const { return other.prefix_ >= prefix_ && Contains(other.first_); }
  bool Overlaps(const Cidr& other) const { return Contains(other) || other.Contains(*this); }
  std::string ToString() const;

  auto operator<=>(const Cidr&) const = default;  // NOLINT(modernize-use-nullptr): clang-tidy 14 errs.

 private:
  IpAddress first_;
  int prefix_ = 0;
};

struct MacAddress {
  // Takes colons, hyphens, Cisco's dots or bare digits, in any case.
  static StatusOr<MacAddress> Parse(std::string_view text);

  // Neither multicast nor all zeros, so a network card can have it.
  bool IsUnicast() const;
  // Lower case, with colons.
  std::string ToString() const;

  auto operator<=>(const MacAddress&) const = default;  // NOLINT(modernize-use-nullptr): clang-tidy 14 errs.

  std::array<uint8_t, 6> bytes{};
};

// "host:port" or "[v6]:port". The host is a name or an address.
struct Endpoint {
  static StatusOr<Endpoint> Parse(std::string_view text);
  std::string ToString() const;

  std::string host;
  uint16_t port = 0;
};

}  // namespace tutti
