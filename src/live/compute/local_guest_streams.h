// The streams of the guests on this host.
#pragma once

#include <map>
#include <mutex>

#include "base/thread_pool.h"
#include "cloud/compute/guest_streams.h"
#include "drivers/net/guest_access.h"
#include "drivers/qemu/hypervisor.h"

namespace tutti::live {

class LocalGuestStreams final : public compute::GuestStreams {
 public:
  LocalGuestStreams(qemu::Hypervisor& hypervisor, net::GuestAccess& networks);

  Opened OpenConsole(core::Reader& reader, const v1::ConsoleVmRequest& request) override;
  void OpenTunnel(core::Reader& reader, const v1::TunnelVmRequest& request,
                  std::function<void(Opened)> done) override;
  StatusOr<compute::LogSource> OpenLog(core::Reader& reader, const v1::ReadVmLogRequest& request) override;
  StatusOr<Fd> OpenScreen(core::Reader& reader, std::string_view ticket) override;

  // Waits for the tunnels that are being opened.
  void Stop() { dialers_.Stop(); }

 private:
  qemu::Hypervisor& hypervisor_;
  net::GuestAccess& networks_;
  std::mutex mutex_;                                                         // Guards consoles_.
  std::map<std::string, std::weak_ptr<compute::GuestConnection>> consoles_;  // By the machine's uid.
  // Guests that are still booting keep many callers waiting, who must not take up the API's threads.
  ThreadPool dialers_;
};

}  // namespace tutti::live
