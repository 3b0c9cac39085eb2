#include "base/interface_name.h"

#include <net/if.h>

#include <algorithm>

#include "base/strings.h"

namespace tutti {

Status CheckInterfaceName(std::string_view name) {
  const auto forbidden = [](char c) { return c <= ' ' || c > '~' || c == '/' || c == ':'; };
  if (name.empty() || name.size() >= IFNAMSIZ || std::ranges::any_of(name, forbidden)) {
    return InvalidArgument("{} is not the name of a network device, such as br0", Quote(name));
  }
  return OkStatus();
}

}  // namespace tutti
