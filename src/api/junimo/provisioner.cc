#include <google/protobuf/empty.pb.h>

#include <algorithm>

#include "api/junimo/junimo.h"
#include "base/crypto.h"
#include "base/strings.h"
#include "cloud/hosting/parts.h"
#include "cloud/hosting/servers.h"
#include "cloud/iam/accounts.h"
#include "junimohost/provisioner/v1/provisioner.pb.h"

namespace tutti::api::junimo {
namespace {

namespace wire = ::junimohost::provisioner::v1;

struct OwnedServer {
  v1::Account account;
  v1::HostedServer server;
};

wire::ProvisionedServer ToWire(const v1::Account& account, const v1::HostedServer& server) {
  wire::ProvisionedServer provisioned;
  provisioned.set_admin_account_id(account.metadata().number());
  provisioned.set_server_id(server.metadata().number());
  provisioned.set_instance_size(server.spec().instance_size());
  provisioned.set_host_uri(server.status().host_uri());
  return provisioned;
}

// This API knows nothing of members, or of projects that belong to no account.
StatusOr<OwnedServer> GetOwnedServer(core::Reader& reader, int64_t id) {
  ASSIGN_OR_RETURN(v1::HostedServer server, hosting::GetServerByNumber(reader, id));
  ASSIGN_OR_RETURN(std::optional<v1::Account> account, hosting::AccountOf(reader, server));
  const core::Caller& caller = reader.caller();
  if (!account || (!caller.administrator && account->metadata().name() != caller.name)) {
    return hosting::NoSuchServer(id);
  }
  return OwnedServer{*std::move(account), std::move(server)};
}

StatusOr<wire::ProvisionServerResponse> ProvisionServer(core::Transaction& txn,
                                                        const wire::ProvisionServerRequest& request) {
  ASSIGN_OR_RETURN(const v1::Account account, GetAccountById(txn, request.admin_account_id()));
  ASSIGN_OR_RETURN(const std::string project, iam::OwnProjectOf(txn, account.metadata().name()));
  if (project.empty()) {
    return FailedPrecondition(
        "account {} has no project of its own to hold a server; CreateAccount makes one that has",
        account.metadata().name());
  }
  v1::HostedServer server;
  server.mutable_metadata()->set_project(project);
  server.mutable_metadata()->set_name("server-" + HexEncode(RandomBytes(4)));
  server.mutable_spec()->set_instance_size(request.instance_size());
  ASSIGN_OR_RETURN(server, txn.Create(server));
  wire::ProvisionServerResponse response;
  *response.mutable_server() = ToWire(account, server);
  return response;
}

StatusOr<google::protobuf::Empty> DeleteServer(core::Transaction& txn,
                                               const wire::DeleteServerRequest& request) {
  ASSIGN_OR_RETURN(const OwnedServer owned, GetOwnedServer(txn, request.server_id()));
  RETURN_IF_ERROR(txn.Delete(core::KeyOf(owned.server)));
  return google::protobuf::Empty();
}

StatusOr<wire::GetServersForAccountResponse> GetServersForAccount(
    core::Reader& reader, const wire::GetServersForAccountRequest& request) {
  ASSIGN_OR_RETURN(const v1::Account account, GetAccountById(reader, request.account_id()));
  ASSIGN_OR_RETURN(const std::string project, iam::OwnProjectOf(reader, account.metadata().name()));
  wire::GetServersForAccountResponse response;
  if (project.empty()) return response;
  ASSIGN_OR_RETURN(std::vector<v1::HostedServer> servers, reader.List<v1::HostedServer>(project));
  std::ranges::sort(servers, {}, [](const v1::HostedServer& server) { return server.metadata().number(); });
  for (const v1::HostedServer& server : servers) {
    if (!core::IsDeleting(server)) *response.add_servers() = ToWire(account, server);
  }
  return response;
}

StatusOr<wire::UpdateServerSizeResponse> UpdateServerSize(core::Transaction& txn,
                                                          const wire::UpdateServerSizeRequest& request) {
  ASSIGN_OR_RETURN(const OwnedServer owned, GetOwnedServer(txn, request.server_id()));
  const auto resize = [&](v1::HostedServer& server) {
    server.mutable_spec()->set_instance_size(request.instance_size());
    return OkStatus();
  };
  ASSIGN_OR_RETURN(const auto resized, txn.Update<v1::HostedServer>(core::KeyOf(owned.server), resize));
  wire::UpdateServerSizeResponse response;
  *response.mutable_server() = ToWire(owned.account, resized);
  return response;
}

std::string ProvisionerMethod(std::string_view name) {
  return fmt::format("junimohost.provisioner.v1.ProvisionerService.{}", name);
}

}  // namespace

void AddProvisionerMethods(MethodTable& table) {
  const Permission editor = Permission::kEditor;
  table.Mutation<wire::ProvisionServerRequest>(ProvisionerMethod("ProvisionServer"), editor, ProvisionServer)
      .At("POST", "/v1/provisioner")
      .Styled(kJson);
  table.Mutation<wire::DeleteServerRequest>(ProvisionerMethod("DeleteServer"), editor, DeleteServer)
      .At("DELETE", "/v1/provisioner/{server_id}")
      .Styled(kJson);
  table
      .Query<wire::GetServersForAccountRequest>(ProvisionerMethod("GetServersForAccount"),
                                                Permission::kSignedIn, GetServersForAccount)
      .At("GET", "/v1/provisioner/accounts/{account_id}")
      .Styled(kJson);
  table
      .Mutation<wire::UpdateServerSizeRequest>(ProvisionerMethod("UpdateServerSize"), editor,
                                               UpdateServerSize)
      .At("PATCH", "/v1/provisioner/{server_id}")
      .Styled(kJson);
}

}  // namespace tutti::api::junimo
