#include "drivers/net/settings.h"

#include <algorithm>

#include "base/interface_name.h"
#include "base/strings.h"

namespace tutti::net {
namespace {

Status ParseUplinkAddresses(const std::vector<std::string>& addresses, Uplink& uplink) {
  for (const std::string& text : addresses) {
    ASSIGN_OR_RETURN(const InterfaceAddress address,
                     Annotate(InterfaceAddress::Parse(text), "--uplink-address"));
    uplink.addresses.insert(address.address.is_v4() ? uplink.addresses.begin() : uplink.addresses.end(),
                            address);
  }
  if (uplink.addresses.empty() || !uplink.addresses.front().address.is_v4()) {
    return InvalidArgument(
        "--uplink bridge:{} needs an unused IPv4 address on that LAN, such as --uplink-address 192.0.2.10/24",
        uplink.bridge);
  }
  return OkStatus();
}

Status ParseUplinkGateways(const std::vector<std::string>& gateways, Uplink& uplink) {
  const Cidr link_local = *Cidr::Parse("fe80::/10");
  for (const std::string& text : gateways) {
    ASSIGN_OR_RETURN(const IpAddress gateway, Annotate(IpAddress::Parse(text), "--uplink-gateway"));
    const auto reaches = [&](const InterfaceAddress& own) { return own.subnet().Contains(gateway); };
    if (!link_local.Contains(gateway) && std::ranges::none_of(uplink.addresses, reaches)) {
      return InvalidArgument("--uplink-gateway {} is not in the subnet of any --uplink-address", text);
    }
    uplink.gateways.push_back(gateway);
  }
  return OkStatus();
}

}  // namespace

StatusOr<InterfaceAddress> InterfaceAddress::Parse(std::string_view text) {
  const std::vector<std::string> parts = Split(Trim(text), '/');
  if (parts.size() != 2) return InvalidArgument("{} needs a prefix length, as in 192.0.2.10/24", Quote(text));
  ASSIGN_OR_RETURN(const IpAddress address, IpAddress::Parse(parts[0]));
  const int64_t prefix = ParseInt(parts[1]).value_or(0);
  if (prefix < 1 || prefix > address.bits()) {
    return InvalidArgument("the prefix length of {} must be from 1 to {}", Quote(text), address.bits());
  }
  return InterfaceAddress{address, static_cast<int>(prefix)};
}

StatusOr<Uplink> Uplink::Parse(std::string_view mode, const std::vector<std::string>& addresses,
                               const std::vector<std::string>& gateways) {
  constexpr std::string_view kBridgePrefix = "bridge:";
  if (mode == "none" || mode == "nat") {
    if (!addresses.empty() || !gateways.empty()) {
      return InvalidArgument("--uplink-address and --uplink-gateway apply only to --uplink bridge:IFACE");
    }
    return Uplink{.mode = mode == "nat" ? Mode::kNat : Mode::kNone};
  }
  if (!mode.starts_with(kBridgePrefix)) {
    return InvalidArgument("--uplink must be none, nat or bridge:IFACE, not {}", Quote(mode));
  }
  Uplink uplink{.mode = Mode::kBridge, .bridge = std::string(mode.substr(kBridgePrefix.size()))};
  RETURN_IF_ERROR(Annotate(CheckInterfaceName(uplink.bridge), "--uplink"));
  RETURN_IF_ERROR(ParseUplinkAddresses(addresses, uplink));
  RETURN_IF_ERROR(ParseUplinkGateways(gateways, uplink));
  return uplink;
}

std::string Uplink::ToString() const {
  if (mode != Mode::kBridge) return mode == Mode::kNat ? "nat" : "none";
  std::string text = "bridge:" + bridge;
  for (const InterfaceAddress& own : addresses)
    text += fmt::format(" as {}/{}", own.address.ToString(), own.prefix);
  for (const IpAddress& gateway : gateways) text += " via " + gateway.ToString();
  return text;
}

}  // namespace tutti::net
