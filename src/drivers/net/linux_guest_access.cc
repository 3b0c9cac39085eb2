// The calls of LinuxDriver that use only the pinned namespaces, and so need no lock.
#include <fcntl.h>
#include <linux/if.h>
#include <linux/if_tun.h>
#include <netinet/in.h>
#include <sys/ioctl.h>

#include <cerrno>

#include "drivers/net/flows.h"
#include "drivers/net/layout.h"
#include "drivers/net/linux_driver.h"
#include "drivers/net/tcp_connect.h"

namespace tutti::net {
namespace {

StatusOr<Namespace> RequireNamespace(const Path& pin) {
  ASSIGN_OR_RETURN(std::optional<Namespace> found, Namespace::Find(pin));
  if (!found) return Unavailable("the network is not set up on this host yet");
  return std::move(*found);
}

Status Connect(const Fd& connection, const IpAddress& address, uint16_t port, Duration timeout) {
  const int error = ConnectTcp(connection, address, port, timeout);
  if (error == 0) return OkStatus();
  return Unavailable("connecting to port {} of {}: {}", port, address.ToString(),
                     std::generic_category().message(error));
}

}  // namespace

StatusOr<Fd> LinuxDriver::OpenTap(int64_t network, int64_t port) {
  ASSIGN_OR_RETURN(const Namespace switch_namespace, RequireNamespace(SwitchPin(settings_, network)));
  const std::string name = TapName(port);
  Fd tap;
  RETURN_IF_ERROR(switch_namespace.Enter([&]() -> Status {
    ASSIGN_OR_RETURN(tap, OpenFile("/dev/net/tun", O_RDWR));
    ifreq request{};
    name.copy(request.ifr_name, IFNAMSIZ - 1);
    request.ifr_flags = IFF_TAP | IFF_NO_PI | IFF_VNET_HDR;
    if (ioctl(tap.get(), TUNSETIFF, &request) == 0) return OkStatus();
    return errno == EBUSY ? Unavailable("the port is still plugged into a guest")
                          : ErrnoError(errno, "making a tap device");
  }));
  ASSIGN_OR_RETURN(Links links, Links::Open(switch_namespace));
  ASSIGN_OR_RETURN(const Link bridge, links.Get(kSwitchLink));
  ASSIGN_OR_RETURN(const Link link, links.Get(name));
  RETURN_IF_ERROR(links.BringUp(link, &bridge));
  return tap;
}

StatusOr<Fd> LinuxDriver::Dial(int64_t network, const IpAddress& address, uint16_t tcp_port,
                               Duration timeout) {
  ASSIGN_OR_RETURN(const Namespace router, RequireNamespace(RouterPin(settings_, network)));
  Fd connection;
  RETURN_IF_ERROR(router.Enter([&] {
    connection = Fd(socket(address.family(), SOCK_STREAM | SOCK_CLOEXEC, 0));
    return connection.valid() ? OkStatus() : ErrnoError(errno, "opening a socket");
  }));
  RETURN_IF_ERROR(Connect(connection, address, tcp_port, timeout));
  return connection;
}

StatusOr<std::vector<std::string>> LinuxDriver::ExportFlows(NetworkId network, const PortPlan& port) {
  ASSIGN_OR_RETURN(const Namespace switch_namespace, RequireNamespace(SwitchPin(settings_, network)));
  return ExportFlowsOf(switch_namespace, port);
}

Status LinuxDriver::ImportFlows(NetworkId network, const std::vector<std::string>& flows) {
  ASSIGN_OR_RETURN(const Namespace switch_namespace, RequireNamespace(SwitchPin(settings_, network)));
  return ImportFlowsInto(switch_namespace, flows);
}

StatusOr<Fd> LinuxDriver::OpenRouterNamespace(int64_t network) {
  ASSIGN_OR_RETURN(const Namespace router, RequireNamespace(RouterPin(settings_, network)));
  return Duplicate(router.fd());
}

}  // namespace tutti::net
