#include "api/hcc/billing/billing.h"
#include "api/transport/slow_query.h"
#include "hcc/horn.pb.h"

namespace tutti::api::hcc {

void AddHornMethods(MethodTable& table, ThreadPool& threads, secrets::DatabasePassword& password) {
  using Reply = RpcHorn::ResGetMYSQLDEncryptedPassword;
  const auto fetch = [&password](core::Reader& reader, const MsgType::Empty& /*request*/) -> StatusOr<Reply> {
    Reply reply;
    ASSIGN_OR_RETURN(*reply.mutable_encryptedpassword(), password.Encrypted(reader.caller()));
    return reply;
  };
  // The reply has no error stack, so a failure is a gRPC status.
  table.Async<MsgType::Empty>("RpcHorn.Horn.GetMYSQLDEncryptedPassword", Permission::kAdministrator,
                              SlowQuery(table.cloud(), threads, fetch));
}

}  // namespace tutti::api::hcc
