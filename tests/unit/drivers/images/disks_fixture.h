// Real files in a temporary folder, and the programs that people make images with.
#pragma once

#include <random>

#include "base/process.h"
#include "base/units.h"
#include "drivers/images/disks.h"
#include "testing/status.h"

namespace tutti::images {

class DisksTest : public ::testing::Test {
 protected:
  // Three MiB with a hole in the middle and one at the end.
  static std::string SampleDisk() {
    std::string disk(3 * kMiB, '\0');
    std::minstd_rand random(7);
    for (const int64_t start : {int64_t{0}, 2 * kMiB - 100}) {
      for (int64_t i = 0; i < 300 * kKiB; ++i) disk[start + i] = static_cast<char>(random());
    }
    return disk;
  }

  static std::string Tool(std::vector<std::string> argv, std::string input = {}) {
    return Must(RunChecked({.argv = std::move(argv)}, {.input = std::move(input)}));
  }

  Path At(std::string_view name) const { return folder_.path() / name; }

  Path Save(std::string_view name, std::string_view contents) const {
    EXPECT_OK(WriteFile(At(name), contents));
    return At(name);
  }

  TemporaryDirectory folder_ = Must(TemporaryDirectory::Make());
  std::unique_ptr<Disks> disks_ = MakeLocalDisks();
};

}  // namespace tutti::images
