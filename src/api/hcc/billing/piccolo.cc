#include <algorithm>

#include "api/hcc/billing/billing.h"
#include "api/hcc/identity.h"
#include "api/hcc/service.h"
#include "base/units.h"
#include "cloud/billing/items.h"
#include "cloud/billing/prices.h"
#include "cloud/core/quota.h"
#include "cloud/storage/pools.h"
#include "hcc/piccolo.pb.h"

namespace tutti::api::hcc {
namespace {

StatusOr<RpcPiccolo::ResGetGroupList> GetGroupList(core::Reader& reader, const MsgType::Empty& /*request*/) {
  ASSIGN_OR_RETURN(const Groups groups, Groups::Read(reader));
  RpcPiccolo::ResGetGroupList reply;
  for (const auto& [id, name] : groups.projects()) {
    MsgType::Group& group = *reply.add_group();
    group.set_id(id);
    group.set_name(name);
  }
  return reply;
}

// Callers compare their counts with a limit, so no limit is the largest one.
int32_t LimitOn(const v1::Quota& quota, std::string_view name, int64_t unit = 1) {
  for (const v1::Quota::Item& item : quota.items()) {
    if (item.name() == name && item.limit() >= 0)
      return static_cast<int32_t>(std::min<int64_t>(item.limit() / unit, INT32_MAX));
  }
  return INT32_MAX;
}

StatusOr<RpcPiccolo::ResGetQuota> GetGroupQuota(core::Reader& reader,
                                                const RpcPiccolo::ReqGetQuota& request) {
  ASSIGN_OR_RETURN(const std::string project, ProjectOfGroup(reader, request.groupid()));
  ASSIGN_OR_RETURN(const v1::Quota quota, core::GetQuota(reader, project));
  RpcPiccolo::ResGetQuota reply;
  MsgType::GroupQuota& limits = *reply.mutable_quota();
  limits.set_groupid(request.groupid());
  limits.set_groupname(project);
  limits.set_limitcpucores(LimitOn(quota, "cores"));
  limits.set_limitmemorygb(LimitOn(quota, "memory_bytes", kGiB));
  limits.set_limitsubnetcnt(LimitOn(quota, "networks"));
  limits.set_limitadaptiveipcnt(LimitOn(quota, "floating_ips"));
  limits.set_limitnodecnt(LimitOn(quota, "nodes"));
  limits.set_poolname(storage::kDefaultPool);
  limits.set_limitssdgb(LimitOn(quota, "ssd_bytes", kGiB));
  limits.set_limithddgb(LimitOn(quota, "hdd_bytes", kGiB));
  return reply;
}

StatusOr<RpcPiccolo::ResGetCharge> GetCharge(core::Reader& reader, const RpcPiccolo::ReqGetCharge& request) {
  RETURN_IF_ERROR(ProjectOfGroup(reader, request.groupid()));
  ASSIGN_OR_RETURN(const billing::Tariff tariff, billing::Tariff::Load(reader, request.groupid()));
  const auto price = [&](std::string_view item) { return billing::PriceOf(tariff.latest(), item); };
  std::vector<std::string> nics;
  nics.reserve(billing::kNicSpeeds.size());
  for (const int speed : billing::kNicSpeeds)
    nics.push_back(std::to_string(price(fmt::format("{}{}", billing::kNicPrefix, speed))));

  RpcPiccolo::ResGetCharge reply;
  MsgType::Charge& charge = *reply.mutable_charge();
  charge.set_groupid(request.groupid());
  charge.set_chargecpupercore(price(billing::kCore));
  charge.set_chargememorypergb(price(billing::kMemory));
  charge.set_chargeniclist(Join(nics, ","));
  charge.set_chargesubnetpercnt(price(billing::kNetwork));
  charge.set_chargeadaptiveippercnt(price(billing::kFloatingIp));
  charge.set_chargessdpergb(price(billing::kSsd));
  charge.set_chargehddpergb(price(billing::kHdd));
  charge.set_chargetrafficperkb(
      static_cast<float>(static_cast<double>(price(billing::kTraffic)) / billing::kTrafficPriceScale));
  return reply;
}

}  // namespace

void AddPiccoloGroupMethods(MethodTable& table) {
  Service piccolo(table, "RpcPiccolo.Piccolo", kPiccolo);
  piccolo.Query<MsgType::Empty>("GetGroupList", Permission::kSignedIn, GetGroupList);
  piccolo.Query<RpcPiccolo::ReqGetQuota>("GetQuota", Permission::kSignedIn, GetGroupQuota);
  piccolo.Query<RpcPiccolo::ReqGetCharge>("GetCharge", Permission::kSignedIn, GetCharge);
}

}  // namespace tutti::api::hcc
