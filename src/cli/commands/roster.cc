#include "cli/commands/roster.h"

#include <cctype>

#include "base/ssh_key.h"
#include "base/strings.h"

namespace tutti::cli {
namespace {

// Takes "mailto:ada@example.org" and "Ada <ada@example.org>", as they are pasted from mail programs.
std::string BareAddress(std::string cell) {
  const size_t bracket = cell.rfind('<');
  if (bracket != std::string::npos && cell.ends_with('>'))
    cell = cell.substr(bracket + 1, cell.size() - bracket - 2);
  return ToLower(cell).starts_with("mailto:") ? cell.substr(cell.find(':') + 1) : cell;
}

// "Ada.Lovelace@example.org" gives "ada-lovelace".
std::string NameFromAddress(const std::string& address) {
  std::string name = ToLower(address.substr(0, address.find('@')));
  for (char& letter : name) {
    if (std::ispunct(static_cast<unsigned char>(letter)) != 0) letter = ' ';
  }
  return Join(Words(name), "-");
}

std::string PersonsName(const SheetRow& row, bool name_is_account) {
  std::string name = row.Cell("full name");
  if (name.empty() && !name_is_account && !row.Cell("name").empty()) {
    // Beside a first name, "name" is the last.
    name = (row.cells.contains("last name") ? "" : row.Cell("first name")) + " " + row.Cell("name");
  }
  if (name.empty()) name = row.Cell("first name") + " " + row.Cell("last name");
  return Join(Words(name), " ");
}

Status FillRequest(const SheetRow& row, bool names_from_email, v1::EnrolAccountRequest& request) {
  const bool name_is_account = !names_from_email && !row.cells.contains("account");
  request.set_email(BareAddress(row.Cell("email")));
  request.set_display_name(PersonsName(row, name_is_account));
  request.set_name(names_from_email ? NameFromAddress(request.email())
                                    : row.Cell(name_is_account ? "name" : "account"));
  if (request.name().empty()) {
    return InvalidArgument("the {} is missing", names_from_email ? "e-mail address" : "account's name");
  }
  if (Words(request.name()).size() > 1) {
    return InvalidArgument("{} cannot name an account; add an \"account\" column, or give --names-from-email",
                           Quote(request.name()));
  }
  if (row.Cell("ssh key").empty()) return OkStatus();
  ASSIGN_OR_RETURN(const std::vector<std::string> keys, ParseSshPublicKeys(row.Cell("ssh key")));
  for (const std::string& key : keys) request.add_ssh_keys(key);
  return OkStatus();
}

}  // namespace

const std::vector<SheetColumn>& RosterColumns() {
  static const std::vector<SheetColumn> kColumns = {
      {"account",
       {"account name", "username", "user", "user id", "login", "login id", "login name", "net id"}},
      {"name", {}},
      {"email", {"email address", "mail", "mail address", "student email"}},
      {"full name", {"display name", "real name", "student name", "student"}},
      {"first name", {"given name", "forename"}},
      {"last name", {"family name", "surname"}},
      {"ssh key", {"ssh keys", "ssh public key", "public key"}},
  };
  return kColumns;
}

StatusOr<std::vector<Enrolment>> ReadRoster(const Sheet& sheet, bool names_from_email) {
  if (names_from_email && !sheet.Has("email"))
    return InvalidArgument("--names-from-email needs an \"email\" column");
  if (!names_from_email && !sheet.Has("account") && !sheet.Has("name")) {
    return InvalidArgument(
        "no column names the accounts; add an \"account\" column, or give --names-from-email");
  }
  std::vector<Enrolment> enrolments;
  FirstUses uses;
  for (const SheetRow& row : sheet.rows) {
    Enrolment& enrolment = enrolments.emplace_back();
    enrolment.line = row.line;
    enrolment.problem = FillRequest(row, names_from_email, enrolment.request);
    enrolment.problem.Update(uses.Claim("name", enrolment.request.name(), row.line));
    enrolment.problem.Update(uses.Claim("email", enrolment.request.email(), row.line));
  }
  return enrolments;
}

}  // namespace tutti::cli
