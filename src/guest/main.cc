// tutti-guest: the agent on each node of a bare-metal server.
#include <cstdio>
#include <string_view>
#include <vector>

#include "base/log.h"
#include "base/version.h"
#include "guest/agent.h"

int main(int argc, char** argv) {
  const std::vector<std::string_view> arguments(argv + 1, argv + argc);
  const bool other_root = arguments.size() == 2 && arguments[0] == "--root";
  if (arguments.size() == 1 && arguments[0] == "--version") {
    fmt::print("tutti-guest {}\n", tutti::Version());
    return 0;
  }
  if (!arguments.empty() && !other_root) {
    fmt::print(stderr,
               "Usage: tutti-guest [--root FOLDER] | --version\n"
               "The agent of a node that Tutti has booted. It finds /etc, /sys and the like under FOLDER.\n");
    return 2;
  }
  tutti::LogIfError(tutti::guest::RunAgent(other_root ? arguments[1] : "/"), "tutti-guest");
  return 1;
}
