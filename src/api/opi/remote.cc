// An NVMe remote controller is one remote controller, or several if its id was connected to several
// addresses.
#include "api/opi/fields.h"
#include "base/address.h"
#include "cloud/block/remotes.h"
#include "opi_api/storage/v1/backend.pb.h"

namespace tutti::api::opi {
namespace {

Status CheckTransport(const wire::NVMfRemoteController& object) {
  if (object.trtype() != wire::NVME_TRANSPORT_TYPE_UNSPECIFIED &&
      object.trtype() != wire::NVME_TRANSPORT_TCP) {
    return InvalidArgument("trtype {} is not supported; use NVME_TRANSPORT_TCP",
                           wire::NvmeTransportType_Name(object.trtype()));
  }
  const wire::NvmeAddressFamily family = object.adrfam();
  if (family == wire::NVME_ADDRESS_FAMILY_UNSPECIFIED) return OkStatus();
  const std::string& name = wire::NvmeAddressFamily_Name(family);
  if (family != wire::NVMF_ADRFAM_IPV4 && family != wire::NVMF_ADRFAM_IPV6)
    return InvalidArgument("adrfam {} is not supported; use IPv4 or IPv6", name);
  const StatusOr<IpAddress> address = IpAddress::Parse(object.traddr());
  if (!address.ok() || address->is_v4() == (family == wire::NVMF_ADRFAM_IPV4)) return OkStatus();
  return InvalidArgument("traddr {} is not of the adrfam {}", address->ToString(), name);
}

// Oldest first.
StatusOr<std::vector<v1::RemoteController>> PathsNumbered(core::Reader& reader, const std::string& id) {
  ASSIGN_OR_RETURN(std::vector<v1::RemoteController> paths, block::ListRemotes(reader));
  std::erase_if(paths, [&](const auto& path) { return std::to_string(path.spec().number()) != id; });
  return paths;
}

// The two enums of multipath modes have the same numbers.
class RemoteTranslator final : public TypedTranslator<wire::NVMfRemoteController, v1::RemoteController> {
 public:
  RemoteTranslator()
      : TypedTranslator({.service = "NVMfRemoteControllerService",
                         .noun = "remote controller",
                         .field_names = {{"address", "traddr"},
                                         {"port", "trsvcid"},
                                         {"nqn", "subnqn"},
                                         {"number", "id"},
                                         {"io_queues", "io_queues_count"}}}) {}

 private:
  Status FillSpec(core::Transaction& /*txn*/, const wire::NVMfRemoteController& object,
                  Spec& spec) const override {
    RETURN_IF_ERROR(CheckTransport(object));
    ASSIGN_OR_RETURN(const int32_t port, Narrow(object.trsvcid(), "trsvcid"));
    ASSIGN_OR_RETURN(const int32_t queues, Narrow(object.io_queues_count(), "io_queues_count"));
    ASSIGN_OR_RETURN(const int32_t entries, Narrow(object.queue_size(), "queue_size"));
    spec.set_number(object.id());
    spec.set_address(object.traddr());
    spec.set_port(port);
    spec.set_nqn(object.subnqn());
    spec.set_header_digest(object.hdgst());
    spec.set_data_digest(object.ddgst());
    spec.set_multipath(static_cast<v1::RemoteControllerSpec::Multipath>(object.multipath()));
    spec.set_io_queues(queues);
    spec.set_queue_size(entries);
    return OkStatus();
  }

  Status ShowAs(core::Reader& /*reader*/, const v1::RemoteController& native,
                wire::NVMfRemoteController& object) const override {
    const v1::RemoteControllerSpec& spec = native.spec();
    const bool live = native.status().live();
    object.set_id(spec.number());
    object.set_trtype(wire::NVME_TRANSPORT_TCP);
    object.set_adrfam(spec.address().find(':') == std::string::npos ? wire::NVMF_ADRFAM_IPV4
                                                                    : wire::NVMF_ADRFAM_IPV6);
    object.set_traddr(spec.address());
    object.set_trsvcid(spec.port());
    object.set_subnqn(spec.nqn());
    object.set_hdgst(spec.header_digest());
    object.set_ddgst(spec.data_digest());
    object.set_multipath(static_cast<wire::NvmeMultipath>(spec.multipath()));
    object.set_io_queues_count(live ? native.status().io_queues() : spec.io_queues());
    object.set_queue_size(live ? native.status().queue_size() : spec.queue_size());
    return OkStatus();
  }

  StatusOr<core::Key> Create(core::Transaction& txn, const Message& object) const override {
    v1::RemoteController remote;
    RETURN_IF_ERROR(Fill(txn, object, remote));
    const v1::RemoteControllerSpec& spec = remote.spec();
    ASSIGN_OR_RETURN(*remote.mutable_metadata()->mutable_name(),
                     NameFor(txn, kind(), block::EndpointOf(spec), fmt::format("OpiNvme{}", spec.number())));
    RETURN_IF_ERROR(txn.Create(remote));
    return core::KeyOf(remote);
  }

  StatusOr<core::Key> Find(core::Reader& reader, const Message& request) const override {
    ASSIGN_OR_RETURN(const std::vector<core::Key> keys, FindAll(reader, request));
    return keys.front();
  }

  StatusOr<std::vector<core::Key>> FindAll(core::Reader& reader, const Message& request) const override {
    ASSIGN_OR_RETURN(const std::vector<v1::RemoteController> paths, PathsNumbered(reader, IdIn(request)));
    if (paths.empty()) return NotFound("remote controller {} does not exist", IdIn(request));
    std::vector<core::Key> keys;
    std::ranges::transform(paths, std::back_inserter(keys), core::KeyOf<v1::RemoteController>);
    return keys;
  }

  StatusOr<std::vector<core::Resource>> List(core::Reader& reader, const Message& request) const override {
    ASSIGN_OR_RETURN(std::vector<core::Resource> remotes, Translator::List(reader, request));
    const int64_t id = static_cast<const wire::NVMfRemoteControllerListRequest&>(request).id();
    std::erase_if(remotes, [&](const core::Resource& remote) {
      return id != 0 && remote.as<v1::RemoteController>().spec().number() != id;
    });
    return remotes;
  }

  StatusOr<std::vector<core::Key>> Delete(core::Transaction& txn, const core::Key& key) const override {
    RETURN_IF_ERROR(txn.Delete(key));
    return std::vector{key};
  }
};

}  // namespace

void AddRemoteTranslator(Translators& all) { all.push_back(std::make_unique<RemoteTranslator>()); }

}  // namespace tutti::api::opi
