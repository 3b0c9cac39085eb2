// A route's path, such as "/v1/projects/{project}/vms/{name}:stop".
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "api/http/message.h"

namespace tutti::rest {

// A request's path, cut up once to be tried against every template.
struct SplitPath {
  // Takes the path as it was sent: an encoded slash or colon is data, not a separator.
  explicit SplitPath(std::string_view raw_path);

  std::vector<std::string> segments;  // Decoded.
  std::string verb;                   // With its colon, or empty.
};

class PathTemplate {
 public:
  explicit PathTemplate(std::string_view pattern) : pattern_(pattern) {}

  // The value of each variable, or nothing if the path has another form.
  std::optional<http::Fields> Match(const SplitPath& path) const;

  // The dotted field paths between the braces.
  std::vector<std::string> Variables() const;

 private:
  SplitPath pattern_;
};

}  // namespace tutti::rest
