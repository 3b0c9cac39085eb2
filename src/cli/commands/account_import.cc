// `account import`. Every row is checked, here and by the daemon, before the first account is made. An
// account that exists with the row's address is left alone, so a file can be imported again.
#include "cli/commands/commands.h"
#include "cli/commands/roster.h"
#include "cli/frame/field_flags.h"
#include "cli/generic/results.h"
#include "cli/schema/format_value.h"
#include "cli/text/input.h"
#include "cli/text/table.h"

namespace tutti::cli {
namespace {

class RosterImport {
 public:
  RosterImport(Session& session, const Arguments& arguments)
      : session_(session), arguments_(arguments), file_(InputName(arguments.Operand(0))) {}

  // `shared` has what the flags say of every account.
  Status Run(const v1::EnrolAccountRequest& shared) {
    ASSIGN_OR_RETURN(const std::string bytes, ReadInput(arguments_.Operand(0)));
    ASSIGN_OR_RETURN(std::vector<Enrolment> enrolments, Annotate(Parse(bytes), file_));
    for (Enrolment& enrolment : enrolments) enrolment.request.MergeFrom(shared);
    RETURN_IF_ERROR(LoadAccounts());
    RETURN_IF_ERROR(CheckAll(enrolments));

    // An invitation is shown only once, so those that were made are printed even if a later row fails.
    Status status;
    for (auto at = enrolments.begin(); status.ok() && at != enrolments.end(); ++at) {
      status = AtLine(Enrol(at->request), *at);
    }
    RETURN_IF_ERROR(session_.printer().for_people()
                        ? session_.printer().Text(FormatTable(rows_))
                        : session_.printer().List(*v1::Invitation::descriptor(), invitations_));
    if (!status.ok())
      return CombineErrors({status, Aborted("the rows above it are done; run this again for the rest")});
    session_.Note(shared.validate_only()
                      ? "The file is valid. Nothing was changed."
                      : "Each person accepts with `tutti login ADDRESS --invitation CODE`.");
    return OkStatus();
  }

 private:
  StatusOr<std::vector<Enrolment>> Parse(const std::string& bytes) {
    ASSIGN_OR_RETURN(const Sheet sheet, ReadSheet(bytes, RosterColumns(), arguments_.Value("encoding")));
    for (const std::string& note : sheet.notes) session_.Note(fmt::format("Note: {}: {}.", file_, note));
    return ReadRoster(sheet, arguments_.IsOn("names-from-email"));
  }

  Status AtLine(const Status& status, const Enrolment& enrolment) const {
    return Annotate(status, fmt::format("{}: line {}", file_, enrolment.line));
  }

  Status LoadAccounts() {
    ASSIGN_OR_RETURN(const auto accounts,
                     session_.client().List(MethodNamed("ListAccounts"), v1::ListRequest()));
    for (const MessagePtr& message : accounts) {
      const auto account = As<v1::Account>(*message);
      accounts_[ToLower(account.metadata().name())] = account;
    }
    return OkStatus();
  }

  const v1::Account* Existing(const v1::EnrolAccountRequest& request) const {
    const auto found = accounts_.find(ToLower(request.name()));
    return found == accounts_.end() ? nullptr : &found->second;
  }

  Status Check(const Enrolment& enrolment) {
    RETURN_IF_ERROR(enrolment.problem);
    v1::EnrolAccountRequest request = enrolment.request;
    if (const v1::Account* account = Existing(request)) {
      if (ToLower(account->spec().email()) == ToLower(request.email())) return OkStatus();
      return AlreadyExists(
          "account {} exists with the address {}; if this is someone else, choose another name",
          account->metadata().name(), Quote(account->spec().email()));
    }
    request.set_validate_only(true);
    return session_.client().Call<v1::Invitation>("EnrolAccount", request).status();
  }

  Status CheckAll(const std::vector<Enrolment>& enrolments) {
    std::vector<Status> errors;
    for (const Enrolment& enrolment : enrolments) {
      Status status = Check(enrolment);
      if (IsNoFaultOfRow(status)) return status;
      if (!status.ok()) errors.push_back(AtLine(status, enrolment));
    }
    if (!errors.empty()) errors.push_back(InvalidArgument("nothing was changed"));
    return CombineErrors(errors);
  }

  Status Enrol(const v1::EnrolAccountRequest& request) {
    const v1::Account* account = Existing(request);
    const bool reinvites =
        account != nullptr && arguments_.IsOn("reinvite") && !account->status().has_password();
    v1::Invitation invitation;
    invitation.set_account(account == nullptr ? request.name() : account->metadata().name());
    if (!request.validate_only() && account == nullptr) {
      ASSIGN_OR_RETURN(invitation, session_.client().Call<v1::Invitation>("EnrolAccount", request));
    } else if (!request.validate_only() && reinvites) {
      v1::InviteAccountRequest again;
      again.set_name(invitation.account());
      again.set_lifetime_seconds(request.lifetime_seconds());
      ASSIGN_OR_RETURN(invitation, session_.client().Call<v1::Invitation>("InviteAccount", again));
    }
    const char* standing = reinvites ? "reinvited" : "exists";
    rows_.push_back({invitation.account(), account == nullptr ? "new" : standing, invitation.code(),
                     FormatPath(invitation, "expire_time"), request.email(), request.display_name()});
    invitations_.push_back(Clone(invitation));
    return OkStatus();
  }

  Session& session_;
  const Arguments& arguments_;
  const std::string file_;
  std::map<std::string, v1::Account> accounts_;  // By name in lower case.
  std::vector<Row> rows_ = {{"ACCOUNT", "STATUS", "INVITATION", "EXPIRES", "EMAIL", "FULL-NAME"}};
  std::vector<MessagePtr> invitations_;
};

}  // namespace

Command AccountImportCommand() {
  const FieldFlags flags = FieldFlags::ForRequest(*MethodNamed("EnrolAccount").input_type(),
                                                  {"display_name", "email", "ssh_keys", "request_id"});
  Command command{
      .summary =
          "Enrols a class from a spreadsheet saved as CSV. Each row gets an account, a project with the "
          "default quota and an invitation. The columns are account (or name), email, full name (or first "
          "name and last name) and ssh key. Nothing changes unless every row is valid, and accounts that "
          "exist are left as they are.",
      .operands = {"FILE"},
      .flags = {{"names-from-email", "", "Name each account after the first part of its e-mail address."},
                {"reinvite", "",
                 "Make new invitations for the accounts that exist but have no password yet."},
                {"encoding", "NAME", "The file's encoding, such as windows-1251 or shift_jis."}},
      .examples = {"tutti account import roster.csv --label class=os-2031"}};
  flags.AddTo(command);
  command.run = [flags](Session& session, const Arguments& arguments) -> Status {
    v1::EnrolAccountRequest shared;
    RETURN_IF_ERROR(flags.Fill(arguments, shared));
    return RosterImport(session, arguments).Run(shared);
  };
  return command;
}

}  // namespace tutti::cli
