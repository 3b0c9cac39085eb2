#include "cloud/storage/locations.h"

#include "base/strings.h"

namespace tutti::storage {

bool LooksLikeUrl(std::string_view text) { return text.find("://") != std::string_view::npos; }

bool IsFileUrl(std::string_view url) { return url.starts_with("file:"); }

Status NormaliseUrl(std::string& url, std::string_view field) {
  url = ReplaceAll(Trim(url), " ", "%20");
  if (url.empty()) return OkStatus();
  if (url.size() > 8192) return InvalidArgument("{} is longer than 8192 characters", field);
  const size_t colon = url.find("://");
  const std::string scheme = ToLower(url.substr(0, colon));
  if (colon == std::string::npos || (scheme != "http" && scheme != "https" && scheme != "file")) {
    return InvalidArgument("{} must begin with https://, http:// or file://", field);
  }
  url.replace(0, colon, scheme);
  const std::string_view rest = std::string_view(url).substr(colon + 3);
  const std::string_view authority = rest.substr(0, rest.find_first_of("/?#"));
  if (authority.find('@') != std::string_view::npos) {
    return InvalidArgument(
        "{} holds a user name or password, which every member of the project could read; "
        "use a signed link, or upload the file",
        field);
  }
  if (Printable(url) != url || authority.empty() != IsFileUrl(url) || rest.empty()) {
    return InvalidArgument("{} {} is not like https://HOST/PATH or file:///PATH", field, Quote(url));
  }
  return OkStatus();
}

Status NormaliseChecksum(std::string& checksum) {
  const std::vector<std::string> words = Words(ReplaceAll(ToLower(checksum), ":", " "));
  if (words.empty()) {
    checksum.clear();
    return OkStatus();
  }
  const bool named = words.size() > 1 && words[0].starts_with("sha");
  const std::string& hex = words[named ? 1 : 0];
  const std::string algorithm = fmt::format("sha{}", hex.size() * 4);
  if ((hex.size() != 64 && hex.size() != 128) || !HexDecode(hex) ||
      (named && ReplaceAll(words[0], "-", "") != algorithm)) {
    return InvalidArgument("checksum {} must be sha256: and 64 hexadecimal digits, or sha512: and 128",
                           Quote(checksum));
  }
  checksum = algorithm + ":" + hex;
  return OkStatus();
}

}  // namespace tutti::storage
