// One connection of our initiator to a controller: it sends commands, moves their data and matches their
// completions.
#pragma once

#include <vector>

#include "blockd/nvme/commands.h"
#include "blockd/nvme/pdu.h"

namespace tutti::blockd::nvme {

// Exactly one of the two calls ends it, and by then the kernel has let go of its data.
struct HostCommand {
  virtual ~HostCommand() = default;
  // Never called once the queue is closed. A wrong digest on data that was read shows as
  // kTransientTransportError, as the target reports one on data that was written.
  virtual void OnCompleted(Outcome outcome, uint64_t result) = 0;
  // The connection ended first. The command may or may not have run.
  virtual void OnLost() = 0;

  // The queue fills in the time, and the id and data pointer of the command.
  Command command;
  std::span<uint8_t> data;
  Instant submitted;
};

class HostQueue final : public PduConnection {
 public:
  struct Setup {
    Digests digests;
    // One entry of a queue always stays empty, so this is one more than the commands under way.
    uint32_t entries = 0;
    uint32_t capsule_data_bytes = 0;
    std::function<void(HostQueue& queue)> on_established;
    // It was full, and is not any more.
    std::function<void()> on_room;
    std::function<void(const Status& why)> on_closed;
  };

  HostQueue(Loop& loop, Fd socket, Setup setup);

  bool has_room() const { return !free_.empty(); }
  // Needs room, and a connection that is established and not closed.
  void Submit(HostCommand& command);
  // Whether a command that was submitted before `time` is under way. Requests for events do not count.
  bool HasCommandFromBefore(Instant time) const;

 private:
  // The command of one id, and the PDU of it that is being sent.
  struct Slot final : OutgoingPdu {
    void OnSent() override;

    HostQueue* queue = nullptr;
    uint16_t id = 0;
    HostCommand* command = nullptr;
    bool sending = false;
    // The bytes that came, or that were sent or asked for.
    uint32_t moved = 0;
    // What the controller asked for and has not been sent.
    TransferHeader owed;
    bool corrupt = false;
    std::optional<Completion> completion;
  };

  void OnEstablished() override { setup_.on_established(*this); }
  void OnPdu(const Pdu& pdu) override;
  void OnData(bool intact) override;
  void OnClosed(const Status& why) override { setup_.on_closed(why); }
  void OnDrained() override;

  // Null, with the connection terminated, if no such command awaits an answer.
  Slot* SlotOf(uint16_t command_id);
  void OnControllerData(Slot& slot, const TransferHeader& transfer, const Pdu& pdu);
  void OnReadyToTransfer(Slot& slot, const TransferHeader& transfer);
  void OnCompletion(Slot& slot, const Completion& completion);
  void Advance(Slot& slot);

  Setup setup_;
  std::vector<Slot> slots_;
  std::vector<Slot*> free_;
  Slot* receiving_ = nullptr;
  bool success_implied_ = false;
};

}  // namespace tutti::blockd::nvme
