#include "api/hcc/metadata.h"

#include <algorithm>
#include <cctype>

#include "base/strings.h"

namespace tutti::api::hcc {

std::string AnnotationOf(const v1::Metadata& metadata, const char* key, const std::string& otherwise) {
  const auto found = metadata.annotations().find(key);
  return found == metadata.annotations().end() ? otherwise : found->second;
}

std::string ShownName(const v1::Metadata& metadata) {
  return metadata.display_name().empty() ? metadata.name() : metadata.display_name();
}

std::string NativeNameFrom(std::string_view text, size_t longest) {
  std::string spaced(text.substr(0, longest));
  const auto separates = [](unsigned char letter) { return std::isalnum(letter) == 0; };
  std::ranges::replace_if(spaced, separates, ' ');
  return Join(Words(spaced), "-");
}

}  // namespace tutti::api::hcc
