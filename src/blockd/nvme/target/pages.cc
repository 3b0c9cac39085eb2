#include "blockd/nvme/target/pages.h"

#include <bit>

#include "base/version.h"
#include "blockd/nvme/pdu.h"
#include "blockd/nvme/target/controller.h"

namespace tutti::blockd::nvme {
namespace {

constexpr size_t kSmallLogBytes = 512;
constexpr size_t kDiscoveryEntryBytes = 1024;

// The health log counts thousands of 512-byte units, rounded up.
uint64_t DataUnits(uint64_t bytes) { return (bytes + 511'999) / 512'000; }

void DescribeIoAbilities(const Controller& controller, std::span<uint8_t> page) {
  using namespace about_controller;  // NOLINT(google-build-using-namespace)
  kSharing.Set(page, 0b11);          // Several ports and several controllers.
  kOptionalEvents.Set(page, kNamespaceNotices);
  kFirmwareSlots.Set(page, 0b11);  // One, read-only.
  kCommandSizes.Set(page, 0x66);
  kCompletionSizes.Set(page, 0x44);
  const uint32_t highest_nsid = controller.subsystem().identity().highest_nsid;
  kHighestNsid.Set(page, highest_nsid);
  kMaxNamespaces.Set(page, std::min(controller.limits().namespaces, highest_nsid));
  kOptionalCommands.Set(page, kHasDatasetManagement | kHasWriteZeroes);
  kVolatileCache.Set(page, 0b101);  // There is one, and a flush must name its namespace.
  kCommandCapsuleSize.Set(page, (sizeof(Command) + kCapsuleDataBytes) / 16);
  kResponseCapsuleSize.Set(page, sizeof(Completion) / 16);
}

}  // namespace

void DescribeController(const Controller& controller, std::span<uint8_t> page) {
  using namespace about_controller;  // NOLINT(google-build-using-namespace)
  const Subsystem::Identity& identity = controller.subsystem().identity();
  kSerialNumber.Set(page, identity.serial_number);
  kModelNumber.Set(page, identity.model_number);
  kFirmware.Set(page, Version());
  kSubsystemNqn.Set(page, identity.nqn);
  kId.Set(page, controller.id());
  kSpecVersion.Set(page, kSpecificationVersion);
  kType.Set(page, controller.is_discovery() ? 2 : 1);
  kMaxTransferShift.Set(page, std::countr_zero(kMaxTransferBytes / 4096));
  kAttributes.Set(page, 1);  // Host ids have 128 bits.
  kEventRequestLimit.Set(page, Controller::kMaxEventRequests - 1);
  kLogAttributes.Set(page, 0b100);  // Logs can be read from an offset.
  kKeepAliveStep.Set(page, 10);     // In tenths of a second.
  kMaxCommands.Set(page, controller.limits().queue_entries);
  kSglSupport.Set(page, 1U | 1U << 20U | 1U << 21U);  // Data in the capsule, and data by the transport.
  kMaxSglDescriptors.Set(page, 1);
  if (!controller.is_discovery()) DescribeIoAbilities(controller, page);
}

void DescribeNamespace(const Namespace& space, std::span<uint8_t> page) {
  using namespace about_namespace;  // NOLINT(google-build-using-namespace)
  const Geometry& geometry = space.window->geometry();
  for (const Field<uint64_t> field : {kSize, kCapacity, kUsed}) {
    field.Set(page, geometry.size_bytes / geometry.block_size);
  }
  BlockShift(0).Set(page, std::countr_zero(geometry.block_size));
  kSharing.Set(page, space.controller_id ? 0 : 1);
  kGuid.Set(page, space.ids.nguid);
  kEui.Set(page, space.ids.eui64);
  if (space.optimal_write == 0 && space.write_granularity == 0) return;
  const uint32_t granularity = std::max(space.write_granularity, 1U);
  kFeatures.Set(page, 1U << 4U);  // The hints are valid. Each counts from 0.
  kWriteGranularity.Set(page, granularity - 1);
  kWriteAlignment.Set(page, granularity - 1);
  kOptimalWriteSize.Set(page, std::max(space.optimal_write, granularity) - 1);
}

void ListNamespaces(const Namespaces& namespaces, uint32_t after_nsid, std::span<uint8_t> page) {
  auto next = namespaces.upper_bound(after_nsid);
  for (size_t index = 0; index < kNamespacesInList && next != namespaces.end(); ++index, ++next) {
    Store(&page[index * sizeof(uint32_t)], next->first);
  }
}

void ListIdentifiers(const NamespaceIds& ids, std::span<uint8_t> page) {
  const auto add = [&page](IdentifierType type, Bytes id) {
    if (std::all_of(id.begin(), id.end(), [](uint8_t byte) { return byte == 0; })) return;
    page[0] = type;
    page[1] = id.size();
    std::copy(id.begin(), id.end(), &page[4]);
    page = page.subspan(4 + id.size());
  };
  add(kEui64, ids.eui64);
  add(kNguid, ids.nguid);
  add(kUuid, ids.uuid);
}

std::vector<uint8_t> HealthLog(const Meter& meter) {
  std::vector<uint8_t> log(kSmallLogBytes);
  Store(&log[32], DataUnits(meter.of(Op::kRead).bytes));
  Store(&log[48], DataUnits(meter.of(Op::kWrite).bytes));
  Store(&log[64], meter.of(Op::kRead).count);
  Store(&log[80], meter.of(Op::kWrite).count);
  return log;
}

std::vector<uint8_t> FirmwareLog() {
  std::vector<uint8_t> log(kSmallLogBytes);
  log[0] = 1;  // The active slot.
  TextField{8, 8, ' '}.Set(log, Version());
  return log;
}

std::vector<uint8_t> ChangedNamespacesLog(const std::set<uint32_t>& nsids) {
  std::vector<uint32_t> listed(nsids.begin(), nsids.end());
  if (listed.size() > kNamespacesInList) listed = {kAllNamespaces};
  std::vector<uint8_t> log(kIdentifyBytes);
  for (size_t index = 0; index < listed.size(); ++index) Store(&log[index * sizeof(uint32_t)], listed[index]);
  return log;
}

std::vector<uint8_t> DiscoveryLog(uint64_t generation, const std::vector<std::string>& nqns,
                                  const TcpAddress& address) {
  std::vector<uint8_t> log((nqns.size() + 1) * kDiscoveryEntryBytes);
  Store(log.data(), generation);
  Store(&log[8], uint64_t{nqns.size()});
  std::span<uint8_t> entry = log;
  for (const std::string& nqn : nqns) {
    entry = entry.subspan(kDiscoveryEntryBytes);
    entry[0] = 3;                                       // TRTYPE: TCP.
    entry[1] = address.ip.is_v4() ? 1 : 2;              // ADRFAM
    entry[2] = 2;                                       // SUBTYPE: a subsystem with namespaces.
    Field<uint16_t>{4}.Set(entry, address.port);        // PORTID
    Field<uint16_t>{6}.Set(entry, kAnyController);      // CNTLID
    Field<uint16_t>{8}.Set(entry, kAdminQueueEntries);  // ASQSZ
    TextField{32, 32, ' '}.Set(entry, std::to_string(address.port));
    TextField{256, 256}.Set(entry, nqn);
    TextField{512, 256, ' '}.Set(entry, address.ip.ToString());
  }
  return log;
}

}  // namespace tutti::blockd::nvme
