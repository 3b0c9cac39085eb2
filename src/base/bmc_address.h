#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "base/status.h"

namespace tutti {

// Where a machine's management controller answers: "ipmi://HOST:PORT", "https://HOST/redfish/v1/Systems/1",
// or a bare "HOST[:PORT]" that leaves the protocol open.
struct BmcAddress {
  enum class Protocol { kAny, kIpmi, kHttps, kHttp };

  // Also takes redfish:// for https://, and an IPv6 address with or without brackets.
  static StatusOr<BmcAddress> Parse(std::string_view text);

  std::string ToString() const;
  // "HOST[:PORT]", with brackets around an IPv6 address.
  std::string Authority() const;
  // The same text for every way of naming one machine's controller, whatever the protocol.
  std::string Place() const { return Authority() + system; }

  Protocol protocol = Protocol::kAny;
  std::string host;
  uint16_t port = 0;   // 0 is the protocol's own.
  std::string system;  // The path of a Redfish system. Blank is the only one.
};

}  // namespace tutti
