// One gRPC server on one address. A handler cannot see which address a call came to, so each level of trust
// has a server of its own.
#pragma once

#include <memory>
#include <string>

#include "api/transport/dispatcher.h"

namespace tutti::api {

struct GrpcSettings {
  // "127.0.0.1:20180", or "unix:PATH".
  std::string address;
  // Callers without a token are administrators.
  bool trusted = false;
  // PEM files, read again now and then so that a renewal needs no restart. Without them it is plaintext.
  std::string certificate_file;
  std::string key_file;
};

class GrpcListener {
 public:
  // A port in use is an error.
  static StatusOr<std::unique_ptr<GrpcListener>> Start(Dispatcher& dispatcher, const GrpcSettings& settings);
  // Stops serving. Stop the dispatcher first.
  virtual ~GrpcListener() = default;

  virtual int port() const = 0;
};

// "ipv4:10.0.0.1:5000" and "ipv6:%5B::1%5D:5000" give the address; a Unix socket gives "local".
std::string PeerAddress(const std::string& peer);

}  // namespace tutti::api
