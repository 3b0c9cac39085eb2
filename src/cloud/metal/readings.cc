#include "cloud/metal/readings.h"

#include "cloud/core/timestamps.h"
#include "cloud/metal/claims.h"
#include "cloud/metal/indexes.h"

namespace tutti::metal {
namespace {

bool HasFailedForItsBmc(const v1::Node& node, const records::NodePart& part) {
  return !part.failure().empty() && part.failure() == node.status().bmc_error();
}

}  // namespace

void TakeReading(const Reading& reading, Time now, v1::Node& node, records::NodePart& part) {
  v1::NodeStatus& status = *node.mutable_status();
  if (HasFailedForItsBmc(node, part)) part.clear_failure();
  status.clear_bmc_error();
  const v1::Node::Power power = reading.on ? v1::Node::ON : v1::Node::OFF;
  if (power != status.power()) *status.mutable_power_time() = core::ToTimestamp(now);
  status.set_power(power);
  *status.mutable_bmc() = reading.bmc;
  if (reading.surveyed) part.set_surveyed(true);
}

void TakeBmcError(const Status& error, v1::Node& node, records::NodePart& part) {
  if (HasFailedForItsBmc(node, part)) part.set_failure(MessageOf(error));
  node.mutable_status()->set_bmc_error(MessageOf(error));
}

Status TakeHardware(core::Reader& reader, const v1::Hardware& hardware, v1::Node& node) {
  if (HolderOf(node)) return OkStatus();
  v1::Node changed = node;
  *changed.mutable_status()->mutable_hardware() = hardware;
  SettleFacts(changed);
  const std::string& mac = changed.status().pxe_mac();
  ASSIGN_OR_RETURN(const std::optional<core::Key> other, reader.FindClaim(kMacIndex, mac));
  if (other && *other != core::KeyOf(node)) {
    return AlreadyExists("the machine has the MAC {}, so it is registered already, as {}", mac,
                         other->ToString());
  }
  node = std::move(changed);
  return OkStatus();
}

StatusOr<v1::Node> CreateProbedNode(core::Transaction& txn, const v1::Node& node, const Reading& reading) {
  ASSIGN_OR_RETURN(const v1::Node created, txn.Create(node));
  return txn.Amend<v1::Node>(core::KeyOf(created), [&](v1::Node& stored, core::PrivatePart& bytes) {
    auto part = bytes.As<records::NodePart>();
    TakeReading(reading, txn.now(), stored, part);
    part.set_unverified(false);
    bytes.Set(part);
    return reading.hardware ? TakeHardware(txn, *reading.hardware, stored) : OkStatus();
  });
}

}  // namespace tutti::metal
