// The protocol data units of the NVMe/TCP transport, for the host's end and the controller's alike.
//
// This layer opens the connection, frames PDUs, checks their common header, and makes and checks digests.
// What a PDU means is left to the queue that derives from it.
#pragma once

#include <array>

#include "blockd/io/connection.h"

namespace tutti::blockd::nvme {

enum class PduType : uint8_t {
  kOpenRequest = 0,   // ICReq
  kOpenResponse = 1,  // ICResp
  kHostTermination = 2,
  kControllerTermination = 3,
  kCommand = 4,
  kResponse = 5,
  kHostData = 6,
  kControllerData = 7,
  kReadyToTransfer = 9,
};

enum PduFlag : uint8_t { kHeaderDigestFlag = 1, kDataDigestFlag = 2, kLastData = 4, kImpliesSuccess = 8 };

// Why a connection is terminated.
enum class Fault : uint16_t {
  kInvalidHeader = 1,
  kOutOfSequence = 2,
  kHeaderDigest = 3,
  kDataOutOfRange = 4,
  kDataLimitExceeded = 5,
  kUnsupportedParameter = 6,
};

struct CommonHeader {
  PduType type;
  uint8_t flags;
  uint8_t header_length;
  uint8_t data_offset;
  uint32_t length;
};

// What follows the common header in data PDUs and in Ready to Transfer.
struct TransferHeader {
  uint16_t command_id = 0;
  uint16_t tag = 0;
  uint32_t offset = 0;
  uint32_t length = 0;
  uint32_t reserved = 0;
};

struct Digests {
  bool operator==(const Digests&) const = default;

  bool header = false;
  bool data = false;
};

struct Pdu {
  PduType type;
  uint8_t flags;
  // What follows the common header, as long as the type demands.
  const uint8_t* body;
  uint32_t data_length;
};

struct OutgoingPdu : Outgoing {
  // A command with its digest has 76 bytes, which the worst alignment pads to 144.
  std::array<uint8_t, 144> header;
  std::array<uint8_t, 4> data_digest;
};

// The most that one command moves, in either role.
inline constexpr uint32_t kMaxTransferBytes = 1U << 20U;

class PduConnection : public Connection {
 protected:
  enum class Role { kHost, kController };

  // A host asks for `digests`; a controller agrees to what it is asked.
  PduConnection(Loop& loop, Fd socket, Role role, Digests digests = {});

  virtual void OnEstablished() {}
  // Only PDUs that the peer's role may send. For one with data, either call ReceiveData or end the
  // connection.
  virtual void OnPdu(const Pdu& pdu) = 0;
  // The data is in place, and `intact` unless its digest is wrong.
  virtual void OnData(bool intact) = 0;

  void ReceiveData(uint8_t* into);
  void SendPdu(OutgoingPdu& pdu, PduType type, Bytes body, Bytes data = {}, uint8_t flags = 0);
  // Tells the peer, and closes. `field` is the offset of the header's field at fault, where there is one.
  void Terminate(Fault fault, std::string_view detail, uint32_t field = 0);

  // The most that the controller takes in one data PDU.
  uint32_t max_host_data() const { return max_host_data_; }

 private:
  size_t OnInput(Bytes input) final;
  void OnPayload() final;

  bool CheckType(const CommonHeader& common);
  bool CheckLengths(const CommonHeader& common);
  void SendOpening(PduType type, uint32_t limit);
  void Establish(const uint8_t* header);
  void NoteTermination(const uint8_t* header);
  size_t HeaderBytes(const CommonHeader& common) const;

  Role role_;
  Digests digests_;
  bool established_ = false;
  bool terminated_ = false;
  uint32_t peer_alignment_ = 4;
  uint32_t max_host_data_ = kMaxTransferBytes;
  // Of the PDU that is being handled, to quote in a termination.
  Bytes header_;
  uint32_t data_length_ = 0;
  const uint8_t* data_ = nullptr;
  bool awaiting_digest_ = false;
  std::array<uint8_t, 4> data_digest_{};
};

}  // namespace tutti::blockd::nvme
