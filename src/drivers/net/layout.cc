#include "drivers/net/layout.h"

#include <algorithm>
#include <array>
#include <charconv>

namespace tutti::net {

std::string TapName(PortId port) { return fmt::format("p{}", port); }

std::string EdgeLinkPrefix(const Settings& settings) { return "tt" + settings.instance; }

std::string EdgeLinkName(const Settings& settings, NetworkId network) {
  return fmt::format("{}{:x}", EdgeLinkPrefix(settings), network);
}

std::optional<NetworkId> NetworkOfEdgeLink(const Settings& settings, std::string_view name) {
  const std::string prefix = EdgeLinkPrefix(settings);
  if (!name.starts_with(prefix)) return std::nullopt;
  NetworkId network = 0;
  const char* end = name.data() + name.size();
  const auto parsed = std::from_chars(name.data() + prefix.size(), end, network, 16);
  if (parsed.ec != std::errc() || parsed.ptr != end) return std::nullopt;
  return network;
}

std::string WireLinkName(const Settings& settings, NetworkId network) {
  return fmt::format("{}m{:x}", EdgeLinkPrefix(settings), network);
}

std::string EdgeTableName(const Settings& settings) { return "tutti-" + settings.instance; }

Path NetworksDir(const Settings& settings) { return settings.runtime_dir / "networks"; }

Path NetworkDir(const Settings& settings, NetworkId network) {
  return NetworksDir(settings) / std::to_string(network);
}

Path SwitchPin(const Settings& settings, NetworkId network) {
  return NetworkDir(settings, network) / "switch";
}
Path RouterPin(const Settings& settings, NetworkId network) {
  return NetworkDir(settings, network) / "router";
}

MacAddress MacForAddress(const IpAddress& address) {
  MacAddress mac{{0x02, 0x74}};
  std::ranges::copy(address.bytes().first(4), mac.bytes.begin() + 2);
  return mac;
}

IpAddress LinkLocalOf(const MacAddress& mac) {
  const auto& m = mac.bytes;
  const auto flipped = static_cast<uint8_t>(m[0] ^ 2U);
  const std::array<uint8_t, 16> bytes = {0xfe,    0x80, 0,    0,    0,    0,    0,    0,
                                         flipped, m[1], m[2], 0xff, 0xfe, m[3], m[4], m[5]};
  return IpAddress::FromBytes(bytes);
}

IpAddress TransitGateway(const Cidr& transit) { return transit.first().Plus(1); }

IpAddress TransitV6(const IpAddress& transit_address) {
  std::array<uint8_t, 16> bytes = {0xfd, 0x74, 0x75, 0x74, 0x74, 0x69};
  std::ranges::copy(transit_address.bytes(), bytes.begin() + 12);
  return IpAddress::FromBytes(bytes);
}

Cidr TransitV6Range() { return {TransitV6(IpAddress()), 96}; }

}  // namespace tutti::net
