// Registers the methods of one HCloud-Classic service. A handler is written as for any other API and returns
// a Status; every failure but UNAUTHENTICATED then goes out as an error stack.
//
//   Service flute(table, "RpcFlute.Flute", kFlute);
//   flute.Query<RpcFlute::ReqGetNode>("GetNode", Permission::kSignedIn, GetNode);
//   flute.Mutation<RpcFlute::ReqDeleteNode>("DeleteNode", Permission::kAdministrator, DeleteNode,
//                                           {.not_found = 45008});
#pragma once

#include "api/hcc/errors.h"
#include "api/transport/method_table.h"

namespace tutti::api::hcc {

// Needed only while registering. See MethodTable for the three kinds of handler. `codes` replace the module's
// for one method.
class Service {
 public:
  Service(MethodTable& table, std::string name, const ErrorCodes& module)
      : table_(table), name_(std::move(name)), module_(module) {}

  template <class Request, class Body>
  Method& Query(std::string_view method, Permission permission, Body body, const ErrorCodes& codes = {}) {
    return Stacked(table_.Query<Request>(FullName(method), permission, std::move(body)), codes);
  }

  template <class Request, class Body>
  Method& Mutation(std::string_view method, Permission permission, Body rule, const ErrorCodes& codes = {}) {
    return Stacked(table_.Mutation<Request>(FullName(method), permission, std::move(rule)), codes);
  }

  template <class Request, class Body>
  Method& Async(std::string_view method, Permission permission, Body handler, const ErrorCodes& codes = {}) {
    return Stacked(table_.Async<Request>(FullName(method), permission, std::move(handler)), codes);
  }

 private:
  std::string FullName(std::string_view method) const { return fmt::format("{}.{}", name_, method); }
  Method& Stacked(Method& method, const ErrorCodes& codes) const;

  MethodTable& table_;
  const std::string name_;
  const ErrorCodes module_;
};

}  // namespace tutti::api::hcc
