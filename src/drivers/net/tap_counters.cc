#include "drivers/net/tap_counters.h"

#include <linux/if_link.h>
#include <linux/rtnetlink.h>

#include <cerrno>

#include "drivers/net/layout.h"
#include "drivers/net/netlink.h"

namespace tutti::net {

StatusOr<std::optional<TapCounters>> ReadTapCounters(const Settings& settings, int64_t network,
                                                     int64_t port) {
  std::optional<TapCounters> counters;
  ASSIGN_OR_RETURN(const std::optional<Namespace> where, Namespace::Find(SwitchPin(settings, network)));
  if (!where) return counters;
  ASSIGN_OR_RETURN(Netlink netlink, Netlink::Open(*where, NETLINK_ROUTE));
  NetlinkRequest request(RTM_GETLINK, 0, ifinfomsg{});
  request.Put(IFLA_IFNAME, TapName(port));
  RETURN_IF_ERROR(netlink.Call(request, "reading a port's counters", {ENODEV}, [&](Bytes reply) {
    // The start of rtnl_link_stats64, whose size differs between kernels.
    struct Leading {
      uint64_t rx_packets, tx_packets, rx_bytes, tx_bytes;
    };
    const auto tap = ReadAs<Leading>(AttributesAfter<ifinfomsg>(reply)[IFLA_STATS64]);
    // What the tap sends, the guest receives.
    counters = {tap.tx_bytes, tap.rx_bytes, tap.tx_packets, tap.rx_packets};
  }));
  return counters;
}

}  // namespace tutti::net
