#pragma once

#include <string>
#include <vector>

#include "cli/frame/command.h"
#include "cli/frame/session.h"

namespace tutti::cli {

// Runs the command that `words` name, or shows help. Returns the exit status: 0, 1 if the command failed, or
// 2 if the line was not understood.
int Dispatch(const std::vector<Entry>& entries, std::vector<std::string> words,
             const Surroundings& surroundings);

}  // namespace tutti::cli
