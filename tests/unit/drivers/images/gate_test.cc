#include "drivers/images/disks_fixture.h"

namespace tutti::images {
namespace {

using namespace std::string_literals;
using GateTest = DisksTest;

TEST_F(GateTest, EveryFormatComesOutAsTheDiskThatWentIn) {
  const std::string disk = SampleDisk();
  const Path original = Save("original", disk);
  const std::pair<std::string, std::string> formats[] = {{"qcow2", "compat=1.1"},
                                                         {"qcow2", "compat=0.10"},
                                                         {"vmdk", "subformat=monolithicSparse"},
                                                         {"vmdk", "subformat=streamOptimized"},
                                                         {"vpc", "force_size=on"},
                                                         {"vpc", "force_size=on,subformat=fixed"},
                                                         {"vhdx", "subformat=dynamic"},
                                                         {"vdi", "static=off"},
                                                         {"raw", "preallocation=off"}};
  for (const auto& [format, options] : formats) {
    SCOPED_TRACE(format + " " + options);
    Tool({"qemu-img", "convert", "-f", "raw", "-O", format, "-o", options, original, At("image")});
    const ImageInfo info = Must(disks_->Inspect(At("image"), {}));
    EXPECT_EQ(info.format, format);
    EXPECT_EQ(info.size, std::ssize(disk));
    ASSERT_OK(disks_->Copy({{At("image"), info.format}}, At("copy"), info.size, {}));
    EXPECT_TRUE(Must(ReadFile(At("copy"))) == disk);
  }
}

TEST_F(GateTest, RefusesImagesThatReferToOtherFiles) {
  const Path base = Save("base", SampleDisk());
  Tool({"qemu-img", "create", "-f", "qcow2", "-b", base, "-F", "raw", At("backed")});
  Tool({"qemu-img", "create", "-f", "qcow2", "-o", "data_file=" + At("data").native(), At("split"), "1M"});
  Tool({"qemu-img", "create", "-f", "vmdk", "-o", "subformat=monolithicFlat", At("flat.vmdk"), "1M"});
  Tool({"qemu-img", "create", "-f", "vmdk", At("parent.vmdk"), "1M"});
  Tool({"qemu-img", "create", "-f", "vmdk", "-b", At("parent.vmdk"), "-F", "vmdk", At("child.vmdk")});
  for (const char* name : {"backed", "split", "flat.vmdk", "child.vmdk"}) {
    EXPECT_ERROR(disks_->Inspect(At(name), {}), kInvalidArgument, "refers to another file") << name;
  }
}

TEST_F(GateTest, NamesWhatPeopleSendByMistake) {
  const std::pair<std::string, std::string> mistakes[] = {
      {"<!DOCTYPE html><title>Sign in</title>", "web page"},
      {"\xef\xbb\xbf\r\n  <HTML>", "web page"},
      {"\xff\xfe<\0h\0t\0m\0l\0>\0"s, "web page"},
      {"<?xml version=\"1.0\"?><Error/>", "web page"},
      {"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"},
      {"PK\3\4rest", "zip archive"},
      {Tool({"tar", "-c", "-C", folder_.path(), "."}), "OVA archive"},
      {"", "empty"},
      {"QFI\xfb\0\0\0\3"s, "cannot read the image"}};
  for (const auto& [contents, words] : mistakes) {
    EXPECT_ERROR(disks_->Inspect(Save("file", contents), {}), kInvalidArgument, words);
  }
}

TEST_F(GateTest, RefusesAQcow2ThatWasCutShort) {
  Tool({"qemu-img", "convert", "-f", "raw", "-O", "qcow2", Save("original", SampleDisk()), At("image")});
  std::filesystem::resize_file(At("image"), 500 * kKiB);
  EXPECT_ERROR(disks_->Inspect(At("image"), {}), kInvalidArgument, "cut short");
}

TEST_F(GateTest, RoundsARawDiskUpToASector) {
  EXPECT_EQ(Must(disks_->Inspect(Save("file", std::string(513, 'x')), {})).size, 1024);
}

}  // namespace
}  // namespace tutti::images
