#include "blockd/nbd/session.h"

#include <cerrno>

namespace tutti::blockd::nbd {
namespace {

// With this much under way, a client's next request waits in its socket.
constexpr size_t kMaxExchanges = 256;
constexpr size_t kMaxBufferedBytes = size_t{32} << 20U;

std::optional<Op> OpOf(uint16_t command) {
  switch (command) {
    case kRead:
      return Op::kRead;
    case kWrite:
      return Op::kWrite;
    case kFlush:
      return Op::kFlush;
    case kTrim:
      return Op::kTrim;
    case kWriteZeroes:
      return Op::kWriteZeroes;
    default:
      return std::nullopt;
  }
}

uint32_t WireError(int error, Op op) {
  switch (error) {
    case 0:
      return kNoError;
    case EINVAL:
      return kInvalidRequest;
    case EROFS:
      return kNotPermitted;
    case ERANGE:
      return op == Op::kWrite || op == Op::kWriteZeroes ? kNoSpace : kInvalidRequest;
    case ENOSPC:
    case EDQUOT:
    case EFBIG:
      return kNoSpace;
    default:
      return kIoError;
  }
}

}  // namespace

Session::Session(Loop& loop, Fd socket, std::shared_ptr<Window> window, ClosedCallback on_closed)
    : Connection(loop, std::move(socket)),
      window_(std::move(window)),
      on_closed_(std::move(on_closed)),
      handshake_(*window_) {
  SendCopy(handshake_.TakeOutput());
}

size_t Session::Negotiate(Bytes input) {
  const StatusOr<size_t> used = handshake_.Feed(input);
  if (!used.ok()) {
    Close(used.status());
    return 0;
  }
  if (const std::vector<uint8_t> output = handshake_.TakeOutput(); !output.empty()) SendCopy(output);
  if (handshake_.phase() == Handshake::Phase::kAborted) Finish(OkStatus());
  return *used;
}

size_t Session::OnInput(Bytes input) {
  if (handshake_.phase() != Handshake::Phase::kAgreed) return Negotiate(input);
  throttled_ = exchanges_.lent() >= kMaxExchanges || buffered_bytes_ >= kMaxBufferedBytes;
  if (throttled_ || input.size() < kRequestBytes) return 0;
  Begin(input.data());
  return kRequestBytes;
}

void Session::Begin(const uint8_t* header) {
  if (LoadBig<uint32_t>(header) != kRequestMagic)
    return Close(InvalidArgument("a request has the wrong magic"));
  const auto flags = LoadBig<uint16_t>(header + 4);
  const auto command = LoadBig<uint16_t>(header + 6);
  const auto length = LoadBig<uint32_t>(header + 24);
  if (command == kDisconnect) return Finish(OkStatus());
  if (command == kWrite && length > kMaxPayloadBytes) {
    return Close(InvalidArgument("a write of {} bytes is larger than {}", length, kMaxPayloadBytes));
  }

  const std::optional<Op> op = OpOf(command);
  const uint16_t known_flags = kFua | (command == kWriteZeroes ? kNoHole : 0);
  const bool has_data = command == kWrite || (command == kRead && !handshake_.sends_holes());
  Exchange& exchange = exchanges_.Take(*this);
  exchange.cookie = LoadBig<uint64_t>(header + 8);
  exchange.understood = op && (flags & ~known_flags) == 0 && (!has_data || length <= kMaxPayloadBytes);
  exchange.buffer_bytes = has_data && length <= kMaxPayloadBytes ? length : 0;
  if (exchange.buffer_bytes > 0) exchange.buffer = loop().buffers().Take(length);
  buffered_bytes_ += exchange.buffer_bytes;
  exchange.io = {.op = op.value_or(Op::kFlush),
                 .offset = command == kFlush ? 0 : LoadBig<uint64_t>(header + 16),
                 .length = command == kFlush ? 0 : length,
                 .data = exchange.buffer.get(),
                 .fua = (flags & kFua) != 0,
                 .may_unmap = (flags & kNoHole) == 0};
  if (command != kWrite || length == 0) return Run(exchange);
  awaiting_data_ = &exchange;
  ReceivePayload(exchange.io.data, length);
}

void Session::OnPayload() { Run(*awaiting_data_); }

void Session::Run(Exchange& exchange) {
  Hold();
  if (!exchange.understood) return exchange.Complete(EINVAL);
  window_->Submit(exchange);
}

void Session::Exchange::OnDone(int error) {
  const uint32_t code = WireError(error, io.op);
  if (io.op != Op::kRead || !session.handshake_.sends_holes()) {
    SendReply(Pack(kReplyMagic, code, cookie),
              error == 0 && io.op == Op::kRead ? Bytes(io.data, io.length) : Bytes());
  } else if (error == 0) {
    SendReply(Pack(kChunkMagic, kLastChunk, kHoleChunk, cookie, uint32_t{12}, io.offset,
                   static_cast<uint32_t>(io.length)));
  } else {
    SendReply(Pack(kChunkMagic, kLastChunk, kErrorChunk, cookie, uint32_t{6}, code, uint16_t{0}));
  }
  session.Release();
}

void Session::Exchange::SendReply(Bytes header, Bytes data) {
  std::copy(header.begin(), header.end(), reply.begin());
  parts = {Bytes(reply.data(), header.size()), data};
  session.Send(*this);
}

void Session::Exchange::OnSent() {
  buffer.reset();
  session.buffered_bytes_ -= buffer_bytes;
  session.exchanges_.Give(*this);
  if (std::exchange(session.throttled_, false)) session.ResumeInput();
}

}  // namespace tutti::blockd::nbd
