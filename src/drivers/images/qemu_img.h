// Runs qemu-img, which parses files that strangers wrote, as a user of its own with no network, limited
// memory, and no file but those that it is given as descriptors.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/process.h"
#include "drivers/images/disks.h"

namespace tutti::images {

// A chain whose files are open, ready to be handed to qemu-img.
struct OpenChain {
  static StatusOr<OpenChain> Open(const Chain& chain);

  std::vector<Fd> files;
  // qemu-img's name for the whole disk.
  std::string name;
};

// qemu-img's name for a chain of these formats whose files are its descriptors 3, 4, ...
std::string ChainName(const std::vector<std::string>& formats);

// qemu-img's name for the file that it writes, which comes after `inputs` others.
std::string OutputName(size_t inputs);

// The confined command. `arguments` leave out the program's name.
Command QemuImgCommand(const std::vector<std::string>& arguments, std::vector<int> fds);

// Runs it over `input`, and lets it write to `output_fd` unless that is -1. Returns what it printed,
// if it ends with 0 or `harmless_status`.
StatusOr<std::string> RunQemuImg(const std::vector<std::string>& arguments, const OpenChain& input,
                                 int output_fd = -1, const RunOptions& options = {}, int harmless_status = 0);

// Runs a subcommand that can print JSON about `input`, and returns that. An image may have taken qemu-img
// over, so read it only through base/json.h.
StatusOr<std::string> QueryQemuImg(std::vector<std::string> arguments, const OpenChain& input,
                                   const CancelToken& cancel = {});

// The last whole percentage in a piece of what the option -p prints: "(12.34/100%)", again and again.
std::optional<int> ParsePercentage(std::string_view printed);

}  // namespace tutti::images
