// The real rules of every kind that a hosted server touches, over fake guests and networks.
#pragma once

#include "base/units.h"
#include "cloud/hosting/data.h"
#include "cloud/hosting/servers.h"
#include "reconcile/compute/fake_hypervisor.h"
#include "testing/test_cloud.h"

namespace tutti {

// It has the account and project "ann", 4 GiB for guests, five ports to forward, and the default template
// "game", whose sizes 1, 2 and 3 have that many cores and 128 MiB, 256 MiB and 4 GiB of memory. Requests are
// made as ann, and are about her server "world".
class HostingRig {
 public:
  explicit HostingRig(TestCloud& cloud);
  ~HostingRig();

  static v1::ServerTemplate Template(const std::string& name);

  StatusOr<v1::HostedServer> Create(const std::string& name, int size = 1, const std::string& recipe = "");
  Status Resize(int size);
  Status SetStopped(bool stopped);
  Status Restart();
  Status Snapshot(const std::string& name);
  Status Restore(const std::string& snapshot, const std::string& volume = "");
  void Suspend(bool suspended);
  void SetQuota(const std::string& name, int64_t limit);

  v1::HostedServer Get() { return Must(cloud_.Get<v1::HostedServer>(key)); }
  // Waits for the work to end, which it must do well.
  v1::HostedServer Ready();
  void AwaitPower(v1::Vm::Power power);
  v1::Vm Machine();
  v1::Volume Data();
  FakeGuest Guest() { return hypervisor.Look(Machine().metadata().uid()); }
  // The paths of all that is in ann's project, but her default network.
  std::set<std::string> Contents();

  const core::Key key = core::KeyFor<v1::HostedServer>("ann", "world");
  const core::Caller ann = Tenant("ann", v1::OWNER);
  FakeHypervisor hypervisor;
  FakeGuestAccess taps;

 private:
  struct Reconcilers;

  template <class Request, class Rule>
  Status Ask(Request request, Rule rule);

  TestCloud& cloud_;
  std::unique_ptr<Reconcilers> reconcilers_;
};

class HostingTest : public testing::Test {
 protected:
  TestCloud cloud;
  HostingRig rig{cloud};
};

}  // namespace tutti
