// Keeps tutti-blockd running while it has anything to serve. It outlives the daemon, and a new daemon adopts
// it.
#pragma once

#include <functional>
#include <memory>

#include "base/event_loop.h"
#include "drivers/blockd/client.h"

namespace tutti::blockd {

// Thread-safe.
class Supervisor {
 public:
  virtual ~Supervisor() = default;

  // Starts the process if it is not running, and stops it for a Config with nothing to serve. `on_change` is
  // called on the event loop once the returned state is out of date, as when the process dies; the answer to
  // that is another Apply.
  virtual StatusOr<State> Apply(const Config& config, std::function<void()> on_change) = 0;

  // Changes nothing. The state is empty, with no pid, if the process is not running.
  virtual StatusOr<State> Look() = 0;
};

inline bool ServesNothing(const Config& config) {
  return config.devices().empty() && config.remotes().empty() && config.subsystems().empty();
}

// `folder` gets the control socket, the log and the process's identity. The program lies beside this one.
std::unique_ptr<Supervisor> MakeProcessSupervisor(Path folder, EventLoop& loop);

}  // namespace tutti::blockd
