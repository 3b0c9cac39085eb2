// Commands and completions, from the NVM Express Base Specification 1.4 and NVMe over Fabrics 1.1.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace tutti::blockd::nvme {

inline constexpr std::string_view kDiscoveryNqn = "nqn.2014-08.org.nvmexpress.discovery";
inline constexpr size_t kMaxNqnBytes = 223;
inline constexpr uint32_t kAllNamespaces = 0xffffffff;
inline constexpr uint16_t kAnyController = 0xffff;
inline constexpr uint16_t kMaxControllerId = 0xffef;
inline constexpr uint32_t kAdminQueueEntries = 32;
// The least that every controller takes within the capsule of an admin or fabrics command.
inline constexpr uint32_t kAdminCapsuleDataBytes = 8192;

// The low two bits of an opcode, or of a fabrics command's type, give the direction of its data.
enum Opcode : uint8_t {
  kFlush = 0x00,
  kWrite = 0x01,
  kRead = 0x02,
  kWriteZeroes = 0x08,
  kDatasetManagement = 0x09,
  kFabrics = 0x7f,
};

enum AdminOpcode : uint8_t {
  kGetLogPage = 0x02,
  kIdentify = 0x06,
  kAbort = 0x08,
  kSetFeatures = 0x09,
  kGetFeatures = 0x0a,
  kAsyncEventRequest = 0x0c,
  kKeepAlive = 0x18,
};

enum FabricsType : uint8_t { kPropertySet = 0, kConnect = 1, kPropertyGet = 4 };

enum Property : uint32_t { kCapabilities = 0, kVersion = 8, kConfiguration = 0x14, kControllerStatus = 0x1c };
inline constexpr uint32_t kEnable = 1;  // Of the configuration.
inline constexpr uint32_t kShutdownNotice = 3U << 14U;
inline constexpr uint32_t kReady = 1;  // Of the status.
inline constexpr uint32_t kFatal = 2;
inline constexpr uint32_t kShuttingDown = 1U << 2U;
inline constexpr uint32_t kShutDown = 2U << 2U;

enum IdentifyKind : uint8_t {
  kAboutNamespace = 0,
  kAboutController = 1,
  kActiveNamespaces = 2,
  kNamespaceIdentifiers = 3,
  kAboutNamespaceInCommandSet = 5,
  kAboutControllerInCommandSet = 6,
};

enum Feature : uint8_t { kWriteCache = 0x06, kQueueCount = 0x07, kEventMask = 0x0b, kKeepAliveTimer = 0x0f };

enum LogPage : uint8_t {
  kErrorLog = 1,
  kHealthLog = 2,
  kFirmwareLog = 3,
  kChangedNamespacesLog = 4,
  kDiscoveryLog = 0x70,
};

// Its bit in the event mask and among the controller's optional events, and the result that reports it.
inline constexpr uint32_t kNamespaceNotices = 1U << 8U;
inline constexpr uint32_t kNamespacesChangedEvent = 2U | uint32_t{kChangedNamespacesLog} << 16U;

inline constexpr uint32_t kForceUnitAccess = 1U << 30U;  // In dword 12 of writes.
inline constexpr uint32_t kDeallocateZeros = 1U << 25U;
inline constexpr uint32_t kDeallocate = 1U << 2U;  // In dword 11 of Dataset Management.

// The status code type, then the status code.
enum Outcome : uint16_t {
  kSuccess = 0,
  kInvalidOpcode = 0x01,
  kInvalidField = 0x02,
  kInternalError = 0x06,
  kInvalidNamespace = 0x0b,
  kSequenceError = 0x0c,
  kInvalidDataLength = 0x0f,
  kInvalidDataType = 0x11,
  kWriteProtected = 0x20,
  kTransientTransportError = 0x22,
  kOutOfBounds = 0x80,
  kCapacityExceeded = 0x81,
  kTooManyEventRequests = 0x105,
  kInvalidLogPage = 0x109,
  kNotSaveable = 0x10d,
  kIncompatibleFormat = 0x180,
  kControllerBusy = 0x181,
  kInvalidConnectParameter = 0x182,
  kInvalidHost = 0x184,
  kWriteFault = 0x280,
  kReadError = 0x281,
};

inline bool IsPathError(Outcome outcome) { return outcome >> 8U == 3; }

// Such as "status 0x002 (invalid field)".
std::string Describe(Outcome outcome);

struct Command {
  static constexpr uint8_t kUsesSgl = 0x40;
  static constexpr uint8_t kDataInCapsule = 0x01;
  static constexpr uint8_t kDataByTransport = 0x5a;

  uint8_t fabrics_type() const { return nsid & 0xffU; }
  bool sends_data() const { return ((opcode == kFabrics ? fabrics_type() : opcode) & 3U) == 1; }

  uint8_t opcode = 0;
  uint8_t flags = kUsesSgl;
  uint16_t id = 0;
  uint32_t nsid = 0;
  uint64_t reserved = 0;
  uint64_t metadata = 0;
  uint64_t data_offset = 0;
  uint32_t data_length = 0;
  uint16_t reserved_low = 0;
  uint8_t reserved_high = 0;
  uint8_t data_type = kDataByTransport;
  uint32_t dword10 = 0;
  uint32_t dword11 = 0;
  uint32_t dword12 = 0;
  uint32_t dword13 = 0;
  uint32_t dword14 = 0;
  uint32_t dword15 = 0;
};
static_assert(sizeof(Command) == 64);

struct Completion {
  static constexpr uint16_t kDoNotRetry = 0x8000;

  Outcome outcome() const { return static_cast<Outcome>(status >> 1U & 0x7ffU); }

  uint64_t result = 0;
  uint16_t queue_head = 0;
  uint16_t queue_id = 0;
  uint16_t command_id = 0;
  uint16_t status = 0;
};
static_assert(sizeof(Completion) == 16);

// One range of Dataset Management.
struct BlockRange {
  uint32_t attributes = 0;
  uint32_t blocks = 0;
  uint64_t first_block = 0;
};

inline uint64_t JoinDwords(uint32_t low, uint32_t high) { return low | uint64_t{high} << 32U; }

}  // namespace tutti::blockd::nvme
