// What --help prints.
#pragma once

#include <string>
#include <vector>

#include "cli/frame/command.h"

namespace tutti::cli {

std::string ProgramHelp(const std::vector<Entry>& entries);

// `entries` are those of one noun.
std::string NounHelp(const std::vector<Entry>& entries);

std::string CommandHelp(const Entry& entry, const Command& command);

// "tutti vm stop".
std::string NameOf(const Entry& entry);

}  // namespace tutti::cli
