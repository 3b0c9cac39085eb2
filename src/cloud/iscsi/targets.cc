#include "cloud/iscsi/targets.h"

#include <algorithm>
#include <cctype>
#include <set>

#include "base/agent_contract.h"
#include "base/crypto.h"
#include "base/strings.h"
#include "cloud/hosts/assignment.h"
#include "cloud/storage/attachment.h"
#include "tutti/records/iscsi.pb.h"
#include "tutti/v1/network.pb.h"
#include "tutti/v1/storage.pb.h"

namespace tutti::iscsi {
namespace {

constexpr int kHighestLun = 255;
constexpr int kMostInitiators = 64;
constexpr size_t kLongestIqn = 223;
// Firmware takes no other lengths.
constexpr size_t kShortestSecret = 12;
constexpr size_t kLongestSecret = 16;

bool IsLetterOrDigit(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0; }

Status CompleteSecret(v1::IscsiTargetSpec& spec) {
  std::string& secret = *spec.mutable_chap_secret();
  if (secret.empty()) {
    secret = Base64Encode(RandomBytes(48));
    std::erase_if(secret, std::not_fn(IsLetterOrDigit));
    secret.resize(kLongestSecret, '0');
  }
  if (secret.size() < kShortestSecret || secret.size() > kLongestSecret ||
      !std::all_of(secret.begin(), secret.end(), IsLetterOrDigit)) {
    return InvalidArgument("chap_secret must be {} to {} letters and digits", kShortestSecret,
                           kLongestSecret);
  }
  return OkStatus();
}

Status CheckInitiators(const v1::IscsiTargetSpec& spec) {
  if (spec.initiators_size() > kMostInitiators) {
    return InvalidArgument("a target has at most {} initiators, not {}", kMostInitiators,
                           spec.initiators_size());
  }
  std::set<std::string> seen;
  for (const std::string& name : spec.initiators()) {
    RETURN_IF_ERROR(CheckInitiatorIqn(name));
    if (!seen.insert(name).second) return InvalidArgument("initiator {} is listed twice", name);
  }
  return OkStatus();
}

// Numbers go round. A node that still used a LUN that was taken away would write to the next volume to get
// it.
Status NumberLuns(v1::IscsiTargetSpec& spec, core::PrivatePart& private_part) {
  std::set<int> taken;
  for (const v1::Lun& lun : spec.luns()) {
    if (lun.number() < 0 || lun.number() > kHighestLun) {
      return InvalidArgument("a LUN's number must be between 1 and {}, not {}", kHighestLun, lun.number());
    }
    if (lun.number() != 0 && !taken.insert(lun.number()).second) {
      return InvalidArgument("LUN {} is listed twice", lun.number());
    }
  }
  auto record = private_part.As<records::IscsiTargetRecord>();
  for (v1::Lun& lun : *spec.mutable_luns()) {
    while (lun.number() == 0) {
      record.set_last_lun(record.last_lun() % kHighestLun + 1);
      if (taken.insert(record.last_lun()).second) lun.set_number(record.last_lun());
    }
  }
  private_part.Set(record);
  return OkStatus();
}

Status CheckVolumes(core::Transaction& txn, const v1::IscsiTarget& target) {
  if (target.spec().luns_size() > kMostLuns) {
    return InvalidArgument("a target has at most {} LUNs, not {}", kMostLuns, target.spec().luns_size());
  }
  std::set<std::string> seen;
  for (const v1::Lun& lun : target.spec().luns()) {
    RETURN_IF_ERROR(core::CheckName(lun.volume(), "a LUN's volume"));
    if (!seen.insert(lun.volume()).second) return InvalidArgument("volume {} is listed twice", lun.volume());
    ASSIGN_OR_RETURN(const auto volume, txn.Get<v1::Volume>(target.metadata().project(), lun.volume()));
    if (!volume.spec().flat() || volume.spec().cdrom()) {
      return FailedPrecondition("volume {} is {}, and iSCSI exports only flat disks; clone it with --flat",
                                lun.volume(), volume.spec().cdrom() ? "a CD-ROM" : "layered");
    }
    if (volume.spec().iops_limit() != 0 || volume.spec().bandwidth_limit_bytes() != 0) {
      return FailedPrecondition("volume {} has an I/O limit, which iSCSI cannot enforce; remove it first",
                                lun.volume());
    }
  }
  return OkStatus();
}

Status PlaceOnNetwork(core::Transaction& txn, v1::IscsiTarget& target) {
  if (target.spec().network().empty())
    return InvalidArgument("network is missing; name the one to export on");
  ASSIGN_OR_RETURN(const auto network, txn.Get<v1::Network>(NetworkKeyOf(target)));
  if (network.spec().ipv4_gateway().empty() || !network.spec().bridge().empty()) {
    return FailedPrecondition("network {} has no IPv4 router for a target to listen on",
                              target.spec().network());
  }
  v1::IscsiTargetStatus& status = *target.mutable_status();
  status.set_portal(network.spec().ipv4_gateway());
  status.set_iqn(fmt::format("{}:{}", agent::kIqnPrefix, target.metadata().uid()));
  status.set_chap_user("tutti");
  return OkStatus();
}

Status PrepareTarget(core::Change<v1::IscsiTarget>& change) {
  v1::IscsiTargetSpec& spec = *change.after.mutable_spec();
  RETURN_IF_ERROR(CompleteSecret(spec));
  RETURN_IF_ERROR(CheckInitiators(spec));
  RETURN_IF_ERROR(CheckVolumes(change.txn, change.after));
  RETURN_IF_ERROR(NumberLuns(spec, change.private_part));
  return change.before == nullptr ? PlaceOnNetwork(change.txn, change.after) : OkStatus();
}

std::set<std::string> VolumesOf(const v1::IscsiTarget* target) {
  std::set<std::string> volumes;
  if (target == nullptr) return volumes;
  for (const v1::Lun& lun : target->spec().luns()) volumes.insert(lun.volume());
  return volumes;
}

Status Reattach(core::Transaction& txn, const v1::IscsiTarget* before, const v1::IscsiTarget* after) {
  const v1::IscsiTarget& target = after != nullptr ? *after : *before;
  const std::string& project = target.metadata().project();
  const std::set<std::string> had = VolumesOf(before);
  const std::set<std::string> has = VolumesOf(after);
  for (const std::string& volume : had) {
    if (!has.contains(volume)) RETURN_IF_ERROR(storage::DetachVolume(txn, project, volume, UserOf(target)));
  }
  for (const std::string& volume : has) {
    if (!had.contains(volume)) RETURN_IF_ERROR(storage::AttachVolume(txn, project, volume, UserOf(target)));
  }
  return OkStatus();
}

std::vector<core::Index> ClaimNetwork(const v1::IscsiTarget& target, const core::PrivatePart& /*unused*/) {
  return {{"iscsi-target.network", NetworkKeyOf(target).Path(),
           FailedPrecondition("network {} has an iSCSI target already; add the volumes to that one",
                              target.spec().network())}};
}

// It may have to wait for a volume to be copied.
core::OperationPlan PlanTargetWork(const v1::IscsiTarget* before, const v1::IscsiTarget& /*unused*/) {
  return {before == nullptr ? "create" : "update", 1h};
}

}  // namespace

Status CheckInitiatorIqn(const std::string& name) {
  if (!name.starts_with("iqn.") || name.size() > kLongestIqn ||
      name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-:") != std::string::npos) {
    return InvalidArgument("initiator {} is no lower-case IQN, such as iqn.2024-08.com.example:node1",
                           Quote(name));
  }
  return OkStatus();
}

core::KindRules<v1::IscsiTarget> TargetRules() {
  return {.reconciled = true,
          .place =
              [](core::Transaction& txn, const v1::IscsiTarget& target) {
                return hosts::Beside(txn, core::ReferencedKey<v1::Network>(target.metadata().project(),
                                                                           target.spec().network()));
              },
          .prepare = PrepareTarget,
          .on_write = Reattach,
          .indexes = ClaimNetwork,
          .operation = PlanTargetWork};
}

std::string UserOf(const v1::IscsiTarget& target) { return "iscsi-target/" + target.metadata().name(); }

core::Key NetworkKeyOf(const v1::IscsiTarget& target) {
  return core::ReferencedKey<v1::Network>(target.metadata().project(), target.spec().network());
}

}  // namespace tutti::iscsi
