// The pool of floating IPs: the operator's configured one, or one that an administrator has set since.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cloud/core/transaction.h"
#include "cloud/network/policy.h"
#include "tutti/records/network.pb.h"

namespace tutti::network {

class FloatingPool {
 public:
  static StatusOr<FloatingPool> Load(core::Reader& reader, const Policy& policy);

  // In order.
  const std::vector<IpAddress>& addresses() const { return addresses_; }
  bool Contains(const IpAddress& address) const;
  // Those that no floating IP has.
  StatusOr<std::vector<IpAddress>> FreeAddresses(core::Reader& reader) const;

  // Where a router further out translates, users know an address of the pool by another, its public one.
  IpAddress PublicOf(const IpAddress& address) const;
  std::optional<IpAddress> FromPublic(const IpAddress& public_address) const;

 private:
  std::vector<IpAddress> addresses_;
  int64_t public_offset_ = 0;
};

// For the configured pool, `first` and `last` may have gaps between them. NOT_FOUND if there is no pool.
StatusOr<records::FloatingPool> DescribeFloatingPool(core::Reader& reader, const Policy& policy);

// For an administrator. The uplink must be described as it is: we never change the host's addresses or
// routes. Floating IPs outside the new pool go on working until they are deleted.
Status SetFloatingPool(core::Transaction& txn, records::FloatingPool pool, const std::string& public_last,
                       const Policy& policy);

// Whether no floating IP has the address.
StatusOr<bool> IsFloatingAddressFree(core::Reader& reader, const IpAddress& address);

inline constexpr const char* kFloatingAddressClaim = "floating-ip.address";

}  // namespace tutti::network
