#include "blockd/port_table.h"

#include <sys/socket.h>
#include <sys/stat.h>

#include <cerrno>

#include "drivers/net/netns.h"

namespace tutti::blockd {
namespace {

ino_t InodeOfPin(const std::string& pin) {
  struct stat about {};
  return stat(pin.c_str(), &about) == 0 ? about.st_ino : 0;
}

StatusOr<Fd> ListenInRouter(const TcpAddress& address, const Path& pin) {
  ASSIGN_OR_RETURN(const std::optional<net::Namespace> router, net::Namespace::Find(pin));
  if (!router) return Unavailable("listening on {}: its network is not set up", address.ToString());
  Fd listener;
  RETURN_IF_ERROR(router->Enter([&]() -> Status {
    ASSIGN_OR_RETURN(listener, ListenTcp(address));
    return OkStatus();
  }));
  // Connections inherit this. One that waited to say goodbye over a wire that is gone would keep a deleted
  // router alive for minutes.
  const linger discard{.l_onoff = 1, .l_linger = 0};
  if (setsockopt(listener.get(), SOL_SOCKET, SO_LINGER, &discard, sizeof discard) != 0)
    return ErrnoError(errno, "setting up a socket");
  return listener;
}

}  // namespace

bool PortTable::Converge(const Config& wanted) {
  std::map<std::string, std::string> pins;  // By address; empty for the host.
  for (const std::string& address : wanted.target_addresses()) pins.emplace(address, "");
  for (const auto& [address, pin] : wanted.router_addresses()) pins.emplace(address, pin);

  std::erase_if(entries_, [&](const auto& item) {
    const auto pin = pins.find(item.first);
    return pin == pins.end() || InodeOfPin(pin->second) != item.second.place;
  });
  bool all_ready = true;
  for (const auto& [address, pin] : pins) {
    Entry& entry = entries_[address];
    if (!entry.port.ok()) entry = {InodeOfPin(pin), Listen(address, pin)};
    all_ready &= entry.port.ok();
  }
  return all_ready;
}

StatusOr<std::unique_ptr<nvme::Port>> PortTable::Listen(const std::string& address, const std::string& pin) {
  ASSIGN_OR_RETURN(const TcpAddress parsed, TcpAddress::Parse(address));
  ASSIGN_OR_RETURN(Fd listener, pin.empty() ? ListenTcp(parsed) : ListenInRouter(parsed, pin));
  return std::make_unique<nvme::Port>(loop_, std::move(listener), directory_);
}

void PortTable::Report(State& state) const {
  for (const auto& [address, entry] : entries_) {
    ListenerState& reported = (*state.mutable_target_addresses())[address];
    ReportProblem(entry.port.status(), reported);
    if (entry.port.ok()) reported.set_bound_address((*entry.port)->address().ToString());
  }
}

}  // namespace tutti::blockd
