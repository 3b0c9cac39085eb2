// Wires bare-metal servers, Harp, Violin and the VNC proxies into the daemon.
#pragma once

#include <memory>
#include <string>

#include "cloud/servers/servers.h"
#include "daemon/access_part.h"
#include "daemon/iscsi_part.h"
#include "daemon/network_part.h"

namespace tutti::daemon {

class ServersPart final : public Part {
 public:
  // The three are wired first.
  ServersPart(NetworkPart& network, IscsiPart& iscsi, AccessPart& access);
  ~ServersPart() override;

  void DeclareFlags(Flags& flags) override;
  Status Wire(Wiring& wiring) override;
  void Stop() override;

 private:
  struct Services;

  NetworkPart& network_;
  IscsiPart& iscsi_;
  AccessPart& access_;
  servers::Policy policy_;
  std::string vnc_ports_ = "30000-40000";
  std::unique_ptr<Services> services_;
};

}  // namespace tutti::daemon
