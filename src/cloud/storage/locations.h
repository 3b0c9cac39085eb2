// URLs and checksums as people type and paste them.
#pragma once

#include <string>

#include "base/status.h"

namespace tutti::storage {

// Whether the text is meant as a URL rather than as a name.
bool LooksLikeUrl(std::string_view text);
bool IsFileUrl(std::string_view url);

// Each checks the text and rewrites it in its one stored form. A blank one stays blank.
Status NormaliseUrl(std::string& url, std::string_view field);
// "sha256:HEX" or "sha512:HEX" in lower case. Takes bare digits, and a whole line of sha256sum's output.
Status NormaliseChecksum(std::string& checksum);

// For a message with url, checksum and checksum_url.
template <class Message>
Status NormaliseLocation(Message& location) {
  RETURN_IF_ERROR(NormaliseUrl(*location.mutable_url(), "url"));
  RETURN_IF_ERROR(NormaliseUrl(*location.mutable_checksum_url(), "checksum_url"));
  RETURN_IF_ERROR(NormaliseChecksum(*location.mutable_checksum()));
  if (location.checksum().empty() || location.checksum_url().empty()) return OkStatus();
  return InvalidArgument("give checksum or checksum_url, not both");
}

}  // namespace tutti::storage
