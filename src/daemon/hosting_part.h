// Wires hosted servers and JunimoHost's API into the daemon.
#pragma once

#include <memory>
#include <string>

#include "daemon/access_part.h"
#include "daemon/part.h"

namespace tutti::daemon {

class HostingPart final : public Part {
 public:
  // `access` is wired first.
  explicit HostingPart(AccessPart& access);
  ~HostingPart() override;

  void DeclareFlags(Flags& flags) override;
  Status Wire(Wiring& wiring) override;

 private:
  struct Services;

  AccessPart& access_;
  std::string default_template_;
  bool open_sign_up_ = false;
  int64_t sign_ups_per_hour_ = 10;
  std::unique_ptr<Services> services_;
};

}  // namespace tutti::daemon
