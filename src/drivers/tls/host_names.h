#pragma once

#include <string>
#include <vector>

#include "base/status.h"

namespace tutti::tls {

// What a client may dial to reach a listener on every address: this machine's name, and the addresses of
// its interfaces except the link-local ones.
StatusOr<std::vector<std::string>> NamesOfThisMachine();

}  // namespace tutti::tls
