#include "blockd/nvme/target/port.h"

#include <netinet/in.h>
#include <netinet/tcp.h>

#include "base/log.h"

namespace tutti::blockd::nvme {
namespace {

constexpr size_t kMaxQueuesOfPort = 2048;

// Frees the controller of a host that vanished and had asked for no keep-alive, after about two minutes.
void ProbeWhenIdle(int socket) {
  TrySocketOption(socket, SOL_SOCKET, SO_KEEPALIVE, 1);
  TrySocketOption(socket, IPPROTO_TCP, TCP_KEEPIDLE, 30);
  TrySocketOption(socket, IPPROTO_TCP, TCP_KEEPINTVL, 10);
}

}  // namespace

Port::Port(Loop& loop, Fd listener, const Directory& directory)
    : loop_(loop),
      directory_(directory),
      acceptor_(loop, std::move(listener), [this](Fd socket) { Admit(std::move(socket)); }) {}

Port::~Port() {
  while (!queues_.empty()) (*queues_.begin())->Close(OkStatus());
}

void Port::Admit(Fd socket) {
  if (queues_.size() >= kMaxQueuesOfPort) return;
  ProbeWhenIdle(socket.get());
  const auto forget = [this, peer = TcpAddress::Peer(socket.get())](TargetQueue& queue, const Status& why) {
    if (!why.ok() && !absl::IsUnavailable(why)) {
      LogWarning("the NVMe/TCP target cut off {}: {}", peer.ToString(), MessageOf(why));
    }
    queues_.erase(&queue);
  };
  queues_.insert(&Connection::Open<TargetQueue>(loop_, std::move(socket), directory_, forget));
}

}  // namespace tutti::blockd::nvme
