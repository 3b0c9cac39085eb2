// The forms of settings that are more than a number or a word. An error does not name the flag.
#pragma once

#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/address.h"
#include "base/files.h"
#include "base/status.h"

namespace tutti::daemon {

// NAME=LIMIT, several to a setting if commas part them. A limit of bytes may have a unit.
StatusOr<std::map<std::string, int64_t>> ParseLimits(const std::vector<std::string>& settings);

// NAME=FOLDER, each name once and each folder absolute.
StatusOr<std::map<std::string, Path>> ParseNamedFolders(const std::vector<std::string>& settings);

// NAME=FILE, with the name in lower case.
StatusOr<std::pair<std::string, Path>> ParseNamedFile(const std::string& setting);

// With a prefix from /`shortest` to /`longest`.
StatusOr<Cidr> ParseIpv4Range(std::string_view text, int shortest, int longest);

struct OwnAddress {
  // IP or IP:PORT, but no wildcard: others must be able to reach it.
  static StatusOr<OwnAddress> Parse(std::string_view text, uint16_t usual_port);

  IpAddress ip;
  uint16_t port = 0;
};

}  // namespace tutti::daemon
