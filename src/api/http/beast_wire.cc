// Wire, implemented with Beast's parser over an Asio TLS stream.
#include "api/http/tls_stream.h"
// Boost needs the header above to come first.
#include <array>
#include <boost/asio/steady_timer.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/core/flat_buffer.hpp>
#include <boost/beast/http/buffer_body.hpp>
#include <boost/beast/http/parser.hpp>
#include <boost/beast/http/read.hpp>
#include <boost/beast/websocket/rfc6455.hpp>
#include <limits>
#include <optional>

#include "base/strings.h"

namespace tutti::http {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using boost::system::error_code;

// So much must move within each timeout, which sets the slowest transfer that is tolerated.
constexpr size_t kPieceBytes = 256 << 10;
constexpr size_t kTlsRecordBytes = 16 << 10;
constexpr uint32_t kMaxHeadBytes = 16 << 10;
// Holds a head or a TLS record with room to spare, and bounds a chunk's size line and trailers.
constexpr size_t kInputBufferBytes = 64 << 10;
constexpr std::chrono::seconds kLingerTime{2};
constexpr std::string_view kPlainHttpAnswer =
    "HTTP/1.0 400 Bad Request\r\nContent-Type: text/plain\r\n\r\nThis port speaks TLS: use https://.\n";

Status ConnectionStatus(error_code error) {
  return error ? Unavailable("the connection was lost: {}", error.message()) : OkStatus();
}

bool IsMalformedHttp(error_code error) {
  return error.category() == make_error_code(beast::http::error::bad_method).category() &&
         error != beast::http::error::end_of_stream && error != beast::http::error::partial_message;
}

bool IsPlainHttp(error_code error) {
  return error.category() == asio::error::get_ssl_category() &&
         ERR_GET_REASON(static_cast<unsigned>(error.value())) == SSL_R_HTTP_REQUEST;
}

// Closes a socket unless it is disarmed in time.
class Watchdog {
 public:
  explicit Watchdog(TcpSocket& socket) : socket_(socket), timer_(socket.get_executor()) {}

  void Arm(Duration limit) {
    armed_ = std::make_shared<TcpSocket*>(&socket_);
    timer_.expires_after(limit);
    timer_.async_wait([armed = std::weak_ptr(armed_)](error_code error) {
      if (auto socket = armed.lock()) (*socket)->close(error);
    });
  }

  void Disarm() {
    armed_.reset();
    timer_.cancel();
  }

 private:
  TcpSocket& socket_;
  asio::steady_timer timer_;
  // A timer that has already expired cannot be cancelled, so its handler checks this instead.
  std::shared_ptr<TcpSocket*> armed_;
};

class BeastWire final : public Wire {
 public:
  BeastWire(TcpSocket socket, asio::ssl::context& tls, Duration timeout)
      : stream_(std::move(socket), tls), timeout_(timeout) {}

  void Handshake(Done done) override {
    reading_.Arm(timeout_);
    stream_.async_handshake(TlsStream::server, [this, done = std::move(done)](error_code error) {
      reading_.Disarm();
      if (!IsPlainHttp(error)) return done(ConnectionStatus(error));
      asio::async_write(socket(), asio::buffer(kPlainHttpAnswer), [this, done, error](error_code, size_t) {
        Linger([done, error](const Status&) { done(ConnectionStatus(error)); });
      });
    });
  }

  void ReadHead(std::function<void(StatusOr<RequestHead>)> done) override {
    parser_.emplace();
    parser_->header_limit(kMaxHeadBytes);
    // Each handler has its own limit. Boost 1.74 mishandles "no limit".
    parser_->body_limit(std::numeric_limits<uint64_t>::max());
    reading_.Arm(timeout_);
    beast::http::async_read_header(stream_, input_, *parser_,
                                   [this, done = std::move(done)](error_code error, size_t) {
                                     reading_.Disarm();
                                     done(ParsedHead(error));
                                   });
  }

  void ReadBody(std::span<char> buffer, ReadMode mode, ReadDone done) override {
    // Beast reads no more than the buffer's capacity at a time.
    if (!body_ended()) input_.reserve(kInputBufferBytes);
    parser_->get().body().data = buffer.data();
    parser_->get().body().size = buffer.size();
    if (mode == ReadMode::kFill) reading_.Arm(timeout_);
    ContinueBody(buffer.size(), mode, std::move(done));
  }

  bool body_ended() const override { return parser_ && parser_->is_done(); }

  void Write(std::string_view bytes, Done done) override {
    const std::string_view piece = bytes.substr(0, kPieceBytes);
    writing_.Arm(timeout_);
    if (piece.size() > kTlsRecordBytes) Cork(true);
    asio::async_write(stream_, asio::buffer(piece),
                      [this, bytes, done = std::move(done)](error_code error, size_t sent) mutable {
                        if (!error && sent < bytes.size()) return Write(bytes.substr(sent), std::move(done));
                        Cork(false);
                        writing_.Disarm();
                        done(ConnectionStatus(error));
                      });
  }

  void AwaitHangup(Done done) override {
    socket().async_read_some(asio::buffer(discarded_),
                             [this, done = std::move(done)](error_code error, size_t) mutable {
                               if (error) return done(ConnectionStatus(error));
                               AwaitHangup(std::move(done));
                             });
  }

  void Linger(Done done) override {
    error_code ignored;
    socket().shutdown(TcpSocket::shutdown_send, ignored);
    writing_.Arm(kLingerTime);
    AwaitHangup(std::move(done));
  }

  void Bridge(const Request& request, Fd socket, Done done) override {
    BridgeWebSocket(stream_, request, std::move(socket), timeout_, std::move(done));
  }

  void Close() override {
    error_code ignored;
    socket().close(ignored);
  }

 private:
  TcpSocket& socket() { return stream_.next_layer(); }

  // Asio sends each TLS record by itself. Holding them back for full segments saves both ends much work.
  void Cork(bool on) {
    const int value = on ? 1 : 0;
    if (std::exchange(corked_, on) != on)
      setsockopt(socket().native_handle(), IPPROTO_TCP, TCP_CORK, &value, sizeof value);
  }

  StatusOr<RequestHead> ParsedHead(error_code error) const {
    if (error == beast::http::error::header_limit) {
      return InvalidArgument("the request line and headers exceed the limit of {} bytes", kMaxHeadBytes);
    }
    if (IsMalformedHttp(error)) return InvalidArgument("malformed HTTP request: {}", error.message());
    RETURN_IF_ERROR(ConnectionStatus(error));

    const auto& message = parser_->get();
    RequestHead head{
        .request = {}, .keep_alive = message.keep_alive(), .takes_chunks = message.version() > 10};
    Request& request = head.request;
    request.method = std::string(message.method_string());
    RETURN_IF_ERROR(ParseTarget(std::string(message.target()), request));
    for (const auto& field : message) {
      request.headers.emplace_back(ToLower(std::string(field.name_string())), field.value());
    }
    request.content_length = parser_->content_length().value_or(0);
    if (parser_->chunked()) request.content_length.reset();
    request.is_websocket = beast::websocket::is_upgrade(message);
    return head;
  }

  void ContinueBody(size_t capacity, ReadMode mode, ReadDone done) {
    const size_t got = capacity - parser_->get().body().size;
    if (body_ended() || got == capacity || (got > 0 && mode == ReadMode::kSome)) {
      reading_.Disarm();
      return done(got);
    }
    beast::http::async_read_some(
        stream_, input_, *parser_,
        [this, capacity, got, mode, done = std::move(done)](error_code error, size_t) mutable {
          if (!error || error == beast::http::error::need_buffer) {
            const size_t now_got = capacity - parser_->get().body().size;
            if (mode == ReadMode::kFill && now_got / kPieceBytes > got / kPieceBytes) reading_.Arm(timeout_);
            return ContinueBody(capacity, mode, std::move(done));
          }
          reading_.Disarm();
          if (IsMalformedHttp(error))
            return done(InvalidArgument("malformed HTTP body: {}", error.message()));
          done(ConnectionStatus(error));
        });
  }

  TlsStream stream_;
  const Duration timeout_;
  Watchdog reading_{stream_.next_layer()};
  Watchdog writing_{stream_.next_layer()};
  beast::flat_buffer input_{kInputBufferBytes};
  std::optional<beast::http::request_parser<beast::http::buffer_body>> parser_;
  std::array<char, 4096> discarded_{};
  bool corked_ = false;
};

}  // namespace

std::unique_ptr<Wire> MakeBeastWire(TcpSocket socket, asio::ssl::context& tls, Duration timeout) {
  return std::make_unique<BeastWire>(std::move(socket), tls, timeout);
}

}  // namespace tutti::http
