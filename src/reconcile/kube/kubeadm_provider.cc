#include "reconcile/kube/kubeadm_provider.h"

#include "base/log.h"
#include "reconcile/kube/api_visit.h"
#include "reconcile/kube/credentials.h"
#include "reconcile/kube/members.h"

namespace tutti::reconcile {
namespace {

constexpr Duration kCheckWhileWorking = 5s;

Status EnsureClusterSecrets(core::Transaction& txn, const v1::Cluster& cluster) {
  ASSIGN_OR_RETURN(records::ClusterSecrets secrets, kube::SecretsOf(txn, cluster));
  RETURN_IF_ERROR(CompleteClusterSecrets(secrets, txn.now()));
  return kube::SetSecrets(txn, cluster, secrets);
}

Status PublishAccess(core::Transaction& txn, const v1::Cluster& cluster) {
  ASSIGN_OR_RETURN(const Endpoint endpoint, kube::PublicEndpointOf(txn, cluster));
  ASSIGN_OR_RETURN(const records::ClusterSecrets secrets, kube::SecretsOf(txn, cluster));
  const std::string url = "https://" + endpoint.ToString();
  RETURN_IF_ERROR(kube::SetKubeconfig(txn, cluster, RenderKubeconfig(cluster, url, secrets)));
  return kube::EditCluster(
      txn, cluster, [&](v1::ClusterStatus& status, kube::Record& /*record*/) { status.set_endpoint(url); });
}

// Returns the part that is not ready yet, if any.
StatusOr<std::string> JudgeSharedParts(core::Reader& reader, const v1::Cluster& cluster) {
  for (const core::Key& key : kube::SharedPartKeys(cluster)) {
    ASSIGN_OR_RETURN(const std::optional<core::Resource> part, reader.Load(key));
    if (!part || part->deleting()) return NotFound("its {} has been deleted", key.ToString());
    const records::CommonStatus status = part->status();
    if (status.phase() == v1::FAILED)
      return FailedPrecondition("its {} has failed: {}", key.ToString(), status.reason());
    if (core::IsUnsteady(status.phase())) return key.kind;
  }
  return std::string();
}

// Blank if the members are as the spec wants them.
std::string WorkLeft(const v1::Cluster& cluster) {
  for (const kube::Member& member : cluster.status().members()) {
    if (member.has_leave_time())
      return fmt::format("{} {}", member.drained() ? "removing" : "draining", member.name());
  }
  if (cluster.status().members_size() != kube::WantedNodeCount(cluster)) return "changing the workers";
  return cluster.status().health_reason();
}

}  // namespace

StatusOr<std::optional<records::ClusterVisit>> KubeadmProvider::Visit(Pass& pass,
                                                                      const v1::Cluster& cluster) const {
  ASSIGN_OR_RETURN(const auto network, pass.reader().Get<v1::Network>(kube::NetworkKeyOf(cluster)));
  ASSIGN_OR_RETURN(const records::ClusterSecrets secrets, kube::SecretsOf(pass.reader(), cluster));
  const auto call = [links = links_, cluster, secrets, number = network.metadata().number(),
                     now = pass.reader().now()](const JobContext& job) -> StatusOr<std::string> {
    const IpAddress address = kube::AddressOf(cluster, kube::kApiAddressNumber);
    const auto server = links.open({.dial = [&] { return links.dial(number, address, kube::kApiPort); },
                                    .authority = secrets.authority().certificate(),
                                    .certificate = secrets.administrator().certificate(),
                                    .key = secrets.administrator().key(),
                                    .cancel = job.cancel});
    return VisitApiServer(*server, cluster, secrets.join_token(), now).SerializeAsString();
  };
  const auto result = pass.RunJob("visit", call);
  std::optional<records::ClusterVisit> visit;
  if (result && result->ok()) visit.emplace().ParseFromString(**result);
  return visit;
}

StatusOr<KubeadmProvider::Observation> KubeadmProvider::Observe(Pass& pass, const v1::Cluster& cluster) {
  Observation seen;
  std::map<std::string, ClusterMachine> machines;
  for (const kube::Member& member : cluster.status().members()) {
    ASSIGN_OR_RETURN(machines[member.name()], machines_->Look(pass.reader(), cluster, member));
    if (!member.has_leave_time()) seen.failure.Update(machines[member.name()].failure);
  }
  ASSIGN_OR_RETURN(const std::optional<records::ClusterVisit> visit, Visit(pass, cluster));
  const auto record_it = [&](v1::Cluster& stored, core::PrivatePart& part) {
    auto record = part.As<kube::Record>();
    if (visit) *record.mutable_last_visit() = *visit;
    part.Set(record);
    ObserveMembers(stored, record.last_visit(), machines, pass.reader().now());
    return OkStatus();
  };
  ASSIGN_OR_RETURN(seen.cluster, pass.Amend<v1::Cluster>(record_it));
  if (seen.cluster.status().members(0).joined())
    RETURN_IF_ERROR(pass.Commit([&](core::Transaction& txn) { return PublishAccess(txn, cluster); }));
  RETURN_IF_ERROR(pass.Step("observed"));
  return seen;
}

StatusOr<Outcome> KubeadmProvider::Reconcile(Pass& pass, const v1::Cluster& cluster) {
  // A repair only follows a pass that met an error. It must not fail a cluster that is merely DEGRADED.
  const bool working = IsRequested(cluster);
  const StatusOr<std::string> unready_part = JudgeSharedParts(pass.reader(), cluster);
  if (absl::IsNotFound(unready_part.status()) || (working && IsRefusal(unready_part.status())))
    return Outcome::Failed(unready_part.status());
  if (working) {
    RETURN_IF_ERROR(unready_part);
    if (!unready_part->empty()) return Outcome::Wait("waiting for its " + *unready_part);
  }

  RETURN_IF_ERROR(pass.Commit([&](core::Transaction& txn) { return EnsureClusterSecrets(txn, cluster); }));
  RETURN_IF_ERROR(pass.Step("secrets"));
  const auto plan = [&](v1::Cluster& stored, core::PrivatePart& /*unused*/) {
    PlanMembers(stored, pass.reader().now());
    return OkStatus();
  };
  ASSIGN_OR_RETURN(const v1::Cluster planned, pass.Amend<v1::Cluster>(plan));
  const Status matched = machines_->Match(pass, planned);
  if (!IsRefusal(matched)) RETURN_IF_ERROR(matched);
  ASSIGN_OR_RETURN(const Observation seen, Observe(pass, planned));

  if (!working) {
    // It shows as DEGRADED, and the next pass tries again.
    LogIfError(matched, "repairing " + pass.key().ToString());
    return Outcome::Done(policy_.check_interval);
  }
  if (!matched.ok()) return Outcome::Failed(matched);
  if (!seen.failure.ok()) return Outcome::Failed(seen.failure);
  const std::string left = WorkLeft(seen.cluster);
  if (left.empty()) return Outcome::Done(policy_.check_interval);
  return Outcome::Wait(left, std::min(policy_.check_interval, kCheckWhileWorking));
}

// One that has run goes on running after a change that failed, so its health still matters.
StatusOr<Outcome> KubeadmProvider::Abandon(Pass& pass, const v1::Cluster& cluster) {
  if (cluster.status().phase() != v1::FAILED || cluster.status().health() == v1::Cluster::HEALTH_UNSPECIFIED)
    return Outcome::Done();
  RETURN_IF_ERROR(pass.Commit([&](core::Transaction& txn) { return EnsureClusterSecrets(txn, cluster); }));
  const Status observed = Observe(pass, cluster).status();
  if (!absl::IsNotFound(observed)) RETURN_IF_ERROR(observed);
  return Outcome::Done(policy_.check_interval);
}

}  // namespace tutti::reconcile
