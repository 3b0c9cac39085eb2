#include "drivers/tls/host_names.h"

#include <ifaddrs.h>
#include <sys/utsname.h>

#include "base/address.h"
#include "drivers/tls/x509.h"

namespace tutti::tls {

StatusOr<std::vector<std::string>> NamesOfThisMachine() {
  std::vector<std::string> names;
  if (utsname machine{}; uname(&machine) == 0 && CanonicalName(machine.nodename).ok()) {
    names.emplace_back(machine.nodename);
  }
  ifaddrs* first = nullptr;
  if (getifaddrs(&first) != 0) return ErrnoError(errno, "listing this machine's addresses");
  const std::unique_ptr<ifaddrs, FreeWith<freeifaddrs>> owned(first);
  ASSIGN_OR_RETURN(const Cidr link_local_v4, Cidr::Parse("169.254.0.0/16"));
  ASSIGN_OR_RETURN(const Cidr link_local_v6, Cidr::Parse("fe80::/10"));
  for (const ifaddrs* entry = first; entry != nullptr; entry = entry->ifa_next) {
    if (entry->ifa_addr == nullptr) continue;
    const std::optional<IpAddress> address = IpAddress::FromSockaddr(entry->ifa_addr);
    if (address && !link_local_v4.Contains(*address) && !link_local_v6.Contains(*address)) {
      names.push_back(address->ToString());
    }
  }
  return names;
}

}  // namespace tutti::tls
