#include "blockd/nvme/target/target_queue.h"

#include "blockd/nvme/target/pages.h"

namespace tutti::blockd::nvme {
namespace {

constexpr Duration kConnectDeadline = 30s;
constexpr uint32_t kMaxAdminQueueEntries = 128;
// Within the Connect command.
constexpr uint32_t kQueueIdOffset = 42;
constexpr uint32_t kQueueSizeOffset = 44;

Answer FaultInConnectData(size_t offset) {
  return {kInvalidConnectParameter, connect_data::kFaultIsInData | offset};
}

Outcome CheckDataPointer(const Command& command, uint32_t capsule_data) {
  if ((command.flags & 0b11U) != 0) return kInvalidField;  // Fused commands are not offered.
  if (command.data_length > kMaxTransferBytes) return kInvalidField;
  if (command.data_length == 0) return capsule_data == 0 ? kSuccess : kInvalidDataLength;
  if (command.data_type == Command::kDataByTransport) return capsule_data == 0 ? kSuccess : kInvalidDataType;
  if (command.data_type != Command::kDataInCapsule || !command.sends_data()) return kInvalidDataType;
  return command.data_offset == 0 && command.data_length == capsule_data ? kSuccess : kInvalidDataLength;
}

}  // namespace

TargetQueue::TargetQueue(Loop& loop, Fd socket, const Directory& directory, ClosedCallback on_closed)
    : PduConnection(loop, std::move(socket), Role::kController),
      directory_(directory),
      on_closed_(std::move(on_closed)) {
  SetDeadline(kConnectDeadline, DeadlineExceeded("it did not connect to a subsystem in time"));
}

void TargetQueue::OnClosed(const Status& why) {
  if (controller_) controller_->RemoveQueue(queue_id_, why);
  on_closed_(*this, why);
}

void TargetQueue::OnPdu(const Pdu& pdu) { pdu.type == PduType::kCommand ? OnCommand(pdu) : OnHostData(pdu); }

void TargetQueue::OnCommand(const Pdu& pdu) {
  if (pdu.data_length > kCapsuleDataBytes) {
    return Terminate(Fault::kDataLimitExceeded,
                     fmt::format("a capsule has {} bytes of data", pdu.data_length));
  }
  // A host may have read a response before we learn that it was sent, so some excess is no fault.
  if (exchanges_.lent() >= size_t{2} * entries_) {
    return Terminate(Fault::kOutOfSequence, "the host overran its queue");
  }
  ++commands_taken_;
  Exchange& exchange = exchanges_.Take(*this);
  exchange.command = Load<Command>(pdu.body);
  const Command& command = exchange.command;
  exchange.refusal = CheckDataPointer(command, pdu.data_length);
  if (!controller_ && command.data_length > connect_data::kBytes) exchange.refusal = kSequenceError;
  const uint32_t size = exchange.refusal == kSuccess ? command.data_length : pdu.data_length;
  if (size > 0) exchange.buffer = loop().buffers().Take(size);
  if (pdu.data_length > 0) {
    receiving_ = &exchange;
    ReceiveData(exchange.buffer.get());
  } else if (size > 0 && command.sends_data()) {
    exchange.missing = size;
    SendPdu(exchange.transfer, PduType::kReadyToTransfer,
            BytesOf(TransferHeader{.command_id = command.id, .tag = exchange.tag, .length = size}));
  } else {
    Run(exchange);
  }
}

void TargetQueue::OnHostData(const Pdu& pdu) {
  const auto transfer = Load<TransferHeader>(pdu.body);
  Exchange* exchange =
      transfer.tag < exchanges_.all().size() ? exchanges_.all()[transfer.tag].get() : nullptr;
  if (exchange == nullptr || exchange->missing == 0 || exchange->command.id != transfer.command_id) {
    return Terminate(Fault::kOutOfSequence, "data came that was not asked for");
  }
  if (transfer.length == 0 || transfer.length != pdu.data_length || transfer.length > exchange->missing ||
      transfer.offset != exchange->command.data_length - exchange->missing) {
    return Terminate(Fault::kDataOutOfRange, "data lies outside what was asked for");
  }
  exchange->missing -= transfer.length;
  receiving_ = exchange;
  ReceiveData(exchange->buffer.get() + transfer.offset);
}

void TargetQueue::OnData(bool intact) {
  if (!intact) receiving_->refusal = kTransientTransportError;
  if (receiving_->missing == 0) Run(*receiving_);
}

void TargetQueue::Run(Exchange& exchange) {
  const Command& command = exchange.command;
  if (exchange.refusal != kSuccess) return Respond(exchange, {exchange.refusal});
  if (command.opcode == kFabrics && command.fabrics_type() == kConnect) {
    return Respond(exchange, Connect(command, exchange.data()));
  }
  if (!controller_) return Respond(exchange, {kSequenceError});
  // What goes back must not be what the buffer's last user left. A read fills it by itself.
  if (!command.sends_data() && (queue_id_ == 0 || command.opcode != kRead)) {
    std::fill_n(exchange.data().begin(), exchange.data().size(), 0);
  }
  if (queue_id_ != 0) {
    Hold();
    exchange.Execute(*controller_, command, exchange.data());
  } else if (const std::optional<Answer> answer = controller_->Execute(command, exchange.data())) {
    Respond(exchange, *answer);
  } else {
    exchange.OnSent();
  }
}

void TargetQueue::Respond(Exchange& exchange, const Answer& answer) {
  const Command& command = exchange.command;
  if (answer.outcome == kSuccess && !command.sends_data() && !exchange.data().empty()) {
    SendPdu(exchange.transfer, PduType::kControllerData,
            BytesOf(TransferHeader{.command_id = command.id, .length = command.data_length}), exchange.data(),
            kLastData);
  }
  const bool may_pass = answer.outcome == kSuccess || answer.outcome == kTransientTransportError ||
                        answer.outcome == kControllerBusy;
  const Completion completion{
      .result = answer.result,
      .queue_head = static_cast<uint16_t>(commands_taken_ %= entries_),
      .queue_id = queue_id_,
      .command_id = command.id,
      .status = static_cast<uint16_t>(answer.outcome << 1U | (may_pass ? 0 : Completion::kDoNotRetry))};
  SendPdu(exchange, PduType::kResponse, BytesOf(completion));
}

void TargetQueue::Exchange::OnExecuted(Outcome outcome) {
  queue.Respond(*this, {outcome});
  queue.Release();
}

void TargetQueue::Exchange::OnSent() {
  buffer.reset();
  queue.exchanges_.Give(*this);
}

void TargetQueue::SendEvent(uint16_t command_id, uint32_t event) {
  Exchange& exchange = exchanges_.Take(*this);
  exchange.command = {.opcode = kAsyncEventRequest, .id = command_id};
  Respond(exchange, {.result = event});
}

Answer TargetQueue::Connect(const Command& command, Bytes data) {
  if (controller_) return {kSequenceError};
  if (data.size() != connect_data::kBytes) return {kInvalidDataLength};
  if ((command.dword10 & 0xffffU) != 0) return {kIncompatibleFormat};
  const auto queue_id = static_cast<uint16_t>(command.dword10 >> 16U);
  const uint32_t entries = (command.dword11 & 0xffffU) + 1;
  const uint16_t controller_id = connect_data::kControllerId.Get(data);
  const Host host{connect_data::kHostNqn.Get(data), connect_data::kHostId.Get(data),
                  TcpAddress::Peer(socket())};
  const std::shared_ptr<Subsystem> subsystem = directory_.Find(connect_data::kSubsystemNqn.Get(data));
  if (!subsystem) return FaultInConnectData(connect_data::kSubsystemNqn.offset);
  if (host.nqn.empty() || host.nqn.size() > kMaxNqnBytes)
    return FaultInConnectData(connect_data::kHostNqn.offset);
  if (!subsystem->Allows(host.nqn)) return {kInvalidHost};
  if (entries < 2 || (queue_id == 0 && entries > kMaxAdminQueueEntries)) {
    return {kInvalidConnectParameter, kQueueSizeOffset};
  }

  const Answer answer = queue_id == 0 ? ConnectAdmin(subsystem, controller_id, host, command.dword12)
                                      : ConnectIo(*subsystem, controller_id, host, queue_id, entries);
  if (answer.outcome != kSuccess) return answer;
  queue_id_ = queue_id;
  entries_ = entries;
  ClearDeadline();
  return {.result = controller_->id()};
}

Answer TargetQueue::ConnectAdmin(const std::shared_ptr<Subsystem>& subsystem, uint16_t controller_id,
                                 const Host& host, uint32_t keep_alive_ms) {
  const std::optional<uint16_t> id =
      controller_id > kMaxControllerId ? subsystem->FreeControllerId() : controller_id;
  if (!id || subsystem->connected().contains(*id)) return {kControllerBusy};
  if (!subsystem->LimitsOf(*id)) return FaultInConnectData(connect_data::kControllerId.offset);
  Controller::Setup setup{subsystem, *id, host, keep_alive_ms,
                          std::bind_front(&TargetQueue::SendEvent, this)};
  if (subsystem->identity().nqn == kDiscoveryNqn) {
    setup.discovery_log = [this] {
      return directory_.DiscoveryLogFor(controller_->host().nqn, TcpAddress::Local(socket()));
    };
  }
  controller_ = std::make_shared<Controller>(loop(), std::move(setup));
  controller_->AddQueue(0, *this);
  return {};
}

Answer TargetQueue::ConnectIo(const Subsystem& subsystem, uint16_t controller_id, const Host& host,
                              uint16_t queue_id, uint32_t entries) {
  const auto found = subsystem.connected().find(controller_id);
  if (found == subsystem.connected().end() || found->second->host().nqn != host.nqn ||
      found->second->host().id != host.id) {
    return FaultInConnectData(connect_data::kControllerId.offset);
  }
  Controller& controller = *found->second;
  if (!controller.enabled()) return {kSequenceError};
  if (entries > controller.limits().queue_entries) return {kInvalidConnectParameter, kQueueSizeOffset};
  if (!controller.AddQueue(queue_id, *this)) return {kInvalidConnectParameter, kQueueIdOffset};
  controller_ = controller.shared_from_this();
  return {};
}

}  // namespace tutti::blockd::nvme
