// Writes the status line and the headers of a response.
#pragma once

#include <string>

#include "api/http/message.h"

namespace tutti::http {

// Adds the headers that every response carries, unless `headers` has its own. Control characters are left
// out of the values, so that no user's text can start a header.
std::string FormatResponseHead(int status, const Fields& headers);

}  // namespace tutti::http
