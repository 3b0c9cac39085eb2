#include "drivers/bmc/bmc.h"

#include "drivers/bmc/ipmi.h"
#include "drivers/bmc/redfish.h"

namespace tutti::bmc {
namespace {

StatusOr<Session> ConnectBy(BmcAddress::Protocol protocol, Access access, const CancelToken& cancel) {
  access.address.protocol = protocol;
  std::unique_ptr<Bmc> bmc = protocol == BmcAddress::Protocol::kIpmi ? MakeIpmi(std::move(access), cancel)
                                                                     : MakeRedfish(std::move(access), cancel);
  ASSIGN_OR_RETURN(const bool on, bmc->IsOn());
  return Session{std::move(bmc), on};
}

}  // namespace

StatusOr<Session> NetworkConnector::Connect(const Access& access, const CancelToken& cancel) {
  Access resolved = access;
  if (const StatusOr<BmcAddress> known = BmcAddress::Parse(access.known.url()); known.ok())
    resolved.address = *known;
  if (resolved.address.protocol != BmcAddress::Protocol::kAny)
    return ConnectBy(resolved.address.protocol, resolved, cancel);

  StatusOr<Session> redfish = ConnectBy(BmcAddress::Protocol::kHttps, resolved, cancel);
  if (redfish.ok()) return redfish;
  StatusOr<Session> ipmi = ConnectBy(BmcAddress::Protocol::kIpmi, resolved, cancel);
  // The error of the protocol that answered says more.
  if (!absl::IsUnavailable(ipmi.status())) return ipmi;
  if (!absl::IsUnavailable(redfish.status())) return redfish;
  return Unavailable(
      "the BMC {} is unreachable: it answers neither Redfish nor IPMI; check its address and its network",
      access.address.Authority());
}

}  // namespace tutti::bmc
