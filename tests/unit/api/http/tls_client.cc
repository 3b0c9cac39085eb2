#include "api/http/tls_client.h"

#include <netinet/in.h>
#include <openssl/ssl.h>
#include <openssl/x509v3.h>

#include <array>
#include <csignal>
#include <stdexcept>

namespace tutti::http {

Fd ConnectToPort(uint16_t port) {
  Fd connection(socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0));
  const timeval patience{.tv_sec = 60, .tv_usec = 0};
  setsockopt(connection.get(), SOL_SOCKET, SO_RCVTIMEO, &patience, sizeof patience);
  const sockaddr_in address{AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {}};
  if (connect(connection.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0) {
    throw std::runtime_error("cannot connect");
  }
  return connection;
}

TlsClient::TlsClient(uint16_t port) : socket_(ConnectToPort(port)) {
  static_cast<void>(std::signal(SIGPIPE, SIG_IGN));
  const std::shared_ptr<SSL_CTX> context(SSL_CTX_new(TLS_client_method()), SSL_CTX_free);
  tls_.reset(SSL_new(context.get()), SSL_free);
  SSL_set_fd(tls_.get(), socket_.get());
  if (SSL_connect(tls_.get()) != 1) throw std::runtime_error("the TLS handshake failed");
}

void TlsClient::Send(std::string_view bytes) {
  SSL_write(tls_.get(), bytes.data(), static_cast<int>(bytes.size()));
}

std::string TlsClient::Receive(size_t count) {
  std::string received;
  std::array<char, 16384> buffer{};
  while (received.size() < count) {
    const int wanted = static_cast<int>(std::min(buffer.size(), count - received.size()));
    const int got = SSL_read(tls_.get(), buffer.data(), wanted);
    if (got <= 0 && SSL_get_error(tls_.get(), got) == SSL_ERROR_WANT_READ) {
      throw std::runtime_error("the server neither sent nor hung up");
    }
    if (got <= 0) break;
    received.append(buffer.data(), got);
  }
  return received;
}

std::string TlsClient::ReceiveHead() {
  std::string head;
  while (!head.ends_with("\r\n\r\n")) {
    const std::string byte = Receive(1);
    if (byte.empty()) break;
    head += byte;
  }
  return head;
}

std::string TlsClient::ReceiveResponse() {
  constexpr std::string_view kLength = "Content-Length: ";
  const std::string head = ReceiveHead();
  const size_t at = head.find(kLength);
  return at == std::string::npos ? head : head + Receive(std::stoul(head.substr(at + kLength.size())));
}

bool TlsClient::CertificateNames(const std::string& host) const {
  return X509_check_host(SSL_get0_peer_certificate(tls_.get()), host.data(), host.size(), 0, nullptr) == 1;
}

}  // namespace tutti::http
