#include "cloud/iam/token_sweeper.h"

#include "base/log.h"
#include "cloud/iam/accounts.h"
#include "cloud/iam/tokens.h"

namespace tutti::iam {

TokenSweeper::TokenSweeper(core::Cloud& cloud)
    : cloud_(cloud), subscription_(cloud.changes().Subscribe([this](const core::ChangeNotice& notice) {
        if (notice.neighbour_only || notice.key != AccountKey(notice.key.name)) return;
        thread_.Post([this, account = notice.key] { LogIfError(Sweep(account), "removing revoked tokens"); });
      })) {}

void TokenSweeper::SweepAll() {
  thread_.Post([this] { LogIfError(SweepEveryAccount(), "removing expired tokens"); });
}

Status TokenSweeper::SweepEveryAccount() {
  core::Reader reader(cloud_, core::Caller::System());
  ASSIGN_OR_RETURN(const std::vector<v1::Account> accounts, reader.ListAll<v1::Account>());
  for (const v1::Account& account : accounts) RETURN_IF_ERROR(Sweep(core::KeyOf(account)));
  return OkStatus();
}

Status TokenSweeper::Sweep(const core::Key& account) {
  core::Reader reader(cloud_, core::Caller::System());
  ASSIGN_OR_RETURN(const std::vector<core::Key> dead, DeadTokensOf(reader, account));
  for (const core::Key& token : dead) {
    RETURN_IF_ERROR(cloud_.Commit(core::Caller::System(), [&](core::Transaction& txn) -> Status {
      // Outside a transaction, a token can be seen in another epoch than its account and merely look dead.
      ASSIGN_OR_RETURN(const std::vector<core::Key> still_dead, DeadTokensOf(txn, account));
      return std::ranges::count(still_dead, token) == 0 ? OkStatus() : txn.Delete(token).status();
    }));
  }
  return OkStatus();
}

}  // namespace tutti::iam
