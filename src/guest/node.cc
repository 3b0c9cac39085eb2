#include "guest/node.h"

#include <fcntl.h>

#include <algorithm>

#include "base/process.h"
#include "base/ssh_key.h"
#include "drivers/procfs/kernel_files.h"
#include "guest/luns.h"

namespace tutti::guest {
namespace {

constexpr char kRecordFile[] = "var/lib/tutti/node";
constexpr char kUserDataFile[] = "var/lib/tutti/user-data";
constexpr char kUserDataLog[] = "var/log/tutti-user-data.log";
constexpr char kMembersHook[] = "etc/tutti/on-members-changed";
// Ends each line that is ours in a file that the user edits too. It is a comment in both such files.
constexpr std::string_view kOurMark = " # tutti";

const Peer* SelfIn(const NodeConfig& config) {
  const auto self = std::find_if(config.peers().begin(), config.peers().end(),
                                 [&](const Peer& peer) { return peer.index() == config.index(); });
  return self == config.peers().end() ? nullptr : &*self;
}

std::string RoleIn(const NodeConfig& config) { return config.index() == 1 ? "leader" : "compute"; }

std::string LineOf(const Peer& peer) {
  return fmt::format("{} {} {}\n", peer.index(), peer.address(), peer.host_name());
}

Status CheckConfig(NodeConfig& config) {
  if (SelfIn(config) == nullptr) return InvalidArgument("index {} is that of no peer", config.index());
  for (const Peer& peer : config.peers()) {
    RETURN_IF_ERROR(IpAddress::Parse(peer.address()));
    if (Words(peer.host_name()) != std::vector{peer.host_name()}) {
      return InvalidArgument("{} is no host name", Quote(peer.host_name()));
    }
  }
  return NormalizeSshPublicKeys(*config.mutable_ssh_public_keys());
}

// Each write is a round trip to the target, so a file that is right is left alone.
Status Replace(const Path& file, const std::string& contents, mode_t mode) {
  if (ReadFile(file).value_or("") == contents) return OkStatus();
  RETURN_IF_ERROR(MakeDirectories(file.parent_path(), mode == 0644 ? 0755 : 0700));
  return WriteFileAtomically(file, contents, mode);
}

Status ReplaceOurLines(const Path& file, const std::vector<std::string>& ours, mode_t mode) {
  std::string contents;
  if (PathExists(file)) {
    ASSIGN_OR_RETURN(const std::string present, ReadFile(file));
    for (const std::string& line : Split(Trim(present), '\n')) {
      if (!Trim(line).ends_with(kOurMark)) contents += line + "\n";
    }
  }
  for (const std::string& line : ours) contents += fmt::format("{}{}\n", line, kOurMark);
  return Replace(file, contents, mode);
}

}  // namespace

bool IsMember(const NodeRecord& record, const Peer& peer) {
  return std::find(record.removed().begin(), record.removed().end(), peer.host_name()) ==
         record.removed().end();
}

Status Node::Resume() {
  const std::lock_guard lock(mutex_);
  if (!record_.ParseFromString(ReadFile(root_ / kRecordFile).value_or("")) ||
      record_.initiator() != boot_.initiator) {
    record_.Clear();
    record_.set_initiator(boot_.initiator);
  }
  return Apply();
}

StatusOr<NodeState> Node::Configure(const NodeConfig& config) {
  NodeConfig clean = config;
  RETURN_IF_ERROR(CheckConfig(clean));
  {
    const std::lock_guard lock(mutex_);
    NodeRecord record = record_;
    *record.mutable_config() = clean;
    // A node that leaves the server and comes back is a member again.
    record.clear_removed();
    for (const Peer& peer : clean.peers()) {
      if (!IsMember(record_, peer)) record.add_removed(peer.host_name());
    }
    RETURN_IF_ERROR(Store(std::move(record)));
    RETURN_IF_ERROR(Apply());
    RETURN_IF_ERROR(StartUserData());
  }
  return State();
}

NodeState Node::State() {
  const NodeRecord record = Record();
  NodeState state;
  state.set_boot_id(BootId());
  if (const Peer* self = SelfIn(record.config())) {
    state.set_role(RoleIn(record.config()));
    state.set_host_name(self->host_name());
  }
  for (const int lun : PresentLuns(root_, boot_)) state.add_data_luns(lun);
  return state;
}

NodeRecord Node::Record() {
  const std::lock_guard lock(mutex_);
  return record_;
}

Status Node::SetMembership(const std::set<int>& indexes, bool member) {
  const std::lock_guard lock(mutex_);
  NodeRecord record = record_;
  record.clear_removed();
  for (const Peer& peer : record.config().peers()) {
    if (!(indexes.contains(peer.index()) ? member : IsMember(record_, peer)))
      record.add_removed(peer.host_name());
  }
  RETURN_IF_ERROR(Store(std::move(record)));
  return WriteMembers();
}

Status Node::AddKey(const std::string& public_key) {
  const std::lock_guard lock(mutex_);
  NodeRecord record = record_;
  record.mutable_config()->add_ssh_public_keys(public_key);
  RETURN_IF_ERROR(Store(std::move(record)));
  return Apply();
}

Status Node::Store(NodeRecord record) {
  RETURN_IF_ERROR(Replace(root_ / kRecordFile, record.SerializeAsString(), 0600));
  record_ = std::move(record);
  return OkStatus();
}

Status Node::Apply() {
  const NodeConfig& config = record_.config();
  RETURN_IF_ERROR(ReplaceOurLines(root_ / "root/.ssh/authorized_keys",
                                  {config.ssh_public_keys().begin(), config.ssh_public_keys().end()}, 0600));
  std::vector<std::string> hosts;
  std::string peers;
  for (const Peer& peer : config.peers()) {
    hosts.push_back(fmt::format("{} {}", peer.address(), peer.host_name()));
    peers += LineOf(peer);
  }
  RETURN_IF_ERROR(ReplaceOurLines(root_ / "etc/hosts", hosts, 0644));
  const Peer* self = SelfIn(config);
  if (self == nullptr) return OkStatus();
  RETURN_IF_ERROR(WriteFile(root_ / "proc/sys/kernel/hostname", self->host_name()));
  RETURN_IF_ERROR(Replace(root_ / "etc/hostname", self->host_name() + "\n", 0644));
  RETURN_IF_ERROR(Replace(root_ / "etc/tutti/role", RoleIn(config) + "\n", 0644));
  RETURN_IF_ERROR(Replace(root_ / "etc/tutti/peers", peers, 0644));
  RETURN_IF_ERROR(SetLuns(root_, boot_, {config.data_luns().begin(), config.data_luns().end()}));
  return WriteMembers();
}

Status Node::WriteMembers() {
  std::string members;
  for (const Peer& peer : record_.config().peers()) {
    if (IsMember(record_, peer)) members += LineOf(peer);
  }
  RETURN_IF_ERROR(Replace(root_ / "etc/tutti/members", members, 0644));
  if (members == announced_members_ || !PathExists(root_ / kMembersHook)) return OkStatus();
  RETURN_IF_ERROR(Annotate(RunChecked({.argv = {root_ / kMembersHook}}, {.input = members, .timeout = 20s}),
                           fmt::format("/{}", kMembersHook)));
  announced_members_ = members;
  return OkStatus();
}

// It is noted first: a script that reboots the node must not run again.
Status Node::StartUserData() {
  if (record_.user_data_started() || record_.config().user_data().empty()) return OkStatus();
  NodeRecord record = record_;
  record.set_user_data_started(true);
  RETURN_IF_ERROR(Store(std::move(record)));
  RETURN_IF_ERROR(MakeDirectories((root_ / kUserDataLog).parent_path(), 0755));
  ASSIGN_OR_RETURN(const Fd log, OpenFile(root_ / kUserDataLog, O_WRONLY | O_CREAT | O_TRUNC));
  const Status started = [&]() -> Status {
    ASSIGN_OR_RETURN(const std::string script, DecodeText(record_.config().user_data()));
    if (!script.starts_with("#!")) return InvalidArgument("it does not start with #!");
    RETURN_IF_ERROR(Replace(root_ / kUserDataFile, script, 0700));
    return Process::StartDetached({.argv = {root_ / kUserDataFile},
                                   .environment = {"HOME=/root"},
                                   .stdout_fd = log.get(),
                                   .stderr_fd = log.get()})
        .status();
  }();
  // The user's script is no reason to keep the node out of its server.
  if (started.ok()) return OkStatus();
  return WriteAll(log.get(), fmt::format("the user data did not run: {}\n", MessageOf(started)));
}

}  // namespace tutti::guest
