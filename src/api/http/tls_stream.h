// The Asio types shared by the few files that speak to sockets. Slow to compile: include it nowhere else.
#pragma once

#include <utility>  // Boost 1.74's Asio needs it first.
// clang-format off
#include <boost/asio/io_context.hpp>
#include <boost/asio/ip/tcp.hpp>
#include <boost/asio/ssl.hpp>
// clang-format on
#include <memory>

#include "api/http/wire.h"

namespace tutti::http {

using TcpSocket = boost::asio::ip::tcp::socket;
using TlsStream = boost::asio::ssl::stream<TcpSocket>;

std::unique_ptr<Wire> MakeBeastWire(TcpSocket socket, boost::asio::ssl::context& tls, Duration timeout);

// See Wire::Bridge. `done` keeps `stream` alive, and is held until nothing uses the stream any more.
void BridgeWebSocket(TlsStream& stream, const Request& request, Fd socket, Duration timeout, Done done);

}  // namespace tutti::http
