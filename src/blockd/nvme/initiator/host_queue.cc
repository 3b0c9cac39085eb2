#include "blockd/nvme/initiator/host_queue.h"

#include <algorithm>

namespace tutti::blockd::nvme {

HostQueue::HostQueue(Loop& loop, Fd socket, Setup setup)
    : PduConnection(loop, std::move(socket), Role::kHost, setup.digests),
      setup_(std::move(setup)),
      slots_(setup_.entries - 1) {
  for (size_t id = slots_.size(); id-- > 0;) {
    slots_[id].queue = this;
    slots_[id].id = static_cast<uint16_t>(id);
    free_.push_back(&slots_[id]);
  }
}

void HostQueue::Submit(HostCommand& command) {
  Slot& slot = *free_.back();
  free_.pop_back();
  Command& wire = command.command;
  const size_t capsule_limit = wire.opcode == kFabrics ? kAdminCapsuleDataBytes : setup_.capsule_data_bytes;
  const bool in_capsule = wire.sends_data() && !command.data.empty() && command.data.size() <= capsule_limit;
  wire.id = slot.id;
  wire.data_type = in_capsule ? Command::kDataInCapsule : Command::kDataByTransport;
  wire.data_length = command.data.size();
  slot.command = &command;
  command.submitted = Now();
  slot.sending = true;
  slot.moved = in_capsule ? wire.data_length : 0;
  slot.owed = {};
  slot.corrupt = false;
  slot.completion.reset();
  SendPdu(slot, PduType::kCommand, BytesOf(wire), in_capsule ? Bytes(command.data) : Bytes());
}

bool HostQueue::HasCommandFromBefore(Instant time) const {
  return std::any_of(slots_.begin(), slots_.end(), [time](const Slot& slot) {
    return slot.command != nullptr && slot.command->command.opcode != kAsyncEventRequest &&
           slot.command->submitted < time;
  });
}

HostQueue::Slot* HostQueue::SlotOf(uint16_t command_id) {
  if (command_id < slots_.size() && slots_[command_id].command != nullptr && !slots_[command_id].completion) {
    return &slots_[command_id];
  }
  Terminate(Fault::kOutOfSequence, fmt::format("the command {} is not under way", command_id));
  return nullptr;
}

void HostQueue::OnPdu(const Pdu& pdu) {
  if (pdu.type == PduType::kResponse) {
    const auto completion = Load<Completion>(pdu.body);
    if (Slot* slot = SlotOf(completion.command_id)) OnCompletion(*slot, completion);
    return;
  }
  const auto transfer = Load<TransferHeader>(pdu.body);
  Slot* slot = SlotOf(transfer.command_id);
  if (slot == nullptr) return;
  if (slot->command->command.sends_data() != (pdu.type == PduType::kReadyToTransfer)) {
    return Terminate(Fault::kOutOfSequence, "data is to go the wrong way");
  }
  if (transfer.length == 0 || transfer.offset != slot->moved ||
      transfer.length > slot->command->data.size() - slot->moved) {
    return Terminate(Fault::kDataOutOfRange, "a transfer lies outside the command's data");
  }
  slot->moved += transfer.length;
  pdu.type == PduType::kControllerData ? OnControllerData(*slot, transfer, pdu)
                                       : OnReadyToTransfer(*slot, transfer);
}

void HostQueue::OnControllerData(Slot& slot, const TransferHeader& transfer, const Pdu& pdu) {
  if (transfer.length != pdu.data_length)
    return Terminate(Fault::kInvalidHeader, "a PDU's two lengths differ");
  receiving_ = &slot;
  success_implied_ = (pdu.flags & kImpliesSuccess) != 0;
  ReceiveData(&slot.command->data[transfer.offset]);
}

void HostQueue::OnData(bool intact) {
  if (!intact) receiving_->corrupt = true;
  if (success_implied_) OnCompletion(*receiving_, {});
}

void HostQueue::OnReadyToTransfer(Slot& slot, const TransferHeader& transfer) {
  if (slot.owed.length > 0) return Terminate(Fault::kOutOfSequence, "a command has two transfers at once");
  slot.owed = {transfer.command_id, transfer.tag, transfer.offset, transfer.length};
  Advance(slot);
}

void HostQueue::OnCompletion(Slot& slot, const Completion& completion) {
  if (completion.outcome() == kSuccess && (slot.moved != slot.command->data.size() || slot.owed.length > 0)) {
    return Terminate(Fault::kOutOfSequence, "a command succeeded without all of its data");
  }
  slot.completion = completion;
  Advance(slot);
}

void HostQueue::Slot::OnSent() {
  sending = false;
  queue->Advance(*this);
}

void HostQueue::Advance(Slot& slot) {
  if (slot.sending) return;
  if (slot.completion) {
    const Completion completion = *slot.completion;
    const Outcome outcome = slot.corrupt ? kTransientTransportError : completion.outcome();
    HostCommand* command = std::exchange(slot.command, nullptr);
    free_.push_back(&slot);
    if (free_.size() == 1) setup_.on_room();
    command->OnCompleted(outcome, completion.result);
  } else if (slot.owed.length > 0) {
    TransferHeader piece = slot.owed;
    piece.length = std::min(piece.length, max_host_data());
    slot.owed.offset += piece.length;
    slot.owed.length -= piece.length;
    slot.sending = true;
    SendPdu(slot, PduType::kHostData, BytesOf(piece), slot.command->data.subspan(piece.offset, piece.length),
            slot.owed.length == 0 ? kLastData : 0);
  }
}

void HostQueue::OnDrained() {
  for (Slot& slot : slots_) {
    if (slot.command != nullptr) std::exchange(slot.command, nullptr)->OnLost();
  }
}

}  // namespace tutti::blockd::nvme
