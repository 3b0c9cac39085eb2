#include "cloud/hosting/data.h"

#include "cloud/compute/vm_spec.h"
#include "cloud/hosting/parts.h"
#include "cloud/hosting/servers.h"

namespace tutti::hosting {
namespace {

template <class R>
StatusOr<R> GetReadySource(core::Reader& reader, const std::string& project, const std::string& name) {
  // A plain name, as the copy is made with rights that would reach into any project.
  RETURN_IF_ERROR(core::CheckName(name, core::OptionsOf(R::descriptor()).kind()));
  ASSIGN_OR_RETURN(R source, reader.Get<R>(project, name, v1::EDITOR));
  if (core::IsReady(source)) return source;
  return FailedPrecondition("{} is {}; only a READY one can be restored", core::KeyOf(source).ToString(),
                            v1::Phase_Name(source.status().phase()));
}

StatusOr<v1::DiskSource> SourceOfRestore(core::Reader& reader, const std::string& project,
                                         const v1::RestoreHostedServerRequest& request) {
  if (request.snapshot().empty() == request.volume().empty()) {
    return InvalidArgument("give one of snapshot and volume, to restore the data from");
  }
  v1::DiskSource source;
  source.set_snapshot(request.snapshot());
  source.set_volume(request.volume());
  if (request.snapshot().empty()) {
    RETURN_IF_ERROR(GetReadySource<v1::Volume>(reader, project, request.volume()));
    return source;
  }
  ASSIGN_OR_RETURN(const auto snapshot, GetReadySource<v1::Snapshot>(reader, project, request.snapshot()));
  if (snapshot.spec().volumes_size() == 1) return source;
  return InvalidArgument("snapshot {} has several volumes; make a volume of the right one, and restore that",
                         request.snapshot());
}

}  // namespace

StatusOr<v1::Snapshot> SnapshotData(core::Transaction& txn, const v1::SnapshotHostedServerRequest& request) {
  ASSIGN_OR_RETURN(const auto server,
                   txn.Get<v1::HostedServer>(request.project(), request.name(), v1::EDITOR));
  v1::Snapshot snapshot;
  snapshot.mutable_metadata()->set_project(server.metadata().project());
  snapshot.mutable_metadata()->set_name(request.snapshot());
  snapshot.mutable_spec()->add_volumes(server.status().data_volume());
  return txn.Create(snapshot);
}

StatusOr<v1::HostedServer> RestoreData(core::Transaction& txn,
                                       const v1::RestoreHostedServerRequest& request) {
  const core::Key key = core::KeyFor<v1::HostedServer>(request.project(), request.name());
  ASSIGN_OR_RETURN(const v1::HostedServer server, BeginOperation(txn, key, "restore"));
  if (!server.status().incoming_volume().empty()) {
    return FailedPrecondition("{} is being restored already; wait until that has ended", key.ToString());
  }
  ASSIGN_OR_RETURN(const auto present, txn.Get<v1::Volume>(key.project, server.status().data_volume()));
  v1::VolumeSpec copy;
  copy.set_size_bytes(present.spec().size_bytes());
  copy.set_pool(present.spec().pool());
  ASSIGN_OR_RETURN(*copy.mutable_source(), SourceOfRestore(txn, key.project, request));
  ASSIGN_OR_RETURN(const v1::Volume incoming,
                   Annotate(txn.AsSystem([&] { return CreateDataVolume(txn, server, copy); }),
                            "the copy that is to replace the server's data volume"));
  return EditStatus(txn, server, [&](v1::HostedServerStatus& status) {
    status.set_incoming_volume(incoming.metadata().name());
  });
}

Status ExchangeDataIfReady(core::Transaction& txn, const v1::HostedServer& server) {
  ASSIGN_OR_RETURN(const std::optional<v1::Volume> incoming, FindIncomingVolume(txn, server));
  if (!incoming || !core::IsReady(*incoming)) return OkStatus();
  const std::string& project = server.metadata().project();
  ASSIGN_OR_RETURN(const auto vm, txn.Get<v1::Vm>(project, server.status().vm()));
  if (vm.spec().power() != v1::Vm::STOPPED || compute::IsPowered(vm) || !core::IsReady(vm)) return OkStatus();

  const std::string& old_name = server.status().data_volume();
  const std::string& new_name = incoming->metadata().name();
  RETURN_IF_ERROR(EditMachine(txn, server, [&](v1::VmSpec& spec) {
    std::replace(spec.mutable_volumes()->begin(), spec.mutable_volumes()->end(), old_name, new_name);
  }));
  RETURN_IF_ERROR(txn.Delete(core::KeyFor<v1::Volume>(project, old_name)));
  const auto record = [&](v1::HostedServerStatus& status) {
    status.set_data_volume(new_name);
    status.clear_incoming_volume();
  };
  return EditStatus(txn, server, record).status();
}

}  // namespace tutti::hosting
