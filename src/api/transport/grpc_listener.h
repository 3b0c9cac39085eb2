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
  // PEM. Without them the listener is plaintext.
  std::string certificate_chain;
  std::string private_key;
};

class GrpcListener {
 public:
  // A port in use is an error.
  static StatusOr<std::unique_ptr<GrpcListener>> Start(Dispatcher& dispatcher, const GrpcSettings& settings);
  // Stops serving. Stop the dispatcher first.
  virtual ~GrpcListener() = default;

  virtual int port() const = 0;
};

}  // namespace tutti::api
