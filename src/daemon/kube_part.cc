#include "daemon/kube_part.h"

#include "api/cluster/methods.h"
#include "api/native/cluster_methods.h"
#include "base/strings.h"
#include "cloud/hosts/assignment.h"
#include "cloud/kube/clusters.h"
#include "cloud/kube/user_data.h"
#include "daemon/settings/values.h"
#include "reconcile/aws/provider.h"
#include "reconcile/kube/cluster_reconciler.h"
#include "reconcile/kube/kubeadm_provider.h"

namespace tutti::daemon {
namespace {

constexpr Duration kApiServerDialTimeout = 5s;

Status CheckClusterPolicy(const kube::Policy& policy) {
  constexpr int kMostNodeCores = 1024;
  if (policy.workers < 0 || policy.workers >= kube::kMostNodes)
    return InvalidArgument("--cluster-workers must be from 0 to {}", kube::kMostNodes - 1);
  if (policy.cores < 1 || policy.cores > kMostNodeCores)
    return InvalidArgument("--cluster-node-cores must be from 1 to {}", kMostNodeCores);
  if (policy.memory_bytes < kube::kLeastMemory)
    return InvalidArgument("--cluster-node-memory must be at least {}", FormatSize(kube::kLeastMemory));
  if (std::min(policy.timeout, policy.check_interval) < 1s)
    return InvalidArgument("--cluster-timeout and --cluster-check-interval must be at least 1s");
  return OkStatus();
}

Status AddClusterFabric(const std::string& setting, kube::Policy& policy) {
  ASSIGN_OR_RETURN(const auto named, ParseNamedFile(setting));
  const auto& [name, file] = named;
  if (name == kube::kBridgeFabric || policy.fabrics.contains(name))
    return InvalidArgument("there is a fabric {} already; choose another name", name);
  ASSIGN_OR_RETURN(const std::string manifest, ReadFile(file));
  ASSIGN_OR_RETURN(policy.fabrics[name], kube::PackManifest(manifest));
  return OkStatus();
}

}  // namespace

KubePart::KubePart(NetworkPart& network) : network_(network) {}
KubePart::~KubePart() = default;

void KubePart::DeclareFlags(Flags& flags) {
  flags.Add("cluster-workers", policy_.workers, "The workers of a Kubernetes cluster that names no number.");
  flags.Add("cluster-node-cores", policy_.cores, "The cores of each node of a cluster that names no size.");
  flags.AddSize("cluster-node-memory", policy_.memory_bytes, "The memory of each such node.");
  flags.AddSize("cluster-node-disk", policy_.disk_bytes, "The root volume of each such node.");
  flags.Add("cluster-node-pool", node_pool_, "The range of which each cluster's nodes get a /24.");
  flags.Add("cluster-pod-range", pod_range_, "The addresses of the pods in each new cluster: a /16.");
  flags.Add("cluster-service-range", service_range_, "The addresses of the Services in each new cluster.");
  flags.Add("cluster-fabric", fabrics_, "NAME=FILE: a manifest that clusters may choose as their fabric.");
  flags.Add("cluster-timeout", policy_.timeout, "How long a cluster may take to be made or scaled.");
  flags.Add("cluster-check-interval", policy_.check_interval, "How often a cluster's health is checked.");
  flags.Add("aws-endpoint", aws_endpoint_,
            "Turns clusters on AWS on: \"public\", or a URL for all its services.");
  flags.Add("aws-settle-time", aws_settle_time_, "The longest that AWS may take to show a change.");
}

Status KubePart::WireAws() {
  if (aws_settle_time_ < 1s) return InvalidArgument("--aws-settle-time must be at least 1s");
  if (aws_endpoint_.empty()) return OkStatus();
  ASSIGN_OR_RETURN(aws::Endpoints endpoints,
                   Annotate(aws::Endpoints::Parse(aws_endpoint_), "--aws-endpoint"));
  auto provider = std::make_unique<aws::Provider>(std::move(endpoints), aws_settle_time_);
  aws_ = provider.get();
  policy_.aws_kubeconfig = std::bind_front(&aws::Provider::KubeconfigOf, aws_);
  reconciler_->AddProvider(kube::kAwsProvider, std::move(provider));
  return OkStatus();
}

void KubePart::Stop() {
  if (aws_ != nullptr) aws_->Stop();
}

Status KubePart::ReadRanges() {
  ASSIGN_OR_RETURN(policy_.node_pool, Annotate(ParseIpv4Range(node_pool_, 12, 24), "--cluster-node-pool"));
  ASSIGN_OR_RETURN(policy_.pod_range, Annotate(ParseIpv4Range(pod_range_, 16, 16), "--cluster-pod-range"));
  ASSIGN_OR_RETURN(policy_.service_range,
                   Annotate(ParseIpv4Range(service_range_, 12, 24), "--cluster-service-range"));
  if (policy_.node_pool.Overlaps(policy_.pod_range) || policy_.node_pool.Overlaps(policy_.service_range) ||
      policy_.pod_range.Overlaps(policy_.service_range)) {
    return InvalidArgument("--cluster-node-pool, --cluster-pod-range and --cluster-service-range overlap");
  }
  return OkStatus();
}

Status KubePart::Wire(Wiring& wiring) {
  RETURN_IF_ERROR(CheckClusterPolicy(policy_));
  RETURN_IF_ERROR(ReadRanges());
  for (const std::string& setting : fabrics_)
    RETURN_IF_ERROR(Annotate(AddClusterFabric(setting, policy_), "--cluster-fabric " + Quote(setting)));

  const reconcile::ClusterLinks links{.dial = [&networks = network_.guest_access()](
                                                  int64_t network, const IpAddress& address, uint16_t port) {
    return networks.Dial(network, address, port, kApiServerDialTimeout);
  }};
  reconciler_ = std::make_unique<reconcile::ClusterReconciler>();
  reconciler_->AddProvider(kube::kVmProvider, std::make_unique<reconcile::KubeadmProvider>(
                                                  reconcile::MakeVirtualMachines(policy_), links, policy_));
  reconciler_->AddProvider(
      kube::kMaasProvider,
      std::make_unique<reconcile::KubeadmProvider>(reconcile::MakePhysicalMachines(policy_), links, policy_));
  RETURN_IF_ERROR(WireAws());

  kube::RegisterKinds(wiring.cloud.kinds(), policy_, network_.policy());
  wiring.reconcilers.Add(*reconciler_);
  wiring.fleet.AddRescuer(hosts::TakeOver(wiring.cloud, v1::Cluster::descriptor()));
  api::AddClusterMethods(wiring.methods, policy_);
  api::cluster::AddMethods(wiring.methods, policy_, [this](const v1::ClusterSpec& spec) {
    return reconciler_->CheckCredentials(spec);
  });
  return OkStatus();
}

}  // namespace tutti::daemon
