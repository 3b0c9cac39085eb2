// The kind BlockDevice. Devices form stacks: each has at most one user, and cannot change while it has one.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "cloud/core/transaction.h"
#include "tutti/v1/block.pb.h"

namespace tutti::block {

// Returns the path with its links followed. Refuses what is no file or block device, and what lies in the
// daemon's data folder or in one of `pool_folders`.
using FileResolver = std::function<StatusOr<std::string>(const std::string& path,
                                                         const std::vector<std::string>& pool_folders)>;

core::KindRules<v1::BlockDevice> DeviceRules(FileResolver resolve_file);

inline core::Key DeviceKey(std::string_view name) { return core::KeyFor<v1::BlockDevice>("", name); }

StatusOr<std::optional<v1::BlockDevice>> FindDeviceByAlias(core::Reader& reader, std::string_view alias);

// The claim that a device's one user holds.
core::Index DeviceUse(const std::string& device);
StatusOr<std::optional<core::Key>> FindUserOf(core::Reader& reader, const std::string& device);

// The volume under a device of that type, and the device's name among the volume's users.
core::Key VolumeKeyOf(const v1::BlockDevice& device);
std::string VolumeUser(const v1::BlockDevice& device);

// The devices of a remote subsystem's namespaces.
StatusOr<std::vector<core::Key>> RemoteDeviceKeys(core::Reader& reader, const std::string& nqn);

// "OpiNvme8n1", and the two numbers in such a name.
struct RemoteName {
  static std::optional<RemoteName> Parse(std::string_view name);
  std::string ToString() const;

  int64_t controller = 0;
  int64_t nsid = 0;
};

}  // namespace tutti::block
