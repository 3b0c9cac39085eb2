// Carries one RPC over one HTTP exchange, as JSON.
//
// A unary reply is the response's body. A stream of replies is a line for each, {"result": ...}, and a last
// line {"error": ...} if it fails after it began. A stream of requests is a line for each as well.
#pragma once

#include <memory>

#include "api/http/serve_handler.h"
#include "api/rest/route_table.h"

namespace tutti::rest {

// JSON is converted on `workers`, so that a large message delays neither the event loop nor the committer.
std::shared_ptr<api::Wire> MakeJsonWire(std::shared_ptr<http::Exchange> exchange, RouteMatch route,
                                        http::Executor workers);

}  // namespace tutti::rest
