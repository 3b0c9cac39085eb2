// Builds an RPC's request from the parts of an HTTP request.
//
// Nothing is ignored: an unknown field or parameter is an error, and so is a field that two parts give
// different values.
#pragma once

#include <google/protobuf/message.h>

#include <string>
#include <string_view>

#include "api/http/message.h"
#include "base/status.h"

namespace tutti::rest {

struct RequestParts {
  std::string_view body;
  // The field that the body fills. With "*" or "" it is the whole request.
  std::string body_field;
  http::Fields path_variables;
  http::Fields query;
  // Without an `update_mask`, the request gets one that names what the body holds.
  bool is_patch = false;
};

Status DecodeRequest(const RequestParts& parts, google::protobuf::Message& request);

}  // namespace tutti::rest
