#include "cloud/network/traffic.h"

#include "cloud/core/days.h"
#include "cloud/core/timestamps.h"
#include "tutti/records/network.pb.h"

namespace tutti::network {
namespace {

StatusOr<records::PortMeter> ReadMeter(core::Reader& reader, const v1::Port& port) {
  ASSIGN_OR_RETURN(const auto meter, reader.ReadMessage<records::PortMeter>(MeterKey(port)));
  return meter.value_or(records::PortMeter());
}

MeterReading GainOver(const records::PortMeter& meter, const MeterReading& reading) {
  const bool same = meter.counter_epoch() == reading.epoch;
  return {reading.epoch, CounterGain(same, meter.counted_received_bytes(), reading.received_bytes),
          CounterGain(same, meter.counted_sent_bytes(), reading.sent_bytes),
          CounterGain(same, meter.counted_boot_bytes(), reading.boot_bytes)};
}

// The VM that has the port. Failing that, whoever had it at the last reading, as a machine lets go of its
// port before the final one; or else the port's owner, which is how a server has it; or the port itself.
Status NoteUserOfPort(core::Reader& reader, const v1::Port& port, records::PortMeter& meter) {
  const core::Key key = core::KeyOf(port);
  ASSIGN_OR_RETURN(std::vector<core::Key> candidates, reader.HolderKeys(key, "vm"));
  if (candidates.empty() && !meter.user_uid().empty()) return OkStatus();
  const std::string& owner = port.metadata().owner();
  if (const size_t slash = owner.find('/'); slash != std::string::npos)
    candidates.push_back({owner.substr(0, slash), key.project, owner.substr(slash + 1)});
  candidates.push_back(key);
  for (const core::Key& candidate : candidates) {
    ASSIGN_OR_RETURN(const std::optional<core::Resource> user, reader.Load(candidate));
    if (!user) continue;
    meter.set_user_kind(candidate.kind);
    meter.set_user_name(candidate.name);
    meter.set_user_uid(user->metadata().uid());
    break;
  }
  return OkStatus();
}

}  // namespace

StatusOr<bool> IsNewReading(core::Reader& reader, const v1::Port& port, const MeterReading& reading) {
  ASSIGN_OR_RETURN(const records::PortMeter meter, ReadMeter(reader, port));
  const bool same_counts = meter.counted_received_bytes() == reading.received_bytes &&
                           meter.counted_sent_bytes() == reading.sent_bytes &&
                           meter.counted_boot_bytes() == reading.boot_bytes;
  const bool idle = reading.received_bytes == 0 && reading.sent_bytes == 0 && reading.boot_bytes == 0;
  return !same_counts || (!idle && meter.counter_epoch() != reading.epoch);
}

Status RecordReading(core::Transaction& txn, const v1::Port& port, const MeterReading& reading) {
  const core::Key key = core::KeyOf(port);
  ASSIGN_OR_RETURN(const std::optional<core::Resource> stored, txn.Load(key));
  if (!stored || stored->metadata().uid() != port.metadata().uid()) return OkStatus();
  ASSIGN_OR_RETURN(records::PortMeter meter, ReadMeter(txn, port));
  const MeterReading gain = GainOver(meter, reading);
  if (gain.received_bytes > 0 || gain.sent_bytes > 0) {
    RETURN_IF_ERROR(NoteUserOfPort(txn, port, meter));
    RETURN_IF_ERROR(core::AddMeasured(txn, {meter.user_kind(), key.project, meter.user_name()},
                                      meter.user_uid(), txn.now(),
                                      {{std::string(core::kReceivedBytes), gain.received_bytes},
                                       {std::string(core::kSentBytes), gain.sent_bytes}}));
  }
  meter.set_counter_epoch(reading.epoch);
  meter.set_counted_received_bytes(reading.received_bytes);
  meter.set_counted_sent_bytes(reading.sent_bytes);
  meter.set_counted_boot_bytes(reading.boot_bytes);
  txn.Put(MeterKey(port), meter);
  if (gain.boot_bytes == 0) return OkStatus();
  const auto note_request = [&](v1::Port& asked, core::PrivatePart&) {
    *asked.mutable_status()->mutable_boot_request_time() = core::ToTimestamp(txn.now());
    return OkStatus();
  };
  return txn.Amend<v1::Port>(key, note_request).status();
}

}  // namespace tutti::network
