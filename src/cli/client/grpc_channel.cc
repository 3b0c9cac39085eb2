// The one file of the CLI that includes gRPC.
#include <grpc/support/log.h>
#include <grpcpp/create_channel.h>
#include <grpcpp/create_channel_posix.h>
#include <grpcpp/generic/generic_stub.h>
#include <grpcpp/security/credentials.h>

#include <algorithm>
#include <condition_variable>
#include <cstdlib>
#include <mutex>

#include "base/strings.h"
#include "base/unix_socket.h"
#include "cli/client/channel.h"
#include "cli/client/endpoint.h"

namespace tutti::cli {
namespace {

// gRPC reports a failed connection with its own bookkeeping in front of the cause.
Status ExplainTransportError(const Status& status, const std::string& endpoint) {
  const std::string message = MessageOf(status);
  const auto says = [&](std::string_view words) { return message.find(words) != std::string::npos; };
  if (status.code() != StatusCode::kUnavailable) return status;
  if (says("Ssl handshake failed")) {
    return FailedPrecondition(
        "cannot verify the certificate of {}; give the cloud's authority (tls/ca.crt in the daemon's data "
        "folder) with --ca-file, and check that this is its TLS port",
        endpoint);
  }
  if (says("is not in peer certificate")) {
    return FailedPrecondition("the certificate of {} is for other names; use the daemon's --public-address",
                              endpoint);
  }
  if (says("DNS resolution failed")) return FailedPrecondition("cannot find the address of {}", endpoint);
  if (says("failed to connect")) {
    return Unavailable("cannot connect to {} ({}); check that tuttid runs and listens there", endpoint,
                       Trim(message.substr(message.rfind(':') + 1)));
  }
  if (says("Socket closed") || says("Connection reset") || says("Broken pipe") ||
      says("Cancelling all calls")) {
    return Unavailable("lost the connection to the daemon at {}", endpoint);
  }
  return status;
}

class GrpcStream final : public Stream {
 public:
  explicit GrpcStream(std::string endpoint) : endpoint_(std::move(endpoint)) {}

  ~GrpcStream() override {
    if (!finished_) {
      Cancel();
      Finish().IgnoreError();
    }
    queue_.Shutdown();
  }

  grpc::ClientContext& context() { return context_; }

  // False if the daemon was not reached.
  bool Start(grpc::GenericStub& stub, const std::string& method) {
    call_ = stub.PrepareCall(&context_, method, &queue_);
    return Await([&](void* tag) { call_->StartCall(tag); });
  }

  bool Write(std::string message) override {
    auto* owned = new std::string(std::move(message));
    const grpc::Slice slice(
        owned->data(), owned->size(), [](void* text) { delete static_cast<std::string*>(text); }, owned);
    const grpc::ByteBuffer buffer(&slice, 1);
    return Await([&](void* tag) { call_->Write(buffer, tag); });
  }

  bool Read(std::string& message) override {
    grpc::ByteBuffer buffer;
    std::vector<grpc::Slice> slices;
    if (!Await([&](void* tag) { call_->Read(&buffer, tag); }) || !buffer.Dump(&slices).ok()) return false;
    message.clear();
    for (const grpc::Slice& slice : slices)
      message.append(reinterpret_cast<const char*>(slice.begin()), slice.size());
    return true;
  }

  void EndWrites() override {
    Await([&](void* tag) { call_->WritesDone(tag); });
  }

  void Cancel() override { context_.TryCancel(); }

  Status Finish() override {
    finished_ = true;
    grpc::Status status;
    Await([&](void* tag) { call_->Finish(&status, tag); });
    return ExplainTransportError({static_cast<StatusCode>(status.error_code()), status.error_message()},
                                 endpoint_);
  }

 private:
  // Starts a step and waits for it. The reader and the writer share one queue: whichever comes first polls
  // it, and hands the other its result.
  bool Await(const std::function<void(void*)>& start) {
    std::optional<bool> result;
    start(&result);
    std::unique_lock lock(mutex_);
    while (true) {
      polled_.wait(lock, [&] { return result.has_value() || !polling_; });
      if (result) return *result;
      polling_ = true;
      lock.unlock();
      void* tag = nullptr;
      bool ok = false;
      queue_.Next(&tag, &ok);
      lock.lock();
      *static_cast<std::optional<bool>*>(tag) = ok;
      polling_ = false;
      polled_.notify_all();
    }
  }

  const std::string endpoint_;
  grpc::CompletionQueue queue_;
  grpc::ClientContext context_;
  std::unique_ptr<grpc::GenericClientAsyncReaderWriter> call_;
  bool finished_ = false;
  std::mutex mutex_;  // Guards polling_ and the results of steps.
  std::condition_variable polled_;
  bool polling_ = false;
};

class GrpcChannel final : public Channel {
 public:
  GrpcChannel(const std::shared_ptr<grpc::Channel>& channel, Target target)
      : stub_(channel), target_(std::move(target)) {}

  StatusOr<std::unique_ptr<Stream>> Open(const std::string& method,
                                         std::optional<Duration> timeout) override {
    auto stream = std::make_unique<GrpcStream>(target_.endpoint);
    if (timeout) stream->context().set_deadline(std::chrono::system_clock::now() + *timeout);
    if (!target_.token.empty()) stream->context().AddMetadata("authorization", "Bearer " + target_.token);
    if (!stream->Start(stub_, method)) {
      // A call that the daemon refuses at once has its answer here too.
      RETURN_IF_ERROR(stream->Finish());
      return Unavailable("lost the connection to the daemon at {}", target_.endpoint);
    }
    return std::unique_ptr<Stream>(std::move(stream));
  }

 private:
  grpc::GenericStub stub_;
  const Target target_;
};

// Connecting by hand tells the causes of a failure apart, and works for a path of any length.
StatusOr<Fd> ConnectToSocket(const Path& path) {
  StatusOr<Fd> socket = ConnectUnix(path);
  if (socket.ok()) return socket;
  if (socket.status().code() == StatusCode::kPermissionDenied) {
    return PermissionDenied("no permission to use {}; run this with sudo, or use `tutti login`",
                            path.native());
  }
  const std::string problem = fmt::format(
      "no daemon is listening at {}; start tuttid, set TUTTI_ENDPOINT to unix:DATA_DIR/api.sock, or use "
      "`tutti login`",
      MessageOf(socket.status()));
  // Without its data folder, it is not merely restarting.
  return PathExists(path.parent_path()) ? Unavailable("{}", problem) : FailedPrecondition("{}", problem);
}

void KeepGrpcRunningQuietly() {
  static std::once_flag once;
  std::call_once(once, [] {
    if (std::getenv("GRPC_VERBOSITY") == nullptr) gpr_set_log_function([](gpr_log_func_args*) {});
    grpc_init();  // Never undone, as a shutdown only delays the exit.
  });
}

}  // namespace

StatusOr<std::unique_ptr<Channel>> DialGrpc(const Target& target) {
  ASSIGN_OR_RETURN(const DaemonAddress address, DaemonAddress::Parse(target.endpoint));
  // gRPC ends the program if a header holds anything else.
  if (std::any_of(target.token.begin(), target.token.end(),
                  [](char letter) { return letter <= ' ' || letter > '~'; })) {
    return InvalidArgument("the token has spaces or other characters that no token has; copy it again");
  }
  grpc::ChannelArguments arguments;
  arguments.SetMaxReceiveMessageSize(-1);
  arguments.SetInt(GRPC_ARG_ENABLE_HTTP_PROXY, 0);
  arguments.SetInt(GRPC_ARG_SERVICE_CONFIG_DISABLE_RESOLUTION, 1);
  // A new channel must really connect again, not inherit the back-off of the one that it replaces.
  arguments.SetInt(GRPC_ARG_USE_LOCAL_SUBCHANNEL_POOL, 1);
  KeepGrpcRunningQuietly();
  std::shared_ptr<grpc::Channel> channel;
  if (address.transport == DaemonAddress::kSocket) {
    ASSIGN_OR_RETURN(Fd socket, ConnectToSocket(address.place));
    channel = grpc::CreateCustomInsecureChannelFromFd("localhost", socket.Release(), arguments);
  } else {
    const auto credentials = address.transport == DaemonAddress::kTls
                                 ? grpc::SslCredentials({.pem_root_certs = target.authority})
                                 : grpc::InsecureChannelCredentials();
    channel = grpc::CreateCustomChannel("dns:///" + address.place, credentials, arguments);
  }
  return std::unique_ptr<Channel>(std::make_unique<GrpcChannel>(channel, target));
}

}  // namespace tutti::cli
