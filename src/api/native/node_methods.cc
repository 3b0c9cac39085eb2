#include "api/native/node_methods.h"

#include "api/native/standard_methods.h"
#include "base/strings.h"
#include "cloud/metal/power.h"
#include "cloud/metal/uptime.h"

namespace tutti::api {
namespace {

void AddNodeAction(MethodTable& table, std::string_view verb, v1::Node::Action action) {
  table
      .Mutation<v1::ActionRequest>(fmt::format("tutti.v1.NodeService.{}Node", verb), Permission::kEditor,
                                   [action](core::Transaction& txn, const v1::ActionRequest& request) {
                                     return metal::RequestAction(txn, request.name(), action);
                                   })
      .At("POST", "/tutti/v1/nodes/{name}:" + ToLower(verb), "*");
}

StatusOr<v1::Node> StopNode(core::Transaction& txn, const v1::StopNodeRequest& request) {
  return metal::RequestAction(txn, request.name(),
                              request.force() ? v1::Node::POWER_OFF : v1::Node::SHUT_DOWN);
}

}  // namespace

void AddNodeMethods(MethodTable& table) {
  AddStandardMethods<v1::Node>(table);
  AddNodeAction(table, "Start", v1::Node::POWER_ON);
  AddNodeAction(table, "Reset", v1::Node::RESET);
  AddNodeAction(table, "Survey", v1::Node::INSPECT);
  table.Mutation<v1::StopNodeRequest>("tutti.v1.NodeService.StopNode", Permission::kEditor, StopNode)
      .At("POST", "/tutti/v1/nodes/{name}:stop", "*");
  table
      .Query<v1::GetNodeUptimeRequest>("tutti.v1.NodeService.GetNodeUptime", Permission::kSignedIn,
                                       metal::GetUptime)
      .At("GET", "/tutti/v1/nodes/{name}:uptime");
}

}  // namespace tutti::api
