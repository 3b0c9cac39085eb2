#include "drivers/net/boot_files.h"

#include <pwd.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <set>

#include "drivers/net/dnsmasq.h"
#include "drivers/net/host.h"

namespace tutti::net {
namespace {

constexpr const char* kLoaderFolder = "/usr/lib/ipxe";

// Files come into place whole, and with their final owner and mode.
Path DraftIn(const Path& network_dir) { return network_dir / "boot-draft"; }

StatusOr<uid_t> DnsmasqUid() {
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> texts{};
  getpwnam_r(kDnsmasqUser, &entry, texts.data(), texts.size(), &found);
  if (found == nullptr) return FailedPrecondition("the host has no user {}", kDnsmasqUser);
  return found->pw_uid;
}

// It holds the machine's iSCSI secrets, so only dnsmasq may read it.
Status WriteBootScript(const Path& draft, const Path& file, const std::string& script) {
  if (ReadFile(file).value_or("") == script) return OkStatus();
  ASSIGN_OR_RETURN(const uid_t reader, DnsmasqUid());
  RETURN_IF_ERROR(RemovePath(draft));
  RETURN_IF_ERROR(WriteFile(draft, script, 0400));
  if (chown(draft.c_str(), reader, 0) != 0) return ErrnoError(errno, "giving dnsmasq a boot script");
  return RenameDurably(draft, file);
}

// A copy, as the original may lie where dnsmasq cannot go. It has the original's time, to tell if it is
// stale.
Status CopyBootFile(const Path& draft, const Path& from, const Path& to) {
  namespace fs = std::filesystem;
  std::error_code error;
  const auto stamp = [&](const Path& file) {
    return std::pair(fs::last_write_time(file, error), fs::file_size(file, error));
  };
  if (!fs::is_regular_file(from, error))
    return FailedPrecondition("the boot file {} is missing on the host", from.string());
  const auto original = stamp(from);
  if (stamp(to) == original) return OkStatus();
  RETURN_IF_ERROR(RemovePath(draft));
  if (fs::copy_file(from, draft, error)) fs::last_write_time(draft, original.first, error);
  if (error) return ErrnoError(error.value(), "copying the boot file " + from.string());
  RETURN_IF_ERROR(SetMode(draft, 0444));
  return RenameDurably(draft, to);
}

Status KeepOnly(const Path& folder, const std::set<std::string>& wanted) {
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(folder));
  for (const std::string& name : names) {
    if (!wanted.contains(name)) RETURN_IF_ERROR(RemovePath(folder / name));
  }
  return OkStatus();
}

}  // namespace

StatusOr<std::vector<Path>> FindBootLoaders() {
  std::vector<Path> loaders = {Path(kLoaderFolder) / kBiosLoader, Path(kLoaderFolder) / kUefiLoader};
  for (const Path& loader : loaders) {
    if (PathExists(loader)) continue;
    return FailedPrecondition("network boot needs {}; install the package ipxe", loader.string());
  }
  return loaders;
}

Status WriteBootFiles(const Path& network_dir, const NetworkPlan& plan) {
  RETURN_IF_ERROR(MakeDirectories(BootRoot(network_dir)));
  RETURN_IF_ERROR(SetMode(BootRoot(network_dir), 0755));  // dnsmasq does not start unless it can list it.
  for (const PortPlan& port : plan.ports) {
    const Path folder = BootRoot(network_dir) / port.addresses.front().ToString();
    RETURN_IF_ERROR(MakePassableDirectory(folder));
    if (port.boot.script.empty()) continue;
    ASSIGN_OR_RETURN(std::vector<Path> files, FindBootLoaders());
    files.insert(files.end(), port.boot.files.begin(), port.boot.files.end());
    for (const Path& file : files)
      RETURN_IF_ERROR(CopyBootFile(DraftIn(network_dir), file, folder / file.filename()));
    RETURN_IF_ERROR(WriteBootScript(DraftIn(network_dir), folder / kBootScriptFile, port.boot.script));
  }
  return OkStatus();
}

Status RemoveStaleBootFiles(const Path& network_dir, const NetworkPlan& plan) {
  std::set<std::string> folders;
  for (const PortPlan& port : plan.ports) {
    const std::string folder = port.addresses.front().ToString();
    folders.insert(folder);
    std::set<std::string> files;
    if (!port.boot.script.empty()) files = {kBootScriptFile, kBiosLoader, kUefiLoader};
    for (const std::string& file : port.boot.files) files.insert(Path(file).filename());
    RETURN_IF_ERROR(KeepOnly(BootRoot(network_dir) / folder, files));
  }
  return KeepOnly(BootRoot(network_dir), folders);
}

}  // namespace tutti::net
