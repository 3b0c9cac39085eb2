// The OpenAPI 3.0 document, made from the method table and the comments in the .proto files.
#pragma once

#include "api/http/handler.h"
#include "api/transport/method_table.h"

namespace tutti::rest {

inline constexpr const char* kOpenApiPath = "/openapi.json";

// Serves the document, which it makes when first asked. The table must outlive the handler.
http::Handler OpenApiHandler(const api::MethodTable& methods);

}  // namespace tutti::rest
