#include "api/hcc/billing/billing.h"
#include "hcc/horn.pb.h"

namespace tutti::api::hcc {

void AddHornMethods(MethodTable& table, secrets::DatabasePassword& password) {
  using Reply = RpcHorn::ResGetMYSQLDEncryptedPassword;
  // The reply has no error stack, so a failure is a gRPC status.
  table.Query<MsgType::Empty>(
      "RpcHorn.Horn.GetMYSQLDEncryptedPassword", Permission::kAdministrator,
      [&password](core::Reader& reader, const MsgType::Empty& /*request*/) -> StatusOr<Reply> {
        Reply reply;
        ASSIGN_OR_RETURN(*reply.mutable_encryptedpassword(), password.Encrypted(reader.caller()));
        return reply;
      });
}

}  // namespace tutti::api::hcc
