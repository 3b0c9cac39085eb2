// Piccolo's WriteServerAction and WriteServerAlarm. A token in the request names the user that the event is
// put down to; the caller and that user must both be editors of the server.
#include "api/hcc/monitoring/methods.h"
#include "api/hcc/service.h"
#include "base/strings.h"
#include "cloud/iam/tokens.h"
#include "cloud/servers/lookup.h"
#include "hcc/piccolo.pb.h"

namespace tutti::api::hcc {
namespace {

constexpr std::string_view kTokenMark = "!ViolinToken!";
constexpr std::string_view kAutoScaleReason = "AutoScale Triggered";
constexpr std::string_view kAutoScaleOff = "Turn Off AutoScale";

// A request, understood.
struct LogEntry {
  std::string token;  // Blank for the caller.
  Status validity;
  std::function<Status(core::Transaction&, const core::Key& server)> write;
};

LogEntry EntryOf(const RpcPiccolo::ReqWriteServerAction& request, const core::Caller& caller,
                 monitoring::ServerLog& log) {
  const MsgType::ServerAction& action = request.server_action();
  LogEntry entry{.token = action.token(),
                 .write = [&log, action](core::Transaction& txn, const core::Key& server) {
                   return log.AddAction(txn, server, action.action(), action.result(), action.err_str());
                 }};
  if (Trim(action.action()).empty()) entry.validity = InvalidArgument("server_action.action is missing");
  if (action.token().empty() && caller.token.empty()) {
    entry.validity = InvalidArgument("server_action.token is missing; it names the user who acted");
  }
  return entry;
}

LogEntry EntryOf(const RpcPiccolo::ReqWriteServerAlarm& request, const core::Caller& /*caller*/,
                 monitoring::ServerLog& log) {
  const std::string& reason = request.server_alarm().reason();
  const AlarmDetail sent = SplitAlarmDetail(request.server_alarm().detail());
  LogEntry entry{
      .write = [&log, reason, detail = sent.text](core::Transaction& txn, const core::Key& server) {
        if (detail == kAutoScaleOff) return log.Clear(txn, server, kAutoScaleReason);
        return reason == kAutoScaleReason ? log.Raise(txn, server, reason, detail)
                                          : log.AddAlarm(txn, server, reason, detail);
      }};
  entry.token = sent.token;
  if (Trim(reason).empty() && Trim(sent.text).empty()) {
    entry.validity = InvalidArgument("server_alarm has neither a reason nor a detail");
  }
  return entry;
}

Status SubmitEntry(core::Cloud& cloud, const core::Caller& caller, const std::string& uuid,
                   const LogEntry& entry, std::function<void(Status)> done) {
  if (uuid.empty()) return InvalidArgument("serverUUID is missing");
  core::Reader reader(cloud, caller);
  RETURN_IF_ERROR(servers::GetServerByUid(reader, uuid, v1::EDITOR));
  RETURN_IF_ERROR(entry.validity);
  ASSIGN_OR_RETURN(
      core::Caller author,
      entry.token.empty() ? caller : Annotate(iam::Authenticate(reader, entry.token), "the request's token"));
  author.peer = caller.peer;
  author.method = caller.method;
  const auto rule = [uuid, write = entry.write](core::Transaction& txn) -> Status {
    ASSIGN_OR_RETURN(const v1::Server server, servers::GetServerByUid(txn, uuid, v1::EDITOR));
    return write(txn, core::KeyOf(server));
  };
  cloud.Submit(std::move(author), rule, std::move(done));
  return OkStatus();
}

template <class Request, class Response>
void AddLogMethod(MethodTable& table, std::string_view name, monitoring::ServerLog& log) {
  const auto handler = [&cloud = table.cloud(), &log](const std::shared_ptr<Call>& call,
                                                      const Request& request) {
    const auto answer = [call](const Status& status) {
      Response response;
      response.set_result("Success");
      status.ok() ? call->Reply(response) : call->Finish(status);
    };
    const Status submitted = SubmitEntry(cloud, call->caller(), request.serveruuid(),
                                         EntryOf(request, call->caller(), log), answer);
    if (!submitted.ok()) answer(submitted);
  };
  Service(table, "RpcPiccolo.Piccolo", kPiccolo).Async<Request>(name, Permission::kEditor, handler);
}

}  // namespace

AlarmDetail SplitAlarmDetail(const std::string& sent) {
  const size_t mark = sent.find(kTokenMark);
  if (mark == std::string::npos) return {sent, ""};
  return {sent.substr(0, mark), sent.substr(mark + kTokenMark.size())};
}

void AddServerLogMethods(MethodTable& table, monitoring::ServerLog& log) {
  AddLogMethod<RpcPiccolo::ReqWriteServerAction, RpcPiccolo::ResWriteServerAction>(table, "WriteServerAction",
                                                                                   log);
  AddLogMethod<RpcPiccolo::ReqWriteServerAlarm, RpcPiccolo::ResWriteServerAlarm>(table, "WriteServerAlarm",
                                                                                 log);
}

}  // namespace tutti::api::hcc
