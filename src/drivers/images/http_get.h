// One GET through libcurl, following redirects.
#pragma once

#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "base/cancel.h"
#include "drivers/images/address_guard.h"

namespace tutti::images {

// The head of a successful answer.
struct ResponseHead {
  // The body goes on from GetRequest::offset. Otherwise it is the whole file.
  bool resumed = false;
  // Of the body, or -1.
  int64_t length = -1;
  // Identifies this version of the file; may be blank.
  std::string validator;
};

struct GetRequest {
  std::string url;
  // If set, it judges every address that is dialled, whichever name or redirect led there, and neither files
  // nor proxies are used.
  const AddressGuard* guard = nullptr;
  // Asks for the rest of the file from here, if it is still the version with that validator.
  int64_t offset = 0;
  std::string validator;
  CancelToken cancel;
  // Called once, before the first piece. An error from either ends the transfer and is its result.
  std::function<Status(const ResponseHead&)> on_head = [](const ResponseHead&) { return OkStatus(); };
  std::function<Status(std::string_view)> on_piece;
};

// UNAVAILABLE if another attempt might succeed. Errors never hold the URL, whose query may be a secret.
Status HttpGet(const GetRequest& request);

}  // namespace tutti::images
