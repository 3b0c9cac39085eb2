// Wires who may call and how: accounts and tokens, and the listeners on the network.
#pragma once

#include <memory>

#include "daemon/listeners.h"
#include "daemon/part.h"

namespace tutti::daemon {

class AccessPart final : public Part {
 public:
  AccessPart();
  ~AccessPart() override;

  void DeclareFlags(Flags& flags) override;
  Status Wire(Wiring& wiring) override;
  Status Start(Wiring& wiring) override;
  void Stop() override;

 private:
  struct Identity;

  Duration login_lifetime_ = std::chrono::days(7);
  std::unique_ptr<Identity> identity_;
  Listeners listeners_;
};

}  // namespace tutti::daemon
