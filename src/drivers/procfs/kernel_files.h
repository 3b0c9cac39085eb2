// The small text files of /proc and /sys. They come and go with what they describe, so a missing one is
// blank.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/files.h"
#include "base/strings.h"

namespace tutti::guest {

inline std::string ReadValue(const Path& path) { return std::string(Trim(ReadFile(path).value_or(""))); }

inline std::vector<std::string> NamesIn(const Path& folder) {
  return ListDirectory(folder).value_or(std::vector<std::string>());
}

// Zero if there is no such word.
inline int64_t NumberAt(const std::vector<std::string>& words, size_t index) {
  return index < words.size() ? ParseInt(words[index]).value_or(0) : 0;
}

// Each line's words, by its first word less any colon. That word is number 0.
inline std::map<std::string, std::vector<std::string>> ReadTable(const Path& path) {
  std::map<std::string, std::vector<std::string>> table;
  for (const std::string& line : Split(ReadValue(path), '\n')) {
    const std::vector<std::string> words = Words(line);
    if (!words.empty()) table.emplace(words[0].substr(0, words[0].find(':')), words);
  }
  return table;
}

inline std::string BootId() { return ReadValue("/proc/sys/kernel/random/boot_id"); }

}  // namespace tutti::guest
