// `project create`, `member list`, `quota` and `token create`.
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/frame/field_flags.h"
#include "cli/frame/session.h"
#include "cli/generic/generic.h"
#include "cli/schema/messages.h"
#include "cli/schema/parse_value.h"
#include "tutti/v1/iam.pb.h"
#include "tutti/v1/project.pb.h"

namespace tutti::cli {
namespace {

constexpr int kMostQuotaAttempts = 10;

Status AddOwners(const Arguments& arguments, pb::Message& resource) {
  auto project = As<v1::Project>(resource);
  for (const std::string& account : arguments.Values("owner")) {
    v1::Member& member = *project.mutable_spec()->add_members();
    member.set_account(account);
    member.set_role(v1::OWNER);
  }
  CopyAcross(project, resource);
  return OkStatus();
}

StatusOr<v1::Project> CurrentProject(Session& session) {
  v1::GetRequest request;
  request.set_name(session.project().empty() ? "default" : session.project());
  return session.client().Call<v1::Project>("GetProject", request);
}

Status RunMemberList(Session& session, const Arguments& /*arguments*/) {
  ASSIGN_OR_RETURN(const v1::Project project, CurrentProject(session));
  std::vector<MessagePtr> members;
  for (const v1::Member& member : project.spec().members()) members.push_back(Clone(member));
  return session.printer().List(*v1::Member::descriptor(), members);
}

Row QuotaRow(const v1::Quota::Item& item) {
  const bool counts_bytes = item.name().ends_with("_bytes");
  const auto amount = [&](int64_t number) {
    return counts_bytes ? FormatSize(number) : std::to_string(number);
  };
  const std::string name = ReplaceAll(ReplaceAll(item.name(), "_bytes", ""), "_", "-");
  if (item.limit() < 0) return {name, amount(item.used()), "unlimited", ""};
  return {name, amount(item.used()), amount(item.limit()),
          amount(std::max<int64_t>(item.limit() - item.used(), 0))};
}

Status RunQuota(Session& session, const Arguments& /*arguments*/) {
  v1::GetQuotaRequest request;
  request.set_project(session.project());
  ASSIGN_OR_RETURN(const auto quota, session.client().Call<v1::Quota>("GetQuota", request));
  std::vector<Row> rows = {{"RESOURCE", "USED", "LIMIT", "FREE"}};
  for (const v1::Quota::Item& item : quota.items()) rows.push_back(QuotaRow(item));
  return session.printer().One(quota, FormatTable(rows));
}

// ABORTED if someone else changed the project meanwhile.
Status SetLimits(Session& session, const std::vector<std::string>& limits) {
  v1::UpdateProjectRequest request;
  ASSIGN_OR_RETURN(*request.mutable_project(), CurrentProject(session));
  v1::ProjectSpec& spec = *request.mutable_project()->mutable_spec();
  for (const std::string& limit : limits)
    RETURN_IF_ERROR(AssignValue(spec, *FieldNamed(spec, "quota"), limit));
  request.mutable_update_mask()->add_paths("spec.quota");
  return session.client().Call<v1::Project>("UpdateProject", request).status();
}

Status RunQuotaSet(Session& session, const Arguments& arguments) {
  Status status = SetLimits(session, arguments.operands);
  for (int attempt = 1; absl::IsAborted(status) && attempt < kMostQuotaAttempts; ++attempt) {
    status = SetLimits(session, arguments.operands);
  }
  return status.ok() ? RunQuota(session, arguments) : status;
}

}  // namespace

Command ProjectCreateCommand() {
  Command command = CreateCommand(NounNamed("project"), AddOwners);
  command.flags.insert(command.flags.begin(), {"owner", "ACCOUNT", "An account that owns it.", 0, true});
  command.examples = {"tutti project create lab --owner ada --quota cores=16 --quota memory=32G"};
  return command;
}

Command MemberListCommand() {
  return {.summary = "Lists a project's members and their roles.", .run = RunMemberList};
}

Command QuotaCommand() { return {.summary = CommentOf(MethodNamed("GetQuota")), .run = RunQuota}; }

Command QuotaSetCommand() {
  return {.summary =
              "Changes some of a project's limits. A value is a number, a size or \"unlimited\". For "
              "administrators.",
          .operands = {"RESOURCE=LIMIT..."},
          .examples = {"tutti quota set --project lab cores=16 memory=32G ssd=1T floating-ips=unlimited"},
          .run = RunQuotaSet};
}

Command TokenCreateCommand() {
  const Method& method = MethodNamed("CreateToken");
  const FieldFlags flags = FieldFlags::ForRequest(*method.input_type());
  Command command{.summary = "Makes a token and prints it alone. It cannot be shown again.",
                  .examples = {"export TUTTI_TOKEN=$(tutti token create --account ci --lifetime 30d)"}};
  flags.AddTo(command);
  command.run = [flags](Session& session, const Arguments& arguments) -> Status {
    v1::CreateTokenRequest request;
    RETURN_IF_ERROR(flags.Fill(arguments, request));
    ASSIGN_OR_RETURN(const auto issued, session.client().Call<v1::IssuedToken>("CreateToken", request));
    return session.printer().One(issued, issued.token() + "\n");
  };
  return command;
}

}  // namespace tutti::cli
