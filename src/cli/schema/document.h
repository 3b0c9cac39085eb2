// Reads a resource from YAML or JSON. The schema gives each value its type, so "name: no" and "name: 007"
// are strings and "size_bytes: 10G" is a number. Errors give the line and the field.
#pragma once

#include <string>
#include <vector>

#include "base/status.h"
#include "cli/schema/schema.h"

namespace tutti::cli {

// Sets the fields of `resource` that the text names, and returns their paths, such as "spec.cores".
// A status is skipped, so that what `get` printed can be read again.
StatusOr<std::vector<std::string>> ReadDocument(const std::string& text, pb::Message& resource);

}  // namespace tutti::cli
