// Serves every method of the table as JSON over HTTP. It only translates: authentication, permissions and
// the audit of refusals are the dispatcher's, exactly as for gRPC.
#pragma once

#include <memory>

#include "api/http/exchange.h"
#include "api/rest/route_table.h"
#include "api/transport/dispatcher.h"

namespace tutti::rest {

class Gateway {
 public:
  // The dispatcher's table must be complete.
  explicit Gateway(api::Dispatcher& dispatcher) : dispatcher_(dispatcher), routes_(dispatcher.table()) {}
  ~Gateway() { workers_->Stop(); }

  // An http::Dispatcher.
  void Serve(std::shared_ptr<http::Exchange> exchange);

 private:
  api::Dispatcher& dispatcher_;
  const RouteTable routes_;
  // Shared, as a call that is being cut may still post to it after the gateway has gone.
  const std::shared_ptr<ThreadPool> workers_ = std::make_shared<ThreadPool>("json", 4);
};

}  // namespace tutti::rest
