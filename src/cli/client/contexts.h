// The clouds that the user has logged in to, kept in contexts.toml. The file holds tokens, so its mode is
// 0600 and no error repeats its text.
#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/files.h"
#include "cli/client/channel.h"

namespace tutti::cli {

struct Context {
  Target target;
  std::string account;
  // The project that commands work in unless they name another.
  std::string project;
};

struct Contexts {
  // A folder without the file has none.
  static StatusOr<Contexts> Load(const Path& folder);

  // Loads, changes and saves them, under a lock against other commands that do the same.
  static Status Edit(const Path& folder, const std::function<Status(Contexts&)>& change);

  // NOT_FOUND lists the names that exist.
  Status Require(const std::string& name) const;

  // A context for that endpoint, the current one if it is such. Blank if there is none.
  std::string NameAt(const std::string& endpoint) const;

  // The name of the context with the same endpoint and account, or else "ACCOUNT@ENDPOINT".
  std::string NameFor(const Context& login) const;

  // The context in use; blank means the daemon on this machine.
  std::string current;
  std::map<std::string, Context> named;
};

}  // namespace tutti::cli
