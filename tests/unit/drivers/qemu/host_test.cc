// What the driver does with the host's files: cgroups, logs, the seed and the choice of accelerator.
#include <gmock/gmock.h>
#include <sys/stat.h>

#include "base/process.h"
#include "drivers/qemu/bounded_log.h"
#include "drivers/qemu/cgroups.h"
#include "drivers/qemu/host_facts.h"
#include "drivers/qemu/seed.h"

namespace tutti::qemu {
namespace {

using testing::HasSubstr;

class HostFiles : public testing::Test {
 protected:
  Path Put(const Path& name, std::string_view contents) {
    Path path = root() / name;
    EXPECT_TRUE(MakeDirectories(path.parent_path()).ok() && WriteFile(path, contents).ok());
    return path;
  }
  const Path& root() const { return folder_.path(); }

 private:
  TemporaryDirectory folder_ = TemporaryDirectory::Make().value();
};

TEST_F(HostFiles, Version1CgroupsNestInTheDaemonsOwn) {
  Put("cpu/tasks", "");
  Put("memory/box/tasks", "");
  const CgroupLayout layout = CgroupLayout::Detect(root(), "4:memory:/box\n2:cpu,cpuacct:/hidden\n0::/\n");
  EXPECT_EQ(layout.cpu, root() / "cpu");
  EXPECT_EQ(layout.memory, root() / "memory/box");
  EXPECT_TRUE(layout.limits_both());
}

TEST_F(HostFiles, Version2CgroupsGetTheirControllersAndLimits) {
  Put("cgroup.controllers", "cpuset cpu io memory\n");
  Put("tutti/tutti-g/cgroup.procs", "");
  const CgroupLayout layout = CgroupLayout::Detect(root(), "0::/system.slice/tuttid.service\n");
  ASSERT_EQ(MakeCgroups(PlanCgroups(layout, "g", 2, kGiB), root() / "list").value().size(), 1);
  EXPECT_EQ(ReadFile(root() / "tutti/cgroup.subtree_control").value(), "+cpu +memory");
  EXPECT_EQ(ReadFile(root() / "tutti/tutti-g/cpu.max").value(), "250000 100000");
  EXPECT_EQ(ReadFile(root() / "tutti/tutti-g/memory.max").value(), std::to_string((1024 + 32 + 512) * kMiB));
}

TEST_F(HostFiles, AContainersRootThatCannotDelegateIsNotUsed) {
  Put("cgroup.controllers", "cpu memory\n");
  Put("cgroup.type", "domain\n");
  EXPECT_FALSE(CgroupLayout::Detect(root(), "0::/\n").limits_both());
}

TEST_F(HostFiles, ALogKeepsItsEndAndItsOffsets) {
  const Path log = Put("log", std::string(8 * kMiB, 'x') + "end");
  ASSERT_TRUE(TrimLog(log).ok());
  struct stat facts {};
  ASSERT_EQ(stat(log.c_str(), &facts), 0);
  EXPECT_LT(facts.st_blocks * 512, 3 * kMiB);
  const LogPiece first = ReadLogPiece(log, 0).value();
  EXPECT_EQ(first.data, std::string(first.data.size(), 'x'));
  EXPECT_EQ(first.next_offset - static_cast<int64_t>(first.data.size()), 7 * kMiB + 3);
  EXPECT_EQ(ReadLogPiece(log, -4).value().data, "xend");
  EXPECT_EQ(ReadLogPiece(root() / "missing", 0).value().data, "");
}

TEST_F(HostFiles, TheSeedHasUserDataByteForByte) {
  const std::string user_data("\xef\xbb\xbf#!/bin/sh\r\n\0\xff", 16);
  ASSERT_TRUE(
      WriteSeed({.instance_id = "i", .hostname = "web", .user_data = user_data}, root() / "seed").ok());
  ASSERT_TRUE(RunChecked({.argv = {"xorriso", "-osirrox", "on", "-indev", root() / "seed", "-extract", "/",
                                   root() / "out"}})
                  .ok());
  EXPECT_EQ(ReadFile(root() / "out/user-data").value(), user_data);
  ASSERT_EQ(chmod((root() / "out").c_str(), 0700), 0);
}

TEST(Seed, AKeysCommentCannotBreakTheMetaData) {
  const Seed seed{.instance_id = "i", .hostname = "007", .ssh_keys = {"ssh-ed25519 AAAA a\": \\ #\x7f"}};
  EXPECT_EQ(SeedFiles(seed).at("meta-data"),
            "instance-id: \"i\"\nlocal-hostname: \"007\"\npublic-keys:\n  - \"ssh-ed25519 AAAA a_: _ #_\"\n");
}

TEST(Accelerator, KvmNeedsTheCpuFlagUnlessForced) {
  const HostFacts nested{.cpu_virtualizes = false, .kvm_opens = true};
  EXPECT_EQ(ChooseAccelerator("auto", nested)->accelerator, Accelerator::kTcg);
  EXPECT_THAT(ChooseAccelerator("auto", nested)->why_emulated, HasSubstr("neither vmx nor svm"));
  EXPECT_EQ(ChooseAccelerator("kvm", nested)->accelerator, Accelerator::kKvm);

  const HostFacts metal{.cpu_virtualizes = true, .kvm_opens = true};
  EXPECT_EQ(ChooseAccelerator("auto", metal)->accelerator, Accelerator::kKvm);
  EXPECT_EQ(ChooseAccelerator("tcg", metal)->accelerator, Accelerator::kTcg);
}

TEST(Accelerator, RefusalsNameTheCure) {
  EXPECT_THAT(MessageOf(ChooseAccelerator("kvm", {}).status()), HasSubstr("--accel tcg"));
  EXPECT_THAT(MessageOf(ChooseAccelerator("xen", {}).status()), HasSubstr("auto, kvm or tcg"));
}

}  // namespace
}  // namespace tutti::qemu
