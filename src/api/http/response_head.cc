#include "api/http/response_head.h"

#include <algorithm>
#include <array>
#include <boost/beast/http/status.hpp>
#include <iterator>

#include "base/strings.h"

namespace tutti::http {

std::string FormatResponseHead(int status, const Fields& headers) {
  // Links carry their signature in the URL, and answers may hold secrets: neither may be passed on or kept.
  static constexpr std::array<std::pair<const char*, const char*>, 3> kDefaults = {{
      {"Cache-Control", "no-store"},
      {"Referrer-Policy", "no-referrer"},
      {"X-Content-Type-Options", "nosniff"},
  }};
  const std::string reason(boost::beast::http::obsolete_reason(boost::beast::http::int_to_status(status)));
  std::string head = fmt::format("HTTP/1.1 {} {}\r\n", status, reason);
  for (const auto& [name, value] : headers) {
    head += name + ": ";
    std::ranges::remove_copy_if(value, std::back_inserter(head), [](unsigned char c) { return c < ' '; });
    head += "\r\n";
  }
  for (const auto& standard : kDefaults) {
    const auto replaces = [&](const auto& given) { return ToLower(given.first) == ToLower(standard.first); };
    if (std::ranges::none_of(headers, replaces))
      head += fmt::format("{}: {}\r\n", standard.first, standard.second);
  }
  return head + "\r\n";
}

}  // namespace tutti::http
