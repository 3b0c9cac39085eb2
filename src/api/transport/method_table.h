// Every RPC of every API, registered once. gRPC, REST, reflection, the OpenAPI document and the
// authorisation test all come from this table.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "api/transport/call.h"
#include "cloud/core/cloud.h"

namespace tutti::api {

// The first gate, before the request is looked at. The rules then check each resource that it touches.
enum class Permission {
  kAnyone,    // No token is needed; one that is presented must still be good.
  kSignedIn,  // Enough for reading: the rules show each caller only what is theirs.
  kEditor,    // An editor of at least one project.
  kOperator,
  kAdministrator,
};

// How an API writes JSON.
struct JsonStyle {
  bool camel_case = false;
  bool zero_values = true;
};

struct Route {
  std::string verb;  // "GET".
  std::string path;  // "/tutti/v1/projects/{vm.metadata.project}/vms/{name}:stop".
  std::string body;  // The request field that the body fills, "*" for all, or blank.
};

struct Method {
  // Runs on the API's pool, with the client's first message; it or what it starts must end the call.
  using Handler = std::function<void(const std::shared_ptr<Call>&, std::shared_ptr<const Message>)>;

  // "/package.Service/Method".
  std::string path() const;

  Method& At(std::string verb, std::string path, std::string body = {});
  Method& Styled(JsonStyle style);

  const google::protobuf::MethodDescriptor* descriptor;
  Permission permission;
  Handler handler;
  std::vector<Route> routes;
  JsonStyle json;
  // For an API that reports failures inside a successful reply: that reply, serialised. Nothing leaves the
  // failure a gRPC status. It also sees the first gate's refusals, and the audit log still hears of them.
  std::function<std::optional<std::string>(const Status&)> failure_reply;
};

// Filled while the daemon is wired, and constant afterwards. `name` is "tutti.v1.VmService.StopVm"; a name
// or a type that does not match the .proto files ends the program. Adding a name again replaces the method.
//
//   table.Mutation<v1::StopVmRequest>("tutti.v1.VmService.StopVm", Permission::kEditor, compute::StopVm)
//       .At("POST", "/tutti/v1/projects/{project}/vms/{name}:stop", "*");
class MethodTable {
 public:
  explicit MethodTable(core::Cloud& cloud) : cloud_(cloud) {}

  // `StatusOr<Response> body(core::Reader&, const Request&)`, on the API's pool. It may block briefly.
  template <class Request, class Body>
  Method& Query(std::string_view name, Permission permission, Body body) {
    return Async<Request>(name, permission,
                          [this, body](const std::shared_ptr<Call>& call, const Request& request) {
                            core::Reader reader(cloud_, call->caller());
                            call->Reply(body(reader, request));
                          });
  }

  // `StatusOr<Response> rule(core::Transaction&, const Request&)`, answered once it is durable. Request
  // fields named `request_id` and `validate_only` take effect by themselves.
  template <class Request, class Body>
  Method& Mutation(std::string_view name, Permission permission, Body rule) {
    return Checked<Request>(MutationAny(
        name, permission, [rule](core::Transaction& txn, const Message& request) -> StatusOr<std::string> {
          ASSIGN_OR_RETURN(const auto response, rule(txn, static_cast<const Request&>(request)));
          return response.SerializeAsString();
        }));
  }

  // `void handler(const std::shared_ptr<Call>&, const Request& first)`, on the API's pool: for streams in
  // either direction, and for unary calls that answer later. `first` lasts until the handler returns.
  template <class Request, class Body>
  Method& Async(std::string_view name, Permission permission, Body handler) {
    return Checked<Request>(
        Add(name, permission,
            [handler](const std::shared_ptr<Call>& call, const std::shared_ptr<const Message>& first) {
              handler(call, static_cast<const Request&>(*first));
            }));
  }

  // The same, for code that serves every kind. The rule returns a serialised response.
  using AnyRule = std::function<StatusOr<std::string>(core::Transaction&, const Message&)>;
  Method& Add(std::string_view name, Permission permission, Method::Handler handler);
  Method& MutationAny(std::string_view name, Permission permission, AnyRule rule);

  // What Mutation does, for an Async handler that had something slow to do first, such as hashing.
  void Mutate(const std::shared_ptr<Call>& call, std::shared_ptr<const Message> request, AnyRule rule) const;

  core::Cloud& cloud() const { return cloud_; }
  // By path. Null if there is none.
  const Method* Find(std::string_view path) const;
  const std::map<std::string, Method, std::less<>>& all() const { return methods_; }

 private:
  template <class Request>
  static Method& Checked(Method& method) {
    RequireInput(method, Request::descriptor());
    return method;
  }
  static void RequireInput(const Method& method, const google::protobuf::Descriptor* type);

  core::Cloud& cloud_;
  std::map<std::string, Method, std::less<>> methods_;
};

// An empty message of a generated type.
std::unique_ptr<Message> NewMessage(const google::protobuf::Descriptor* type);

}  // namespace tutti::api
