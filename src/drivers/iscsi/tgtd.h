// One tgtd process with one target, and the ways to talk to it.
#pragma once

#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/process.h"

namespace tutti::iscsi {

// What `tgtadm --mode target --op show` says.
struct TargetListing {
  static TargetListing Parse(const std::string& text);

  std::map<int, std::string> lun_files;  // Their names in the folder.
  std::set<std::string> initiators;
};

// An entry in what `tgtadm --mode conn --op show` says.
struct ListedConnection {
  std::string session;
  std::string id;
  std::string initiator;
};
std::vector<ListedConnection> ParseConnections(const std::string& text);

class Tgtd {
 public:
  // Finds the process that was started in this existing folder, if it still runs.
  static StatusOr<Tgtd> In(const Path& folder);

  // Null if there is none.
  const Process* process() const { return process_ ? &*process_ : nullptr; }
  // It has no portal at first.
  Status Start(int network_namespace_fd);
  Status Stop();

  // Runs `tgtadm --mode MODE --op OPERATION ARGUMENTS`.
  StatusOr<std::string> Admin(const std::string& mode, const std::string& operation,
                              const std::vector<std::string>& arguments = {}) const;
  Status AddAccount(const std::string& user, const std::string& secret) const;
  StatusOr<TargetListing> List() const;

  // How tgtd names a file of the folder. The folder's own path may be too long for a socket, or have a comma,
  // which tgtd cannot take.
  static std::string PathOf(const std::string& name);

 private:
  Tgtd(Path folder, Fd folder_fd, std::optional<Process> process)
      : folder_(std::move(folder)), folder_fd_(std::move(folder_fd)), process_(std::move(process)) {}

  StatusOr<Command> CommandFor(const char* program) const;

  Path folder_;
  Fd folder_fd_;
  std::optional<Process> process_;
};

}  // namespace tutti::iscsi
