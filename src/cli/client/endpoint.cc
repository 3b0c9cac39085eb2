#include "cli/client/endpoint.h"

#include "base/address.h"
#include "base/files.h"
#include "base/sockets.h"
#include "base/strings.h"

namespace tutti::cli {
namespace {

constexpr std::string_view kDefaultPortSuffix = ":20180";

bool ConsumePrefix(std::string_view& text, std::string_view prefix) {
  if (!text.starts_with(prefix)) return false;
  text.remove_prefix(prefix.size());
  return true;
}

}  // namespace

StatusOr<DaemonAddress> DaemonAddress::Parse(std::string_view endpoint) {
  std::string_view rest = Trim(endpoint);
  if (ConsumePrefix(rest, "unix://") || ConsumePrefix(rest, "unix:") || rest.starts_with('/')) {
    while (rest.starts_with("//")) rest.remove_prefix(1);  // Or it would be read back as unix://.
    std::error_code error;
    const Path path = std::filesystem::absolute(rest, error);
    if (error) return InvalidArgument("the endpoint {} lacks the path of a socket", Quote(endpoint));
    return DaemonAddress{kSocket, path.native()};
  }
  const bool plaintext = ConsumePrefix(rest, "http://");
  ConsumePrefix(rest, "https://");
  if (rest.ends_with('/')) rest.remove_suffix(1);
  std::string place = ToLower(rest);
  if (place.find(':') == std::string::npos || place.ends_with(']')) place += kDefaultPortSuffix;
  const StatusOr<Endpoint> parsed = Endpoint::Parse(place);
  if (!parsed.ok() || place.find_first_of("/@ ") != std::string::npos || Printable(place) != place ||
      parsed->host == "unix") {
    return InvalidArgument("the endpoint is neither unix:PATH nor HOST:PORT");
  }
  if (plaintext && !IsLoopbackHost(parsed->host)) {
    return InvalidArgument("http:// is not encrypted, so it is only for loopback addresses; use {}", place);
  }
  return DaemonAddress{plaintext ? kPlaintext : kTls, parsed->ToString()};
}

std::string DaemonAddress::ToString() const {
  if (transport == kTls) return place;
  return (transport == kSocket ? "unix:" : "http://") + place;
}

}  // namespace tutti::cli
