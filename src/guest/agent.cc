#include "guest/agent.h"

#include <google/protobuf/empty.pb.h>
#include <sys/prctl.h>

#include <csignal>

#include "base/agent_contract.h"
#include "base/log.h"
#include "drivers/procfs/counters.h"
#include "guest/actions.h"
#include "guest/hardware.h"
#include "guest/node.h"
#include "guest/server.h"
#include "guest/task_list.h"
#include "hcc/tuba.pb.h"
#include "hcc/viola.pb.h"

namespace tutti::guest {
namespace {

using google::protobuf::Empty;

// HCloud-Classic's error codes.
constexpr uint64_t kTubaFailure = 11001;
constexpr uint64_t kViolaBadArgument = 95005;
constexpr uint64_t kViolaFailure = 92015;

void SetError(MsgType::HccErrorStack& stack, uint64_t code, const Status& error) {
  stack.set_version("1.1.3");
  MsgType::HccError& entry = *stack.add_errstack();
  entry.set_errcode(code);
  entry.set_errtext(MessageOf(error));
}

RpcTuba::ResGetTaskList AnswerTuba(const RpcTuba::ReqGetTaskList& request) {
  RpcTuba::ResGetTaskList reply;
  const StatusOr<std::string> list = FormatTaskList(ReadTasks(), {.sort_by = request.sort_by(),
                                                                  .reverse = request.reverse_sorting(),
                                                                  .hide_threads = request.hide_threads()});
  if (list.ok()) {
    reply.set_result(*list);
  } else {
    SetError(*reply.mutable_hccerrorstack(), kTubaFailure, list.status());
  }
  return reply;
}

RpcCello::ResCmdHandler AnswerViola(Node& node, const RpcCello::ReqCmdHandler& request) {
  RpcCello::ResCmdHandler reply;
  *reply.mutable_action() = request.action();
  const StatusOr<std::string> result = RunAction(node, request.action());
  reply.mutable_action()->set_action_result(result.value_or("Failed"));
  if (!result.ok()) {
    SetError(*reply.mutable_hccerrorstack(),
             absl::IsInvalidArgument(result.status()) ? kViolaBadArgument : kViolaFailure, result.status());
  }
  return reply;
}

template <class Request, class Body>
Method Typed(Body body) {
  return [body](const std::string& bytes) -> StatusOr<std::string> {
    Request request;
    if (!request.ParseFromString(bytes))
      return InvalidArgument("the request is no {}", request.GetTypeName());
    ASSIGN_OR_RETURN(const auto reply, body(request));
    return reply.SerializeAsString();
  };
}

}  // namespace

Status RunAgent(const Path& root) {
  signal(SIGPIPE, SIG_IGN);
  prctl(PR_SET_NAME, "tutti-guest");  // Images start it through the dynamic loader, whose name it would have.
  ASSIGN_OR_RETURN(const BootFacts boot, ReadBootFacts(root));
  Node node(root, boot);
  LogIfError(node.Resume(), "applying the stored configuration");
  return Serve(
      boot,
      {{agent::kConfigure,
        Typed<NodeConfig>([&](const NodeConfig& config) { return node.Configure(config); })},
       {agent::kGetState, Typed<Empty>([&](const Empty&) { return StatusOr<NodeState>(node.State()); })},
       {agent::kGetCounters, Typed<Empty>([&](const Empty&) { return ReadCounters(root); })},
       {agent::kGetHardware, Typed<Empty>([&](const Empty&) { return ReadHardware(root); })},
       {agent::kGetTaskList, Typed<RpcTuba::ReqGetTaskList>([](const RpcTuba::ReqGetTaskList& request) {
          return StatusOr<RpcTuba::ResGetTaskList>(AnswerTuba(request));
        })},
       {agent::kRegCmdHandler, Typed<RpcCello::ReqCmdHandler>([&](const RpcCello::ReqCmdHandler& request) {
          return StatusOr<RpcCello::ResCmdHandler>(AnswerViola(node, request));
        })}});
}

}  // namespace tutti::guest
