#include "reconcile/compute/compute_rig.h"
#include "reconcile/compute/guest_plan.h"

namespace tutti {
namespace {

using testing::ElementsAre;
using testing::IsEmpty;

class VmDevices : public ComputeTest {};

TEST_F(VmDevices, OtherHardwareWaitsForTheNextStartAndItsCapacityIsHeld) {
  rig.Launch("web", [](v1::VmSpec& spec) { spec.set_cores(2); });
  const v1::Vm vm = rig.Change([](v1::VmSpec& spec) {
    spec.set_cores(1);
    spec.set_memory_bytes(kGiB);
    spec.set_user_data("new");
    spec.set_restart_policy(v1::VmSpec::ALWAYS);
  });
  EXPECT_THAT(vm.status().pending_changes(), ElementsAre("cores", "memory_bytes", "user_data"));
  EXPECT_EQ(rig.Claimed().cores(), 2);
  EXPECT_EQ(rig.Claimed().memory_bytes(), kGiB);

  ASSERT_OK(rig.Reboot());
  EXPECT_THAT(rig.Settled().status().pending_changes(), IsEmpty());
  EXPECT_EQ(rig.Guest().config.seed.user_data, "new");
  EXPECT_EQ(rig.Claimed().cores(), 1);
}

TEST_F(VmDevices, AVolumeStaysClaimedUntilTheGuestLetsGo) {
  rig.AddVolume("data");
  rig.Launch("web", [](v1::VmSpec& spec) { spec.add_volumes("data"); });
  rig.Play([](FakeGuest& guest) { guest.obeys = false; });
  ASSERT_OK(cloud.Update<v1::Vm>(rig.key(),
                                 [](v1::Vm& vm) { vm.mutable_spec()->mutable_volumes()->RemoveLast(); }));
  rig.Advance(31s);
  EXPECT_THAT(rig.Settled().status().pending_changes(), ElementsAre("volumes"));
  EXPECT_THAT(rig.AttachedTo("data"), ElementsAre("vm/web"));

  rig.Play([](FakeGuest& guest) { guest.obeys = true; });
  Eventually("the release", [&] { return rig.AttachedTo("data").empty(); });
  EXPECT_THAT(rig.Get().status().pending_changes(), IsEmpty());
}

TEST_F(VmDevices, DevicesKeepTheirSlotsBetweenStarts) {
  rig.AddVolume("first");
  rig.AddVolume("second");
  rig.Launch("web", [](v1::VmSpec& spec) { spec.add_volumes("first"), spec.add_volumes("second"); });
  const int slot = rig.Guest().config.disks.back().slot;
  rig.Change([](v1::VmSpec& spec) { spec.mutable_volumes()->DeleteSubrange(1, 1); });
  ASSERT_OK(rig.Reboot());
  rig.Settled();
  EXPECT_EQ(rig.Guest().config.disks.size(), 2);
  EXPECT_EQ(rig.Guest().config.disks.back().slot, slot);
}

TEST_F(VmDevices, ThoseBeyondTheSpareSlotsArePending) {
  rig.Launch("web");
  v1::Vm vm;
  for (int count = 0; count <= reconcile::kSpareSlots; ++count) {
    const std::string name = fmt::format("extra-{}", count);
    rig.AddVolume(name);
    vm = rig.Change([&](v1::VmSpec& spec) { spec.add_volumes(name); });
  }
  EXPECT_EQ(vm.status().volumes_size(), 1 + reconcile::kSpareSlots);
  EXPECT_THAT(vm.status().pending_changes(), ElementsAre("volumes"));
}

TEST_F(VmDevices, ASnapshotInterruptsFlattening) {
  const std::string root = rig.Launch("web").spec().volumes(0);
  rig.Play([&](FakeGuest& guest) { guest.state.disks.at(root).flattening = true; });
  rig.Snapshot("now");
  EXPECT_THAT(rig.Guest().switches, ElementsAre(1));
}

TEST_F(VmDevices, TheBootOrderGoesByKind) {
  rig.AddVolume("installer", /*cdrom=*/true);
  rig.Launch("web", [](v1::VmSpec& spec) {
    spec.add_volumes("installer");
    spec.add_boot_order(v1::VmSpec::CD);
    spec.add_boot_order(v1::VmSpec::NETWORK);
  });
  const qemu::GuestConfig config = rig.Guest().config;
  EXPECT_EQ(config.disks[0].boot_index, 0);
  EXPECT_EQ(config.disks[1].boot_index, 1);
  EXPECT_EQ(config.nics[0].boot_index, 2);
}

}  // namespace
}  // namespace tutti
