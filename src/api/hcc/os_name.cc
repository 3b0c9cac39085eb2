#include "api/hcc/os_name.h"

#include "base/strings.h"
#include "tutti/v1/storage.pb.h"

namespace tutti::api::hcc {

StatusOr<std::string> ImageForOs(core::Reader& reader, const std::string& project, const std::string& os) {
  if (os.find('/') != std::string::npos) return os;
  for (const std::string_view home : {std::string_view(project), core::kDefaultProject}) {
    ASSIGN_OR_RETURN(const auto image, reader.Find<v1::Image>(home, os));
    if (image) return fmt::format("{}/{}", home, os);
  }
  return NotFound("OS {} is no registered image; `tutti image list` shows those that are", Quote(os));
}

}  // namespace tutti::api::hcc
