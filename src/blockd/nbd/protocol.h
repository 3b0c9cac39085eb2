// The numbers of the Network Block Device protocol that we use. All travel big-endian.
#pragma once

#include <array>
#include <cstdint>

#include "blockd/io/bytes.h"

namespace tutti::blockd::nbd {

inline constexpr uint64_t kGreetingMagic = 0x4e42444d41474943;  // "NBDMAGIC"
inline constexpr uint64_t kOptionMagic = 0x49484156454f5054;    // "IHAVEOPT"
inline constexpr uint64_t kOptionReplyMagic = 0x3e889045565a9;
inline constexpr uint32_t kRequestMagic = 0x25609513;
inline constexpr uint32_t kReplyMagic = 0x67446698;
inline constexpr uint32_t kChunkMagic = 0x668e33ef;

inline constexpr size_t kOptionHeaderBytes = 16;
inline constexpr size_t kRequestBytes = 28;
inline constexpr size_t kLongestReplyBytes = 32;
// What a client may assume without asking.
inline constexpr uint32_t kMaxPayloadBytes = 32U << 20U;

enum HandshakeFlag : uint16_t { kFixedNewstyle = 1, kNoZeroes = 2 };

enum Option : uint32_t { kExportName = 1, kAbort = 2, kList = 3, kInfo = 6, kGo = 7, kStructuredReplies = 8 };

enum OptionReply : uint32_t {
  kAck = 1,
  kServer = 2,
  kInformation = 3,
  kUnsupported = 0x80000001,
  kInvalid = 0x80000003,
};

enum Information : uint16_t { kAboutExport = 0, kAboutBlockSize = 3 };

enum ExportFlag : uint16_t {
  kHasFlags = 1,
  kReadOnly = 2,
  kTakesFlush = 4,
  kTakesFua = 8,
  kTakesTrim = 32,
  kTakesWriteZeroes = 64,
  kTakesManyConnections = 256,
};

enum Command : uint16_t { kRead = 0, kWrite = 1, kDisconnect = 2, kFlush = 3, kTrim = 4, kWriteZeroes = 6 };

enum CommandFlag : uint16_t { kFua = 1, kNoHole = 2 };

// A structured reply is made of chunks.
inline constexpr uint16_t kLastChunk = 1;
enum ChunkType : uint16_t { kHoleChunk = 2, kErrorChunk = 0x8001 };

enum Error : uint32_t { kNoError = 0, kNotPermitted = 1, kIoError = 5, kInvalidRequest = 22, kNoSpace = 28 };

template <class T>
T SwapBytes(T value) {
  if constexpr (sizeof(T) == 2) return static_cast<T>(__builtin_bswap16(value));
  if constexpr (sizeof(T) == 4) return static_cast<T>(__builtin_bswap32(value));
  return static_cast<T>(__builtin_bswap64(value));
}

template <class T>
T LoadBig(const uint8_t* from) {
  return SwapBytes(Load<T>(from));
}

// The values one after another, each as wide as its type.
template <class... T>
auto Pack(T... values) {
  std::array<uint8_t, (sizeof(T) + ...)> bytes;
  uint8_t* next = bytes.data();
  ((Store(next, SwapBytes(values)), next += sizeof(T)), ...);
  return bytes;
}

}  // namespace tutti::blockd::nbd
