// Where the fields lie in the data of Connect and Identify. The comments give the specification's names.
#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <type_traits>

#include "blockd/io/bytes.h"

namespace tutti::blockd::nvme {

template <class T>
struct Field {
  T Get(Bytes page) const { return Load<T>(&page[offset]); }
  void Set(std::span<uint8_t> page, const std::type_identity_t<T>& value) const {
    Store(&page[offset], value);
  }

  size_t offset;
};

struct TextField {
  std::string Get(Bytes page) const {
    const Bytes field = page.subspan(offset, size);
    std::string text(field.begin(), std::find(field.begin(), field.end(), 0));
    text.erase(text.find_last_not_of(padding) + 1);
    return text;
  }

  void Set(std::span<uint8_t> page, std::string_view text) const {
    std::fill_n(&page[offset], size, padding);
    std::copy_n(text.begin(), std::min(text.size(), size), &page[offset]);
  }

  size_t offset;
  size_t size;
  char padding = '\0';
};

using Id64 = std::array<uint8_t, 8>;
using Id128 = std::array<uint8_t, 16>;

// What tells one namespace from another. All zeros stands for none.
struct NamespaceIds {
  bool operator==(const NamespaceIds&) const = default;

  Id64 eui64{};
  Id128 nguid{};
  Id128 uuid{};
};

// In the list of a namespace's identifiers, each follows a type, a length and two spare bytes.
enum IdentifierType : uint8_t { kEui64 = 1, kNguid = 2, kUuid = 3, kCommandSet = 4 };

inline constexpr uint32_t kIdentifyBytes = 4096;
inline constexpr uint32_t kNamespacesInList = kIdentifyBytes / sizeof(uint32_t);

namespace connect_data {
inline constexpr uint32_t kBytes = 1024;
inline constexpr Field<Id128> kHostId{0};
inline constexpr Field<uint16_t> kControllerId{16};
inline constexpr TextField kSubsystemNqn{256, 256};
inline constexpr TextField kHostNqn{512, 256};
// In the result of a refused Connect, beside the offset of the parameter at fault.
inline constexpr uint32_t kFaultIsInData = 1U << 16U;
}  // namespace connect_data

namespace about_controller {
inline constexpr TextField kSerialNumber{4, 20, ' '};
inline constexpr TextField kModelNumber{24, 40, ' '};
inline constexpr TextField kFirmware{64, 8, ' '};
inline constexpr Field<uint8_t> kSharing{76};             // CMIC
inline constexpr Field<uint8_t> kMaxTransferShift{77};    // MDTS
inline constexpr Field<uint16_t> kId{78};                 // CNTLID
inline constexpr Field<uint32_t> kSpecVersion{80};        // VER
inline constexpr Field<uint32_t> kOptionalEvents{92};     // OAES
inline constexpr Field<uint32_t> kAttributes{96};         // CTRATT
inline constexpr Field<uint8_t> kType{111};               // CNTRLTYPE
inline constexpr Field<uint8_t> kEventRequestLimit{259};  // AERL
inline constexpr Field<uint8_t> kFirmwareSlots{260};      // FRMW
inline constexpr Field<uint8_t> kLogAttributes{261};      // LPA
inline constexpr Field<uint16_t> kKeepAliveStep{320};     // KAS
inline constexpr Field<uint8_t> kCommandSizes{512};       // SQES
inline constexpr Field<uint8_t> kCompletionSizes{513};    // CQES
inline constexpr Field<uint16_t> kMaxCommands{514};       // MAXCMD
inline constexpr Field<uint32_t> kHighestNsid{516};       // NN
inline constexpr Field<uint16_t> kOptionalCommands{520};  // ONCS
inline constexpr Field<uint8_t> kVolatileCache{525};      // VWC
inline constexpr Field<uint32_t> kSglSupport{536};        // SGLS
inline constexpr Field<uint32_t> kMaxNamespaces{540};     // MNAN
inline constexpr TextField kSubsystemNqn{768, 256};
inline constexpr Field<uint32_t> kCommandCapsuleSize{1792};   // IOCCSZ
inline constexpr Field<uint32_t> kResponseCapsuleSize{1796};  // IORCSZ
inline constexpr Field<uint16_t> kCapsuleDataOffset{1800};    // ICDOFF
inline constexpr Field<uint8_t> kMaxSglDescriptors{1803};     // MSDBD
// Among the optional commands.
inline constexpr uint16_t kHasDatasetManagement = 1U << 2U;
inline constexpr uint16_t kHasWriteZeroes = 1U << 3U;
}  // namespace about_controller

namespace about_namespace {
inline constexpr Field<uint64_t> kSize{0};                                            // NSZE
inline constexpr Field<uint64_t> kCapacity{8};                                        // NCAP
inline constexpr Field<uint64_t> kUsed{16};                                           // NUSE
inline constexpr Field<uint8_t> kFeatures{24};                                        // NSFEAT
inline constexpr Field<uint8_t> kFormatInUse{26};                                     // FLBAS
inline constexpr Field<uint8_t> kSharing{30};                                         // NMIC
inline constexpr Field<uint16_t> kWriteGranularity{64};                               // NPWG
inline constexpr Field<uint16_t> kWriteAlignment{66};                                 // NPWA
inline constexpr Field<uint16_t> kOptimalWriteSize{72};                               // NOWS
inline constexpr Field<Id128> kGuid{104};                                             // NGUID
inline constexpr Field<Id64> kEui{120};                                               // EUI64
constexpr Field<uint16_t> MetadataSize(size_t format) { return {128 + 4 * format}; }  // LBAF.MS
constexpr Field<uint8_t> BlockShift(size_t format) { return {130 + 4 * format}; }     // LBAF.LBADS
}  // namespace about_namespace

}  // namespace tutti::blockd::nvme
