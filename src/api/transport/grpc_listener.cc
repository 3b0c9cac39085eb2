#include "api/transport/grpc_listener.h"

#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/grpcpp.h>
#include <sys/stat.h>

#include "base/address.h"
#include "base/strings.h"
#include "base/unix_socket.h"

namespace tutti::api {
namespace {

grpc::ByteBuffer ToByteBuffer(const std::string& bytes) {
  const grpc::Slice slice(bytes);
  return {&slice, 1};
}

// Keeps itself alive until gRPC is done with it; a handler may hold it for longer.
class GrpcWire final : public Wire, public grpc::ServerGenericBidiReactor {
 public:
  static std::shared_ptr<GrpcWire> Make() {
    auto wire = std::make_shared<GrpcWire>();
    wire->self_ = wire;
    return wire;
  }

  void Read(std::function<void(std::optional<std::string>)> done) override {
    std::unique_lock lock(mutex_);
    if (finished_) {
      lock.unlock();
      return done(std::nullopt);
    }
    on_read_ = std::move(done);
    StartRead(&incoming_);
  }

  void Write(std::string message, std::function<void(bool)> done) override {
    const std::lock_guard lock(mutex_);
    on_written_ = std::move(done);
    outgoing_ = ToByteBuffer(message);
    StartWrite(&outgoing_);
  }

  void Finish(const Status& status, std::optional<std::string> last) override {
    // Clients refuse trailers of more than 8 KiB.
    grpc::Status result(static_cast<grpc::StatusCode>(status.code()), Abbreviate(MessageOf(status), 2000));
    const std::lock_guard lock(mutex_);
    finished_ = true;
    if (!last) return grpc::ServerGenericBidiReactor::Finish(std::move(result));
    outgoing_ = ToByteBuffer(*last);
    StartWriteAndFinish(&outgoing_, {}, std::move(result));
  }

  void OnCancel(std::function<void()> cancelled) override {
    std::unique_lock lock(mutex_);
    if (!cancelled_) return on_cancel_.swap(cancelled);
    lock.unlock();
    cancelled();
  }

  void set_context(const grpc::GenericCallbackServerContext* context) { context_ = context; }

 private:
  template <class Callback>
  Callback Take(Callback& callback) {
    const std::lock_guard lock(mutex_);
    return std::exchange(callback, nullptr);
  }

  void OnReadDone(bool ok) override {
    grpc::Slice slice;
    if (ok && incoming_.DumpToSingleSlice(&slice).ok()) {
      return Take(on_read_)(std::string(reinterpret_cast<const char*>(slice.begin()), slice.size()));
    }
    // gRPC may report the end of the messages before the cancellation that caused it, and a handler must not
    // take a cut upload for a whole one.
    if (context_->IsCancelled()) OnCancel();
    Take(on_read_)(std::nullopt);
  }

  void OnWriteDone(bool ok) override {
    if (const auto done = Take(on_written_)) done(ok);
  }

  void OnCancel() override {
    {
      const std::lock_guard lock(mutex_);
      cancelled_ = true;
    }
    if (const auto cancelled = Take(on_cancel_)) cancelled();
  }

  void OnDone() override {
    // The lock waits for a Finish that is still returning on another thread.
    const std::shared_ptr<GrpcWire> last = Take(self_);
  }

  const grpc::GenericCallbackServerContext* context_ = nullptr;
  grpc::ByteBuffer incoming_;
  grpc::ByteBuffer outgoing_;
  std::recursive_mutex mutex_;  // Guards everything below. gRPC may react before a call to it returns.
  std::shared_ptr<GrpcWire> self_;
  std::function<void(std::optional<std::string>)> on_read_;
  std::function<void(bool)> on_written_;
  std::function<void()> on_cancel_;
  bool finished_ = false;
  bool cancelled_ = false;
};

class GrpcServer final : public GrpcListener, public grpc::CallbackGenericService {
 public:
  GrpcServer(Dispatcher& dispatcher, bool trusted) : dispatcher_(dispatcher), trusted_(trusted) {}

  ~GrpcServer() override {
    if (server_) server_->Shutdown(std::chrono::system_clock::now() + 200ms);
  }

  Status Listen(const GrpcSettings& settings) {
    std::string address = settings.address;
    const Path socket_path = address.starts_with("unix:") ? address.substr(5) : "";
    if (!socket_path.empty()) {
      ASSIGN_OR_RETURN(socket_name_, ShortSocketPath::For(socket_path));
      address = "unix:" + ReplaceAll(UrlEncode(socket_name_.name), "%2F", "/");
    }
    grpc::EnableDefaultHealthCheckService(true);
    grpc::ServerBuilder builder;
    builder.AddListeningPort(address, CredentialsFor(settings), &port_);
    builder.RegisterCallbackGenericService(this);
    builder.SetMaxReceiveMessageSize(kLargestRequest);
    // Otherwise two daemons would silently share a port's calls.
    builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
    if (!trusted_) LimitStrangers(builder);
    server_ = builder.BuildAndStart();
    if (!server_ || port_ == 0) {
      return FailedPrecondition("cannot listen on {}; is the address this machine's, and the port free?",
                                settings.address);
    }
    // The daemon's umask has kept others out until now.
    if (!socket_path.empty() && chmod(socket_path.c_str(), 0600) != 0)
      return ErrnoError(errno, socket_path.native());
    return OkStatus();
  }

  int port() const override { return port_; }

 private:
  static std::shared_ptr<grpc::ServerCredentials> CredentialsFor(const GrpcSettings& settings) {
    if (settings.certificate_file.empty()) return grpc::InsecureServerCredentials();
    constexpr unsigned kRereadSeconds = 15;
    grpc::experimental::TlsServerCredentialsOptions options(
        std::make_shared<grpc::experimental::FileWatcherCertificateProvider>(
            settings.key_file, settings.certificate_file, kRereadSeconds));
    options.watch_identity_key_cert_pairs();
    return grpc::experimental::TlsServerCredentials(options);
  }

  static void LimitStrangers(grpc::ServerBuilder& builder) {
    builder.AddChannelArgument(GRPC_ARG_SERVER_HANDSHAKE_TIMEOUT_MS, 10'000);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONNECTION_IDLE_MS, 120'000);
    builder.AddChannelArgument(GRPC_ARG_KEEPALIVE_TIME_MS, 60'000);
    builder.AddChannelArgument(GRPC_ARG_MAX_CONCURRENT_STREAMS, 256);
    builder.SetResourceQuota(grpc::ResourceQuota().Resize(size_t{256} << 20U));
  }

  grpc::ServerGenericBidiReactor* CreateReactor(grpc::GenericCallbackServerContext* context) override {
    const std::shared_ptr<GrpcWire> wire = GrpcWire::Make();
    wire->set_context(context);
    const auto header = [&](const char* name) {
      const auto found = context->client_metadata().find(name);
      return found == context->client_metadata().end()
                 ? ""
                 : std::string_view(found->second.data(), found->second.size());
    };
    if (const Method* const method = dispatcher_.table().Find(context->method())) {
      dispatcher_.Dispatch(*method,
                           {trusted_, TokenFrom(header("authorization"), header("n0stack-authentication")),
                            PeerAddress(context->peer()), std::string(header("tutti-server")),
                            std::string(header("tutti-project"))},
                           wire);
    } else {
      wire->Finish(Unimplemented("this daemon has no method {}", Quote(context->method())), std::nullopt);
    }
    return wire.get();
  }

  Dispatcher& dispatcher_;
  const bool trusted_;
  ShortSocketPath socket_name_;
  int port_ = 0;
  std::unique_ptr<grpc::Server> server_;
};

}  // namespace

std::string PeerAddress(const std::string& peer) {
  if (!peer.starts_with("ipv4:") && !peer.starts_with("ipv6:")) return "local";
  const StatusOr<Endpoint> endpoint = Endpoint::Parse(UrlDecode(peer.substr(5)).value_or(""));
  return endpoint.ok() ? endpoint->host : peer;
}

StatusOr<std::unique_ptr<GrpcListener>> GrpcListener::Start(Dispatcher& dispatcher,
                                                            const GrpcSettings& settings) {
  auto server = std::make_unique<GrpcServer>(dispatcher, settings.trusted);
  RETURN_IF_ERROR(server->Listen(settings));
  return server;
}

}  // namespace tutti::api
