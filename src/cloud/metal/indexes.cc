#include "cloud/metal/indexes.h"

#include "base/bmc_address.h"
#include "cloud/metal/claims.h"

namespace tutti::metal {
namespace {

// One BMC may serve several machines, each under a path. Without a path it serves one, by any protocol.
void ClaimBmc(const std::string& text, std::vector<core::Index>& indexes) {
  const StatusOr<BmcAddress> address = BmcAddress::Parse(text);
  if (!address.ok()) return;
  const std::string place = address->Place();
  indexes.push_back({"node.bmc", place, AlreadyExists("another node has the BMC {}", place)});
}

}  // namespace

std::vector<core::Index> IndexesOf(const v1::Node& node, const core::PrivatePart& /*part*/) {
  const v1::Metadata& metadata = node.metadata();
  const v1::NodeStatus& status = node.status();
  const std::string& project = node.spec().assigned_to();
  const Status twice = Internal("node {} is indexed twice", metadata.name());
  std::vector<core::Index> indexes = {{kUidIndex, metadata.uid(), twice}};
  // So that the machine can be registered again as soon as its deletion has been accepted.
  if (core::IsDeleting(node) && !status.inspecting()) return indexes;
  ClaimBmc(node.spec().bmc(), indexes);
  if (!status.pxe_mac().empty()) {
    indexes.push_back(
        {kMacIndex, status.pxe_mac(), AlreadyExists("another node has the MAC {}", status.pxe_mac())});
  }
  if (!project.empty() && CheckClaimable(node, project).ok()) {
    indexes.push_back({kFreeIndex,
                       fmt::format("{}/{:012}/{}/{}/{}", project, metadata.number(), status.cores(),
                                   status.memory_bytes(), metadata.name()),
                       twice});
  }
  return indexes;
}

}  // namespace tutti::metal
