// Splits a command line. Global flags may stand anywhere on it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/frame/command.h"

namespace tutti::cli {

const std::vector<Flag>& GlobalFlags();

// Takes the first word that is neither a global flag nor the value of one out of `words`. There is none if
// another flag comes first.
std::optional<std::string> TakeCommandWord(std::vector<std::string>& words);

// Whether --help or -h comes before any "--".
bool AsksForHelp(const std::vector<std::string>& words);

// Reads the command's flags, the global flags and the operands. An error repeats no value and no operand,
// as one may be a secret in the wrong place.
StatusOr<Arguments> ParseArguments(const Command& command, std::vector<std::string> words);

}  // namespace tutti::cli
