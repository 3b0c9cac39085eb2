// What a cluster on our own machines has apart from them: a network, a port that holds the API server's
// address, and a forward to that. All parts are managed (cloud/core/managed.h).
#pragma once

#include <vector>

#include "cloud/core/managed.h"
#include "cloud/kube/layout.h"
#include "tutti/v1/network.pb.h"
#include "tutti/v1/network_edge.pb.h"

namespace tutti::kube {

inline core::Key NetworkKeyOf(const v1::Cluster& cluster) { return PartKey<v1::Network>(cluster, "net"); }
inline core::Key ForwardKeyOf(const v1::Cluster& cluster) { return PartKey<v1::PortForward>(cluster, "api"); }
std::vector<core::Key> SharedPartKeys(const v1::Cluster& cluster);

// These two need an administrator's rights. The project's quota applies all the same.
Status CreateSharedParts(core::Transaction& txn, const v1::Cluster& cluster);

template <class R, class Spec>
Status CreatePart(core::Transaction& txn, const v1::Cluster& cluster, const core::Key& key,
                  const Spec& spec) {
  R part;
  v1::Metadata& metadata = *part.mutable_metadata();
  metadata.set_project(key.project);
  metadata.set_name(key.name);
  core::MarkManaged(metadata);
  *part.mutable_spec() = spec;
  return txn.Create(part, {.owner = core::KeyOf(cluster)}).status();
}

// Where clients reach the API server. Unchecked.
StatusOr<Endpoint> PublicEndpointOf(core::Reader& reader, const v1::Cluster& cluster);

}  // namespace tutti::kube
