// What the code that runs guests needs from networks. Both calls block, and may be made from any thread once
// the port is ready. Networks and ports go by their `metadata.number`.
#pragma once

#include <cstdint>

#include "base/address.h"
#include "base/fd.h"
#include "base/status.h"

namespace tutti::net {

class GuestAccess {
 public:
  virtual ~GuestAccess() = default;

  // Makes the port's tap device (with virtio headers) and plugs it into the network. The device disappears
  // with the last copy of the descriptor, and until then cannot be opened again.
  virtual StatusOr<Fd> OpenTap(int64_t network, int64_t port) = 0;

  // Connects to a guest from its network's router, which security groups always let in. An external network
  // has no router. The socket is blocking, and a guest that does not answer is UNAVAILABLE.
  virtual StatusOr<Fd> Dial(int64_t network, const IpAddress& address, uint16_t tcp_port,
                            Duration timeout) = 0;
};

}  // namespace tutti::net
