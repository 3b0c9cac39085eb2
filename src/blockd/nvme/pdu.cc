#include "blockd/nvme/pdu.h"

#include <isa-l/crc.h>

#include <algorithm>
#include <cstddef>
#include <vector>

namespace tutti::blockd::nvme {
namespace {

constexpr size_t kDigestBytes = 4;
constexpr uint8_t kShortHeaderBytes = 24;
constexpr uint8_t kOpeningBytes = 128;
constexpr size_t kMaxQuotedBytes = 128;

struct Opening {
  CommonHeader common;
  uint16_t format_version;
  uint8_t alignment;  // In dwords, less one.
  uint8_t digests;
  uint32_t limit;  // A host's outstanding transfers less one; a controller's largest data PDU.
  std::array<uint8_t, 112> reserved;
};
static_assert(sizeof(Opening) == kOpeningBytes);

struct Shape {
  uint8_t header_length = 0;  // 0 for a type that does not exist.
  bool from_host = false;
  bool may_have_data = false;
};

Shape ShapeOf(PduType type) {
  static constexpr std::array<Shape, 10> kShapes = {{
      {kOpeningBytes, true},
      {kOpeningBytes, false},
      {kShortHeaderBytes, true},
      {kShortHeaderBytes, false},
      {72, true, true},
      {kShortHeaderBytes, false},
      {kShortHeaderBytes, true, true},
      {kShortHeaderBytes, false, true},
      {},
      {kShortHeaderBytes, false},
  }};
  const auto index = static_cast<size_t>(type);
  return index < kShapes.size() ? kShapes[index] : Shape{};
}

bool IsOpening(PduType type) { return type == PduType::kOpenRequest || type == PduType::kOpenResponse; }

bool IsTermination(PduType type) {
  return type == PduType::kHostTermination || type == PduType::kControllerTermination;
}

// ISA-L picks the processor's own instructions where there are any.
uint32_t Crc32c(const uint8_t* data, size_t size) {
  return ~crc32_iscsi(const_cast<uint8_t*>(data), static_cast<int>(size), ~0U);
}

Status FaultError(Fault fault, std::string_view message) {
  return fault == Fault::kHeaderDigest ? DataLoss("{}", message) : Internal("{}", message);
}

}  // namespace

PduConnection::PduConnection(Loop& loop, Fd socket, Role role, Digests digests)
    : Connection(loop, std::move(socket)), role_(role), digests_(digests) {
  if (role == Role::kHost) SendOpening(PduType::kOpenRequest, 0);
}

void PduConnection::SendOpening(PduType type, uint32_t limit) {
  SendCopy(
      BytesOf(Opening{.common = {.type = type, .header_length = kOpeningBytes, .length = kOpeningBytes},
                      .digests = static_cast<uint8_t>((digests_.header ? 1 : 0) | (digests_.data ? 2 : 0)),
                      .limit = limit}));
}

void PduConnection::Establish(const uint8_t* header) {
  const auto opening = Load<Opening>(header);
  const Digests offered{(opening.digests & 1U) != 0, (opening.digests & 2U) != 0};
  if (opening.format_version != 0) {
    return Terminate(Fault::kUnsupportedParameter, "the PDU format is unknown",
                     offsetof(Opening, format_version));
  }
  if (opening.alignment > 31) {
    return Terminate(Fault::kInvalidHeader, "the data alignment is too large", offsetof(Opening, alignment));
  }
  if (role_ == Role::kController) {
    digests_ = offered;
    SendOpening(PduType::kOpenResponse, max_host_data_);
  } else if (offered != digests_) {
    return Close(FailedPrecondition("the target does not agree to the digests that were asked for"));
  } else if (opening.limit < 4096) {
    return Terminate(Fault::kInvalidHeader, "the data limit is below 4096", offsetof(Opening, limit));
  } else {
    max_host_data_ = opening.limit & ~3U;
  }
  peer_alignment_ = (opening.alignment + 1) * 4;
  established_ = true;
  OnEstablished();
}

void PduConnection::NoteTermination(const uint8_t* header) {
  const auto fault = Load<Fault>(header + sizeof(CommonHeader));
  Close(FaultError(fault, fault == Fault::kHeaderDigest
                              ? "the other end found a header digest error"
                              : fmt::format("the other end terminated the connection with fault {}",
                                            static_cast<uint16_t>(fault))));
}

void PduConnection::Terminate(Fault fault, std::string_view detail, uint32_t field) {
  if (std::exchange(terminated_, true)) return;
  const Bytes quoted = header_.first(std::min(header_.size(), kMaxQuotedBytes));
  std::vector<uint8_t> pdu(kShortHeaderBytes + quoted.size());
  Store(pdu.data(), CommonHeader{.type = role_ == Role::kHost ? PduType::kHostTermination
                                                              : PduType::kControllerTermination,
                                 .header_length = kShortHeaderBytes,
                                 .length = static_cast<uint32_t>(pdu.size())});
  Store(&pdu[8], fault);
  Store(&pdu[10], field);
  std::copy(quoted.begin(), quoted.end(), pdu.begin() + kShortHeaderBytes);
  SendCopy(pdu);
  Finish(FaultError(fault, fmt::format("NVMe/TCP protocol error: {}", detail)));
}

bool PduConnection::CheckType(const CommonHeader& common) {
  const Shape shape = ShapeOf(common.type);
  if (shape.header_length == 0 || shape.from_host == (role_ == Role::kHost)) {
    Terminate(Fault::kInvalidHeader, fmt::format("a PDU has the type {}", static_cast<int>(common.type)));
  } else if (common.header_length != shape.header_length) {
    Terminate(Fault::kInvalidHeader, "a header has the wrong length", offsetof(CommonHeader, header_length));
  } else if (!IsTermination(common.type) && IsOpening(common.type) == established_) {
    Terminate(Fault::kOutOfSequence, "a connection must be opened first, and once");
  }
  return !terminated_;
}

size_t PduConnection::HeaderBytes(const CommonHeader& common) const {
  const bool digested = digests_.header && !IsOpening(common.type) && !IsTermination(common.type);
  return common.header_length + (digested ? kDigestBytes : 0);
}

bool PduConnection::CheckLengths(const CommonHeader& common) {
  const size_t header_bytes = HeaderBytes(common);
  const bool has_data = common.length > header_bytes;
  const size_t overhead = common.data_offset + (digests_.data ? kDigestBytes : 0);
  if (common.length < header_bytes || (has_data && !ShapeOf(common.type).may_have_data) ||
      (has_data && common.length <= overhead)) {
    Terminate(Fault::kInvalidHeader, "a PDU has the wrong length", offsetof(CommonHeader, length));
  } else if (has_data && common.data_offset < header_bytes) {
    Terminate(Fault::kInvalidHeader, "data begins within its header", offsetof(CommonHeader, data_offset));
  } else if (has_data && ((common.flags & kDataDigestFlag) != 0) != digests_.data) {
    Terminate(Fault::kInvalidHeader, "a data digest is not as agreed", offsetof(CommonHeader, flags));
  } else if (has_data && common.length - overhead > kMaxTransferBytes) {
    Terminate(Fault::kDataLimitExceeded, fmt::format("a PDU of {} bytes is too large", common.length));
  }
  data_length_ = has_data ? common.length - overhead : 0;
  return !terminated_;
}

size_t PduConnection::OnInput(Bytes input) {
  if (input.size() < sizeof(CommonHeader)) return 0;
  const auto common = Load<CommonHeader>(input.data());
  header_ = input.first(sizeof common);
  if (!CheckType(common)) return 0;
  const size_t header_bytes = HeaderBytes(common);
  const bool digested = header_bytes > common.header_length;
  if (((common.flags & kHeaderDigestFlag) != 0) != digested && !IsTermination(common.type)) {
    Terminate(Fault::kInvalidHeader, "a header digest is not as agreed", offsetof(CommonHeader, flags));
    return 0;
  }
  if (input.size() < header_bytes) return 0;
  header_ = input.first(common.header_length);
  if (IsTermination(common.type)) {
    NoteTermination(input.data());
    return 0;
  }
  if (digested && Load<uint32_t>(&input[header_.size()]) != Crc32c(header_.data(), header_.size())) {
    Terminate(Fault::kHeaderDigest, "header digest error");
    return 0;
  }
  if (!CheckLengths(common)) return 0;
  const size_t used = data_length_ > 0 ? common.data_offset : header_bytes;
  if (input.size() < used) return 0;
  if (IsOpening(common.type)) {
    Establish(input.data());
  } else {
    OnPdu({common.type, common.flags, &input[sizeof common], data_length_});
  }
  header_ = {};
  return used;
}

void PduConnection::ReceiveData(uint8_t* into) {
  data_ = into;
  ReceivePayload(into, data_length_);
}

void PduConnection::OnPayload() {
  if (!digests_.data) return OnData(true);
  awaiting_digest_ = !awaiting_digest_;
  if (awaiting_digest_) return ReceivePayload(data_digest_.data(), kDigestBytes);
  OnData(Load<uint32_t>(data_digest_.data()) == Crc32c(data_, data_length_));
}

void PduConnection::SendPdu(OutgoingPdu& pdu, PduType type, Bytes body, Bytes data, uint8_t flags) {
  if (terminated_) return;
  const size_t header_length = sizeof(CommonHeader) + body.size();
  const size_t unpadded = header_length + (digests_.header ? kDigestBytes : 0);
  const size_t padded =
      data.empty() ? unpadded : (unpadded + peer_alignment_ - 1) / peer_alignment_ * peer_alignment_;
  const size_t trailer = digests_.data && !data.empty() ? kDigestBytes : 0;
  flags |= (digests_.header ? kHeaderDigestFlag : 0) | (trailer > 0 ? kDataDigestFlag : 0);

  uint8_t* const header = pdu.header.data();
  Store(header, CommonHeader{type, flags, static_cast<uint8_t>(header_length),
                             static_cast<uint8_t>(data.empty() ? 0 : padded),
                             static_cast<uint32_t>(padded + data.size() + trailer)});
  std::copy(body.begin(), body.end(), header + sizeof(CommonHeader));
  if (digests_.header) Store(header + header_length, Crc32c(header, header_length));
  std::fill(header + unpadded, header + padded, 0);
  if (trailer > 0) Store(pdu.data_digest.data(), Crc32c(data.data(), data.size()));
  pdu.parts = {Bytes(header, padded), data, Bytes(pdu.data_digest.data(), trailer)};
  Send(pdu);
}

}  // namespace tutti::blockd::nvme
