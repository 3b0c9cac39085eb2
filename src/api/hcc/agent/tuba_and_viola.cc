#include "api/hcc/agent/tuba_and_viola.h"

#include "api/hcc/agent/call_limit.h"
#include "api/hcc/agent/key_scope.h"
#include "api/hcc/service.h"
#include "api/transport/read_only.h"
#include "api/transport/slow_query.h"
#include "cloud/servers/lookup.h"
#include "cloud/servers/servers.h"
#include "hcc/tuba.pb.h"
#include "hcc/viola.pb.h"

namespace tutti::api::hcc {
namespace {

constexpr Duration kLeaderPatience = 30s;
constexpr uint64_t kViolaFailed = 92015;

struct LeaderLink {
  agent::Agents& agents;
  std::shared_ptr<AgentCallLimit> limit;
};

// Command lines can hold secrets, so even the task list is for editors, as a guest's console is.
StatusOr<v1::Server> ServerNamed(core::Reader& reader, const std::string& uuid) {
  if (uuid.empty())
    return InvalidArgument("the metadata key tutti-server is missing; give it a server's UUID");
  return servers::GetServerByUid(reader, uuid, v1::EDITOR);
}

template <class Response>
StatusOr<Response> AskLeader(const LeaderLink& link, core::Reader& reader, const v1::Server& server,
                             const char* method, const Message& request) {
  ASSIGN_OR_RETURN(const agent::NodeEndpoint leader, servers::AccessTo(reader, server));
  if (server.status().state() == v1::Server::STOPPED ||
      servers::LeaderOf(server)->stage() != servers::Member::JOINED) {
    return Unavailable("the leader of server {} is not running", server.metadata().name());
  }
  Response response;
  const auto ask = [&] { return link.agents.Call(leader, method, request, response, kLeaderPatience); };
  RETURN_IF_ERROR(link.limit->Run(server.metadata().project(), ask));
  if (!response.has_hccerrorstack()) return response;
  // The node is its tenant's, and a code that it made up could crash this API's clients.
  const auto& errors = response.hccerrorstack().errstack();
  if (errors.empty()) return Internal("the leader's agent failed and gave no cause");
  const std::string cause = Abbreviate(errors[0].errtext(), 1000);
  return errors[0].errcode() == kViola.bad_argument ? InvalidArgument("{}", cause)
                                                    : FailedPrecondition("{}", cause);
}

StatusOr<RpcTuba::ResGetTaskList> GetTaskList(const LeaderLink& link, core::Reader& reader, const Call& call,
                                              const RpcTuba::ReqGetTaskList& request) {
  ASSIGN_OR_RETURN(const v1::Server server, ServerNamed(reader, call.named_server()));
  return AskLeader<RpcTuba::ResGetTaskList>(link, reader, server, agent::kGetTaskList, request);
}

StatusOr<RpcCello::ResCmdHandler> RegCmdHandler(const LeaderLink& link, core::Reader& reader,
                                                const Call& call, const RpcCello::ReqCmdHandler& request) {
  const MsgType::HccAction& asked = request.action().hcc_action();
  ASSIGN_OR_RETURN(
      const v1::Server server,
      ServerNamed(reader, call.named_server().empty() ? asked.serveruuid() : call.named_server()));
  MsgType::Action success;
  success.set_action_result("Running");
  RETURN_IF_ERROR(CheckReadOnly(request.action(), success, {"normal_action", "action_result"}));
  const std::string area = ToLower(asked.action_area());
  if (area == "authkeys") RETURN_IF_ERROR(CheckCoversEveryNode(asked, server));
  ASSIGN_OR_RETURN(auto response,
                   AskLeader<RpcCello::ResCmdHandler>(link, reader, server, agent::kRegCmdHandler, request));
  const std::string verb = ToLower(asked.action_class());
  if (verb == "status") return response;
  RETURN_IF_ERROR(reader.cloud().Commit(reader.caller(), [&](core::Transaction& txn) {
    txn.Audit(core::KeyOf(server), "action",
              Abbreviate(fmt::format("viola / {} {}: Success", area, verb), 100));
    if (area != "authkeys") return OkStatus();
    // The result is the new private key, which GetPemKey hands out. A blank one would ask for another.
    return servers::Rekey(txn, core::KeyOf(server), response.action().action_result() + "\n").status();
  }));
  response.mutable_action()->set_action_result(success.action_result());
  return response;
}

}  // namespace

void AddTubaAndViola(MethodTable& table, agent::Agents& agents, ThreadPool& waiters) {
  const LeaderLink link{agents, std::make_shared<AgentCallLimit>()};
  Service(table, "RpcTuba.Tuba", kTuba)
      .Async<RpcTuba::ReqGetTaskList>("GetTaskList", Permission::kEditor,
                                      SlowQuery(table.cloud(), waiters, std::bind_front(GetTaskList, link)));
  Service(table, "RpcCello.Viola", kViola)
      .Async<RpcCello::ReqCmdHandler>("RegCmdHandler", Permission::kEditor,
                                      SlowQuery(table.cloud(), waiters, std::bind_front(RegCmdHandler, link)),
                                      {.conflict = kViolaFailed, .unreachable = kViolaFailed});
}

}  // namespace tutti::api::hcc
