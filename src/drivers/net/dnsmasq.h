// One network's dnsmasq: DHCP, router adverts, DNS and network boot. It outlives the daemon and keeps no
// leases on disk, as every address is fixed by its port.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/event_loop.h"
#include "base/process.h"
#include "drivers/net/netns.h"
#include "drivers/net/plan.h"

namespace tutti::net {

inline constexpr const char* kDnsmasqUser = "nobody";

// What a machine with this UUID may send as DHCP's option 97: a zero and the UUID. Firmware disagrees about
// the byte order of its first three groups. None for other text.
std::vector<std::string> UuidOptionValues(const std::string& uuid);

// The content of its files. Names in a plan are DNS names, so none can break a line of them.
struct DnsmasqFiles {
  static DnsmasqFiles For(const NetworkPlan& plan, const Path& dir, const std::vector<IpAddress>& resolvers);
  static DnsmasqFiles Read(const Path& dir);

  // Whether a process that runs with `old` must be replaced, rather than told to read its files again.
  bool NeedsRestartFrom(const DnsmasqFiles& old) const;
  bool operator==(const DnsmasqFiles&) const = default;

  std::string config;
  std::string leases;
  std::string names;
  std::string resolvers;
};

// Not thread-safe.
class Dnsmasq {
 public:
  Dnsmasq(Path dir, EventLoop& loop) : dir_(std::move(dir)), loop_(loop) {}

  // Adopts, starts or reloads it. `on_exit` is called if it ends by itself.
  Status Serve(const Namespace& router, const DnsmasqFiles& files, std::function<void()> on_exit);
  Status Stop();
  StatusOr<bool> IsRunning();

 private:
  Status Start(const Namespace& router);

  Path dir_;
  EventLoop& loop_;
  std::optional<Process> process_;
  // What it has been told to read. A daemon may have died between writing files and telling it.
  std::optional<DnsmasqFiles> loaded_;
  EventLoop::Handle exit_watch_;
};

}  // namespace tutti::net
