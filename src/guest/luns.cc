#include "guest/luns.h"

#include <thread>

#include "drivers/procfs/kernel_files.h"

namespace tutti::guest {
namespace {

// The number of the SCSI host that the boot session has, or blank. The user may have logged in elsewhere too.
std::string HostOf(const Path& root, const BootFacts& boot) {
  for (const std::string& host : NamesIn(root / "sys/class/iscsi_host")) {
    const Path device = root / "sys/class/iscsi_host" / host / "device";
    for (const std::string& session : NamesIn(device)) {
      if (ReadValue(device / session / "iscsi_session" / session / "targetname") == boot.target) {
        return host.substr(std::string_view("host").size());
      }
    }
  }
  return "";
}

Path DeviceOf(const Path& root, const std::string& host, int lun) {
  return root / fmt::format("sys/bus/scsi/devices/{}:0:0:{}", host, lun);
}

Path LinkOf(const Path& root, int lun) { return root / fmt::format("dev/tutti/lun{}", lun); }

// The disk driver takes a new device in the background.
StatusOr<std::string> AwaitDisk(const Path& device, int lun) {
  for (int tries = 0; tries < 200 && PathExists(device); ++tries) {
    if (const auto names = NamesIn(device / "block"); !names.empty()) return names[0];
    std::this_thread::sleep_for(50ms);
  }
  return Unavailable("the target has no disk at LUN {}", lun);
}

Status AddLun(const Path& root, const std::string& host, int lun) {
  const Path device = DeviceOf(root, host, lun);
  // For one that is there, this picks up a new size.
  RETURN_IF_ERROR(PathExists(device / "block")
                      ? WriteFile(device / "rescan", "1")
                      : WriteFile(root / fmt::format("sys/class/scsi_host/host{}/scan", host),
                                  fmt::format("0 0 {}", lun)));
  ASSIGN_OR_RETURN(const std::string disk, AwaitDisk(device, lun));
  const Path link = LinkOf(root, lun);
  RETURN_IF_ERROR(MakeDirectories(link.parent_path(), 0755));
  std::error_code error;
  if (std::filesystem::read_symlink(link, error) == "../" + disk) return OkStatus();
  RETURN_IF_ERROR(RemovePath(link));
  std::filesystem::create_symlink("../" + disk, link, error);
  return error ? ErrnoError(error.value(), link.native()) : OkStatus();
}

}  // namespace

std::set<int> PresentLuns(const Path& root, const BootFacts& boot) {
  const std::string prefix = HostOf(root, boot) + ":0:0:";
  std::set<int> luns;
  for (const std::string& device : NamesIn(root / "sys/bus/scsi/devices")) {
    if (!device.starts_with(prefix)) continue;
    const int lun = static_cast<int>(ParseInt(device.substr(prefix.size())).value_or(0));
    if (lun != 0 && lun != boot.root_lun) luns.insert(lun);  // LUN 0 is the target's controller.
  }
  return luns;
}

Status SetLuns(const Path& root, const BootFacts& boot, const std::set<int>& wanted) {
  const std::string host = HostOf(root, boot);
  if (host.empty() && !wanted.empty()) return Unavailable("this node has no session with {}", boot.target);
  for (const int lun : PresentLuns(root, boot)) {
    if (wanted.contains(lun)) continue;
    RETURN_IF_ERROR(RemovePath(LinkOf(root, lun)));
    RETURN_IF_ERROR(WriteFile(DeviceOf(root, host, lun) / "delete", "1"));
  }
  for (const int lun : wanted) RETURN_IF_ERROR(AddLun(root, host, lun));
  return OkStatus();
}

}  // namespace tutti::guest
