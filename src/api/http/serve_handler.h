// Runs a blocking handler (handler.h) over an exchange.
#pragma once

#include <functional>
#include <memory>

#include "api/http/exchange.h"
#include "api/http/handler.h"

namespace tutti::http {

// Queues work for a thread that may block.
using Executor = std::function<void(std::function<void()>)>;

// Calls `handler` and carries out its reply. The handler, and every call to its sink or source up to the
// destructor, runs on `workers`.
void ServeHandler(const Handler& handler, std::shared_ptr<Exchange> exchange, const Executor& workers);

}  // namespace tutti::http
