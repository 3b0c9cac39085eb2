#pragma once

#include <map>
#include <optional>
#include <string>

#include "base/clock.h"
#include "base/status.h"
#include "tutti/v1/project.pb.h"

namespace tutti::core {

// Who is asking. The transport establishes it; the rules check it. A default one is a stranger.
struct Caller {
  // Tutti itself: reconcilers and start-up.
  static Caller System() { return {.name = "(system)", .administrator = true}; }
  // Whoever can open the daemon's socket.
  static Caller LocalAdministrator() { return {.name = "(admin)", .administrator = true}; }

  bool anonymous() const { return name.empty(); }
  // OWNER for an administrator, and at least VIEWER for an operator.
  v1::Role RoleIn(std::string_view project) const;

  // NOT_FOUND without any role, just as if the project did not exist; PERMISSION_DENIED with too low a one.
  Status Require(v1::Role role, std::string_view project) const;
  // `action` completes "only an administrator can ...".
  Status RequireAdministrator(std::string_view action) const;
  Status RequireOperator(std::string_view action) const;

  std::string name;  // Of the account.
  bool administrator = false;
  bool is_operator = false;  // May lease operations in any project.
  std::map<std::string, v1::Role, std::less<>> roles;
  std::string token;  // The name of the token that was presented, if any.
  std::optional<Time> expiry;
  std::string peer;    // An IP address, or "local".
  std::string method;  // The RPC, for the audit log.
};

// The one answer for a project that does not exist and for one in which the caller has no role.
Status NoSuchProject(std::string_view project);

}  // namespace tutti::core
