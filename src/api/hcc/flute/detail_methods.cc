#include "api/hcc/flute/methods.h"
#include "api/hcc/flute/node_details.h"
#include "cloud/metal/nodes.h"
#include "hcc/flute.pb.h"

namespace tutti::api::hcc {
namespace {

template <class Response>
StatusOr<Response> ReplyWithDetail(const v1::Node& node) {
  std::optional<MsgType::NodeDetail> detail = DetailOf(node);
  if (!detail) return NotFound("the detail of node {} does not exist", node.metadata().uid());
  Response response;
  *response.mutable_node_detail() = *std::move(detail);
  return response;
}

template <class Response>
StatusOr<Response> SaveDetail(core::Transaction& txn, const v1::Node& node,
                              const MsgType::NodeDetail& detail) {
  ASSIGN_OR_RETURN(const v1::Node saved, txn.Update<v1::Node>(core::KeyOf(node), [&](v1::Node& stored) {
    StoreDetail(detail, stored);
    return OkStatus();
  }));
  return ReplyWithDetail<Response>(saved);
}

StatusOr<RpcFlute::ResCreateNodeDetail> CreateNodeDetail(core::Transaction& txn,
                                                         const RpcFlute::ReqCreateNodeDetail& request) {
  const MsgType::NodeDetail& detail = request.node_detail();
  if (detail.nodeuuid().empty() || detail.node_detail_data().empty() || detail.nic_detail_data().empty()) {
    return FailedPrecondition("nodeUUID, node_detail_data and nic_detail_data are all needed");
  }
  ASSIGN_OR_RETURN(const v1::Node node, metal::GetNodeByUid(txn, detail.nodeuuid()));
  return SaveDetail<RpcFlute::ResCreateNodeDetail>(txn, node, detail);
}

StatusOr<RpcFlute::ResGetNodeDetail> GetNodeDetail(core::Reader& reader,
                                                   const RpcFlute::ReqGetNodeDetail& request) {
  ASSIGN_OR_RETURN(const v1::Node node, metal::GetNodeByUid(reader, request.nodeuuid()));
  return ReplyWithDetail<RpcFlute::ResGetNodeDetail>(node);
}

StatusOr<RpcFlute::ResUpdateNodeDetail> UpdateNodeDetail(core::Transaction& txn,
                                                         const RpcFlute::ReqUpdateNodeDetail& request) {
  const MsgType::NodeDetail& detail = request.node_detail();
  ASSIGN_OR_RETURN(const v1::Node node, metal::GetNodeByUid(txn, detail.nodeuuid()));
  if (detail.node_detail_data().empty() && detail.nic_detail_data().empty()) {
    return InvalidArgument("there is nothing to change; set node_detail_data or nic_detail_data");
  }
  RETURN_IF_ERROR(ReplyWithDetail<RpcFlute::ResUpdateNodeDetail>(node));
  return SaveDetail<RpcFlute::ResUpdateNodeDetail>(txn, node, detail);
}

StatusOr<RpcFlute::ResDeleteNodeDetail> DeleteNodeDetail(core::Transaction& txn,
                                                         const RpcFlute::ReqDeleteNodeDetail& request) {
  ASSIGN_OR_RETURN(const v1::Node node, metal::GetNodeByUid(txn, request.nodeuuid()));
  RETURN_IF_ERROR(txn.Update<v1::Node>(core::KeyOf(node), [](v1::Node& stored) {
    DeleteDetail(stored);
    return OkStatus();
  }));
  return ReplyWithDetail<RpcFlute::ResDeleteNodeDetail>(node);
}

}  // namespace

void AddNodeDetailMethods(Service& flute) {
  flute.Mutation<RpcFlute::ReqCreateNodeDetail>("CreateNodeDetail", Permission::kAdministrator,
                                                CreateNodeDetail);
  flute.Query<RpcFlute::ReqGetNodeDetail>("GetNodeDetail", Permission::kSignedIn, GetNodeDetail);
  flute.Mutation<RpcFlute::ReqUpdateNodeDetail>("UpdateNodeDetail", Permission::kAdministrator,
                                                UpdateNodeDetail);
  flute.Mutation<RpcFlute::ReqDeleteNodeDetail>("DeleteNodeDetail", Permission::kAdministrator,
                                                DeleteNodeDetail, {.not_found = kFlute.bad_request});
}

}  // namespace tutti::api::hcc
