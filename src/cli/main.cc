// tutti: the command-line client of the native API.
#include <unistd.h>

#include <iostream>

#include "cli/commands/commands.h"
#include "cli/frame/dispatch.h"

int main(int argc, char** argv) {
  tutti::cli::Surroundings surroundings{.out = std::cout,
                                        .err = std::cerr,
                                        .input_is_terminal = isatty(STDIN_FILENO) == 1,
                                        .errors_go_to_terminal = isatty(STDERR_FILENO) == 1,
                                        .dial = tutti::cli::DialGrpc};
  for (char** entry = environ; *entry != nullptr; ++entry) {
    const std::string_view pair = *entry;
    surroundings.variables.emplace(pair.substr(0, pair.find('=')), pair.substr(pair.find('=') + 1));
  }
  return tutti::cli::Dispatch(tutti::cli::AllEntries(), {argv + 1, argv + argc}, surroundings);
}
