// A blocking TLS client that sends and expects raw bytes, so that tests can also misbehave.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include "base/fd.h"

struct ssl_st;

namespace tutti::http {

// A loopback connection whose reads give up after a generous time.
Fd ConnectToPort(uint16_t port);

class TlsClient {
 public:
  explicit TlsClient(uint16_t port);

  void Send(std::string_view bytes);

  // Each returns early, with what it has, if the connection ends.
  std::string Receive(size_t count);
  std::string ReceiveHead();
  // A head and the body that its Content-Length announces.
  std::string ReceiveResponse();
  std::string ReceiveToEnd() { return Receive(std::string::npos); }

  bool CertificateNames(const std::string& host) const;

 private:
  Fd socket_;
  std::shared_ptr<ssl_st> tls_;
};

}  // namespace tutti::http
