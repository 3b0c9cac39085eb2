#include "blockd/nbd/handshake.h"

#include "blockd/nbd/protocol.h"

namespace tutti::blockd::nbd {
namespace {

constexpr uint32_t kMaxOptionBytes = 16384;
// Bounds the replies that pile up for a client which does not read.
constexpr unsigned kMaxOptions = 256;
constexpr uint16_t kServerFlags = kFixedNewstyle | kNoZeroes;

// A name after its length, then a count of 16-bit wishes and the wishes.
bool IsInfoRequest(Bytes data) {
  if (data.size() < 6) return false;
  const size_t name_size = LoadBig<uint32_t>(data.data());
  if (name_size > data.size() - 6) return false;
  return data.size() == 6 + name_size + size_t{2} * LoadBig<uint16_t>(&data[4 + name_size]);
}

}  // namespace

Handshake::Handshake(const Window& window)
    : geometry_(window.geometry()),
      export_flags_(kHasFlags | kTakesFlush | kTakesManyConnections |
                    (window.read_only() ? kReadOnly : kTakesFua | kTakesTrim | kTakesWriteZeroes)),
      always_zero_(window.device()->always_zero()) {
  Write(Pack(kGreetingMagic, kOptionMagic, kServerFlags));
}

StatusOr<size_t> Handshake::Feed(Bytes input) {
  if (phase_ == Phase::kClientFlags) {
    if (input.size() < sizeof client_flags_) return 0;
    client_flags_ = LoadBig<uint32_t>(input.data());
    if ((client_flags_ & ~uint32_t{kServerFlags}) != 0) {
      return InvalidArgument("the client sent the unknown flags {:#x}", client_flags_);
    }
    phase_ = Phase::kOptions;
    return sizeof client_flags_;
  }
  if (input.size() < kOptionHeaderBytes) return 0;
  if (LoadBig<uint64_t>(input.data()) != kOptionMagic)
    return InvalidArgument("an option has the wrong magic");
  const size_t size = LoadBig<uint32_t>(&input[12]);
  if (size > kMaxOptionBytes) return InvalidArgument("an option of {} bytes is too large", size);
  if (input.size() < kOptionHeaderBytes + size) return 0;
  if (++options_ > kMaxOptions) return InvalidArgument("the client sent more than {} options", kMaxOptions);
  Answer(LoadBig<uint32_t>(&input[8]), input.subspan(kOptionHeaderBytes, size));
  return kOptionHeaderBytes + size;
}

void Handshake::Answer(uint32_t option, Bytes data) {
  switch (option) {
    case kExportName:
      Write(Pack(geometry_.size_bytes, export_flags_));
      if ((client_flags_ & kNoZeroes) == 0) Write(std::array<uint8_t, 124>{});
      phase_ = Phase::kAgreed;
      return;
    case kAbort:
      phase_ = Phase::kAborted;
      return Reply(option, kAck);
    case kList:
      if (!data.empty()) return Reply(option, kInvalid);
      Reply(option, kServer, Pack(uint32_t{0}));  // The empty name.
      return Reply(option, kAck);
    case kInfo:
    case kGo:
      if (!IsInfoRequest(data)) return Reply(option, kInvalid);
      if (option == kGo) phase_ = Phase::kAgreed;
      return Describe(option);
    case kStructuredReplies:
      if (!data.empty()) return Reply(option, kInvalid);
      sends_holes_ = always_zero_;
      return Reply(option, sends_holes_ ? kAck : kUnsupported);
    default:
      return Reply(option, kUnsupported);
  }
}

void Handshake::Describe(uint32_t option) {
  const uint32_t preferred = std::max(geometry_.block_size, 4096U);
  Reply(option, kInformation, Pack(uint16_t{kAboutExport}, geometry_.size_bytes, export_flags_));
  Reply(option, kInformation,
        Pack(uint16_t{kAboutBlockSize}, geometry_.block_size, preferred, kMaxPayloadBytes));
  Reply(option, kAck);
}

void Handshake::Reply(uint32_t option, uint32_t type, Bytes data) {
  Write(Pack(kOptionReplyMagic, option, type, static_cast<uint32_t>(data.size())));
  Write(data);
}

}  // namespace tutti::blockd::nbd
