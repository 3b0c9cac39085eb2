// `node import`. Every row is checked, here and by the daemon, before the first node is registered. A node
// that exists with the row's BMC takes the row's values, so a corrected file can be imported again.
#include "base/bmc_address.h"
#include "cli/commands/commands.h"
#include "cli/commands/node_inventory.h"
#include "cli/frame/field_flags.h"
#include "cli/generic/results.h"
#include "cli/text/input.h"

namespace tutti::cli {
namespace {

std::string BmcPlaceOf(const v1::Node& node) {
  return BmcAddress::Parse(node.spec().bmc()).value_or(BmcAddress()).Place();
}

class InventoryImport {
 public:
  InventoryImport(Session& session, const Arguments& arguments)
      : session_(session), arguments_(arguments), file_(InputName(arguments.Operand(0))) {}

  Status Run(const v1::NodeSpec& shared) {
    ASSIGN_OR_RETURN(const std::string bytes, ReadInput(arguments_.Operand(0)));
    ASSIGN_OR_RETURN(const std::vector<InventoryRow> rows, Annotate(Parse(bytes, shared), file_));
    ASSIGN_OR_RETURN(const auto nodes, session_.client().List(MethodNamed("ListNodes"), v1::ListRequest()));
    for (const MessagePtr& message : nodes) {
      const auto node = As<v1::Node>(*message);
      places_[node.metadata().name()] = BmcPlaceOf(node);
    }
    ASSIGN_OR_RETURN(const std::vector<MessagePtr> checked, CheckAll(rows));
    if (!arguments_.IsOn("dry-run")) return RegisterAll(rows);
    session_.Note("The file is valid. Nothing was changed, and no BMC was tried.");
    return Print(checked);
  }

 private:
  StatusOr<std::vector<InventoryRow>> Parse(const std::string& bytes, const v1::NodeSpec& shared) {
    ASSIGN_OR_RETURN(const Sheet sheet, ReadSheet(bytes, InventoryColumns(), arguments_.Value("encoding")));
    for (const std::string& note : sheet.notes) session_.Note(fmt::format("Note: {}: {}.", file_, note));
    return ReadInventory(sheet, shared);
  }

  Status AtLine(const Status& status, const InventoryRow& row) const {
    return Annotate(status, fmt::format("{}: line {}", file_, row.line));
  }

  template <class Request>
  StatusOr<MessagePtr> SendAs(std::string_view method, const v1::Node& node, bool validate_only) {
    Request request;
    *request.mutable_node() = node;
    request.set_validate_only(validate_only);
    return session_.client().Call(MethodNamed(method), request);
  }

  StatusOr<MessagePtr> Send(const InventoryRow& row, bool validate_only) {
    RETURN_IF_ERROR(row.problem);
    const auto known = places_.find(row.node.metadata().name());
    if (known == places_.end()) return SendAs<v1::CreateNodeRequest>("CreateNode", row.node, validate_only);
    if (known->second == BmcPlaceOf(row.node))
      return SendAs<v1::UpdateNodeRequest>("UpdateNode", row.node, validate_only);
    return AlreadyExists("node {} exists with the BMC {}; if this is another machine, choose another name",
                         known->first, known->second);
  }

  StatusOr<std::vector<MessagePtr>> CheckAll(const std::vector<InventoryRow>& rows) {
    std::vector<MessagePtr> checked;
    std::vector<Status> errors;
    for (const InventoryRow& row : rows) {
      StatusOr<MessagePtr> reply = Send(row, true);
      if (IsNoFaultOfRow(reply.status())) return reply.status();
      reply.ok() ? checked.push_back(*std::move(reply)) : errors.push_back(AtLine(reply.status(), row));
    }
    if (errors.empty()) return checked;
    errors.push_back(InvalidArgument("nothing was changed"));
    return CombineErrors(errors);
  }

  // All are sent before any is waited for, so that the BMCs are tried side by side.
  Status RegisterAll(const std::vector<InventoryRow>& rows) {
    std::vector<StatusOr<MessagePtr>> replies;
    replies.reserve(rows.size());
    for (const InventoryRow& row : rows) replies.push_back(Send(row, false));
    std::vector<MessagePtr> ready;
    std::vector<Status> errors;
    for (size_t at = 0; at < rows.size(); ++at) {
      StatusOr<MessagePtr> node =
          replies[at].ok() ? AwaitReady(session_, **replies[at]) : replies[at].status();
      node.ok() ? ready.push_back(*std::move(node)) : errors.push_back(AtLine(node.status(), rows[at]));
    }
    RETURN_IF_ERROR(Print(ready));
    if (!errors.empty())
      errors.push_back(Aborted("correct these rows and import the file again, or delete their nodes"));
    return CombineErrors(errors);
  }

  Status Print(const std::vector<MessagePtr>& nodes) {
    return session_.printer().List(*NounNamed("node").kind, nodes);
  }

  Session& session_;
  const Arguments& arguments_;
  const std::string file_;
  std::map<std::string, std::string> places_;  // The BMC of each node that exists.
};

}  // namespace

Command NodeImportCommand() {
  const FieldFlags flags = FieldFlags::ForRequest(
      *FindMessageType("tutti.v1.NodeSpec"), {"bmc", "bmc_tls_pin", "pxe_mac", "action", "action_count"});
  Command command{.summary =
                      "Registers the machines of an inventory saved as CSV. The columns are name, bmc, user "
                      "and password, and "
                      "where they are known protocol, mac, cores, memory, nic speed, uefi, project and "
                      "description. The flags "
                      "stand in for blank cells. Nothing changes unless every row is valid.",
                  .operands = {"FILE"},
                  .flags = {{"dry-run", "", "Check the file, show its nodes, and change nothing."},
                            {"encoding", "NAME", "The file's encoding, such as windows-1251 or shift_jis."}},
                  .examples = {"tutti node import rack7.csv --assigned-to physics"}};
  flags.AddTo(command);
  command.run = [flags](Session& session, const Arguments& arguments) -> Status {
    v1::NodeSpec shared;
    RETURN_IF_ERROR(flags.Fill(arguments, shared));
    return InventoryImport(session, arguments).Run(shared);
  };
  return command;
}

}  // namespace tutti::cli
