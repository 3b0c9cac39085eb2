#include "reconcile/storage/storage_rig.h"

#include <google/protobuf/text_format.h>

#include "base/process.h"
#include "cloud/storage/setup.h"
#include "cloud/storage/snapshots.h"
#include "live/storage/local_transfers.h"

namespace tutti::storage {

using Txn = core::Transaction;

StorageRig::StorageRig(TestCloud& test_cloud)
    : cloud(test_cloud), transfers(live::MakeLocalTransfers(cloud.cloud(), *disks)) {
  RegisterKinds(cloud.cloud().kinds());
  reconcilers.AddTo(cloud.runner());
  EXPECT_OK(cloud.Commit([](Txn& txn) { return SetUp(txn, {}); }));
  cloud.Start();
  AwaitReady(core::KeyFor<v1::Pool>("", "default"));
}

StatusOr<v1::Volume> StorageRig::CreateVolume(const std::string& name, const std::string& spec_text) {
  auto volume = Named<v1::Volume>(name);
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(spec_text, volume.mutable_spec()));
  return cloud.Create(volume);
}

StatusOr<v1::Snapshot> StorageRig::CreateSnapshot(const std::string& name,
                                                  const std::vector<std::string>& volumes) {
  auto snapshot = Named<v1::Snapshot>(name);
  snapshot.mutable_spec()->mutable_volumes()->Add(volumes.begin(), volumes.end());
  return cloud.Create(snapshot);
}

Status StorageRig::Resize(const std::string& volume, int64_t size_bytes) {
  const auto resize = [&](v1::Volume& edited) { edited.mutable_spec()->set_size_bytes(size_bytes); };
  return cloud.Update<v1::Volume>(VolumeNamed(volume), resize).status();
}

Status StorageRig::Restore(const std::string& snapshot) {
  return cloud.Commit([&](Txn& txn) { return RestoreSnapshot(txn, "", snapshot, ""); }).status();
}

void StorageRig::AwaitReady(const core::Key& key) {
  const records::CommonStatus status = cloud.SettledAny(key).status();
  EXPECT_EQ(status.phase(), v1::READY) << key.ToString() << ": " << status.reason();
}

void StorageRig::MakeVolume(const std::string& name, const std::string& spec_text) {
  AwaitReady(core::KeyOf(Must(CreateVolume(name, spec_text))));
}

void StorageRig::Remove(const core::Key& key) {
  ASSERT_OK(cloud.Delete(key));
  cloud.WaitUntilGone(key);
}

Grant StorageRig::GrantFor(const std::string& volume) {
  core::Reader reader(cloud.cloud(), core::Caller::System());
  return Must(GrantToCaller(reader, VolumeNamed(volume)));
}

std::string StorageRig::Read(const Grant& grant) {
  const std::unique_ptr<Download> download = Must(transfers->BeginDownload(grant, 1min));
  std::string contents(download->size(), '?');
  EXPECT_OK(download->ReadAt(0, contents));
  return contents;
}

std::string StorageRig::Read(const std::string& volume) {
  const Grant grant = GrantFor(volume);
  std::string contents = Read(grant);
  transfers->EndDownloads(grant);
  return contents;
}

size_t StorageRig::CountFiles() const { return Must(ListDirectory(cloud.folder() / "pools/default")).size(); }

void StorageRig::ExpectNothingLeaks() {
  core::Reader reader(cloud.cloud(), core::Caller::System());
  for (const auto* kind : {v1::Volume::descriptor(), v1::Snapshot::descriptor(), v1::Image::descriptor()}) {
    const core::Page page = Must(reader.ListAny(kind, {.all_projects = true}));
    for (const core::Resource& resource : page.items) Remove(resource.key());
  }
  EXPECT_EQ(CountFiles(), 0U);
  for (const char* prefix : {"storage/layer/", "storage/hold/", "storage/garbage/", "storage/promised/"}) {
    EXPECT_EQ(Must(reader.ScanPrefix(prefix)).size(), 0U) << prefix;
  }
}

PretendGuest::PretendGuest(StorageRig& rig, std::vector<std::string> volumes, std::string user)
    : rig_(rig), volumes_(std::move(volumes)), user_(std::move(user)) {
  for (const std::string& volume : volumes_) {
    EXPECT_OK(rig_.cloud.Commit([&](Txn& txn) { return AttachVolume(txn, "", volume, user_); }));
  }
}

Disks PretendGuest::Ask() {
  return Must(rig_.cloud.Commit([&](Txn& txn) { return OpenDisks(txn, "", volumes_, user_); }));
}

void PretendGuest::Match(Disk& wanted, const Disk* open) {
  const LayerFile top = wanted.layers[0];
  if (open != nullptr && top.path != open->layers[0].path) {
    ASSERT_EQ(wanted.layers.at(1).path, open->layers[0].path) << "more than one new layer";
  }
  if (wanted.cdrom) return;
  Must(RunChecked(
      {.argv = {"qemu-img", "resize", "-f", top.format, top.path, std::to_string(wanted.size_bytes)}}));
  if (!wanted.flatten) return;
  Must(RunChecked({.argv = {"qemu-img", "rebase", "-f", top.format, "-b", "", top.path}}));
  wanted.layers.resize(1);
}

void PretendGuest::CatchUp(bool report) {
  Disks wanted;
  Eventually("the disks to open", [&] { return (wanted = Ask()).waiting_for.empty(); });
  for (size_t i = 0; i < volumes_.size(); ++i) {
    Disk& disk = wanted.disks[i];
    Match(disk, running() ? &open_[i] : nullptr);
    std::vector<std::string> paths;
    for (const LayerFile& file : disk.layers) paths.push_back(file.path);
    if (!report) continue;
    EXPECT_OK(rig_.cloud.Commit(
        [&](Txn& txn) { return ObserveDisk(txn, "", disk.volume, paths, disk.size_bytes); }));
  }
  open_ = wanted.disks;
}

void PretendGuest::Stop() {
  open_.clear();
  for (const std::string& volume : volumes_) {
    EXPECT_OK(rig_.cloud.Commit([&](Txn& txn) { return CloseDisk(txn, "", volume, user_); }));
  }
}

void PretendGuest::Detach() {
  for (const std::string& volume : volumes_) {
    EXPECT_OK(rig_.cloud.Commit([&](Txn& txn) { return DetachVolume(txn, "", volume, user_); }));
  }
}

void PretendGuest::Write(int64_t sector, char byte) {
  const LayerFile& top = open_.at(0).layers[0];
  const std::string command = fmt::format("write -P {} {} 512", int{byte}, sector * 512);
  Must(RunChecked({.argv = {"qemu-io", "-f", top.format, "-c", command, top.path}}));
}

}  // namespace tutti::storage
