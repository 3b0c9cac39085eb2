// The real rules of every kind that a server touches, and real volumes, over fake machines.
#pragma once

#include <set>

#include "base/units.h"
#include "cloud/servers/lookup.h"
#include "cloud/servers/servers.h"
#include "reconcile/servers/fake_rack.h"
#include "testing/test_cloud.h"

namespace tutti {

// The project "lab" has the image "os", the provisioning networks "net1" (10.1.0.0/24) and "net2", and the
// nodes n1, n2 and so on, with 2 cores and 4 GiB each. Requests are made by its editor, about the server
// "big".
class ServersRig {
 public:
  explicit ServersRig(TestCloud& cloud, int nodes = 3);
  ~ServersRig();

  // `spec` is in protobuf's text format; the network is net1 unless it says otherwise.
  StatusOr<v1::Server> Create(const std::string& spec, const std::string& name = "big");
  Status SetNodes(const std::vector<std::string>& nodes);
  Status Grow();
  void AddNode(const std::string& name, int cores);
  void Switch(const std::string& node, v1::Node::Action action);
  // Changes a machine, and has its node notice.
  void Alter(const std::string& node, const std::function<void(FakeMachine&)>& edit);
  void SetQuota(const std::string& name, int64_t limit);

  template <class Body>
  auto Ask(Body rule) {
    return cloud_.Commit(rule, editor);
  }

  v1::Server Get() { return Must(cloud_.Get<v1::Server>(key)); }
  // Waits for the work to end, which it must do well; or badly, and then returns the reason.
  v1::Server Ready();
  std::string Failure();
  void AwaitState(v1::Server::State state);
  void AwaitReason(const std::string& reason);
  // "n1=10.1.0.1 n2=10.1.0.2", from the nodes' own records.
  std::string HeldNodes();
  // How many of each kind the server owns, such as "iscsi-target=1 port=2".
  std::string Parts();
  // No node is on or held, net1 is free, and the server has no parts.
  void ExpectAllUndone();

  const core::Key key = core::KeyFor<v1::Server>("lab", "big");
  const core::Caller editor = Tenant("lab");
  FakeRack rack;

 private:
  struct Reconcilers;

  TestCloud& cloud_;
  std::unique_ptr<Reconcilers> reconcilers_;
  int nodes_added_ = 0;
};

class ServersTest : public testing::Test {
 protected:
  TestCloud cloud;
  ServersRig rig{cloud};
};

}  // namespace tutti
