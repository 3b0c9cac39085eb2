#include "api/cluster/methods.h"

#include "api/cluster/build_facts.h"
#include "cloud/core/operations.h"
#include "cloud/iam/accounts.h"
#include "cloud/kube/clusters.h"
#include "cluster_manager_api/cluster.pb.h"

namespace tutti::api::cluster {
namespace {

namespace wire = ::cluster_manager_api;

using CallPointer = std::shared_ptr<Call>;

constexpr JsonStyle kGatewayJson = {.camel_case = false, .zero_values = false};
constexpr const char* kClusterRoute = "/api/v1/cluster";

std::string MethodName(std::string_view name) { return fmt::format("cluster_manager_api.Cluster.{}", name); }

// The one that is named; or else the caller's own, or the only one that they are in; or else the default one.
StatusOr<std::string> ProjectOf(core::Reader& reader, const std::string& named) {
  const core::Caller& caller = reader.caller();
  if (!named.empty()) {
    RETURN_IF_ERROR(core::CheckName(named, "tutti-project"));
    return named;
  }
  ASSIGN_OR_RETURN(std::string own, iam::OwnProjectOf(reader, caller.name));
  if (!own.empty()) return own;
  if (caller.administrator || caller.roles.contains(core::kDefaultProject) || caller.roles.empty())
    return std::string(core::kDefaultProject);
  if (caller.roles.size() == 1) return caller.roles.begin()->first;
  return InvalidArgument("you are in several projects; name one in the metadata key or header tutti-project");
}

StatusOr<core::Key> ClusterNamed(core::Reader& reader, const std::string& project, const std::string& name) {
  ASSIGN_OR_RETURN(const std::string chosen, ProjectOf(reader, project));
  RETURN_IF_ERROR(core::CheckName(name, "name"));
  return core::KeyFor<v1::Cluster>(chosen, name);
}

const char* StatusWord(const v1::Cluster& cluster) {
  const v1::ClusterStatus& status = cluster.status();
  if (core::IsDeleting(cluster)) return "STOPPING";
  if (status.phase() == v1::FAILED) return "ERROR";
  const bool changing = status.phase() != v1::READY && status.operation().verb() != core::kRepairVerb;
  if (changing) return "PROVISIONING";
  return status.health() == v1::Cluster::RUNNING ? "RUNNING" : "DEGRADED";
}

template <class Item>
void Describe(const v1::Cluster& cluster, Item& item) {
  item.set_id(cluster.metadata().uid());
  item.set_name(cluster.metadata().name());
  item.set_status(StatusWord(cluster));
}

v1::AwsSpec FromWire(const wire::CreateClusterAWSSpec& sent) {
  v1::AwsSpec aws;
  aws.set_region(sent.data_center().region());
  *aws.mutable_availability_zones() = sent.data_center().availability_zones();
  aws.set_access_key_id(sent.credentials().secret_key_id());
  aws.set_secret_access_key(sent.credentials().secret_access_key());
  aws.set_vpc_id(sent.resources().vpc_id());
  aws.set_security_group_id(sent.resources().security_group_id());
  aws.set_iam_role_arn(sent.resources().iam_role_arn());
  for (const auto& sent_group : sent.instance_groups()) {
    v1::AwsSpec::InstanceGroup& group = *aws.add_instance_groups();
    group.set_type(sent_group.type());
    group.set_min(sent_group.min_quantity());
    group.set_max(sent_group.max_quantity());
  }
  return aws;
}

StatusOr<v1::Cluster> Create(core::Transaction& txn, const std::string& project,
                             const wire::CreateClusterMsg& request) {
  ASSIGN_OR_RETURN(const core::Key key, ClusterNamed(txn, project, request.name()));
  const wire::CreateClusterProviderSpec& sent = request.provider();
  v1::Cluster cluster;
  cluster.mutable_metadata()->set_project(key.project);
  cluster.mutable_metadata()->set_name(key.name);
  v1::ClusterSpec& spec = *cluster.mutable_spec();
  spec.set_provider(sent.name());
  spec.set_kubernetes_version(sent.k8s_version());
  spec.set_high_availability(sent.high_availability());
  spec.set_fabric(sent.network_fabric());
  if (sent.has_aws()) *spec.mutable_aws() = FromWire(sent.aws());
  return txn.Create(cluster);
}

void CommitCreation(const MethodTable& table, const CallPointer& call,
                    const std::shared_ptr<const wire::CreateClusterMsg>& request) {
  const auto rule = [request, project = call->named_project()](
                        core::Transaction& txn, const Message& /*request*/) -> StatusOr<std::string> {
    ASSIGN_OR_RETURN(const v1::Cluster created, Create(txn, project, *request));
    wire::CreateClusterReply reply;
    reply.set_ok(true);
    Describe(created, *reply.mutable_cluster());
    return reply.SerializeAsString();
  };
  table.Mutate(call, request, rule);
}

// A trial run comes first, so that only a valid request of an editor's makes the daemon call out.
void CheckAndCommitCreation(const MethodTable& table, const CredentialCheck& check, const CallPointer& call,
                            const std::shared_ptr<const wire::CreateClusterMsg>& request) {
  const auto spec = std::make_shared<v1::ClusterSpec>();
  const auto trial = [call, request, spec](core::Transaction& txn) -> Status {
    ASSIGN_OR_RETURN(const v1::Cluster created, Create(txn, call->named_project(), *request));
    ASSIGN_OR_RETURN(const v1::Cluster keyed, kube::WithAwsKey(txn, created));
    *spec = keyed.spec();
    return OkStatus();
  };
  const auto go_on = [&table, check, call, request, spec] {
    const Status accepted = check(*spec);
    accepted.ok() ? CommitCreation(table, call, request) : call->Finish(accepted);
  };
  table.cloud().Submit(
      call->caller(), trial,
      [call, go_on](const Status& tried) { tried.ok() ? call->Post(go_on) : call->Finish(tried); },
      {.dry_run = true});
}

void DeleteCluster(const MethodTable& table, const CallPointer& call, const wire::DeleteClusterMsg& request) {
  const auto rule = [name = request.name(), project = call->named_project()](
                        core::Transaction& txn, const Message& /*request*/) -> StatusOr<std::string> {
    ASSIGN_OR_RETURN(const core::Key key, ClusterNamed(txn, project, name));
    ASSIGN_OR_RETURN(const core::Resource marked, txn.Delete(key));
    wire::DeleteClusterReply reply;
    reply.set_ok(true);
    reply.set_status(StatusWord(marked.as<v1::Cluster>()));
    return reply.SerializeAsString();
  };
  table.Mutate(call, std::make_shared<wire::DeleteClusterMsg>(request), rule);
}

StatusOr<wire::GetClusterReply> GetCluster(const kube::Policy& policy, core::Reader& reader,
                                           const std::string& project, const wire::GetClusterMsg& request) {
  ASSIGN_OR_RETURN(const core::Key key, ClusterNamed(reader, project, request.name()));
  ASSIGN_OR_RETURN(const auto cluster, reader.Get<v1::Cluster>(key));
  wire::GetClusterReply reply;
  reply.set_ok(true);
  Describe(cluster, *reply.mutable_cluster());
  if (reader.caller().RoleIn(key.project) >= v1::EDITOR) {
    ASSIGN_OR_RETURN(*reply.mutable_cluster()->mutable_kubeconfig(),
                     kube::PresentKubeconfig(reader, cluster, policy));
  }
  return reply;
}

StatusOr<wire::GetClusterListReply> GetClusterList(core::Reader& reader, const std::string& project,
                                                   const wire::GetClusterListMsg& /*request*/) {
  ASSIGN_OR_RETURN(const std::string chosen, ProjectOf(reader, project));
  ASSIGN_OR_RETURN(const auto clusters, reader.List<v1::Cluster>(chosen));
  wire::GetClusterListReply reply;
  reply.set_ok(true);
  for (const v1::Cluster& cluster : clusters) Describe(cluster, *reply.add_clusters());
  return reply;
}

StatusOr<wire::GetVersionReply> GetVersion(core::Reader& /*reader*/, const wire::GetVersionMsg& /*request*/) {
  const BuildFacts facts = ThisBuild();
  wire::GetVersionReply reply;
  reply.set_ok(true);
  wire::GetVersionReply::VersionInformation& shown = *reply.mutable_version_information();
  shown.set_git_version(facts.tag);
  shown.set_git_commit(facts.commit);
  shown.set_git_tree_state(facts.tree_state);
  shown.set_build_date(facts.date);
  shown.set_compiler(facts.compiler);
  shown.set_platform(facts.platform);
  return reply;
}

// `query` takes a reader, the project and the request.
template <class Request, class Query>
Method& AddProjectQuery(MethodTable& table, std::string_view name, Query query) {
  const auto answer = [&table, query](const CallPointer& call, const Request& request) {
    core::Reader reader(table.cloud(), call->caller());
    call->Reply(query(reader, call->named_project(), request));
  };
  return table.Async<Request>(MethodName(name), Permission::kSignedIn, answer).Styled(kGatewayJson);
}

}  // namespace

void AddMethods(MethodTable& table, const kube::Policy& policy, CredentialCheck check_credentials) {
  const auto create = [&table, check = std::move(check_credentials)](const CallPointer& call,
                                                                     const wire::CreateClusterMsg& request) {
    const auto kept = std::make_shared<const wire::CreateClusterMsg>(request);
    kept->provider().has_aws() ? CheckAndCommitCreation(table, check, call, kept)
                               : CommitCreation(table, call, kept);
  };
  const auto remove = [&table](const CallPointer& call, const wire::DeleteClusterMsg& request) {
    DeleteCluster(table, call, request);
  };
  table.Async<wire::CreateClusterMsg>(MethodName("CreateCluster"), Permission::kEditor, create)
      .At("PUT", kClusterRoute, "*")
      .Styled(kGatewayJson);
  table.Async<wire::DeleteClusterMsg>(MethodName("DeleteCluster"), Permission::kEditor, remove)
      .At("DELETE", kClusterRoute)
      .Styled(kGatewayJson);
  AddProjectQuery<wire::GetClusterMsg>(table, "GetCluster", std::bind_front(GetCluster, std::cref(policy)))
      .At("GET", kClusterRoute);
  AddProjectQuery<wire::GetClusterListMsg>(table, "GetClusterList", GetClusterList)
      .At("GET", "/api/v1/cluster/list");
  table.Query<wire::GetVersionMsg>(MethodName("GetVersionInformation"), Permission::kSignedIn, GetVersion)
      .At("GET", "/api/v1/version")
      .Styled(kGatewayJson);
}

}  // namespace tutti::api::cluster
