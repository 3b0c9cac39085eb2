// Runs qemu-img, which parses files that strangers wrote, as a user of its own with no network, limited
// memory, and no file but those that it is given as descriptors.
#pragma once

#include <google/protobuf/struct.pb.h>

#include <string>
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

// Runs a subcommand that prints JSON about `input`.
StatusOr<google::protobuf::Value> QueryQemuImg(std::vector<std::string> arguments, const OpenChain& input,
                                               const CancelToken& cancel = {});

// A member of a JSON object; an empty value if there is none.
const google::protobuf::Value& JsonMember(const google::protobuf::Value& object, const std::string& name);

}  // namespace tutti::images
