// Random histories of one volume and its snapshots, compared with a model that is just their bytes.
#include <random>

#include "reconcile/storage/storage_rig.h"

namespace tutti::storage {
namespace {

class History {
 public:
  History(TestCloud& cloud, bool flat) : rig_(cloud), flat_(flat) {
    rig_.MakeVolume("v", fmt::format("size_bytes: {} flat: {}", model_.size(), flat));
    guest_.emplace(rig_, std::vector<std::string>{"v"});
  }

  void Live(unsigned seed) {
    std::minstd_rand random(seed);
    for (int step = 0; step < 70; ++step) {
      const unsigned choice = random() % 10;
      if (choice < 4)
        Write(static_cast<int64_t>(random() % (model_.size() / 512)), static_cast<char>('!' + step));
      if (choice >= 3 && choice < 7) Snapshot(fmt::format("s{}", step));
      if (choice == 7) Grow();
      if (choice == 8) guest_->Stop();
      if (choice == 9 && !snapshots_.empty()) {
        RestoreAndForget(
            std::next(snapshots_.begin(), static_cast<int>(random() % snapshots_.size()))->first);
      }
    }
    guest_->Stop();
    guest_->Detach();
    EXPECT_TRUE(rig_.Read("v") == model_);
    rig_.Remove(VolumeNamed("v"));
    for (const auto& [name, contents] : snapshots_) {
      rig_.MakeVolume(name, fmt::format("source {{snapshot: '{}'}}", name));
      EXPECT_TRUE(rig_.Read(name) == contents) << name;
    }
    rig_.ExpectNothingLeaks();
  }

 private:
  void Write(int64_t sector, char byte) {
    guest_->CatchUp();
    guest_->Write(sector, byte);
    model_.replace(sector * 512, 512, 512, byte);
  }

  void Await(const core::Key& key) {
    Eventually("the request to be done", [&] {
      if (guest_->running()) guest_->CatchUp();
      return !core::IsUnsteady(
          Must(core::Reader(rig_.cloud.cloud(), core::Caller::System()).GetAny(key)).status().phase());
    });
    rig_.AwaitReady(key);
  }

  void Snapshot(const std::string& name) {
    if (flat_) guest_->Stop();
    Await(core::KeyOf(Must(rig_.CreateSnapshot(name, {"v"}))));
    snapshots_[name] = model_;
  }

  void Grow() {
    model_.resize(model_.size() + 100 * kKiB);
    ASSERT_OK(rig_.Resize("v", std::ssize(model_)));
    Await(VolumeNamed("v"));
  }

  void RestoreAndForget(const std::string& name) {
    guest_->Stop();
    ASSERT_OK(rig_.Restore(name));
    rig_.Remove(SnapshotNamed(name));
    Await(VolumeNamed("v"));
    const size_t size = model_.size();
    model_ = snapshots_.extract(name).mapped();
    model_.resize(size);
  }

  StorageRig rig_;
  bool flat_;
  std::optional<PretendGuest> guest_;
  std::string model_ = std::string(kMiB, '\0');
  std::map<std::string, std::string> snapshots_;
};

TEST(HistoryTest, ALayeredVolumeMatchesTheModel) {
  for (const unsigned seed : {1, 2, 3}) {
    SCOPED_TRACE(seed);
    TestCloud cloud;
    History(cloud, /*flat=*/false).Live(seed);
  }
}

TEST(HistoryTest, AFlatVolumeMatchesTheModel) {
  TestCloud cloud;
  History(cloud, /*flat=*/true).Live(4);
}

}  // namespace
}  // namespace tutti::storage
