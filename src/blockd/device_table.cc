#include "blockd/device_table.h"

#include <algorithm>

#include "base/strings.h"
#include "blockd/devices/crypto_device.h"
#include "blockd/devices/file_device.h"
#include "blockd/devices/null_device.h"
#include "blockd/nvme/initiator/remote_device.h"

namespace tutti::blockd {
namespace {

constexpr Duration kDrainPatience = 5s;
constexpr int kMaxLayers = 32;

Status CheckLayers(const DeviceConfig& top, const ByName<DeviceConfig>& wanted) {
  const DeviceConfig* layer = &top;
  for (int count = 1; count <= kMaxLayers; ++count) {
    if (!layer->has_crypto() || !wanted.contains(layer->crypto().base())) return OkStatus();
    layer = &wanted.at(layer->crypto().base());
  }
  return InvalidArgument("the devices below it form a cycle, or more than {} layers", kMaxLayers);
}

}  // namespace

bool DeviceTable::Converge(const ByName<DeviceConfig>& wanted) {
  for (auto& [name, entry] : entries_) {
    if (!wanted.contains(name) || !SameConfig(wanted.at(name), entry.config)) Drop(entry);
  }
  std::erase_if(entries_, [&](const auto& item) { return !wanted.contains(item.first); });
  std::erase_if(dropped_, [](const Dropped& dropped) { return dropped.device.expired(); });

  // In the order of their names, so that of two devices on one file the same one wins after a restart.
  for (const auto& [name, config] : wanted) entries_[name].config = config;
  std::set<std::string> settled;
  for (const auto& item : entries_) Settle(item.first, wanted, settled);
  return std::all_of(entries_.begin(), entries_.end(),
                     [](const auto& item) { return item.second.device.ok(); });
}

void DeviceTable::Settle(const std::string& name, const ByName<DeviceConfig>& wanted,
                         std::set<std::string>& settled) {
  if (!wanted.contains(name) || !settled.insert(name).second) return;
  Entry& entry = entries_.at(name);
  if (const Status layers = CheckLayers(entry.config, wanted); !layers.ok()) {
    Drop(entry);
    entry.device = layers;
    return;
  }
  if (entry.config.has_crypto()) Settle(entry.config.crypto().base(), wanted, settled);
  std::shared_ptr<const void> source = SourceOf(entry.config);
  if (entry.device.ok() && entry.source == source) return;
  Drop(entry);
  entry.source = std::move(source);
  entry.device = Open(entry.config);
}

std::shared_ptr<const void> DeviceTable::SourceOf(const DeviceConfig& config) const {
  if (config.has_crypto()) return Find(config.crypto().base()).value_or(nullptr);
  if (config.has_remote_namespace())
    return remotes_.Find(config.remote_namespace().remote()).value_or(nullptr);
  return nullptr;
}

StatusOr<std::shared_ptr<Device>> DeviceTable::Open(const DeviceConfig& config) {
  switch (config.kind_case()) {
    case DeviceConfig::kNull:
      return OpenNullDevice(loop_, {config.null().block_size(), config.null().size_bytes()});
    case DeviceConfig::kFile:
      return OpenFile(config.file());
    case DeviceConfig::kCrypto:
      return OpenCrypto(config.crypto());
    case DeviceConfig::kRemoteNamespace: {
      ASSIGN_OR_RETURN(std::shared_ptr<nvme::Remote> remote,
                       remotes_.Find(config.remote_namespace().remote()));
      return nvme::OpenRemoteDevice(loop_, std::move(remote), config.remote_namespace().nsid());
    }
    default:
      return Unimplemented("this release of tutti-blockd does not know the device's kind");
  }
}

StatusOr<std::shared_ptr<Device>> DeviceTable::OpenFile(const DeviceConfig::File& config) {
  StatusOr<LockedFile> file = LockedFile::Open(config.path(), config.forbidden_folder());
  if (absl::IsFailedPrecondition(file.status()) && draining()) {
    return Unavailable("{} may still be held by a device that is closing", Quote(config.path()));
  }
  RETURN_IF_ERROR(file);
  return Annotate(OpenFileDevice(loop_, *std::move(file), {config.block_size(), config.size_bytes()}),
                  Quote(config.path()));
}

StatusOr<std::shared_ptr<Device>> DeviceTable::OpenCrypto(const DeviceConfig::Crypto& config) {
  if (config.mode() != DeviceConfig::Crypto::CBC && config.mode() != DeviceConfig::Crypto::XTS) {
    return InvalidArgument("the cipher's mode must be CBC or XTS");
  }
  ASSIGN_OR_RETURN(std::shared_ptr<Device> base, Find(config.base()));
  const auto make_cipher = config.mode() == DeviceConfig::Crypto::CBC ? BlockCipher::Cbc : BlockCipher::Xts;
  ASSIGN_OR_RETURN(std::unique_ptr<BlockCipher> cipher,
                   make_cipher(config.key(), base->geometry().block_size));
  return OpenCryptoDevice(loop_, std::move(base), std::move(cipher));
}

void DeviceTable::Drop(Entry& entry) {
  if (entry.device.ok()) dropped_.push_back({*entry.device, Now() + kDrainPatience});
  entry.device = Unavailable("it is closed");
  entry.source.reset();
}

StatusOr<std::shared_ptr<Device>> DeviceTable::Find(const std::string& name) const {
  const auto found = entries_.find(name);
  if (found == entries_.end()) return NotFound("there is no device {}", Quote(name));
  return Annotate(found->second.device, fmt::format("device {}", name));
}

bool DeviceTable::draining() const {
  return std::any_of(dropped_.begin(), dropped_.end(), [](const Dropped& dropped) {
    return !dropped.device.expired() && Now() < dropped.patience_ends;
  });
}

void DeviceTable::Report(Detail detail, State& state) const {
  for (const auto& [name, entry] : entries_) {
    DeviceState& reported = (*state.mutable_devices())[name];
    ReportProblem(entry.device.ok() ? (*entry.device)->Health() : entry.device.status(), reported);
    if (!entry.device.ok()) continue;
    ReportGeometry((*entry.device)->geometry(), reported);
    ReportCounters((*entry.device)->meter(), detail, reported);
  }
}

}  // namespace tutti::blockd
