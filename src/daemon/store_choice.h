// Which store a data folder uses. One that has used etcd names it in the file `store`; any other has
// store.db.
#pragma once

#include "daemon/settings/flags.h"
#include "store/etcd/settings.h"
#include "store/store.h"

namespace tutti::daemon {

// The etcd that the folder names, if any.
StatusOr<std::optional<store::EtcdUrl>> RememberedEtcd(const Path& folder);
Status RememberEtcd(const Path& folder, const store::EtcdUrl& url);

class StoreChoice {
 public:
  void DeclareFlags(Flags& flags);
  // What can be checked without the folder.
  Status Check() const;

  // UNAVAILABLE if etcd does not answer.
  StatusOr<std::unique_ptr<store::Store>> Open(const Path& folder) const;
  // Call once the store has proved to be the right one. Later starts then need no --store.
  Status Remember(const Path& folder) const;

  // Issues the certificate that this host shows to etcd, if it has none.
  StatusOr<store::EtcdSettings> SettingsFor(const Path& folder, store::EtcdUrl url) const;
  // The operator has named the store, or given files for an etcd of their own.
  const std::string& given_url() const { return url_; }
  bool has_own_credentials() const { return !authority_.empty() || !certificate_.empty(); }

 private:
  // Nothing for SQLite.
  StatusOr<std::optional<store::EtcdUrl>> Choose(const Path& folder) const;

  std::string url_;
  std::string authority_;
  std::string certificate_;
  std::string key_;
  Duration history_ = store::EtcdSettings().history;
};

}  // namespace tutti::daemon
