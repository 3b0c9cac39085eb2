// Where the providers "vm" and "maas" differ: what kind of machine each member of a cluster is.
#pragma once

#include <memory>
#include <string>

#include "cloud/kube/parts.h"
#include "cloud/kube/policy.h"
#include "reconcile/framework/reconciler.h"

namespace tutti::reconcile {

struct ClusterMachine {
  std::string name;     // Blank while there is none.
  std::string trouble;  // Why it is not running, to follow the member's name; blank if it is.
  Status failure;       // Why it will not, unless its owner asks again.
};

class ClusterMachines {
 public:
  virtual ~ClusterMachines() = default;

  // Takes a step towards a machine for each member that is not drained, and for no other. The step wakes the
  // cluster.
  virtual Status Match(Pass& pass, const v1::Cluster& cluster) = 0;

  virtual StatusOr<ClusterMachine> Look(core::Reader& reader, const v1::Cluster& cluster,
                                        const kube::Member& member) = 0;
};

// A VM, a volume and a port for each member.
std::unique_ptr<ClusterMachines> MakeVirtualMachines(const kube::Policy& policy);

// One bare-metal server, whose nodes have the members' numbers.
std::unique_ptr<ClusterMachines> MakePhysicalMachines(const kube::Policy& policy);

// Commits a rule about the cluster's parts, unless its deletion has been asked for since the pass began.
inline Status ChangeClusterParts(Pass& pass, const core::Rule& rule) {
  RETURN_IF_ERROR(pass.Commit([&](core::Transaction& txn) -> Status {
    ASSIGN_OR_RETURN(const auto cluster, txn.Get<v1::Cluster>(pass.key()));
    return core::IsDeleting(cluster) ? OkStatus() : rule(txn);
  }));
  return pass.Step("machines");
}

}  // namespace tutti::reconcile
