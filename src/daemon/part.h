// A part wires one domain into the daemon: its settings, kinds, drivers, reconcilers and methods.
#pragma once

#include "api/http/handler.h"
#include "api/transport/dispatcher.h"
#include "base/files.h"
#include "cloud/hosts/fleet.h"
#include "cloud/hosts/peers.h"
#include "daemon/settings/flags.h"
#include "reconcile/framework/runner.h"

namespace tutti::daemon {

// What the parts share. It outlives them.
struct Wiring {
  Path data_dir;  // Absolute, and locked.
  // Eight hexadecimal digits that tell this daemon's things on the machine from another's.
  std::string instance_id;
  // The name that others reach this cloud by. If the operator gave none, the network part fills it in.
  std::string public_address;
  EventLoop& loop;
  core::Cloud& cloud;
  reconcile::Runner& reconcilers;
  api::MethodTable& methods;
  api::Dispatcher& dispatcher;
  http::Routes& routes;
  hosts::Fleet& fleet;
  hosts::Peers& peers;
  // The operator gave public_address.
  const bool public_address_chosen = !public_address.empty();
};

// Each stage runs for all parts, in the order of daemon.cc, before the next.
class Part {
 public:
  virtual ~Part() = default;

  virtual void DeclareFlags(Flags& /*flags*/) {}
  // Checks the settings and registers things. It commits nothing: other kinds may be missing yet.
  virtual Status Wire(Wiring& wiring) = 0;
  // Makes default resources and opens listeners. The reconcilers start afterwards.
  virtual Status Start(Wiring& /*wiring*/) { return OkStatus(); }
  // In reverse order, once the reconcilers and the dispatcher have stopped, and while the event loop and the
  // committer still run. It also follows a failed or partial start. Guests and networks are left running.
  virtual void Stop() {}
};

}  // namespace tutti::daemon
