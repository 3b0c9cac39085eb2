#pragma once

#include <string_view>

namespace tutti {

// The release, such as "0.1.0".
std::string_view Version();

// A serialised FileDescriptorSet of every API, with comments. Link the `descriptors` library to use it.
std::string_view EmbeddedDescriptorSet();

}  // namespace tutti
