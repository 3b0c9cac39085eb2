// Which addresses a tenant may make the host fetch from.
#pragma once

#include <vector>

#include "base/address.h"

namespace tutti::images {

struct AddressGuard {
  // A guard for this host as it is now.
  static StatusOr<AddressGuard> ForThisHost(std::vector<Cidr> allowed);

  // PERMISSION_DENIED for loopback, link-local, multicast, metadata services and the host's own addresses,
  // also when they are wrapped in an IPv6 address, unless they are allowed.
  Status Check(const IpAddress& address) const;

  std::vector<IpAddress> host_addresses;
  std::vector<Cidr> allowed;
};

}  // namespace tutti::images
