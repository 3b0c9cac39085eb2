#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"

namespace tutti {

// Reads OpenSSH public keys as people paste them: one or several, with comments, blank lines, any line
// ends, or in the block form that PuTTY saves. Returns one clean line, "type base64 [comment]", for each.
// An error never repeats the text, which may be a private key.
StatusOr<std::vector<std::string>> ParseSshPublicKeys(std::string_view text);

// ParseSshPublicKeys over a list, such as a repeated field, which is replaced by the distinct clean lines.
template <class List>
Status NormalizeSshPublicKeys(List& keys) {
  ASSIGN_OR_RETURN(const std::vector<std::string> clean, [&]() -> StatusOr<std::vector<std::string>> {
    std::string all;
    for (const std::string& key : keys) all.append(key).append("\n");
    if (keys.empty()) return std::vector<std::string>();
    return ParseSshPublicKeys(all);
  }());
  keys = List(clean.begin(), clean.end());
  return OkStatus();
}

}  // namespace tutti
