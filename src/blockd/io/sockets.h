// Accepting and making connections without blocking.
#pragma once

#include <functional>
#include <string>
#include <string_view>

#include "base/address.h"
#include "base/fd.h"
#include "blockd/io/loop.h"

namespace tutti::blockd {

struct TcpAddress {
  // "192.0.2.1:4420" or "[2001:db8::1]:4420". A host name is refused, as looking it up would block.
  static StatusOr<TcpAddress> Parse(std::string_view text);
  static TcpAddress Local(int socket);
  static TcpAddress Peer(int socket);

  std::string ToString() const;
  bool operator==(const TcpAddress&) const = default;

  IpAddress ip;
  uint16_t port = 0;
};

StatusOr<Fd> ListenTcp(const TcpAddress& address);

// Returns at once; a failure to connect shows as a failure to send or receive. Closing the socket discards
// what it has not sent.
StatusOr<Fd> StartConnecting(const TcpAddress& address);

// For a failure that only costs speed or an early warning.
void TrySocketOption(int socket, int level, int option, int value);

// Hands each new connection of a listening socket to `on_accept`.
class Acceptor {
 public:
  Acceptor(Loop& loop, Fd listener, std::function<void(Fd)> on_accept);
  ~Acceptor();

  int socket() const { return listener_.get(); }

 private:
  void Accept();

  Fd listener_;
  std::function<void(Fd)> on_accept_;
  ReadWatch watch_;
  Timer pause_;
};

}  // namespace tutti::blockd
