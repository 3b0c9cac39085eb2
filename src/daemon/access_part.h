// Wires who may call and how: accounts and tokens, and the listeners on the network.
#pragma once

#include <memory>

#include "cloud/iam/logins.h"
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

  // Valid from Wire until Stop.
  iam::Logins& logins();
  const Listeners& listeners() const { return listeners_; }

 private:
  struct Identity;

  Duration login_lifetime_ = std::chrono::days(7);
  std::unique_ptr<Identity> identity_;
  Listeners listeners_;
};

}  // namespace tutti::daemon
