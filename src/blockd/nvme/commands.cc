#include "blockd/nvme/commands.h"

#include <fmt/format.h>

#include <map>

namespace tutti::blockd::nvme {

std::string Describe(Outcome outcome) {
  static const std::map<Outcome, std::string_view> kNames = {
      {kInvalidOpcode, "invalid opcode"},
      {kInvalidField, "invalid field"},
      {kInternalError, "internal error"},
      {kInvalidNamespace, "invalid namespace"},
      {kSequenceError, "command out of sequence"},
      {kTransientTransportError, "data digest error"},
      {kIncompatibleFormat, "incompatible format"},
      {kControllerBusy, "no controller is free"},
      {kInvalidConnectParameter, "invalid parameter"},
      {kInvalidHost, "host not allowed"},
  };
  const std::string number = fmt::format("status {:#05x}", uint16_t{outcome});
  return kNames.contains(outcome) ? fmt::format("{} ({})", number, kNames.at(outcome)) : number;
}

}  // namespace tutti::blockd::nvme
