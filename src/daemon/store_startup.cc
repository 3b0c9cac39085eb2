#include "daemon/store_startup.h"

#include <algorithm>

#include "base/log.h"
#include "base/master_key.h"
#include "cloud/core/layout.h"
#include "daemon/managed_etcd.h"
#include "drivers/etcd/local_member.h"
#include "store/reserve.h"
#include "tutti/v1/iam.pb.h"

namespace tutti::daemon {
namespace {

StatusOr<std::unique_ptr<store::Store>> AwaitEtcd(const Path& folder, const StoreChoice& choice,
                                                  const sigset_t& stop) {
  while (true) {
    StatusOr<std::unique_ptr<store::Store>> opened = choice.Open(folder);
    if (!absl::IsUnavailable(opened.status())) return opened;
    LogInfo("waiting for etcd");
    LogIfError(etcd::LocalMember(folder).EnsureRunning(), "starting this host's etcd");
    const timespec no_wait{};
    if (sigtimedwait(&stop, nullptr, &no_wait) > 0) return Cancelled("stopped while waiting for etcd");
  }
}

// Not a token, as tenants must be able to log in to delete something.
bool CreatesResource(const store::Txn& txn) {
  static const std::string kTokens =
      fmt::format("{}{}/", core::layout::kResources, core::OptionsOf(v1::Token::descriptor()).kind());
  return std::ranges::any_of(txn.comparisons, [&](const store::Comparison& read) {
    if (read.revision != 0 || !read.key.starts_with(core::layout::kResources) ||
        read.key.starts_with(kTokens))
      return false;
    return std::ranges::any_of(
        txn.writes, [&](const store::Write& write) { return write.key == read.key && write.value; });
  });
}

}  // namespace

StatusOr<StartedStore> StartStore(const Path& folder, const StoreChoice& choice, const sigset_t& stop) {
  const Path reserve = folder / "reserve";
  store::MakeRoomToOpen(reserve);
  ASSIGN_OR_RETURN(std::string move_failure, PrepareManagedEtcd(folder, choice));
  const bool used_etcd = PathExists(folder / "store");
  ASSIGN_OR_RETURN(std::unique_ptr<store::Store> store,
                   used_etcd ? AwaitEtcd(folder, choice, stop) : choice.Open(folder));
  ASSIGN_OR_RETURN(const std::optional<store::Entry> format, store->Get("meta/format"));
  // A new cloud there would not know this host's guests.
  if (used_etcd && !format) {
    return FailedPrecondition(
        "etcd holds no cloud, though {} belongs to one; check --store, or restore a backup", folder.native());
  }
  const Path key_file = folder / "secret.key";
  if (format && !PathExists(key_file) && !used_etcd && !PathExists(folder / "store.db")) {
    return FailedPrecondition(
        "that etcd holds a cloud already; enter it with `tutti host invite` and --join, or end --store in "
        "/NAME "
        "for a cloud of its own");
  }
  ASSIGN_OR_RETURN(const std::string master_key, ReadMasterKey(key_file, !format));
  core::Sealer sealer(master_key);
  StartedStore started{std::move(store), std::move(sealer), std::move(move_failure)};
  if (started.etcd() == nullptr) {
    started.store = store::WithReserve(std::move(started.store), reserve, CreatesResource);
  } else {
    RETURN_IF_ERROR(RemovePath(reserve));
  }
  return started;
}

}  // namespace tutti::daemon
