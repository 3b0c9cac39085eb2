// A subsystem of another target, reached by one or more paths.
#pragma once

#include <string>
#include <vector>

#include "blockd/nvme/initiator/remote_path.h"

namespace tutti::blockd::nvme {

class Remote {
 public:
  struct Spec {
    // By name, in the order of preference.
    std::vector<std::pair<std::string, PathSpec>> paths;
    // If not, commands take the first path that is live.
    bool round_robin = false;
    Duration path_loss_timeout = 60s;
  };

  struct NamedPath {
    std::string name;
    std::unique_ptr<RemotePath> path;
  };

  // A device on one of the namespaces.
  class User {
   public:
    virtual ~User() = default;
    // Must drop what it knew of the paths, at once.
    virtual void OnPathsChanged() = 0;
    virtual void OnRoom() = 0;
  };

  Remote(Loop& loop, std::function<void()> on_change) : loop_(loop), on_change_(std::move(on_change)) {}

  // With no paths it is disconnected, and every request fails.
  void Configure(Spec spec);

  void AddUser(User& user) { users_.push_back(&user); }
  void RemoveUser(User& user) { std::erase(users_, &user); }

  const Spec& spec() const { return spec_; }
  const std::vector<NamedPath>& paths() const { return paths_; }
  // Those of the live paths, or of the last one that was.
  const NamespaceList& namespaces() const { return namespaces_; }

 private:
  void OnPathChanged();
  void OnRoom();

  Loop& loop_;
  std::function<void()> on_change_;
  Spec spec_;
  std::vector<NamedPath> paths_;
  NamespaceList namespaces_;
  std::vector<User*> users_;
};

}  // namespace tutti::blockd::nvme
