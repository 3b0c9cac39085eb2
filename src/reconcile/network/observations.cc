#include "reconcile/network/observations.h"

#include "tutti/records/network.pb.h"
#include "tutti/v1/network.pb.h"
#include "tutti/v1/network_edge.pb.h"

namespace tutti::reconcile {
namespace {

// Amends a resource, unless it has gone or another has its name by now.
template <class R>
Status AmendIfStillThere(core::Cloud& cloud, const R& seen,
                         const std::function<void(R&, core::PrivatePart&)>& edit) {
  const auto edit_same = [&](R& stored, core::PrivatePart& part) {
    if (stored.metadata().uid() == seen.metadata().uid()) edit(stored, part);
    return OkStatus();
  };
  const auto rule = [&](core::Transaction& txn) {
    return txn.Amend<R>(core::KeyOf(seen), edit_same).status();
  };
  const Status amended = cloud.Commit(core::Caller::System(), rule);
  return absl::IsNotFound(amended) ? OkStatus() : amended;
}

void AddTraffic(const net::Traffic& traffic, v1::FloatingIpStatus& status, core::PrivatePart& part) {
  auto state = part.As<records::FloatingIpState>();
  const bool same_counters = state.counter_epoch() == traffic.epoch;
  status.set_received_bytes(status.received_bytes() + traffic.received_bytes -
                            (same_counters ? state.counted_received_bytes() : 0));
  status.set_sent_bytes(status.sent_bytes() + traffic.sent_bytes -
                        (same_counters ? state.counted_sent_bytes() : 0));
  state.set_counter_epoch(traffic.epoch);
  state.set_counted_received_bytes(traffic.received_bytes);
  state.set_counted_sent_bytes(traffic.sent_bytes);
  part.Set(state);
}

Status RecordTraffic(core::Reader& reader, const std::map<net::FloatingIpId, net::Traffic>& counters) {
  if (counters.empty()) return OkStatus();
  // One that is leaving the network no longer refers to it, so look among them all.
  ASSIGN_OR_RETURN(const std::vector<v1::FloatingIp> all, reader.ListAll<v1::FloatingIp>());
  for (const v1::FloatingIp& floating : all) {
    const auto traffic = counters.find(floating.metadata().number());
    if (traffic == counters.end()) continue;
    RETURN_IF_ERROR(AmendIfStillThere<v1::FloatingIp>(
        reader.cloud(), floating, [&](v1::FloatingIp& stored, core::PrivatePart& part) {
          AddTraffic(traffic->second, *stored.mutable_status(), part);
        }));
  }
  return OkStatus();
}

Status RecordLeases(core::Reader& reader, const core::Key& network, const net::Observed& observed) {
  ASSIGN_OR_RETURN(const std::vector<v1::Port> ports, reader.Holders<v1::Port>(network));
  for (const v1::Port& port : ports) {
    std::set<std::string> leased;
    if (const auto found = observed.leases.find(port.metadata().number()); found != observed.leases.end()) {
      for (const IpAddress& address : found->second) leased.insert(address.ToString());
    }
    if (std::ranges::equal(leased, port.status().leased_addresses())) continue;
    RETURN_IF_ERROR(
        AmendIfStillThere<v1::Port>(reader.cloud(), port, [&](v1::Port& stored, core::PrivatePart&) {
          stored.mutable_status()->mutable_leased_addresses()->Assign(leased.begin(), leased.end());
        }));
  }
  return OkStatus();
}

}  // namespace

Status RecordObservations(core::Reader& reader, const core::Key& network, const net::Observed& observed) {
  RETURN_IF_ERROR(RecordTraffic(reader, observed.traffic));
  return RecordLeases(reader, network, observed);
}

}  // namespace tutti::reconcile
