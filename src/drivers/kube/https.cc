#include "drivers/kube/https.h"

#include <fcntl.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <poll.h>

#include <array>

#include "base/strings.h"
#include "base/units.h"
#include "drivers/tls/x509.h"

namespace tutti::kube {
namespace {

// The server belongs to a tenant, who must not be able to hold up the daemon or fill its memory.
constexpr size_t kLargestReply = 16 * kMiB;
constexpr Duration kLongestExchange = 1min;
constexpr int kCancelCheckMilliseconds = 200;
// Every API server's certificate has this name.
constexpr const char* kServerName = "kubernetes";

using Tls = std::unique_ptr<SSL, tls::FreeWith<SSL_free>>;

StatusOr<Tls> PrepareTls(const ApiAccess& access, const Fd& socket) {
  const tls::Certificate authority = tls::ParseCertificate(access.authority);
  const tls::Certificate certificate = tls::ParseCertificate(access.certificate);
  const tls::Key key = tls::ParseKey(access.key);
  const std::unique_ptr<SSL_CTX, tls::FreeWith<SSL_CTX_free>> context(SSL_CTX_new(TLS_client_method()));
  const bool trusts = authority && context &&
                      X509_STORE_add_cert(SSL_CTX_get_cert_store(context.get()), authority.get()) == 1;
  Tls session(trusts ? SSL_new(context.get()) : nullptr);
  if (!session || SSL_use_certificate(session.get(), certificate.get()) != 1 ||
      SSL_use_PrivateKey(session.get(), key.get()) != 1 || SSL_set1_host(session.get(), kServerName) != 1 ||
      SSL_set_fd(session.get(), socket.get()) != 1 || fcntl(socket.get(), F_SETFL, O_NONBLOCK) != 0) {
    ERR_clear_error();
    return Internal("cannot set up TLS with the cluster's certificates");
  }
  SSL_set_verify(session.get(), SSL_VERIFY_PEER, nullptr);
  // A reply that was cut short is no JSON, and so is noticed anyway.
  SSL_set_options(session.get(), SSL_OP_IGNORE_UNEXPECTED_EOF);
  SSL_set_connect_state(session.get());
  return session;
}

class Conversation {
 public:
  Conversation(SSL* session, const CancelToken& cancel) : session_(session), cancel_(cancel) {}

  // Returns all that the server sends until it closes.
  StatusOr<std::string> Run(const std::string& request) {
    RETURN_IF_ERROR(
        Complete([&] { return SSL_write(session_, request.data(), static_cast<int>(request.size())); }));
    std::string reply;
    std::array<char, 16 * kKiB> piece{};
    while (reply.size() <= kLargestReply) {
      ASSIGN_OR_RETURN(const int size,
                       Complete([&] { return SSL_read(session_, piece.data(), piece.size()); }));
      if (size == 0) return reply;
      reply.append(piece.data(), size);
    }
    return Unavailable("its answer is larger than {}", FormatSize(kLargestReply));
  }

 private:
  // Repeats one of OpenSSL's calls until it has moved some bytes. Zero is the end of the stream.
  StatusOr<int> Complete(const std::function<int()>& call) {
    while (!cancel_.cancelled() && std::chrono::steady_clock::now() < deadline_) {
      ERR_clear_error();
      const int moved = call();
      const int error = SSL_get_error(session_, moved);
      if (error == SSL_ERROR_NONE || error == SSL_ERROR_ZERO_RETURN) return std::max(moved, 0);
      if (error != SSL_ERROR_WANT_READ && error != SSL_ERROR_WANT_WRITE) {
        const char* const reason = ERR_reason_error_string(ERR_get_error());
        return Unavailable("TLS failed: {}", reason != nullptr ? reason : "the connection was lost");
      }
      pollfd waiting{.fd = SSL_get_fd(session_), .events = POLLIN};
      if (error == SSL_ERROR_WANT_WRITE) waiting.events = POLLOUT;
      poll(&waiting, 1, kCancelCheckMilliseconds);
    }
    if (cancel_.cancelled()) return Unavailable("the call was cancelled");
    return Unavailable("it took longer than {}", FormatDuration(kLongestExchange));
  }

  SSL* const session_;
  const CancelToken& cancel_;
  const std::chrono::steady_clock::time_point deadline_ = std::chrono::steady_clock::now() + kLongestExchange;
};

}  // namespace

StatusOr<HttpsReply> Exchange(const ApiAccess& access, const std::string& verb, const std::string& path,
                              const std::string& body) {
  ASSIGN_OR_RETURN(const Fd socket, access.dial());
  ASSIGN_OR_RETURN(const Tls session, PrepareTls(access, socket));
  // In HTTP/1.0 a reply has no chunks, and ends with the connection.
  const std::string request = fmt::format(
      "{} {} HTTP/1.0\r\nHost: {}\r\nUser-Agent: tuttid\r\nContent-Type: application/{}\r\n"
      "Content-Length: {}\r\n\r\n{}",
      verb, path, kServerName, verb == "PATCH" ? "merge-patch+json" : "json", body.size(), body);
  ASSIGN_OR_RETURN(const std::string reply, Conversation(session.get(), access.cancel).Run(request));

  constexpr std::string_view kEndOfHead = "\r\n\r\n";
  const size_t end_of_head = reply.find(kEndOfHead);
  const std::vector<std::string> first_words = Words(reply.substr(0, sizeof("HTTP/1.0 200")));
  const std::optional<int64_t> status = first_words.size() > 1 ? ParseInt(first_words[1]) : std::nullopt;
  if (!status || end_of_head == std::string::npos) return Unavailable("its answer is not HTTP");
  return HttpsReply{static_cast<int>(*status), reply.substr(end_of_head + kEndOfHead.size())};
}

}  // namespace tutti::kube
