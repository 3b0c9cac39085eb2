// How one field looks as a flag, and what the words after that flag stand for.
#pragma once

#include <string>
#include <vector>

#include "cli/frame/command.h"
#include "cli/schema/schema.h"

namespace tutti::cli {

// --size for size_bytes, --volume for volumes, --password-file for a secret password.
Flag FlagFor(const Field& field);

// The values for AssignValue. Bytes and secrets come from the file that was named, SSH keys from a file or
// the text itself, and a list of single words may be joined by commas.
StatusOr<std::vector<std::string>> ValuesFor(const Field& field, const std::vector<std::string>& typed);

inline bool HoldsSshKeys(const Field& field) { return field.name() == "ssh_keys"; }

}  // namespace tutti::cli
