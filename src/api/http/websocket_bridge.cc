// Copies between a WebSocket and a local socket, one message in flight each way, so that the slower side
// sets the pace.
#include "api/http/tls_stream.h"
// Boost needs the header above to come first.
#include <array>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/write.hpp>
#include <boost/beast/http/empty_body.hpp>
#include <boost/beast/websocket/ssl.hpp>
#include <boost/beast/websocket/stream.hpp>

namespace tutti::http {
namespace {

namespace asio = boost::asio;
namespace beast = boost::beast;
using boost::system::error_code;

class WebSocketCopier : public std::enable_shared_from_this<WebSocketCopier> {
 public:
  WebSocketCopier(TlsStream& stream, Done done)
      : done_(std::move(done)), web_(stream), local_(stream.get_executor()) {}

  void Start(const Request& request, Fd socket, Duration timeout) {
    error_code error;
    local_.assign(socket.get(), error);
    if (error) return Finish();
    socket.Release();

    // A browser answers pings by itself, so only a dead peer runs into the idle timeout.
    web_.set_option(beast::websocket::stream_base::timeout{timeout, 2 * timeout, /*keep_alive_pings=*/true});
    web_.binary(true);
    web_.auto_fragment(false);
    web_.read_message_max(0);  // Messages are streamed, so their size costs nothing.
    // Older VNC clients insist on this subprotocol.
    const bool offers_binary = request.Header("sec-websocket-protocol").find("binary") != std::string::npos;
    web_.set_option(beast::websocket::stream_base::decorator([=](beast::websocket::response_type& response) {
      response.set("Server", "tutti");
      if (offers_binary) response.set("Sec-WebSocket-Protocol", "binary");
    }));

    beast::http::request<beast::http::empty_body> upgrade(beast::http::verb::get, "/", 11);
    for (const auto& [name, value] : request.headers) upgrade.insert(name, value);
    web_.async_accept(upgrade, [self = shared_from_this()](error_code refused) {
      if (refused) return self->Finish();
      self->CopyFromWeb();
      self->CopyToWeb();
    });
  }

 private:
  void CopyFromWeb() {
    web_.async_read_some(asio::buffer(from_web_), [self = shared_from_this()](error_code error, size_t size) {
      if (error) return self->Finish();
      asio::async_write(self->local_, asio::buffer(self->from_web_, size), [self](error_code failed, size_t) {
        // After a failure CopyToWeb still delivers what the local side said last, and then closes.
        if (!failed) self->CopyFromWeb();
      });
    });
  }

  void CopyToWeb() {
    local_.async_read_some(asio::buffer(to_web_), [self = shared_from_this()](error_code error, size_t size) {
      if (error) return self->SayGoodbye();
      self->web_.async_write(asio::buffer(self->to_web_, size), [self](error_code failed, size_t) {
        if (failed) return self->Finish();
        self->CopyToWeb();
      });
    });
  }

  void SayGoodbye() {
    if (!local_.is_open()) return;
    web_.async_close(beast::websocket::close_code::normal,
                     [self = shared_from_this()](error_code) { self->Finish(); });
  }

  void Finish() {
    error_code ignored;
    local_.close(ignored);
    if (!std::exchange(finished_, true)) done_(OkStatus());
  }

  Done done_;  // Owns the stream under web_, so it is destroyed last.
  beast::websocket::stream<TlsStream&, /*deflateSupported=*/false> web_;
  asio::posix::stream_descriptor local_;
  std::array<char, 16 << 10> from_web_{};
  std::array<char, 64 << 10> to_web_{};
  bool finished_ = false;
};

}  // namespace

void BridgeWebSocket(TlsStream& stream, const Request& request, Fd socket, Duration timeout, Done done) {
  std::make_shared<WebSocketCopier>(stream, std::move(done))->Start(request, std::move(socket), timeout);
}

}  // namespace tutti::http
