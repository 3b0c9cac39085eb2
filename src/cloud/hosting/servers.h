// The rules of hosted servers. A request changes the server's parts in its own transaction, so what does not
// fit the quota, the host or the range of ports is refused before anything is made or stopped.
#pragma once

#include <string>

#include "cloud/core/transaction.h"
#include "tutti/v1/hosting.pb.h"

namespace tutti::hosting {

// Registers ServerTemplate and HostedServer. `default_template` may be blank, or not exist yet.
void RegisterKinds(core::Registry& kinds, std::string default_template);

// By metadata.number. NOT_FOUND if the caller may not see it, or it is being deleted.
StatusOr<v1::HostedServer> GetServerByNumber(core::Reader& reader, int64_t number);
Status NoSuchServer(int64_t number);

// Starts an operation that changes nothing in the spec, for an editor.
StatusOr<v1::HostedServer> BeginOperation(core::Transaction& txn, const core::Key& key,
                                          const std::string& verb);

// Also tries again after a failure, and cuts short the wait after a crash.
StatusOr<v1::HostedServer> RestartServer(core::Transaction& txn, const v1::ActionRequest& request);

}  // namespace tutti::hosting
