// What HCloud-Classic has and Tutti has no field for is kept in a resource's metadata.
#pragma once

#include <string>
#include <string_view>

#include "tutti/v1/common.pb.h"

namespace tutti::api::hcc {

inline constexpr const char* kDescriptionAnnotation = "hcc/description";
inline constexpr const char* kUserAnnotation = "hcc/user";

std::string AnnotationOf(const v1::Metadata& metadata, const char* key, const std::string& otherwise = {});

// Its display name, or else its name.
std::string ShownName(const v1::Metadata& metadata);

// This API's names are any text. Joins the letters and digits among the first `longest` bytes into a native
// name, which is blank if there are none.
std::string NativeNameFrom(std::string_view text, size_t longest);

}  // namespace tutti::api::hcc
