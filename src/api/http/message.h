// HTTP requests and responses as plain values, free of the library that parses them.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/status.h"

namespace tutti::http {

// Names and values in the order in which they were sent; a name may repeat.
using Fields = std::vector<std::pair<std::string, std::string>>;

// The head of a request. Its query may hold a password or a signature: never log it.
struct Request {
  std::string method;    // "GET"
  std::string path;      // Percent-decoded, without the query.
  std::string raw_path;  // As sent, for callers to whom "%2F" differs from "/".
  Fields query;          // Decoded.
  Fields headers;        // Names are lower case.
  std::string peer;      // The client's IP address.
  // The size of the body, or nothing if it comes in chunks.
  std::optional<uint64_t> content_length = 0;
  bool is_websocket = false;

  // The first value of that name, or "" if there is none.
  std::string_view Header(std::string_view lower_case_name) const;
  std::string_view Query(std::string_view name) const;
};

struct Response {
  int status = 200;
  Fields headers;  // The server adds Content-Length and Connection itself.
  std::string body;
};

// Fills in the path and the query of `request` from the target of a request line.
Status ParseTarget(std::string_view target, Request& request);

// The usual HTTP status for a gRPC code.
int HttpStatusOf(const Status& status);

// {"code": 5, "status": "NOT_FOUND", "message": "..."}
std::string ErrorJson(const Status& status);

// A response that holds ErrorJson(status), under HttpStatusOf(status) unless another is given.
Response ErrorResponse(const Status& status, int http_status = 0);

}  // namespace tutti::http
