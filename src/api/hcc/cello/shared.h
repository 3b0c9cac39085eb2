// What the files of Cello share.
#pragma once

#include "api/hcc/cello/cello.h"
#include "api/hcc/metadata.h"
#include "api/hcc/service.h"
#include "hcc/cello.pb.h"
#include "tutti/v1/iscsi.pb.h"
#include "tutti/v1/server.pb.h"
#include "tutti/v1/storage.pb.h"

namespace tutti::api::hcc::cello {

inline constexpr uint64_t kVolumeFailed = 22024;
inline constexpr uint64_t kPoolFailed = 22025;
inline constexpr uint64_t kNoPoolSpace = 22026;
inline constexpr uint64_t kExportFailed = 22027;
inline constexpr uint64_t kStorageActionFailed = 22029;

inline constexpr char kFilesystemAnnotation[] = "hcc/filesystem";

// Whole GiB, such as "10" or "10G", as bytes.
StatusOr<int64_t> ParseGibibytes(const std::string& text, std::string_view field);

// The id of the group that asks, by its id, its name or both; 0 if neither is given.
StatusOr<int64_t> GroupNamedIn(core::Reader& reader, const MsgType::Group& group);

// A request's volume, in the form in which Cello shows one: its size has no suffix, and its groupID is that
// of `group`, unless that is the master group, which may ask about any.
StatusOr<MsgType::Volume> VolumeAskedFor(core::Reader& reader, MsgType::Volume asked,
                                         const MsgType::Group& group);

// Waits a while for a resource's operation to end, and returns the resource as it is then. The cause of a
// failed operation is FAILED_PRECONDITION.
template <class R>
StatusOr<R> AwaitSteady(const Services& services, core::Reader& reader, const core::Key& key) {
  R resource;
  RETURN_IF_ERROR(services.await(key, [&]() -> StatusOr<bool> {
    ASSIGN_OR_RETURN(resource, reader.Get<R>(key));
    return !core::IsUnsteady(resource.status().phase());
  }));
  if (resource.status().phase() != v1::FAILED) return resource;
  return FailedPrecondition("{} has failed: {}", key.ToString(), resource.status().reason());
}

// The pool that is ready and has the most space left to promise.
StatusOr<std::string> RoomiestPool(const Services& services, core::Reader& reader, const std::string& host);

StatusOr<RpcCello::ResPoolHandler> HandlePool(const Services& services, core::Reader& reader,
                                              const RpcCello::ReqPoolHandler& request);
StatusOr<RpcCello::ResGetPoolList> GetPoolList(const Services& services, core::Reader& reader,
                                               const RpcCello::ReqGetPoolList& request);
StatusOr<RpcCello::ResAvailablePoolList> AvailablePoolList(const Services& services, core::Reader& reader,
                                                           const RpcCello::ReqAvailablePoolList& request);

// The server whose target has the volume, or else the one that it was made for.
StatusOr<std::optional<v1::Server>> ServerOf(core::Reader& reader, const v1::Volume& volume);
bool IsRoot(const v1::Server& server, const v1::Volume& volume);
bool IsMounted(const v1::Server& server, const v1::Volume& volume);
StatusOr<v1::Server> ServerNamedIn(core::Reader& reader, const MsgType::Volume& asked, v1::Role role);
StatusOr<MsgType::Volume> ShowVolume(core::Reader& reader, const v1::Volume& volume);

StatusOr<RpcCello::ResGetVolumeList> GetVolumeList(core::Reader& reader,
                                                   const RpcCello::ReqGetVolumeList& request);
StatusOr<RpcCello::ResGetLunList> GetLunList(core::Reader& reader, const RpcCello::ReqGetLunList& request);

StatusOr<RpcCello::ResVolumeHandler> HandleVolume(const Services& services, core::Reader& reader,
                                                  const RpcCello::ReqVolumeHandler& request);
StatusOr<RpcCello::ResMountHandler> HandleMount(const Services& services, core::Reader& reader,
                                                const RpcCello::ReqMountHandler& request);

}  // namespace tutti::api::hcc::cello
