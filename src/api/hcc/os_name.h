#pragma once

#include <string>

#include "cloud/core/key.h"
#include "cloud/core/reader.h"
#include "tutti/v1/server.pb.h"

namespace tutti::api::hcc {

// Images of the project `default` are every group's, and go by their bare names.
inline std::string OsOf(const v1::Server& server) {
  const std::string& image = server.spec().image();
  const std::string common = std::string(core::kDefaultProject) + "/";
  return image.starts_with(common) ? image.substr(common.size()) : image;
}

// The other way round, as "PROJECT/NAME". A name in that form already is not looked up.
StatusOr<std::string> ImageForOs(core::Reader& reader, const std::string& project, const std::string& os);

}  // namespace tutti::api::hcc
