#include "api/native/block_methods.h"

#include "api/native/standard_methods.h"
#include "cloud/block/remotes.h"

namespace tutti::api {
namespace {

void AddBlockKind(MethodTable& table, const google::protobuf::Descriptor* kind, block::Meters& meters) {
  AddStandardMethods(table, kind);
  const auto inspect = [kind, &meters](core::Reader& reader, const v1::GetRequest& request) {
    return meters.Measure(reader, {core::Key::For(kind, "", request.name())});
  };
  table
      .Query<v1::GetRequest>(fmt::format("{}Service.Inspect{}", kind->full_name(), kind->name()),
                             Permission::kAdministrator, inspect)
      .At("GET", fmt::format("/tutti/v1/{}/{{name}}:inspect", core::OptionsOf(kind).plural()));
}

}  // namespace

void AddBlockMethods(MethodTable& table, block::Meters& meters) {
  AddBlockKind(table, v1::BlockDevice::descriptor(), meters);
  AddBlockKind(table, v1::Export::descriptor(), meters);
  AddBlockKind(table, v1::RemoteController::descriptor(), meters);
  table
      .Mutation<v1::ActionRequest>("tutti.v1.RemoteControllerService.ResetRemoteController",
                                   Permission::kAdministrator, block::ResetRemote)
      .At("POST", "/tutti/v1/remote-controllers/{name}:reset", "*");
}

}  // namespace tutti::api
