#include "api/rest/path_template.h"

#include "base/strings.h"

namespace tutti::rest {
namespace {

std::optional<std::string> VariableIn(const std::string& segment) {
  if (!segment.starts_with('{')) return std::nullopt;
  return segment.substr(1, segment.size() - 2);
}

}  // namespace

SplitPath::SplitPath(std::string_view raw_path) {
  const size_t last = raw_path.find_last_of("/:");
  if (last != std::string_view::npos && raw_path[last] == ':') {
    verb = raw_path.substr(last);
    raw_path.remove_suffix(verb.size());
  }
  segments = Split(raw_path, '/');
  for (std::string& segment : segments) segment = UrlDecode(segment).value_or(segment);
}

std::optional<http::Fields> PathTemplate::Match(const SplitPath& path) const {
  if (path.segments.size() != pattern_.segments.size() || path.verb != pattern_.verb) return std::nullopt;
  http::Fields values;
  for (size_t i = 0; i < path.segments.size(); ++i) {
    const std::string& given = path.segments[i];
    const std::optional<std::string> variable = VariableIn(pattern_.segments[i]);
    if (variable ? given.empty() : given != pattern_.segments[i]) return std::nullopt;
    if (variable) values.emplace_back(*variable, given);
  }
  return values;
}

std::vector<std::string> PathTemplate::Variables() const {
  std::vector<std::string> variables;
  for (const std::string& segment : pattern_.segments) {
    if (std::optional<std::string> variable = VariableIn(segment)) variables.push_back(*variable);
  }
  return variables;
}

}  // namespace tutti::rest
