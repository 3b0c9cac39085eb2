// Streams to running guests, as the APIs see them. Each call checks the reader's rights, and may block
// briefly.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <string>

#include "base/fd.h"
#include "cloud/core/reader.h"
#include "tutti/v1/compute.pb.h"

namespace tutti::compute {

struct GuestConnection {
  explicit GuestConnection(Fd connected) : socket(std::move(connected)) {}

  const Fd socket;
  // Set before the socket is shut down for the sake of a newer console.
  std::atomic<bool> replaced = false;
};

// Gives the next piece of a log, which is empty if there is nothing new. NOT_FOUND once the machine is gone.
using LogSource = std::function<StatusOr<std::string>()>;

// Thread-safe.
class GuestStreams {
 public:
  using Opened = StatusOr<std::shared_ptr<GuestConnection>>;

  virtual ~GuestStreams() = default;

  virtual Opened OpenConsole(core::Reader& reader, const v1::ConsoleVmRequest& request) = 0;

  // Calls `done`, maybe on another thread, once the guest has answered or has failed to.
  virtual void OpenTunnel(core::Reader& reader, const v1::TunnelVmRequest& request,
                          std::function<void(Opened)> done) = 0;

  virtual StatusOr<LogSource> OpenLog(core::Reader& reader, const v1::ReadVmLogRequest& request) = 0;

  // A VNC connection, for whoever has the ticket of a screen link.
  virtual StatusOr<Fd> OpenScreen(core::Reader& reader, std::string_view ticket) = 0;
};

}  // namespace tutti::compute
