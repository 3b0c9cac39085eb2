#include "api/rest/route_table.h"

#include <algorithm>

#include "api/rest/fields.h"
#include "base/log.h"

namespace tutti::rest {

api::Route PlainRouteOf(const api::Method& method) { return {"POST", method.path(), "*"}; }

RouteTable::RouteTable(const api::MethodTable& methods) {
  for (const auto& [path, method] : methods.all()) {
    for (const api::Route& route : method.routes) Add(method, route);
    Add(method, PlainRouteOf(method));
  }
  std::ranges::stable_sort(entries_, {}, [](const Entry& entry) { return entry.path.Variables().size(); });
}

void RouteTable::Add(const api::Method& method, const api::Route& route) {
  const Descriptor& request = *method.descriptor->input_type();
  const PathTemplate path(route.path);
  for (const std::string& variable : path.Variables()) {
    if (FindFieldPath(request, variable) == nullptr)
      Die(fmt::format("{} has no field {}", route.path, variable));
  }
  if (!route.body.empty() && route.body != "*") {
    const FieldDescriptor* body = request.FindFieldByName(route.body);
    if (body == nullptr || body->is_repeated() || ObjectTypeOf(*body) == nullptr) {
      Die(fmt::format("{} cannot be the body of {}", route.body, route.path));
    }
  }
  entries_.push_back({&method, route, path});
}

RouteMatch RouteTable::Find(const http::Request& request) const {
  const SplitPath path(request.raw_path);
  RouteMatch match;
  for (const Entry& entry : entries_) {
    std::optional<http::Fields> variables = entry.path.Match(path);
    if (!variables) continue;
    if (entry.route.verb == request.method)
      return {entry.method, entry.route.body, *std::move(variables), {}};
    match.other_verbs.push_back(entry.route.verb);
  }
  return match;
}

}  // namespace tutti::rest
