#include "api/native/system_methods.h"

#include "api/native/standard_methods.h"
#include "base/version.h"
#include "cloud/core/quota.h"

namespace tutti::api {
namespace {

StatusOr<v1::ServerInfo> GetServerInfo(core::Reader& reader, const v1::GetServerInfoRequest& /*request*/) {
  v1::ServerInfo info;
  info.set_version(std::string(Version()));
  info.set_host(reader.cloud().host_name());
  info.set_store_format(core::kStoreFormat);
  return info;
}

}  // namespace

void AddSystemMethods(MethodTable& table, const core::RefusalLog& refusals,
                      std::function<v1::Diagnosis()> diagnose) {
  AddStandardMethods<v1::Project>(table);
  table
      .Query<v1::GetQuotaRequest>(
          "tutti.v1.ProjectService.GetQuota", Permission::kSignedIn,
          [](core::Reader& reader, const auto& request) { return core::GetQuota(reader, request.project()); })
      .At("GET", "/tutti/v1/projects/{project}/quota");

  table
      .Query<v1::GetServerInfoRequest>("tutti.v1.SystemService.GetServerInfo", Permission::kSignedIn,
                                       GetServerInfo)
      .At("GET", "/tutti/v1/server");
  table
      .Query<v1::DiagnoseRequest>(
          "tutti.v1.SystemService.Diagnose", Permission::kAdministrator,
          [diagnose = std::move(diagnose)](core::Reader& /*reader*/, const auto& /*request*/) {
            return diagnose();
          })
      .At("GET", "/tutti/v1/diagnosis");
  table
      .Query<v1::ListEventsRequest>("tutti.v1.SystemService.ListEvents", Permission::kSignedIn,
                                    [&refusals](core::Reader& reader, const auto& request) {
                                      return core::ListEvents(reader, refusals, request);
                                    })
      .At("GET", "/tutti/v1/projects/{project}/events")
      .At("GET", "/tutti/v1/events");
}

}  // namespace tutti::api
