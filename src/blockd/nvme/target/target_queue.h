// One connection to our target: an admin queue or an I/O queue, as its Connect decides.
#pragma once

#include "blockd/nvme/pdu.h"
#include "blockd/nvme/target/directory.h"
#include "blockd/nvme/target/io_command.h"

namespace tutti::blockd::nvme {

class TargetQueue final : public PduConnection {
 public:
  using ClosedCallback = std::function<void(TargetQueue& queue, const Status& why)>;

  // `directory` must last until the queue is closed.
  TargetQueue(Loop& loop, Fd socket, const Directory& directory, ClosedCallback on_closed);

 private:
  // A command from its capsule to its response. It is that response's PDU, so it is free once that is sent.
  struct Exchange final : IoCommand, OutgoingPdu {
    explicit Exchange(TargetQueue& owner) : queue(owner), tag(owner.exchanges_.all().size()) {}
    void OnExecuted(Outcome outcome) override;
    void OnSent() override;
    std::span<uint8_t> data() const { return {buffer.get(), buffer ? command.data_length : 0}; }

    TargetQueue& queue;
    const uint16_t tag;
    Command command;
    Buffer buffer;
    // What the host still owes of the data that we asked for.
    uint32_t missing = 0;
    // Set if the command is not to run once its data is here.
    Outcome refusal = kSuccess;
    OutgoingPdu transfer;
  };

  void OnPdu(const Pdu& pdu) override;
  void OnData(bool intact) override;
  void OnClosed(const Status& why) override;

  void OnCommand(const Pdu& pdu);
  void OnHostData(const Pdu& pdu);
  void Run(Exchange& exchange);
  void Respond(Exchange& exchange, const Answer& answer);

  Answer Connect(const Command& command, Bytes data);
  Answer ConnectAdmin(const std::shared_ptr<Subsystem>& subsystem, uint16_t controller_id, const Host& host,
                      uint32_t keep_alive_ms);
  Answer ConnectIo(const Subsystem& subsystem, uint16_t controller_id, const Host& host, uint16_t queue_id,
                   uint32_t entries);
  void SendEvent(uint16_t command_id, uint32_t event);

  const Directory& directory_;
  ClosedCallback on_closed_;
  std::shared_ptr<Controller> controller_;
  uint16_t queue_id_ = 0;
  uint32_t entries_ = 2;  // Until Connect, room for that one command.
  uint32_t commands_taken_ = 0;
  Pool<Exchange> exchanges_;
  Exchange* receiving_ = nullptr;
};

}  // namespace tutti::blockd::nvme
