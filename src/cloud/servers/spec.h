#pragma once

#include "cloud/servers/servers.h"

namespace tutti::servers {

// Validates a request and completes it. At creation it has the nodes chosen, if the spec names none.
Status PrepareServer(core::Change<v1::Server>& change, const Policy& policy);

// FAILED_PRECONDITION once its creation has been given up: it has nothing left to change.
Status CheckCanChange(core::Reader& reader, const v1::Server& server);

}  // namespace tutti::servers
