#include "cloud/iscsi/boot.h"

#include "base/agent_contract.h"
#include "base/strings.h"
#include "tutti/v1/iscsi.pb.h"

namespace tutti::iscsi {

NodeCredentials CredentialsFor(const core::Sealer& sealer, std::string_view purpose_uid,
                               std::string_view node_uid) {
  std::string token = HexEncode(sealer.Sign(fmt::format("agent token\n{}\n{}", purpose_uid, node_uid)));
  return {fmt::format("{}:{}:{}", agent::kIqnPrefix, node_uid, agent::DigestOf(token)), std::move(token)};
}

StatusOr<std::string> BootScript(core::Reader& reader, const core::Key& target, std::string_view initiator,
                                 std::string_view volume) {
  ASSIGN_OR_RETURN(const v1::IscsiTarget found, reader.GetWithSecrets<v1::IscsiTarget>(target));
  for (const v1::Lun& lun : found.spec().luns()) {
    if (lun.volume() != volume) continue;
    // iPXE reads the LUN as hexadecimal. It tries again because the target may be restarting.
    return fmt::format(
        "#!ipxe\n"
        "set initiator-iqn {}\n"
        "set username {}\n"
        "set password {}\n"
        ":boot\n"
        "sanboot iscsi:{}:::{:x}:{} ||\n"
        "sleep 3\n"
        "goto boot\n",
        initiator, found.status().chap_user(), found.spec().chap_secret(), found.status().portal(),
        lun.number(), found.status().iqn());
  }
  return FailedPrecondition("{} does not export volume {}", target.ToString(), volume);
}

}  // namespace tutti::iscsi
