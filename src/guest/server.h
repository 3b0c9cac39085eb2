#pragma once

#include <functional>
#include <map>
#include <string>

#include "guest/boot_facts.h"

namespace tutti::guest {

// From a serialised request to a serialised reply. Several run at once.
using Method = std::function<StatusOr<std::string>(const std::string&)>;

// Serves unary gRPC methods, by their paths, to callers that have the portal's address and this node's token.
// It returns only if it cannot listen.
Status Serve(const BootFacts& boot, const std::map<std::string, Method>& methods);

}  // namespace tutti::guest
