// Finds the method that an HTTP request means: by a declared route, or by POST /package.Service/Method.
#pragma once

#include <string>
#include <vector>

#include "api/rest/path_template.h"
#include "api/transport/method_table.h"

namespace tutti::rest {

struct RouteMatch {
  const api::Method* method = nullptr;  // Null if nothing matches.
  std::string body_field;
  http::Fields variables;
  // Without a method: the verbs that the path does take.
  std::vector<std::string> other_verbs;
};

// The route that every method has.
api::Route PlainRouteOf(const api::Method& method);

class RouteTable {
 public:
  // Dies if a route names a field that its request lacks.
  explicit RouteTable(const api::MethodTable& methods);

  // A literal segment wins over a variable.
  RouteMatch Find(const http::Request& request) const;

 private:
  struct Entry {
    const api::Method* method;
    api::Route route;
    PathTemplate path;
  };

  void Add(const api::Method& method, const api::Route& route);

  std::vector<Entry> entries_;  // Those with fewer variables first.
};

}  // namespace tutti::rest
