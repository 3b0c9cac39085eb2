#include "daemon/servers_part.h"

#include "api/hcc/harp/methods.h"
#include "api/hcc/novnc/novnc.h"
#include "api/hcc/violin/violin.h"
#include "api/native/server_methods.h"
#include "reconcile/servers/server_reconciler.h"

namespace tutti::daemon {
namespace {

// Long enough for a busy node to answer, and short enough to try again soon after a silent one has booted.
constexpr Duration kNodeDialTimeout = 2s;

}  // namespace

struct ServersPart::Services {
  Services(ServersPart& part, Wiring& wiring, const servers::Dial& dial, network::PortRange vnc_ports)
      : proxies(wiring.cloud, wiring.loop, dial, vnc_ports,
                [&listeners = part.access_.listeners()] { return listeners.http_options(); }),
        reconciler({part.iscsi_.agents(), dial}, part.policy_,
                   [this](const std::string& server_uid) { proxies.Close(server_uid); }) {}

  api::hcc::VncProxies proxies;
  reconcile::ServerReconciler reconciler;
};

ServersPart::ServersPart(NetworkPart& network, IscsiPart& iscsi, AccessPart& access)
    : network_(network), iscsi_(iscsi), access_(access) {}

ServersPart::~ServersPart() = default;

void ServersPart::DeclareFlags(Flags& flags) {
  flags.Add("server-pxe-timeout", policy_.network_boot_timeout,
            "How long a server's node may take from power-on until it asks for a network boot.");
  flags.Add("server-boot-timeout", policy_.boot_timeout,
            "How long a server's node may take from power-on until it answers.");
  flags.Add("server-check-interval", policy_.check_interval,
            "How often the SSH and VNC ports of a server's leader are tried.");
  flags.AddSize("server-root-size", policy_.root_bytes,
                "The least size of the root volumes of a server that names none; 0 is the image's.");
  flags.Add("vnc-ports", vnc_ports_, "The ports for ControlVNC's proxies, at the address of --http-listen.");
}

Status ServersPart::Wire(Wiring& wiring) {
  if (std::min({policy_.network_boot_timeout, policy_.boot_timeout, policy_.check_interval}) < 1s) {
    return InvalidArgument(
        "--server-pxe-timeout, --server-boot-timeout and --server-check-interval must be at least 1s");
  }
  ASSIGN_OR_RETURN(const auto vnc_ports, Annotate(network::PortRange::Parse(vnc_ports_), "--vnc-ports"));
  const servers::Dial dial = [&networks = network_.guest_access()](const agent::NodeEndpoint& node,
                                                                   uint16_t port) {
    return networks.Dial(node.network, node.address, port, kNodeDialTimeout);
  };
  services_ = std::make_unique<Services>(*this, wiring, dial, vnc_ports);
  servers::RegisterKinds(wiring.cloud.kinds(), policy_);
  services_->reconciler.AddTo(wiring.reconcilers);
  api::AddServerMethods(wiring.methods, dial, wiring.loop);
  api::hcc::AddHarpMethods(wiring.methods, network_.policy());
  api::hcc::AddViolinMethods(wiring.methods);
  api::hcc::AddNoVncMethods(wiring.methods, services_->proxies);
  return OkStatus();
}

void ServersPart::Stop() { services_.reset(); }

}  // namespace tutti::daemon
