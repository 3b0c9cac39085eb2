// Provisioning networks, on which physical machines boot. They share one wire, so unlike other networks they
// must keep clear of each other and of the host.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cloud/core/transaction.h"
#include "cloud/network/policy.h"
#include "tutti/v1/network.pb.h"

namespace tutti::network {

// Each provisioning network claims its range under this index.
inline constexpr const char* kProvisioningRangeClaim = "network.provisioning-range";

// For the rules of a network that is new or has a new range, once that is in canonical form.
Status CheckProvisioningNetwork(core::Transaction& txn, const v1::Network& network, const Policy& policy);

// A range in the classic notation.
struct DottedSubnet {
  static DottedSubnet Of(const v1::Network& network);

  std::string network;
  std::string netmask;
  std::string gateway;
};

// In the order in which they are looked for.
enum class SubnetFault {
  kNone,
  kMissingPart,
  kBadNetwork,
  kBadNetmask,
  kOverlap,
  kNotPrivate,
  kFirstHostNotOne,
  kBadGateway,
  kGatewayOutside,
  kHasHostAddress,
};

struct SubnetVerdict {
  SubnetFault fault = SubnetFault::kNone;
  std::string message;
  Cidr range;  // If there is no fault.
};

// Whether a provisioning network could have this range, in place of that of `replaced`. It is stricter than
// the network's own rules in one way: the first host must end in .1.
StatusOr<SubnetVerdict> JudgeSubnet(core::Reader& reader, const DottedSubnet& subnet,
                                    const std::optional<core::Key>& replaced, const Policy& policy);

// Between "255.255.255.0" and 24.
std::optional<int> PrefixOfNetmask(std::string_view netmask);
std::string NetmaskOfPrefix(int prefix);

// Nothing for any text but an IPv4 address.
std::optional<IpAddress> ParseIpv4(std::string_view text);

}  // namespace tutti::network
