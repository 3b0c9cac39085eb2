#include "blockd/nvme/target/directory.h"

#include "blockd/nvme/commands.h"
#include "blockd/nvme/target/pages.h"

namespace tutti::blockd::nvme {

Directory::Directory()
    : discovery_(std::make_shared<Subsystem>(
          Subsystem::Identity{.nqn = std::string(kDiscoveryNqn), .model_number = "Tutti discovery"}, [] {})) {
  discovery_->Update({.allow_any_host = true});
}

void Directory::Put(const std::shared_ptr<Subsystem>& subsystem, Subsystem::Contents contents) {
  const std::string& nqn = subsystem->identity().nqn;
  const Subsystem::Contents& before = subsystem->contents();
  if (Find(nqn) != subsystem) Remove(nqn);
  if (subsystems_.emplace(nqn, subsystem).second || before.allow_any_host != contents.allow_any_host ||
      before.allowed_hosts != contents.allowed_hosts) {
    ++generation_;
  }
  subsystem->Update(std::move(contents));
}

void Directory::Remove(const std::string& nqn) {
  const auto removed = subsystems_.extract(nqn);
  if (removed.empty()) return;
  removed.mapped()->Update({});
  ++generation_;
}

std::shared_ptr<Subsystem> Directory::Find(const std::string& nqn) const {
  if (nqn == kDiscoveryNqn) return discovery_;
  return subsystems_.contains(nqn) ? subsystems_.at(nqn) : nullptr;
}

std::vector<uint8_t> Directory::DiscoveryLogFor(const std::string& host_nqn,
                                                const TcpAddress& address) const {
  std::vector<std::string> nqns;
  for (const auto& [nqn, subsystem] : subsystems_) {
    if (subsystem->Allows(host_nqn)) nqns.push_back(nqn);
  }
  return DiscoveryLog(generation_, nqns, address);
}

}  // namespace tutti::blockd::nvme
