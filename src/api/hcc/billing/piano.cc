#include <set>

#include "api/hcc/billing/bill_json.h"
#include "api/hcc/billing/billing.h"
#include "api/hcc/billing/billing_range.h"
#include "api/hcc/lists.h"
#include "api/hcc/other_fields.h"
#include "api/hcc/service.h"
#include "api/transport/slow_query.h"
#include "cloud/billing/bills.h"
#include "hcc/piano.pb.h"

namespace tutti::api::hcc {
namespace {

using RpcPiano::ReqBillingData;
using RpcPiano::ResBillingData;

// No group means all that the caller may see.
StatusOr<std::vector<billing::Payer>> GroupsAskedFor(const core::Caller& caller,
                                                     const billing::Payers& payers,
                                                     const ReqBillingData& request) {
  std::vector<billing::Payer> visible = payers.VisibleTo(caller);
  std::set<int64_t> ids(request.groupid().begin(), request.groupid().end());
  if (ids.empty()) return visible;
  std::erase_if(visible, [&](const billing::Payer& payer) { return ids.erase(payer.number) == 0; });
  if (!ids.empty()) return NotFound("group {} does not exist, or you have no role in it", *ids.begin());
  return visible;
}

ResBillingData BadRangeReply(const Status& failure) {
  ResBillingData reply;
  SetFailure(reply, failure, kPiano);
  reply.set_billingtype("UNDEFINED");
  return reply;
}

ResBillingData ReplyEchoing(const ReqBillingData& request) {
  ResBillingData reply;
  reply.set_billingtype(request.billingtype());
  *reply.mutable_groupid() = request.groupid();
  return reply;
}

StatusOr<ResBillingData> GetBillingData(core::Reader& reader, const ReqBillingData& request) {
  ASSIGN_OR_RETURN(const billing::Payers payers, billing::Payers::Load(reader));
  ASSIGN_OR_RETURN(const auto groups, GroupsAskedFor(reader.caller(), payers, request));
  const StatusOr<BillingRange> range = RangeOf(request, request.dateend());
  if (!range.ok()) return BadRangeReply(range.status());
  if (request.row() <= 0 || request.page() <= 0)
    return WithCode(InvalidArgument("row and page are required, and count from 1"), kPiano.bad_request);

  ASSIGN_OR_RETURN(const std::vector<v1::Bill> bills,
                   billing::BillsByPeriod(reader, payers, groups, range->span, range->type.period));
  ASSIGN_OR_RETURN(const PageRange page, PageOf(bills.size(), request.row(), request.page()));
  ResBillingData reply = ReplyEchoing(request);
  reply.set_totalnum(static_cast<int32_t>(bills.size()));
  reply.set_result(
      BillingDataJson(std::span(bills).subspan(page.begin, page.end - page.begin), range->type.date_length));
  return reply;
}

StatusOr<ResBillingData> GetBillingDetail(core::Reader& reader, const ReqBillingData& request,
                                          const network::Policy& policy) {
  if (request.groupid_size() != 1) return InvalidArgument("groupID must have exactly one group");
  ASSIGN_OR_RETURN(const billing::Payers payers, billing::Payers::Load(reader));
  ASSIGN_OR_RETURN(const auto groups, GroupsAskedFor(reader.caller(), payers, request));
  const StatusOr<BillingRange> range =
      RangeOf(request, request.dateend().empty() ? request.datestart() : request.dateend());
  if (!range.ok()) return BadRangeReply(range.status());
  RETURN_IF_ERROR(CheckOnlyPage(request.row(), request.page()));

  ASSIGN_OR_RETURN(const v1::Bill bill, billing::ItemisedBill(reader, payers, groups.front(), range->span));
  ASSIGN_OR_RETURN(const auto pool, network::FloatingPool::Load(reader, policy));
  ResBillingData reply = ReplyEchoing(request);
  ASSIGN_OR_RETURN(*reply.mutable_result(),
                   BillingDetailJson(reader, pool, bill, request.datestart(), range->type.date_length));
  return reply;
}

}  // namespace

void AddPianoBillingMethods(MethodTable& table, ThreadPool& threads, const network::Policy& policy) {
  Service piano(table, "RpcPiano.Piano", kPiano);
  piano.Async<ReqBillingData>("GetBillingData", Permission::kSignedIn,
                              SlowQuery(table.cloud(), threads, GetBillingData));
  const auto detail = [&policy](core::Reader& reader, const ReqBillingData& request) {
    return GetBillingDetail(reader, request, policy);
  };
  piano.Async<ReqBillingData>("GetBillingDetail", Permission::kSignedIn,
                              SlowQuery(table.cloud(), threads, detail));
}

}  // namespace tutti::api::hcc
