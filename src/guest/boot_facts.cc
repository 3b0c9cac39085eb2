#include "guest/boot_facts.h"

#include "base/agent_contract.h"
#include "drivers/procfs/kernel_files.h"

namespace tutti::guest {

StatusOr<BootFacts> ReadBootFacts(const Path& root) {
  const Path table = root / "sys/firmware/ibft";
  BootFacts facts{.initiator = ReadValue(table / "initiator/initiator-name"),
                  .target = ReadValue(table / "target0/target-name")};
  if (!facts.initiator.starts_with(agent::kIqnPrefix)) {
    return FailedPrecondition("this machine was not booted by Tutti: {} names no initiator of its",
                              table.native());
  }
  facts.token_digest = facts.initiator.substr(facts.initiator.rfind(':') + 1);
  ASSIGN_OR_RETURN(facts.address, IpAddress::Parse(ReadValue(table / "ethernet0/ip-addr")));
  ASSIGN_OR_RETURN(facts.portal, IpAddress::Parse(ReadValue(table / "target0/ip-addr")));
  // The kernel prints the LUN's eight bytes in hexadecimal without padding: LUN 26 is "01a000000".
  const std::string lun = ReadValue(table / "target0/lun");
  if (lun.size() < 8) return DataLoss("the iBFT's LUN {} is unreadable", Quote(lun));
  facts.root_lun = static_cast<int>(std::strtol(lun.substr(0, lun.size() - 6).c_str(), nullptr, 16));
  return facts;
}

}  // namespace tutti::guest
