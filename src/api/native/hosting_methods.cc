#include "api/native/hosting_methods.h"

#include "api/native/standard_methods.h"
#include "base/strings.h"
#include "cloud/hosting/data.h"
#include "cloud/hosting/servers.h"

namespace tutti::api {
namespace {

template <class Request, class Response>
void AddServerVerb(MethodTable& table, std::string_view verb,
                   StatusOr<Response> (*rule)(core::Transaction&, const Request&)) {
  table
      .Mutation<Request>(fmt::format("tutti.v1.HostedServerService.{}HostedServer", verb),
                         Permission::kEditor, rule)
      .At("POST", "/tutti/v1/projects/{project}/hosted-servers/{name}:" + ToLower(verb), "*");
}

}  // namespace

void AddHostingMethods(MethodTable& table) {
  AddStandardMethods<v1::ServerTemplate>(table);
  AddStandardMethods<v1::HostedServer>(table);
  AddServerVerb(table, "Restart", hosting::RestartServer);
  AddServerVerb(table, "Snapshot", hosting::SnapshotData);
  AddServerVerb(table, "Restore", hosting::RestoreData);
}

}  // namespace tutti::api
