// What the files of Violin share.
#pragma once

#include "api/hcc/service.h"
#include "hcc/violin.pb.h"
#include "tutti/v1/server.pb.h"

namespace tutti::api::hcc::violin {

inline constexpr uint64_t kOperationFailed = 102015;
inline constexpr uint64_t kNotStarted = 102043;
inline constexpr uint64_t kNoNodes = 102044;

// INVALID_ARGUMENT for a blank UUID.
StatusOr<v1::Server> ServerByUuid(core::Reader& reader, const std::string& uuid, v1::Role role = v1::VIEWER);

StatusOr<MsgType::Server> ShowServer(core::Reader& reader, const v1::Server& server);

// A gateway passes on the token of the user that it acts for. If that is one of Tutti's, the server's events
// name the account. The original gateway's own tokens cannot be checked, which the event then says.
Status NoteUser(core::Transaction& txn, const v1::Server& server, const std::string& token);

// A reply whose field `server` shows it.
template <class Response>
StatusOr<Response> ReplyWithServer(core::Reader& reader, const StatusOr<v1::Server>& server) {
  RETURN_IF_ERROR(server);
  Response response;
  ASSIGN_OR_RETURN(*response.mutable_server(), ShowServer(reader, *server));
  return response;
}

// The UUIDs in selectedNodes, which commas or white space divide.
std::vector<std::string> SplitSelectedNodes(std::string_view text);

void AddMembershipMethods(Service& service);
void AddPemMethods(Service& service);

}  // namespace tutti::api::hcc::violin
