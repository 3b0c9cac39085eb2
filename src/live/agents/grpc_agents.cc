#include "live/agents/grpc_agents.h"

#include <fcntl.h>
#include <grpcpp/create_channel_posix.h>
#include <grpcpp/generic/generic_stub.h>

namespace tutti::live {
namespace {

// A node is its tenant's machine, so what it sends is bounded like any request.
constexpr int kLargestAgentReply = 32 << 20;

Status ErrorOf(const grpc::Status& status, const agent::NodeEndpoint& node) {
  // Its own refusal of the token must not read as the refusal of the daemon's caller.
  const bool passes =
      status.error_code() == grpc::INVALID_ARGUMENT || status.error_code() == grpc::UNIMPLEMENTED;
  return {
      passes ? static_cast<StatusCode>(status.error_code()) : StatusCode::kUnavailable,
      fmt::format("tutti-guest on {}: {}", node.address.ToString(), Abbreviate(status.error_message(), 500))};
}

class GrpcAgents final : public agent::Agents {
 public:
  explicit GrpcAgents(net::GuestAccess& network) : network_(network) {}

  Status Call(const agent::NodeEndpoint& node, const std::string& method,
              const google::protobuf::Message& request, google::protobuf::Message& reply,
              Duration timeout) override {
    const auto deadline = std::chrono::system_clock::now() + timeout;
    ASSIGN_OR_RETURN(Fd connection, network_.Dial(node.network, node.address, agent::kPort, timeout));
    if (fcntl(connection.get(), F_SETFL, O_NONBLOCK) != 0) return ErrnoError(errno, "preparing a socket");
    grpc::ChannelArguments arguments;
    arguments.SetMaxReceiveMessageSize(kLargestAgentReply);
    grpc::GenericStub stub(
        grpc::CreateCustomInsecureChannelFromFd("tutti-guest", connection.Release(), arguments));

    grpc::ClientContext call;
    call.set_deadline(std::chrono::time_point_cast<std::chrono::system_clock::duration>(deadline));
    call.AddMetadata(agent::kTokenKey, node.token);
    const grpc::Slice sent(request.SerializeAsString());
    grpc::CompletionQueue queue;
    grpc::ByteBuffer received;
    grpc::Status status;
    const auto rpc = stub.PrepareUnaryCall(&call, method, grpc::ByteBuffer(&sent, 1), &queue);
    rpc->StartCall();
    rpc->Finish(&received, &status, &call);
    queue.Shutdown();
    void* tag = nullptr;
    bool succeeded = false;
    while (queue.Next(&tag, &succeeded)) {
    }
    if (!status.ok()) return ErrorOf(status, node);
    grpc::Slice bytes;
    if (received.DumpToSingleSlice(&bytes).ok() &&
        reply.ParseFromArray(bytes.begin(), static_cast<int>(bytes.size()))) {
      return OkStatus();
    }
    return Unavailable("tutti-guest on {} sent no {}", node.address.ToString(), reply.GetTypeName());
  }

 private:
  net::GuestAccess& network_;
};

}  // namespace

std::unique_ptr<agent::Agents> MakeGrpcAgents(net::GuestAccess& network) {
  return std::make_unique<GrpcAgents>(network);
}

}  // namespace tutti::live
