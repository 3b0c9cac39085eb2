#include "cloud/metal/power.h"

namespace tutti::metal {

StatusOr<v1::Node> RequestAction(core::Transaction& txn, std::string_view node, v1::Node::Action action) {
  ASSIGN_OR_RETURN(const v1::Node found, txn.Get<v1::Node>(NodeKey(node)));
  RETURN_IF_ERROR(action == v1::Node::INSPECT ? txn.caller().RequireAdministrator("inspect a node")
                                              : txn.caller().Require(v1::EDITOR, found.spec().assigned_to()));
  return txn.AsSystem([&] {
    return txn.Update<v1::Node>(NodeKey(node), [&](v1::Node& stored) {
      stored.mutable_spec()->set_action(action);
      stored.mutable_spec()->set_action_count(stored.spec().action_count() + 1);
      return OkStatus();
    });
  });
}

std::optional<Status> ActionOutcome(const v1::Node& node) {
  if (node.status().action_count() != node.spec().action_count()) return std::nullopt;
  const std::string& error = node.status().action_error();
  return error.empty() ? OkStatus() : Unavailable("{}", error);
}

void EndAction(v1::Node& node, int64_t count, const Status& outcome) {
  node.mutable_status()->set_action_count(count);
  node.mutable_status()->set_action_error(MessageOf(outcome));
}

}  // namespace tutti::metal
