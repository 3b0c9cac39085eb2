#include "drivers/iscsi/tgt_driver.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <mutex>

#include "base/crypto.h"
#include "base/strings.h"
#include "drivers/iscsi/tgtd.h"

namespace tutti::iscsi {
namespace {

constexpr char kTid[] = "--tid=1";
constexpr std::string_view kLinkPrefix = "lun-";

// The name of the link through which tgtd opens a LUN's file. tgtd shows it, and so what it has open.
std::string LinkNameOf(const LunPlan& lun) {
  return fmt::format("{}{}-{}", kLinkPrefix, HexEncode(Sha256(lun.path)).substr(0, 16), lun.size_bytes);
}

Status GrowFile(const LunPlan& lun) {
  ASSIGN_OR_RETURN(const Fd file, OpenFile(lun.path, O_RDWR));
  if (lseek(file.get(), 0, SEEK_END) >= lun.size_bytes) return OkStatus();
  if (ftruncate(file.get(), lun.size_bytes) == 0 && fsync(file.get()) == 0) return OkStatus();
  return ErrnoError(errno, "growing " + lun.path);
}

Status ExportLun(const Tgtd& tgtd, const Path& folder, const LunPlan& lun) {
  RETURN_IF_ERROR(GrowFile(lun));
  const std::string link = LinkNameOf(lun);
  if (symlink(lun.path.c_str(), (folder / link).c_str()) != 0 && errno != EEXIST) {
    return ErrnoError(errno, "linking " + lun.path);
  }
  return tgtd
      .Admin("logicalunit", "new",
             {kTid, fmt::format("--lun={}", lun.number), "--backing-store=" + Tgtd::PathOf(link)})
      .status();
}

Status MatchLuns(const Tgtd& tgtd, const Path& folder, const TargetPlan& plan, const TargetListing& present) {
  std::set<std::string> links;
  std::set<int> numbers;
  for (const LunPlan& lun : plan.luns) {
    links.insert(LinkNameOf(lun));
    numbers.insert(lun.number);
  }
  for (const auto& [number, file] : present.lun_files) {
    if (numbers.contains(number)) continue;
    RETURN_IF_ERROR(tgtd.Admin("logicalunit", "delete", {kTid, fmt::format("--lun={}", number)}));
  }
  for (const LunPlan& lun : plan.luns) {
    if (!present.lun_files.contains(lun.number)) RETURN_IF_ERROR(ExportLun(tgtd, folder, lun));
  }
  ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(folder));
  for (const std::string& name : names) {
    if (name.starts_with(kLinkPrefix) && !links.contains(name)) RETURN_IF_ERROR(RemovePath(folder / name));
  }
  return OkStatus();
}

Status MatchInitiators(const Tgtd& tgtd, const TargetPlan& plan, const TargetListing& present) {
  for (const std::string& name : present.initiators) {
    if (!plan.initiators.contains(name)) {
      RETURN_IF_ERROR(tgtd.Admin("target", "unbind", {kTid, "--initiator-name=" + name}));
    }
  }
  for (const std::string& name : plan.initiators) {
    if (!present.initiators.contains(name)) {
      RETURN_IF_ERROR(tgtd.Admin("target", "bind", {kTid, "--initiator-name=" + name}));
    }
  }
  return OkStatus();
}

// tgtd reads a file's size only when it opens it. Removing the LUN would fail the initiators' requests,
// whereas they wait out a restart.
bool NeedsRestart(const TargetPlan& plan, const TargetListing& present) {
  const auto changed = [&](const LunPlan& lun) {
    const auto open = present.lun_files.find(lun.number);
    return open != present.lun_files.end() && open->second != LinkNameOf(lun);
  };
  return std::any_of(plan.luns.begin(), plan.luns.end(), changed);
}

// Call it once they can no longer log in.
Status EndSessionsOfStrangers(const Tgtd& tgtd, const TargetPlan& plan) {
  ASSIGN_OR_RETURN(const std::string text, tgtd.Admin("conn", "show", {kTid}));
  for (const ListedConnection& connection : ParseConnections(text)) {
    if (plan.initiators.contains(connection.initiator)) continue;
    RETURN_IF_ERROR(
        tgtd.Admin("conn", "delete", {kTid, "--sid=" + connection.session, "--cid=" + connection.id}));
  }
  return OkStatus();
}

bool IsInNamespace(const Process& process, const Fd& network_namespace) {
  struct stat has {};
  struct stat wanted {};
  return stat(fmt::format("/proc/{}/ns/net", process.pid()).c_str(), &has) == 0 &&
         fstat(network_namespace.get(), &wanted) == 0 && has.st_ino == wanted.st_ino;
}

// Nothing unless it runs and has its portal, which is the last step of setting it up.
StatusOr<std::optional<TargetListing>> ListIfServing(const Tgtd& tgtd) {
  if (tgtd.process() == nullptr) return std::nullopt;
  const StatusOr<std::string> portals = tgtd.Admin("portal", "show");
  if (absl::IsDeadlineExceeded(portals.status()))
    return portals.status();  // It may be flushing a large cache.
  if (portals.value_or("").find(":3260,") == std::string::npos) return std::nullopt;
  ASSIGN_OR_RETURN(TargetListing listing, tgtd.List());
  return listing;
}

// The portal comes last: a node that reconnected before its LUN was there would get I/O errors on its root.
Status SetUpAfresh(Tgtd& tgtd, const Path& folder, const TargetPlan& plan, const Fd& router) {
  RETURN_IF_ERROR(tgtd.Stop());
  RETURN_IF_ERROR(tgtd.Start(router.get()));
  RETURN_IF_ERROR(tgtd.Admin("target", "new", {kTid, "--targetname=" + plan.iqn}));
  RETURN_IF_ERROR(tgtd.AddAccount(plan.chap_user, plan.chap_secret));
  RETURN_IF_ERROR(tgtd.Admin("account", "bind", {kTid, "--user=" + plan.chap_user}));
  RETURN_IF_ERROR(MatchLuns(tgtd, folder, plan, {}));
  RETURN_IF_ERROR(MatchInitiators(tgtd, plan, {}));
  return tgtd.Admin("portal", "new", {"--params", fmt::format("portal={}:3260", plan.portal)}).status();
}

class TgtDriver final : public Driver {
 public:
  TgtDriver(Path root, RouterOpener open_router, EventLoop& loop)
      : root_(std::move(root)), open_router_(std::move(open_router)), loop_(loop) {}

  Status Apply(const TargetPlan& plan, std::function<void()> on_damage) override {
    RETURN_IF_ERROR(CheckPrograms());
    ASSIGN_OR_RETURN(const Fd router, open_router_(plan.network));
    const Path folder = FolderOf(plan.id);
    RETURN_IF_ERROR(MakeDirectories(folder));
    ASSIGN_OR_RETURN(Tgtd tgtd, Tgtd::In(folder));
    ASSIGN_OR_RETURN(const std::optional<TargetListing> present, ListIfServing(tgtd));
    if (!present || !IsInNamespace(*tgtd.process(), router) || NeedsRestart(plan, *present)) {
      Watch(plan.id, {});
      RETURN_IF_ERROR(SetUpAfresh(tgtd, folder, plan, router));
    } else {
      RETURN_IF_ERROR(MatchInitiators(tgtd, plan, *present));
      RETURN_IF_ERROR(EndSessionsOfStrangers(tgtd, plan));
      RETURN_IF_ERROR(MatchLuns(tgtd, folder, plan, *present));
    }
    Watch(plan.id, loop_.WhenReadable(tgtd.process()->exit_fd(), std::move(on_damage)));
    return OkStatus();
  }

  Status Remove(TargetId target) override {
    {
      const std::lock_guard lock(mutex_);
      exit_watches_.erase(target);
    }
    if (!PathExists(FolderOf(target))) return OkStatus();
    ASSIGN_OR_RETURN(Tgtd tgtd, Tgtd::In(FolderOf(target)));
    RETURN_IF_ERROR(tgtd.Stop());
    return RemovePath(FolderOf(target));
  }

  StatusOr<std::optional<Offer>> Inspect(TargetId target) override {
    if (!PathExists(FolderOf(target))) return std::nullopt;
    ASSIGN_OR_RETURN(const Tgtd tgtd, Tgtd::In(FolderOf(target)));
    ASSIGN_OR_RETURN(const std::optional<TargetListing> listing, ListIfServing(tgtd));
    if (!listing) return std::nullopt;
    Offer offer{.initiators = listing->initiators};
    for (const auto& [number, file] : listing->lun_files) offer.luns.insert(number);
    return offer;
  }

  StatusOr<std::set<TargetId>> ListTargets() override {
    ASSIGN_OR_RETURN(const std::vector<std::string> names, ListDirectory(root_));
    std::set<TargetId> targets;
    for (const std::string& name : names) {
      if (const std::optional<int64_t> id = ParseInt(name)) targets.insert(*id);
    }
    return targets;
  }

  Status CheckPrograms() override { return FindProgram("tgtd", "tgt").status(); }

 private:
  Path FolderOf(TargetId target) const { return root_ / std::to_string(target); }

  void Watch(TargetId target, EventLoop::Handle watch) {
    const std::lock_guard lock(mutex_);
    exit_watches_[target] = std::move(watch);
  }

  const Path root_;
  const RouterOpener open_router_;
  EventLoop& loop_;
  std::mutex mutex_;
  std::map<TargetId, EventLoop::Handle> exit_watches_;  // Guarded by mutex_.
};

}  // namespace

std::unique_ptr<Driver> MakeTgtDriver(Path root, RouterOpener open_router, EventLoop& loop) {
  return std::make_unique<TgtDriver>(std::move(root), std::move(open_router), loop);
}

}  // namespace tutti::iscsi
