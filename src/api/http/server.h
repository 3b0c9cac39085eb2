// An HTTPS server on the shared event loop.
#pragma once

#include <memory>

#include "api/http/exchange.h"
#include "api/http/handler.h"
#include "base/address.h"
#include "base/event_loop.h"
#include "base/files.h"

namespace tutti::http {

struct ServerOptions {
  Endpoint listen;  // Port 0 picks a free one.
  // PEM files. New connections use a renewed certificate as soon as it is in place.
  Path certificate;
  Path key;
  // How long a client may take over its handshake, over a request's head, or over one piece of a body in
  // either direction; and how long it may idle between requests.
  Duration timeout = 30s;
  size_t max_connections = 1024;
};

class Server {
 public:
  // Serves `routes`, and gives every other request to `fallback`. The loop and the routes must outlive
  // the server, and the loop must run until the server is gone.
  static StatusOr<std::unique_ptr<Server>> Start(EventLoop& loop, const ServerOptions& options,
                                                 const Routes& routes, Dispatcher fallback);

  // Closes every connection and waits for the handlers that are running. Not to be called on the loop.
  virtual ~Server() = default;

  virtual uint16_t port() const = 0;
};

}  // namespace tutti::http
