#include "reconcile/servers/servers_rig.h"

#include <google/protobuf/text_format.h>

#include "cloud/iscsi/targets.h"
#include "cloud/network/kinds.h"
#include "cloud/storage/setup.h"
#include "reconcile/servers/server_reconciler.h"
#include "reconcile/storage/reconcilers.h"
#include "testing/always_ready.h"

namespace tutti {
namespace {

// Tests move the clock to reach the timeouts.
constexpr servers::Policy kRigPolicy{.check_interval = 10ms};

void AddOsImage(TestCloud& cloud) {
  auto volume = Named<v1::Volume>("blank", "lab");
  volume.mutable_spec()->set_size_bytes(kMiB);
  volume.mutable_spec()->set_flat(true);
  cloud.Settled<v1::Volume>(core::KeyOf(Must(cloud.Create(volume))));
  auto image = Named<v1::Image>("os", "lab");
  image.mutable_spec()->mutable_source()->set_volume("blank");
  cloud.Settled<v1::Image>(core::KeyOf(Must(cloud.Create(image))));
}

}  // namespace

struct ServersRig::Reconcilers {
  Reconcilers(FakeRack& rack, const Path& folder)
      : storage(*disks, folder / "pools", {}),
        servers({rack, std::bind_front(&FakeRack::Dial, &rack)}, kRigPolicy, [](const std::string&) {}) {}

  network::Policy policy{.default_range = Must(Cidr::Parse("10.77.0.0/24")), .has_provisioning = true};
  std::unique_ptr<images::Disks> disks = images::MakeLocalDisks();
  reconcile::StorageReconcilers storage;
  AlwaysReady<v1::Network> networks;
  AlwaysReady<v1::Port> ports;
  AlwaysReady<v1::IscsiTarget> targets;
  reconcile::ServerReconciler servers;
};

ServersRig::ServersRig(TestCloud& cloud, int nodes)
    : cloud_(cloud), reconcilers_(std::make_unique<Reconcilers>(rack, cloud.folder())) {
  core::Registry& kinds = cloud.cloud().kinds();
  storage::RegisterKinds(kinds);
  network::RegisterKinds(kinds, reconcilers_->policy);
  metal::RegisterKinds(kinds);
  kinds.Add(iscsi::TargetRules());
  servers::RegisterKinds(kinds, kRigPolicy);
  reconcile::Runner& runner = cloud.runner();
  reconcilers_->storage.AddTo(runner);
  reconcilers_->servers.AddTo(runner);
  runner.Add(reconcilers_->networks);
  runner.Add(reconcilers_->ports);
  runner.Add(reconcilers_->targets);
  runner.Add(rack);
  EXPECT_OK(cloud.Commit([](core::Transaction& txn) { return storage::SetUp(txn, {}); }));
  cloud.Start();
  cloud.AddProject("lab");
  AddOsImage(cloud);
  for (const int number : {1, 2}) {
    auto network = Named<v1::Network>(fmt::format("net{}", number), "lab");
    network.mutable_spec()->set_provisioning(true);
    network.mutable_spec()->set_ipv4_cidr(fmt::format("10.{}.0.0/24", number));
    Must(cloud.Create(network));
  }
  for (int number = 1; number <= nodes; ++number) AddNode(fmt::format("n{}", number), 2);
}

ServersRig::~ServersRig() { cloud_.Stop(); }

void ServersRig::AddNode(const std::string& name, int cores) {
  auto node = Named<v1::Node>(name);
  v1::NodeSpec& spec = *node.mutable_spec();
  spec.set_bmc(fmt::format("ipmi://192.0.2.{}", ++nodes_added_));
  spec.set_bmc_user("admin");
  spec.set_bmc_password("secret");
  spec.set_assigned_to("lab");
  spec.set_pxe_mac(fmt::format("52:54:00:00:00:{:02x}", nodes_added_));
  spec.set_cores(cores);
  spec.set_memory_bytes(4 * kGiB);
  cloud_.Settled<v1::Node>(core::KeyOf(Must(cloud_.Create(node))));
}

StatusOr<v1::Server> ServersRig::Create(const std::string& spec, const std::string& name) {
  auto server = Named<v1::Server>(name, "lab");
  server.mutable_spec()->set_network("net1");
  server.mutable_spec()->set_image("os");
  EXPECT_TRUE(google::protobuf::TextFormat::MergeFromString(spec, server.mutable_spec())) << spec;
  return cloud_.Create(server, editor);
}

Status ServersRig::SetNodes(const std::vector<std::string>& nodes) {
  return Ask([&](core::Transaction& txn) { return servers::SetNodes(txn, key, nodes); }).status();
}

Status ServersRig::Grow() {
  return Ask([&](core::Transaction& txn) { return servers::Grow(txn, key); }).status();
}

void ServersRig::Switch(const std::string& node, v1::Node::Action action) {
  Must(Ask([&](core::Transaction& txn) { return metal::RequestAction(txn, node, action); }));
}

void ServersRig::Alter(const std::string& node, const std::function<void(FakeMachine&)>& edit) {
  rack.Edit(node, edit);
  cloud_.runner().Wake(metal::NodeKey(node));
}

void ServersRig::SetQuota(const std::string& name, int64_t limit) {
  Must(cloud_.Update<v1::Project>(core::KeyFor<v1::Project>("", "lab"), [&](v1::Project& project) {
    (*project.mutable_spec()->mutable_quota())[name] = limit;
  }));
}

v1::Server ServersRig::Ready() {
  auto server = cloud_.Settled<v1::Server>(key);
  if (!core::IsReady(server)) throw std::runtime_error("the server has failed: " + server.status().reason());
  return server;
}

std::string ServersRig::Failure() {
  const auto server = cloud_.Settled<v1::Server>(key);
  EXPECT_EQ(server.status().phase(), v1::FAILED);
  return server.status().reason();
}

void ServersRig::AwaitState(v1::Server::State state) {
  Eventually(v1::Server::State_Name(state), [&] { return Get().status().state() == state; });
}

void ServersRig::AwaitReason(const std::string& reason) {
  Eventually(reason, [&] { return Get().status().reason() == reason; });
}

std::string ServersRig::HeldNodes() {
  core::Reader reader(cloud_.cloud(), core::Caller::System());
  std::vector<std::string> held;
  for (const v1::Node& node : Must(reader.ListAll<v1::Node>())) {
    if (node.status().has_holder())
      held.push_back(fmt::format("{}={}", node.metadata().name(), node.status().holder().address()));
  }
  return Join(held, " ");
}

std::string ServersRig::Parts() {
  core::Reader reader(cloud_.cloud(), core::Caller::System());
  std::map<std::string, int> counts;
  for (const core::Key& part : Must(reader.ChildKeys(key))) ++counts[part.kind];
  std::vector<std::string> words;
  words.reserve(counts.size());
  for (const auto& [kind, count] : counts) words.push_back(fmt::format("{}={}", kind, count));
  return Join(words, " ");
}

void ServersRig::ExpectAllUndone() {
  EXPECT_EQ(HeldNodes(), "");
  EXPECT_EQ(Parts(), "");
  for (int number = 1; number <= nodes_added_; ++number)
    EXPECT_FALSE(rack.Look(fmt::format("n{}", number)).on);
  core::Reader reader(cloud_.cloud(), core::Caller::System());
  EXPECT_FALSE(Must(servers::FindServerOnNetwork(reader, core::KeyFor<v1::Network>("lab", "net1"))));
}

}  // namespace tutti
