// The life of one client's connection: the handshake, then one exchange after another.
#pragma once

#include <memory>

#include "api/http/connection_table.h"
#include "api/http/exchange.h"
#include "api/http/wire.h"
#include "base/address.h"
#include "base/event_loop.h"

namespace tutti::http {

// What the connections of one server share.
struct ServerState {
  ServerState(EventLoop& event_loop, size_t max_connections, Dispatcher dispatcher)
      : loop(event_loop), table(max_connections), dispatch(std::move(dispatcher)) {}

  EventLoop& loop;
  ConnectionTable table;
  Dispatcher dispatch;  // Used on the loop only. Null once the server has stopped.
};

// Serves `wire` until it closes, or drops it if the table has no room. Call it on the loop.
void ServeConnection(std::shared_ptr<ServerState> server, std::unique_ptr<Wire> wire, IpAddress peer);

}  // namespace tutti::http
