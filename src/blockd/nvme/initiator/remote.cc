#include "blockd/nvme/initiator/remote.h"

#include <algorithm>

namespace tutti::blockd::nvme {

void Remote::Configure(Spec spec) {
  spec_ = std::move(spec);
  std::vector<NamedPath> before = std::exchange(paths_, {});
  for (const auto& wanted : spec_.paths) {
    const auto kept = std::find_if(before.begin(), before.end(),
                                   [&](const NamedPath& path) { return path.name == wanted.first; });
    paths_.push_back({wanted.first, kept != before.end() && kept->path
                                        ? std::move(kept->path)
                                        : std::make_unique<RemotePath>(
                                              loop_, [this] { OnPathChanged(); }, [this] { OnRoom(); })});
  }
  for (size_t index = 0; index < paths_.size(); ++index)
    paths_[index].path->Configure(spec_.paths[index].second);
  OnPathChanged();
}

void Remote::OnPathChanged() {
  bool first = true;
  for (const NamedPath& named : paths_) {
    if (named.path->live() == nullptr) continue;
    if (std::exchange(first, false)) namespaces_.clear();
    namespaces_.insert(named.path->namespaces().begin(), named.path->namespaces().end());
  }
  for (User* user : users_) user->OnPathsChanged();
  on_change_();
}

void Remote::OnRoom() {
  // Each is first in turn, so that a busy namespace cannot starve the others.
  if (users_.size() > 1) std::rotate(users_.begin(), users_.begin() + 1, users_.end());
  for (User* user : users_) user->OnRoom();
}

}  // namespace tutti::blockd::nvme
