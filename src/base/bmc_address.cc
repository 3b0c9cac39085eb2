#include "base/bmc_address.h"

#include <algorithm>
#include <array>
#include <cctype>

#include "base/address.h"
#include "base/strings.h"

namespace tutti {
namespace {

struct BmcScheme {
  std::string_view prefix;
  BmcAddress::Protocol protocol;
  uint16_t port;
};

constexpr std::array<BmcScheme, 4> kBmcSchemes = {{{"ipmi://", BmcAddress::Protocol::kIpmi, 623},
                                                   {"https://", BmcAddress::Protocol::kHttps, 443},
                                                   {"redfish://", BmcAddress::Protocol::kHttps, 443},
                                                   {"http://", BmcAddress::Protocol::kHttp, 80}}};

bool HasOnlyAlphanumericsAnd(std::string_view text, std::string_view others) {
  return std::ranges::all_of(text, [&](unsigned char c) {
    return std::isalnum(c) != 0 || others.find(static_cast<char>(c)) != others.npos;
  });
}

Status ParseBmcAuthority(std::string_view text, BmcAddress& address) {
  if (text.starts_with('[') && text.ends_with(']')) text = text.substr(1, text.size() - 2);
  address.host = ToLower(text);
  if (text.find(':') != text.npos && !IpAddress::Parse(text).ok()) {
    ASSIGN_OR_RETURN(const Endpoint endpoint, Endpoint::Parse(text));
    if (endpoint.port == 0) return InvalidArgument("{} has the port 0", Quote(text));
    address.host = ToLower(endpoint.host);
    address.port = endpoint.port;
  }
  const std::string& host = address.host;
  if (const StatusOr<IpAddress> ip = IpAddress::Parse(host); ip.ok()) {
    address.host = ip->ToString();
    return OkStatus();
  }
  const bool numeric = host.find_first_not_of("0123456789.") == host.npos;
  if (numeric || host.size() > 253 || host.starts_with('-') || !HasOnlyAlphanumericsAnd(host, ".-")) {
    return InvalidArgument("{} is neither an IP address nor a host name", Quote(host));
  }
  return OkStatus();
}

}  // namespace

StatusOr<BmcAddress> BmcAddress::Parse(std::string_view text) {
  text = Trim(text);
  // Not quoted, as it may hold a password.
  if (text.find('@') != text.npos)
    return InvalidArgument("the user and the password do not go in the address");
  BmcAddress address;
  uint16_t usual_port = 0;
  if (const size_t end = text.find("://"); end != text.npos) {
    const std::string prefix = ToLower(text.substr(0, end + 3));
    const auto* const scheme = std::ranges::find(kBmcSchemes, std::string_view(prefix), &BmcScheme::prefix);
    if (scheme == kBmcSchemes.end())
      return InvalidArgument("{} is not supported; use ipmi:// or https://", Quote(prefix));
    address.protocol = scheme->protocol;
    usual_port = scheme->port;
    text.remove_prefix(prefix.size());
  }
  while (text.ends_with('/')) text.remove_suffix(1);
  const size_t slash = std::min(text.find('/'), text.size());
  RETURN_IF_ERROR(ParseBmcAuthority(text.substr(0, slash), address));
  if (address.port == usual_port) address.port = 0;

  const std::string_view path = text.substr(slash);
  const bool redfish = address.protocol == Protocol::kHttps || address.protocol == Protocol::kHttp;
  if (path.empty() || (redfish && path == "/redfish/v1")) return address;
  if (!redfish || !path.starts_with("/redfish/v1/") || !HasOnlyAlphanumericsAnd(path, "/.-_:%")) {
    return InvalidArgument(
        "{} cannot follow the host; only https:// takes a path, such as /redfish/v1/Systems/1", Quote(path));
  }
  address.system = path;
  return address;
}

std::string BmcAddress::Authority() const {
  const std::string bracketed = host.find(':') == host.npos ? host : "[" + host + "]";
  return port == 0 ? bracketed : fmt::format("{}:{}", bracketed, port);
}

std::string BmcAddress::ToString() const {
  const auto* const scheme = std::ranges::find(kBmcSchemes, protocol, &BmcScheme::protocol);
  return std::string(scheme == kBmcSchemes.end() ? "" : scheme->prefix) + Place();
}

}  // namespace tutti
