// Storage's real rules, reconcilers and files in a test cloud, and a stand-in for a guest.
#pragma once

#include "base/units.h"
#include "cloud/storage/transfers.h"
#include "reconcile/storage/reconcilers.h"
#include "testing/test_cloud.h"

namespace tutti::storage {

inline core::Key VolumeNamed(const std::string& name) { return core::KeyFor<v1::Volume>("", name); }
inline core::Key SnapshotNamed(const std::string& name) { return core::KeyFor<v1::Snapshot>("", name); }

class StorageRig {
 public:
  explicit StorageRig(TestCloud& test_cloud);
  ~StorageRig() { cloud.Stop(); }

  // Each returns when the request has been accepted.
  StatusOr<v1::Volume> CreateVolume(const std::string& name, const std::string& spec_text);
  StatusOr<v1::Snapshot> CreateSnapshot(const std::string& name, const std::vector<std::string>& volumes);
  Status Resize(const std::string& volume, int64_t size_bytes);
  Status Restore(const std::string& snapshot);

  // Each waits, and fails the test unless it ends well.
  void AwaitReady(const core::Key& key);
  void MakeVolume(const std::string& name, const std::string& spec_text);
  void Remove(const core::Key& key);

  Grant GrantFor(const std::string& volume);
  std::string Read(const Grant& grant);
  std::string Read(const std::string& volume);
  size_t CountFiles() const;
  // Deletes all volumes and snapshots. No file and no key of a layer may remain.
  void ExpectNothingLeaks();

  TestCloud& cloud;
  std::unique_ptr<images::Disks> disks = images::MakeLocalDisks();
  reconcile::StorageReconcilers reconcilers{*disks, cloud.folder() / "pools", {}};
  std::unique_ptr<Transfers> transfers;
};

// Does what a VM's reconciler does, but only when it is told to, and writes with qemu-io.
class PretendGuest {
 public:
  PretendGuest(StorageRig& rig, std::vector<std::string> volumes, std::string user = "vm/guest");

  Disks Ask();
  // Opens the disks, or brings them up to date. Without `report`, it then "crashes" before saying so.
  void CatchUp(bool report = true);
  void Stop();
  void Detach();
  // Fills one sector of the first disk.
  void Write(int64_t sector, char byte);
  bool running() const { return !open_.empty(); }

 private:
  void Match(Disk& wanted, const Disk* open);

  StorageRig& rig_;
  std::vector<std::string> volumes_;
  std::string user_;
  std::vector<Disk> open_;
};

}  // namespace tutti::storage
