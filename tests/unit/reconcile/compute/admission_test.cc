// What is refused before anything is started.
#include <future>

#include "reconcile/compute/compute_rig.h"

namespace tutti {
namespace {

class VmAdmission : public ComputeTest {
 protected:
  StatusOr<v1::Vm> Create(const std::string& name, const SpecEdit& edit, const std::string& project = "") {
    auto vm = Named<v1::Vm>(name, project);
    edit(*vm.mutable_spec());
    return cloud.Create(vm);
  }

  void ExpectInvalid(const SpecEdit& edit, std::string_view words) {
    EXPECT_ERROR(Create("bad", edit), kInvalidArgument, words);
  }
};

TEST_F(VmAdmission, ParallelStartsNeverOverrunTheHost) {
  std::vector<std::future<StatusOr<v1::Vm>>> attempts;
  attempts.reserve(20);
  for (int number = 0; number < 20; ++number) {
    attempts.push_back(std::async(std::launch::async, [this, number] {
      return Create(fmt::format("vm-{}", number), [](v1::VmSpec& spec) { spec.set_memory_bytes(kGiB); });
    }));
  }
  EXPECT_EQ(std::ranges::count_if(attempts, [](auto& attempt) { return attempt.get().ok(); }), 7);
  EXPECT_ERROR(Create("more", [](v1::VmSpec& /*spec*/) {}), kResourceExhausted,
               "0 B of memory free, and 512 MiB more");
  EXPECT_OK(Create("idle", [](v1::VmSpec& spec) { spec.set_power(v1::Vm::STOPPED); }));
}

TEST_F(VmAdmission, AMachineMustFitAnEmptyHost) {
  const auto huge = [](v1::VmSpec& spec) {
    spec.set_power(v1::Vm::STOPPED), spec.set_memory_bytes(8 * kGiB);
  };
  EXPECT_ERROR(Create("huge", huge), kResourceExhausted, "only 7 GiB");
  EXPECT_ERROR(Create("wide", [](v1::VmSpec& spec) { spec.set_cores(17); }), kResourceExhausted, "only 16");
}

TEST_F(VmAdmission, CoresCountAgainstTheQuotaWhileTheyRun) {
  cloud.AddProject("small", {{"cores", 2}});
  const auto two = [](v1::VmSpec& spec) { spec.set_cores(2); };
  const core::Key first = core::KeyOf(Must(Create("first", two, "small")));
  EXPECT_ERROR(Create("second", two, "small"), kResourceExhausted, "cores");
  ASSERT_OK(cloud.Update<v1::Vm>(first, [](v1::Vm& vm) { vm.mutable_spec()->set_power(v1::Vm::STOPPED); }));
  cloud.Settled<v1::Vm>(first);
  EXPECT_OK(Create("second", two, "small"));
}

TEST_F(VmAdmission, AVolumeOrAPortIsOnOneMachine) {
  const v1::VmSpec taken = rig.Launch("web").spec();
  EXPECT_ERROR(Create("b", [&](v1::VmSpec& spec) { spec.add_ports(taken.ports(0)); }), kFailedPrecondition,
               "vm web");
  EXPECT_ERROR(Create("b", [&](v1::VmSpec& spec) { spec.add_volumes(taken.volumes(0)); }),
               kFailedPrecondition, "web");
}

TEST_F(VmAdmission, BadSpecsNameTheirField) {
  ExpectInvalid([](v1::VmSpec& spec) { spec.set_memory_bytes(512); }, "give a unit");
  ExpectInvalid([](v1::VmSpec& spec) { spec.set_power(v1::Vm::PAUSED); }, "spec.power");
  ExpectInvalid([](v1::VmSpec& spec) { spec.set_cpu_model("max,vmx=on"); }, "spec.cpu_model");
  ExpectInvalid([](v1::VmSpec& spec) { spec.set_machine_type("pc"); }, "spec.machine_type");
  ExpectInvalid([](v1::VmSpec& spec) { spec.set_smbios_uuid("12"); }, "spec.smbios_uuid");
  ExpectInvalid([](v1::VmSpec& spec) { spec.set_cd_bus(v1::VmSpec::VIRTIO); }, "spec.cd_bus");
  ExpectInvalid([](v1::VmSpec& spec) { spec.set_hostname("a b"); }, "spec.hostname");
  ExpectInvalid([](v1::VmSpec& spec) { spec.set_stop_timeout_seconds(-1); }, "stop_timeout");
  ExpectInvalid([](v1::VmSpec& spec) { spec.set_user_data(std::string(256 * kKiB + 1, 'x')); }, "256 KiB");
  ExpectInvalid([](v1::VmSpec& spec) { spec.set_firmware(v1::VmSpec::BIOS), spec.set_secure_boot(true); },
                "uefi");
  ExpectInvalid([](v1::VmSpec& spec) { spec.add_ssh_keys("-----BEGIN OPENSSH PRIVATE KEY-----\nAAAA\n"); },
                "private key");
}

TEST_F(VmAdmission, TheWindowsPresetYieldsToWhatIsGiven) {
  const v1::VmSpec spec = Must(Create("win", [](v1::VmSpec& given) {
                            given.set_os(v1::VmSpec::WINDOWS), given.set_tpm(false);
                          })).spec();
  EXPECT_EQ(spec.disk_bus(), v1::VmSpec::SATA);
  EXPECT_EQ(spec.firmware(), v1::VmSpec::UEFI);
  EXPECT_TRUE(spec.secure_boot() && spec.tablet());
  EXPECT_FALSE(spec.tpm());
}

}  // namespace
}  // namespace tutti
