#include "api/http/server.h"

#include "api/http/tls_stream.h"
// Boost needs the header above to come first.
#include <sys/stat.h>

#include <boost/asio/steady_timer.hpp>
#include <future>

#include "api/http/connection.h"
#include "api/http/serve_handler.h"
#include "base/log.h"
#include "base/thread_pool.h"

namespace tutti::http {
namespace {

namespace asio = boost::asio;
using boost::system::error_code;

constexpr size_t kHandlerThreads = 8;

// The TLS settings, loaded again when the certificate's or the key's file changes.
class TlsContext {
 public:
  TlsContext(Path certificate, Path key) : certificate_(std::move(certificate)), key_(std::move(key)) {}

  // After an error the earlier certificate stays in use.
  Status Refresh() {
    std::string version = VersionOf(certificate_) + VersionOf(key_);
    if (context_ && version == loaded_version_) return OkStatus();
    loaded_version_ = std::move(version);

    asio::ssl::context fresh(asio::ssl::context::tls_server);
    SSL_CTX_set_min_proto_version(fresh.native_handle(), TLS1_2_VERSION);
    SSL_CTX_set_cipher_list(fresh.native_handle(), "ECDHE+AESGCM:ECDHE+CHACHA20");
    SSL_CTX_set_options(fresh.native_handle(), SSL_OP_NO_RENEGOTIATION);
    error_code error;
    fresh.use_certificate_chain_file(certificate_, error);
    if (!error) fresh.use_private_key_file(key_, asio::ssl::context::pem, error);
    if (error) {
      return InvalidArgument("cannot use {} with {}: {}", certificate_.string(), key_.string(),
                             error.message());
    }
    context_ = std::move(fresh);
    return OkStatus();
  }

  asio::ssl::context& get() { return context_.value(); }

 private:
  static std::string VersionOf(const Path& path) {
    struct stat facts {};
    if (stat(path.c_str(), &facts) != 0) return "missing ";
    return fmt::format("{} {}.{} ", facts.st_ino, facts.st_mtim.tv_sec, facts.st_mtim.tv_nsec);
  }

  const Path certificate_;
  const Path key_;
  std::string loaded_version_;
  std::optional<asio::ssl::context> context_;
};

// Accepts connections. Its pending wait keeps it alive; after Bind it is used on the loop only.
class Acceptor : public std::enable_shared_from_this<Acceptor> {
 public:
  Acceptor(std::shared_ptr<ServerState> state, const ServerOptions& options)
      : state_(std::move(state)),
        timeout_(options.timeout),
        tls_(options.certificate, options.key),
        socket_(state_->loop.context()),
        pause_(state_->loop.context()) {}

  StatusOr<uint16_t> Bind(const Endpoint& where) {
    RETURN_IF_ERROR(tls_.Refresh());
    error_code error;
    asio::ip::tcp::resolver resolver(state_->loop.context());
    const auto found = resolver.resolve(where.host, std::to_string(where.port), error);
    if (error) return InvalidArgument("cannot find the address of {}: {}", where.host, error.message());
    const asio::ip::tcp::endpoint address = found.begin()->endpoint();

    Fd listener(socket(address.protocol().family(), SOCK_STREAM | SOCK_CLOEXEC, 0));
    const int on = 1;
    if (!listener.valid() || setsockopt(listener.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) != 0 ||
        bind(listener.get(), address.data(), address.size()) != 0 || listen(listener.get(), SOMAXCONN) != 0) {
      return ErrnoError(errno, "cannot listen on " + where.ToString());
    }
    socket_.assign(address.protocol(), listener.Release(), error);
    return socket_.local_endpoint(error).port();
  }

  void Accept() {
    socket_.async_accept([self = shared_from_this()](error_code error, TcpSocket client) {
      if (!self->socket_.is_open()) return;
      if (!error) {
        self->Serve(std::move(client));
        return self->Accept();
      }
      // Probably out of descriptors: trying again at once would spin.
      self->pause_.expires_after(100ms);
      self->pause_.async_wait([self](error_code) { self->Accept(); });
    });
  }

  void Close() {
    error_code ignored;
    socket_.close(ignored);
    state_->dispatch = nullptr;
    state_->table.CloseAll();
  }

 private:
  void Serve(TcpSocket client) {
    error_code error;
    const std::optional<IpAddress> peer = IpAddress::FromSockaddr(client.remote_endpoint(error).data());
    if (error || !peer) return;
    fcntl(client.native_handle(), F_SETFD, FD_CLOEXEC);
    client.set_option(asio::ip::tcp::no_delay(true), error);
    client.set_option(asio::socket_base::keep_alive(true), error);
    LogIfError(tls_.Refresh(), "reloading the HTTP listener's certificate");
    ServeConnection(state_, MakeBeastWire(std::move(client), tls_.get(), timeout_), peer->Unmapped());
  }

  const std::shared_ptr<ServerState> state_;
  const Duration timeout_;
  TlsContext tls_;
  asio::ip::tcp::acceptor socket_;
  asio::steady_timer pause_;
};

class RunningServer final : public Server {
 public:
  RunningServer(EventLoop& loop, const ServerOptions& options, const Routes& routes, Dispatcher fallback)
      : loop_(loop) {
    // Shared, as a transfer that is being cut still posts to the pool after the server has gone.
    const Executor workers = [pool = workers_](std::function<void()> task) { pool->Post(std::move(task)); };
    auto dispatch = [&routes, workers, fallback = std::move(fallback)](std::shared_ptr<Exchange> exchange) {
      const Handler* handler = routes.Find(exchange->request());
      if (handler == nullptr) return fallback(std::move(exchange));
      ServeHandler(*handler, std::move(exchange), workers);
    };
    acceptor_ = std::make_shared<Acceptor>(
        std::make_shared<ServerState>(loop, options.max_connections, std::move(dispatch)), options);
  }

  ~RunningServer() override {
    OnLoopAndWait([this] { acceptor_->Close(); });
    workers_->Stop();
    // Lets the aborted steps release their sinks and sources while what those refer to still exists.
    OnLoopAndWait([] {});
  }

  Status Listen(const Endpoint& where) {
    ASSIGN_OR_RETURN(port_, acceptor_->Bind(where));
    loop_.Post([acceptor = acceptor_] { acceptor->Accept(); });
    return OkStatus();
  }

  uint16_t port() const override { return port_; }

 private:
  void OnLoopAndWait(const std::function<void()>& step) {
    const auto done = std::make_shared<std::promise<void>>();
    std::future<void> finished = done->get_future();
    loop_.Post([&step, done] {
      step();
      done->set_value();
    });
    finished.wait();
  }

  EventLoop& loop_;
  const std::shared_ptr<ThreadPool> workers_ = std::make_shared<ThreadPool>("http", kHandlerThreads);
  std::shared_ptr<Acceptor> acceptor_;
  uint16_t port_ = 0;
};

}  // namespace

StatusOr<std::unique_ptr<Server>> Server::Start(EventLoop& loop, const ServerOptions& options,
                                                const Routes& routes, Dispatcher fallback) {
  auto server = std::make_unique<RunningServer>(loop, options, routes, std::move(fallback));
  RETURN_IF_ERROR(server->Listen(options.listen));
  return server;
}

}  // namespace tutti::http
