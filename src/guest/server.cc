#include "guest/server.h"

#include <grpcpp/generic/async_generic_service.h>
#include <grpcpp/security/server_credentials.h>
#include <grpcpp/server.h>
#include <grpcpp/server_builder.h>

#include <thread>

#include "base/agent_contract.h"
#include "base/log.h"

namespace tutti::guest {
namespace {

constexpr int kWorkers = 4;

bool IsDaemon(const grpc::GenericServerContext& call, const BootFacts& boot) {
  const auto token = call.client_metadata().find(agent::kTokenKey);
  return token != call.client_metadata().end() &&
         call.peer().starts_with(fmt::format("ipv4:{}:", boot.portal.ToString())) &&
         SecretsEqual(agent::DigestOf({token->second.data(), token->second.size()}), boot.token_digest);
}

// Takes one call after another, each to its end.
class Worker {
 public:
  Worker(grpc::AsyncGenericService& service, grpc::ServerCompletionQueue& queue, const BootFacts& boot,
         const std::map<std::string, Method>& methods)
      : service_(service), queue_(queue), boot_(boot), methods_(methods) {}

  void ServeOne() {
    grpc::GenericServerContext call;
    grpc::GenericServerAsyncReaderWriter stream(&call);
    service_.RequestCall(&call, &stream, &queue_, &queue_, this);
    if (!Await()) return;
    const StatusOr<std::string> reply = Answer(call, stream);
    if (reply.ok()) {
      const grpc::Slice slice(*reply);
      stream.WriteAndFinish(grpc::ByteBuffer(&slice, 1), {}, grpc::Status::OK, this);
    } else {
      stream.Finish({static_cast<grpc::StatusCode>(reply.status().code()), MessageOf(reply.status())}, this);
    }
    Await();
  }

 private:
  bool Await() {
    void* tag = nullptr;
    bool succeeded = false;
    return queue_.Next(&tag, &succeeded) && succeeded;
  }

  // A stranger is refused before the request is read, and so cannot keep a worker waiting.
  StatusOr<std::string> Answer(const grpc::GenericServerContext& call,
                               grpc::GenericServerAsyncReaderWriter& stream) {
    if (!IsDaemon(call, boot_)) {
      return Unauthenticated(
          "tutti-guest answers only tuttid; call tuttid, with the metadata key tutti-server");
    }
    const auto method = methods_.find(call.method());
    if (method == methods_.end()) {
      return Unimplemented("this node's tutti-guest has no method {}; its image may be old",
                           Quote(call.method()));
    }
    grpc::ByteBuffer request;
    grpc::Slice bytes;
    stream.Read(&request, this);
    if (!Await() || !request.DumpToSingleSlice(&bytes).ok())
      return InvalidArgument("the call has no request");
    return method->second({bytes.begin(), bytes.end()});
  }

  grpc::AsyncGenericService& service_;
  grpc::ServerCompletionQueue& queue_;
  const BootFacts& boot_;
  const std::map<std::string, Method>& methods_;
};

}  // namespace

Status Serve(const BootFacts& boot, const std::map<std::string, Method>& methods) {
  const std::string address = fmt::format("{}:{}", boot.address.ToString(), agent::kPort);
  grpc::AsyncGenericService service;
  grpc::ServerBuilder builder;
  builder.AddChannelArgument(GRPC_ARG_ALLOW_REUSEPORT, 0);
  builder.AddListeningPort(address, grpc::InsecureServerCredentials());
  builder.RegisterAsyncGenericService(&service);
  std::vector<std::unique_ptr<grpc::ServerCompletionQueue>> queues(kWorkers);
  for (auto& queue : queues) queue = builder.AddCompletionQueue();
  const std::unique_ptr<grpc::Server> server = builder.BuildAndStart();
  if (!server) return Unavailable("cannot listen on {}", address);
  LogInfo("tutti-guest is ready on {}", address);

  std::vector<std::jthread> threads;
  threads.reserve(queues.size());
  for (const auto& queue : queues) {
    threads.emplace_back([worker = Worker(service, *queue, boot, methods)]() mutable {
      while (true) worker.ServeOne();
    });
  }
  server->Wait();
  return OkStatus();
}

}  // namespace tutti::guest
