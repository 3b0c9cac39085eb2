#include "api/opi/fields.h"

#include <cctype>

#include "base/crypto.h"
#include "base/strings.h"
#include "cloud/block/devices.h"
#include "cloud/block/export_spec.h"
#include "cloud/block/exports.h"
#include "cloud/block/remotes.h"
#include "tutti/v1/storage.pb.h"

namespace tutti::api::opi {
namespace {

constexpr size_t kLongestNameStem = 40;

StatusOr<std::string> WrapCoreVolume(core::Transaction& txn, const std::string& id) {
  const core::Key key = core::ReferencedKey<v1::Volume>("", id);
  ASSIGN_OR_RETURN(const std::optional<core::Resource> volume, txn.Load(key));
  if (!volume) return NotFound("volume_id {} does not exist", Quote(id));
  v1::BlockDevice device;
  ASSIGN_OR_RETURN(*device.mutable_metadata()->mutable_name(),
                   NameFor(txn, v1::BlockDevice::descriptor(), "volume", id));
  device.mutable_spec()->set_alias(id);
  device.mutable_spec()->set_volume(id);
  device.mutable_spec()->set_transient(true);
  RETURN_IF_ERROR(txn.Create(device));
  return device.metadata().name();
}

}  // namespace

StatusOr<std::string> NameFor(core::Reader& reader, const google::protobuf::Descriptor* kind,
                              std::string_view noun, const std::string& id) {
  if (core::CheckName(id, "").ok()) {
    ASSIGN_OR_RETURN(const auto taken, reader.Load(core::Key::For(kind, "", id)));
    if (!taken) return id;
  }
  std::string stem;
  for (const unsigned char c : id.substr(0, kLongestNameStem)) {
    if (std::isalnum(c) != 0) {
      stem += static_cast<char>(c);
    } else if (!stem.empty() && !stem.ends_with('-')) {
      stem += '-';
    }
  }
  if (!stem.empty() && !stem.ends_with('-')) stem += '-';
  return stem + HexEncode(Sha256(fmt::format("{}/{}", noun, id))).substr(0, 8);
}

StatusOr<v1::Export> GetExport(core::Reader& reader, block::ExportType type, const std::string& id) {
  ASSIGN_OR_RETURN(std::optional<v1::Export> item, block::FindExportByAlias(reader, type, id));
  if (!item) return NotFound("{} {} does not exist", block::NounOf(type), Quote(id));
  return *std::move(item);
}

Status ShowExportId(core::Reader& reader, const std::string& name, ObjectKey& key) {
  ASSIGN_OR_RETURN(const auto item, reader.Get<v1::Export>(block::ExportKey(name)));
  key.set_value(item.spec().alias());
  return OkStatus();
}

Status ShowVolumeId(core::Reader& reader, const std::string& device, ObjectKey& key) {
  ASSIGN_OR_RETURN(const auto found, reader.Get<v1::BlockDevice>(block::DeviceKey(device)));
  key.set_value(found.spec().alias());
  return OkStatus();
}

StatusOr<std::optional<v1::BlockDevice>> FindVolume(core::Reader& reader, const std::string& id) {
  ASSIGN_OR_RETURN(std::optional<v1::BlockDevice> device, block::FindDeviceByAlias(reader, id));
  const std::optional<block::RemoteName> wanted = block::RemoteName::Parse(id);
  if (device || !wanted) return device;
  ASSIGN_OR_RETURN(const std::vector<v1::RemoteController> remotes, block::ListRemotes(reader));
  for (const v1::RemoteController& remote : remotes) {
    if (remote.spec().number() != wanted->controller) continue;
    ASSIGN_OR_RETURN(const std::vector<core::Key> keys, block::RemoteDeviceKeys(reader, remote.spec().nqn()));
    for (const core::Key& key : keys) {
      if (key.name.ends_with(fmt::format("n{}", wanted->nsid))) return reader.Find<v1::BlockDevice>(key);
    }
  }
  return device;
}

Status FillVolume(core::Transaction& txn, const ObjectKey& volume_id, std::string& device) {
  if (volume_id.value().empty()) return OkStatus();
  ASSIGN_OR_RETURN(const std::optional<v1::BlockDevice> found, FindVolume(txn, volume_id.value()));
  ASSIGN_OR_RETURN(device, found ? found->metadata().name() : WrapCoreVolume(txn, volume_id.value()));
  return OkStatus();
}

StatusOr<int64_t> BytesOfBlocks(int64_t count, int64_t block_size) {
  int64_t bytes = 0;
  if (count >= 0 && !__builtin_mul_overflow(count, block_size == 0 ? 512 : block_size, &bytes)) return bytes;
  return InvalidArgument("blocks_count is {}, which no volume can have", count);
}

StatusOr<int32_t> Narrow(int64_t value, std::string_view field) {
  if (value >= 0 && value <= INT32_MAX) return static_cast<int32_t>(value);
  return InvalidArgument("{} is {}, which is out of range", field, value);
}

void FillPcie(const wire::PciEndpoint& endpoint, v1::ExportSpec& spec) {
  spec.set_pcie_port(endpoint.port_id());
  spec.set_physical_function(endpoint.physical_function());
  spec.set_virtual_function(endpoint.virtual_function());
}

std::string StatsJson(const v1::BlockStats& stats) {
  std::vector<std::string> members;
  const auto add = [&](std::string_view name, const v1::BlockStats::Counts& counts) {
    members.push_back(fmt::format(
        R"("{}":{{"operations":{},"bytes":{},"errors":{},"total_latency_ns":{},"max_latency_ns":{}}})", name,
        counts.operations(), counts.bytes(), counts.errors(), counts.total_latency_ns(),
        counts.max_latency_ns()));
  };
  add("read", stats.read());
  add("write", stats.write());
  add("flush", stats.flush());
  add("trim", stats.trim());
  add("write_zeroes", stats.write_zeroes());
  if (stats.has_connects())
    members.push_back(
        fmt::format(R"("connects":{},"digest_errors":{})", stats.connects(), stats.digest_errors()));
  return "{" + Join(members, ",") + "}";
}

}  // namespace tutti::api::opi
