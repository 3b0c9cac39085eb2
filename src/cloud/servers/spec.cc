#include "cloud/servers/spec.h"

#include <algorithm>

#include "base/ssh_key.h"
#include "base/strings.h"
#include "base/units.h"
#include "cloud/core/managed.h"
#include "cloud/metal/scheduler.h"
#include "cloud/servers/lookup.h"
#include "cloud/servers/record.h"
#include "cloud/servers/state.h"
#include "tutti/v1/network.pb.h"
#include "tutti/v1/storage.pb.h"

namespace tutti::servers {
namespace {

using ServerChange = core::Change<v1::Server>;

constexpr size_t kLargestUserData = 256 * kKiB;
constexpr int kMostVolumes = 8;
constexpr int kMostSshKeys = 64;

template <class List>
Status CheckNameList(const List& names, std::string_view field, int most) {
  if (names.size() > most)
    return InvalidArgument("{} has {} entries; the limit is {}", field, names.size(), most);
  for (const std::string& name : names) {
    RETURN_IF_ERROR(core::CheckName(name, field));
    if (std::ranges::count(names, name) > 1) return InvalidArgument("{} names {} twice", field, name);
  }
  return OkStatus();
}

Status CheckServerNetwork(core::Reader& reader, const v1::Server& server) {
  const std::string& name = server.spec().network();
  if (name.empty()) return InvalidArgument("spec.network is required: a provisioning network of the project");
  if (name.find('/') != std::string::npos)
    return InvalidArgument("spec.network must be in the server's own project");
  ASSIGN_OR_RETURN(const auto network, reader.Get<v1::Network>(NetworkKeyOf(server)));
  if (!network.spec().provisioning()) {
    return FailedPrecondition("nodes cannot boot on network {}; use one that was created with --provisioning",
                              name);
  }
  // The claim would refuse it too, but this names the holder, and comes before any lack of nodes.
  ASSIGN_OR_RETURN(const auto holder, FindServerOnNetwork(reader, NetworkKeyOf(server)));
  if (!holder) return OkStatus();
  return FailedPrecondition("network {} is in use by server {}; a network carries one server", name,
                            holder->metadata().name());
}

Status PrepareRootSize(core::Reader& reader, v1::Server& server, const Policy& policy) {
  v1::ServerSpec& spec = *server.mutable_spec();
  if (spec.image().empty()) return InvalidArgument("spec.image is required");
  ASSIGN_OR_RETURN(const auto image, reader.Get<v1::Image>(core::ReferencedKey<v1::Image>(
                                         server.metadata().project(), spec.image())));
  if (image.status().phase() == v1::FAILED)
    return FailedPrecondition("image {} has failed: {}", spec.image(), image.status().reason());
  const int64_t needed = image.status().size_bytes();
  if (spec.root_bytes() == 0 && policy.root_bytes > needed) spec.set_root_bytes(policy.root_bytes);
  if (spec.root_bytes() == 0 || spec.root_bytes() >= needed) return OkStatus();
  return InvalidArgument("spec.root_bytes is {}, but image {} needs {}", FormatSize(spec.root_bytes()),
                         spec.image(), FormatSize(needed));
}

Status PrepareUserData(v1::ServerSpec& spec) {
  if (spec.user_data().empty()) return OkStatus();
  if (spec.user_data().size() > kLargestUserData)
    return InvalidArgument("spec.user_data is larger than {}", FormatSize(kLargestUserData));
  ASSIGN_OR_RETURN(*spec.mutable_user_data(), Annotate(DecodeText(spec.user_data()), "spec.user_data"));
  if (spec.user_data().starts_with("#!")) return OkStatus();
  return InvalidArgument("spec.user_data must be a script that starts with #!");
}

Status ChooseServerNodes(core::Reader& reader, v1::Server& server) {
  v1::ServerSpec& spec = *server.mutable_spec();
  const bool by_size = spec.cores() > 0 || spec.memory_bytes() > 0;
  if (!spec.nodes().empty()) {
    if (!by_size && spec.node_count() == 0) return OkStatus();
    return InvalidArgument("give either spec.nodes, or node_count, cores and memory_bytes");
  }
  if (spec.node_count() > kMostNodes)
    return InvalidArgument("{} nodes were asked for; a server has at most {}", spec.node_count(), kMostNodes);
  const int default_count = by_size ? kMostNodes : 1;
  const metal::Demand demand{spec.node_count() > 0 ? spec.node_count() : default_count, spec.cores(),
                             spec.memory_bytes()};
  ASSIGN_OR_RETURN(const auto names, metal::Schedule(reader, server.metadata().project(), demand));
  spec.mutable_nodes()->Assign(names.begin(), names.end());
  return OkStatus();
}

// The target checks the rest, but acts with an administrator's rights.
Status CheckNewVolumes(ServerChange& change) {
  for (const std::string& name : change.after.spec().volumes()) {
    if (change.before != nullptr && std::ranges::count(change.before->spec().volumes(), name) > 0) continue;
    ASSIGN_OR_RETURN(
        const auto volume,
        Annotate(change.txn.Get<v1::Volume>(change.after.metadata().project(), name), "spec.volumes"));
    if (core::IsManaged(volume.metadata()))
      return FailedPrecondition("volume {} is a part of {}", name, volume.metadata().owner());
  }
  return OkStatus();
}

Status PrepareNewServer(ServerChange& change, const Policy& policy) {
  v1::Server& server = change.after;
  v1::ServerSpec& spec = *server.mutable_spec();
  if (server.status().host().empty()) return InvalidArgument("a server cannot have an outside operator");
  if (std::min<int64_t>(
          {spec.node_count(), spec.cores(), spec.memory_bytes(), spec.root_bytes(), spec.data_bytes()}) < 0) {
    return InvalidArgument("a count or a size is negative");
  }
  RETURN_IF_ERROR(CheckServerNetwork(change.txn, server));
  RETURN_IF_ERROR(PrepareRootSize(change.txn, server, policy));
  RETURN_IF_ERROR(PrepareUserData(spec));
  RETURN_IF_ERROR(ChooseServerNodes(change.txn, server));
  v1::ServerStatus& status = *server.mutable_status();
  status.set_target(core::ChildName(server.metadata(), "target"));
  if (spec.data_bytes() > 0) {
    status.set_data_volume(core::ChildName(server.metadata(), "data"));
    spec.add_volumes(status.data_volume());
  }
  EnterState(status, v1::Server::PREPARING, change.txn.now());
  return OkStatus();
}

}  // namespace

Status PrepareServer(core::Change<v1::Server>& change, const Policy& policy) {
  v1::ServerSpec& spec = *change.after.mutable_spec();
  RETURN_IF_ERROR(CheckNameList(spec.nodes(), "spec.nodes", kMostNodes));
  RETURN_IF_ERROR(CheckNameList(spec.volumes(), "spec.volumes", kMostVolumes));
  RETURN_IF_ERROR(CheckNewVolumes(change));
  RETURN_IF_ERROR(Annotate(NormalizeSshPublicKeys(*spec.mutable_ssh_keys()), "spec.ssh_keys"));
  if (spec.ssh_keys_size() > kMostSshKeys)
    return InvalidArgument("spec.ssh_keys has {} keys; the limit is {}", spec.ssh_keys_size(), kMostSshKeys);
  if (change.before == nullptr) return PrepareNewServer(change, policy);
  return core::Equal(change.before->spec(), spec) ? OkStatus() : CheckCanChange(change.txn, *change.before);
}

Status CheckCanChange(core::Reader& reader, const v1::Server& server) {
  ASSIGN_OR_RETURN(const Record record, RecordOf(reader, server));
  if (record.created() || record.abandoned_generation() == 0) return OkStatus();
  return FailedPrecondition("server {} could not be created, so delete it and create another: {}",
                            server.metadata().name(), record.failure());
}

}  // namespace tutti::servers
