// With several names, all requests are sent before any is waited for, and one failure stops no other.
#include "cli/client/waiting.h"
#include "cli/frame/field_flags.h"
#include "cli/generic/generic.h"
#include "cli/generic/results.h"

namespace tutti::cli {
namespace {

class Verb {
 public:
  Verb(const Noun& noun, const Method& method)
      : noun_(noun),
        method_(method),
        verb_(noun.VerbOf(method)),
        is_global_(noun.kind != nullptr && KindOptions(*noun.kind).global()),
        flags_(FieldFlags::ForRequest(*method.input_type())) {}

  Command Describe() const {
    Command command{.summary = CommentOf(method_), .run = *this};
    if (method_.input_type()->FindFieldByName("name") != nullptr) command.operands = {"NAME..."};
    flags_.AddTo(command);
    if (CanDeleteContents())
      command.flags.push_back({"yes", "", "Do not ask before deleting by force.", 'y'});
    return command;
  }

  Status operator()(Session& session, const Arguments& arguments) const {
    const MessagePtr request = NewMessage(*method_.input_type());
    RETURN_IF_ERROR(flags_.Fill(arguments, *request));
    if (!is_global_) SetText(*request, "project", session.project());
    RETURN_IF_ERROR(Confirm(session, arguments));

    std::vector<Status> errors;
    std::vector<MessagePtr> results;
    for (MessagePtr& reply : CallForEachName(session, arguments, *request, errors)) {
      StatusOr<MessagePtr> result =
          GetFlag(*request, "validate_only") ? std::move(reply) : Await(session, *reply);
      if (result.ok()) {
        results.push_back(*std::move(result));
      } else {
        errors.push_back(result.status());
      }
    }
    if (!results.empty()) RETURN_IF_ERROR(Print(session, results, arguments.operands.size() > 1));
    return CombineErrors(errors);
  }

 private:
  bool CanDeleteContents() const { return verb_ == "delete" && is_global_; }
  bool RepliesWithResource() const { return NounOfKind(*method_.output_type()) != nullptr; }

  Status Confirm(Session& session, const Arguments& arguments) const {
    if (!CanDeleteContents() || !arguments.IsOn("force") || arguments.IsOn("yes") || !session.can_ask()) {
      return OkStatus();
    }
    ASSIGN_OR_RETURN(const std::string answer,
                     Ask(session.screen(), fmt::format("Delete {} {} with everything in it? [y/N] ",
                                                       noun_.name, Join(arguments.operands, ", "))));
    const std::string word = ToLower(Trim(answer));
    return word == "y" || word == "yes" ? OkStatus() : Cancelled("nothing was deleted");
  }

  std::vector<MessagePtr> CallForEachName(Session& session, const Arguments& arguments, pb::Message& request,
                                          std::vector<Status>& errors) const {
    std::vector<MessagePtr> replies;
    const size_t count = std::max<size_t>(arguments.operands.size(), 1);
    for (size_t i = 0; i < count; ++i) {
      SetText(request, "name", arguments.Operand(i));
      if (count > 1 && arguments.Has("request-id")) {
        SetText(request, "request_id", fmt::format("{}-{}", arguments.Value("request-id"), i + 1));
      }
      StatusOr<MessagePtr> reply = session.client().Call(method_, request);
      if (reply.ok()) {
        replies.push_back(*std::move(reply));
      } else {
        errors.push_back(reply.status());
        if (absl::IsUnavailable(errors.back())) break;
      }
    }
    return replies;
  }

  StatusOr<MessagePtr> Await(Session& session, const pb::Message& reply) const {
    if (!RepliesWithResource() || !session.waits()) return Clone(reply);
    if (verb_ != "cancel" && verb_ != "delete") return AwaitOutcome(session, reply);
    ProgressLine progress = session.Progress();
    if (verb_ == "cancel") return AwaitSettled(session.client(), reply, progress);  // FAILED is the aim.
    RETURN_IF_ERROR(AwaitGone(session.client(), reply, progress));
    return Clone(reply);
  }

  Status Print(Session& session, const std::vector<MessagePtr>& results, bool several) const {
    Printer& printer = session.printer();
    if (verb_ == "delete" && RepliesWithResource() && printer.for_people()) {
      std::string lines;
      for (const MessagePtr& result : results) {
        lines += fmt::format("{} {}\n", session.waits() ? "Deleted" : "Deleting", LabelOf(*result));
      }
      return printer.Text(lines);
    }
    if (several) return printer.List(*method_.output_type(), results);
    return RepliesWithResource() ? PrintResource(session, *results[0]) : printer.One(*results[0]);
  }

  const Noun& noun_;
  const Method& method_;
  const std::string verb_;
  const bool is_global_;
  const FieldFlags flags_;
};

}  // namespace

Command VerbCommand(const Noun& noun, const Method& method) { return Verb(noun, method).Describe(); }

}  // namespace tutti::cli
