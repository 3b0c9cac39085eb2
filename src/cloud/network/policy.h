// What the operator has decided about networks, as far as the rules need it.
#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "base/address.h"

namespace tutti::network {

// Consecutive TCP or UDP port numbers.
struct PortRange {
  // Takes "22" or "8000-8100".
  static StatusOr<PortRange> Parse(std::string_view text);

  bool Contains(int port) const { return first <= port && port <= last; }
  int size() const { return last - first + 1; }
  std::string ToString() const;

  int first = 0;
  int last = 0;
};

// Reads IPv4 addresses, FIRST-LAST ranges and CIDR blocks. Returns every address in them, in order.
StatusOr<std::vector<IpAddress>> ParseAddressPool(const std::vector<std::string>& texts);

Status CheckRateLimit(int64_t bytes_per_second, std::string_view field);

struct Policy {
  bool has_uplink = false;
  // For a network that names no range.
  Cidr default_range;
  // The host uses them, so no network may.
  std::vector<Cidr> reserved_ranges;
  std::vector<IpAddress> floating_ips;  // In order.
  PortRange forward_ports;
  // The name or address at which clients reach forwards that have no floating IP.
  std::string forward_host;
  // Whether no program on the host has this port. It must answer at once. If it is empty, none has any.
  std::function<bool(bool udp, int port)> is_host_port_free;
  // In bytes a second; 0 is none.
  int64_t port_rate_limit = 0;
};

}  // namespace tutti::network
