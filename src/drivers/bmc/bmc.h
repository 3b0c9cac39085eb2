// A machine's management controller, by IPMI or Redfish. Every call blocks, for seconds if the BMC is dead.
//
// UNAVAILABLE means that it does not answer, and FAILED_PRECONDITION that it does not let us in. Messages
// name the BMC, and never hold the password.
#pragma once

#include <memory>
#include <optional>
#include <string>

#include "base/bmc_address.h"
#include "base/cancel.h"
#include "tutti/v1/node.pb.h"

namespace tutti::bmc {

// What one session finds out and the next can start from: the protocol, the cipher suite, the TLS key.
using Knowledge = v1::NodeStatus::Bmc;

struct Access {
  BmcAddress address;
  std::string user;
  std::string password;
  Knowledge known;
};

enum class Switch { kOn, kButton, kOff, kReset };

// For one thread.
class Bmc {
 public:
  virtual ~Bmc() = default;

  // A machine that is on its way up or down counts as on.
  virtual StatusOr<bool> IsOn() = 0;
  // Returns when the BMC has accepted it. Many refuse what makes no sense in the present state.
  virtual Status Press(Switch which) = 0;
  // For all later boots, where the BMC can do that, and else for the next.
  virtual Status SetBootDevice(v1::Node::BootDevice device, bool uefi) = 0;
  // Adds the BMC's MAC and the machine's UUID to the knowledge. IPMI knows no hardware.
  virtual StatusOr<std::optional<v1::Hardware>> Survey() = 0;

  virtual const Knowledge& knowledge() const = 0;
};

struct Session {
  std::unique_ptr<Bmc> bmc;
  bool on = false;  // Reading the power is what proves that the BMC lets us in.
};

// Thread-safe.
class Connector {
 public:
  virtual ~Connector() = default;
  virtual StatusOr<Session> Connect(const Access& access, const CancelToken& cancel) = 0;
};

// Speaks the protocol that the address names or that is known. Otherwise it tries Redfish, which tells more,
// and then IPMI.
class NetworkConnector final : public Connector {
 public:
  StatusOr<Session> Connect(const Access& access, const CancelToken& cancel) override;
};

}  // namespace tutti::bmc
