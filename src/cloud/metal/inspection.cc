#include "cloud/metal/inspection.h"

#include <algorithm>

#include "base/strings.h"
#include "cloud/core/cloud.h"
#include "cloud/core/managed.h"
#include "cloud/iscsi/boot.h"
#include "cloud/network/machines.h"
#include "tutti/v1/iscsi.pb.h"
#include "tutti/v1/storage.pb.h"

namespace tutti::metal {
namespace {

constexpr int kInspectionPrefix = 29;
constexpr int kMostCards = 128;
constexpr int kMostSockets = 64;

template <class R>
core::Key InspectionKey(const v1::Node& node) {
  return core::KeyFor<R>("", core::ChildName(node.metadata(), "inspection"));
}

iscsi::NodeCredentials InspectionCredentials(const core::Reader& reader, const v1::Node& node) {
  return iscsi::CredentialsFor(reader.cloud().sealer(), "inspection", node.metadata().uid());
}

// Finds a part, or creates it with the spec that `fill` gives. A part that has failed is an error.
template <class R>
StatusOr<R> EnsurePart(core::Transaction& txn, const v1::Node& node, const std::function<Status(R&)>& fill) {
  const core::Key key = InspectionKey<R>(node);
  ASSIGN_OR_RETURN(std::optional<R> found, txn.Find<R>(key));
  if (found && found->status().phase() == v1::FAILED) {
    return FailedPrecondition("{} failed: {}", key.ToString(), found->status().reason());
  }
  if (found) return *std::move(found);
  R part;
  part.mutable_metadata()->set_name(key.name);
  core::MarkManaged(*part.mutable_metadata());
  RETURN_IF_ERROR(fill(part));
  return txn.Create(part, {.owner = core::KeyOf(node)});
}

Status ChooseInspectionRange(core::Reader& reader, const Cidr& range, v1::Network& network) {
  ASSIGN_OR_RETURN(const std::vector<v1::Network> networks, reader.ListAll<v1::Network>());
  for (Cidr block(range.first(), kInspectionPrefix); range.Contains(block);
       block = Cidr(block.last().Plus(1), kInspectionPrefix)) {
    const auto overlaps = [&](const v1::Network& other) {
      const StatusOr<Cidr> taken = Cidr::Parse(other.spec().ipv4_cidr());
      return other.spec().provisioning() && taken.ok() && taken->Overlaps(block);
    };
    if (std::ranges::any_of(networks, overlaps)) continue;
    network.mutable_spec()->set_ipv4_cidr(block.ToString());
    network.mutable_spec()->set_provisioning(true);
    return OkStatus();
  }
  return Unavailable("other networks take up all of the inspection range {}", range.ToString());
}

StatusOr<v1::PhysicalMachine> IdentityOnTheWire(const v1::Node& node) {
  v1::PhysicalMachine machine;
  machine.set_mac_address(node.status().pxe_mac());
  if (!machine.mac_address().empty()) return machine;
  machine.set_uuid(node.status().bmc().system_uuid());
  if (!machine.uuid().empty()) return machine;
  return FailedPrecondition("its BMC tells neither a MAC nor a UUID to know it by; give it a --pxe-mac");
}

v1::Hardware HardwareFrom(const guest::Hardware& told, const std::string& boot_card) {
  v1::Hardware hardware;
  hardware.set_source("inspection");
  hardware.set_cores(std::max(told.cores(), 0));
  hardware.set_memory_bytes(std::max<int64_t>(told.memory_bytes(), 0));
  const int sockets = std::clamp(told.sockets(), 1, kMostSockets);
  for (int socket = 1; socket <= sockets; ++socket) {
    v1::Hardware::Processor& processor = *hardware.add_processors();
    processor.set_id(std::to_string(socket));
    processor.set_manufacturer(Abbreviate(told.cpu_vendor(), 256));
    processor.set_model(Abbreviate(told.cpu_model(), 256));
    processor.set_cores(told.cores() / sockets);
    processor.set_threads(told.threads() / sockets);
  }
  for (const guest::Hardware::Nic& card : told.nics()) {
    const StatusOr<MacAddress> mac = MacAddress::Parse(card.mac_address());
    if (!mac.ok() || !mac->IsUnicast() || hardware.nics_size() == kMostCards) continue;
    v1::Hardware::Nic& nic = *hardware.add_nics();
    nic.set_id(Abbreviate(card.name(), 64));
    nic.set_mac_address(mac->ToString());
    nic.set_model(Abbreviate(card.driver(), 64));
    nic.set_mbps(static_cast<int32_t>(std::clamp<int64_t>(card.speed_mbps(), 0, INT32_MAX)));
    if (card.name() == boot_card) hardware.mutable_nics()->SwapElements(0, hardware.nics_size() - 1);
  }
  return hardware;
}

}  // namespace

StatusOr<std::string> PrepareInspection(core::Transaction& txn, const v1::Node& node,
                                        const InspectionSettings& settings) {
  ASSIGN_OR_RETURN(v1::PhysicalMachine machine, IdentityOnTheWire(node));
  ASSIGN_OR_RETURN(const auto volume, EnsurePart<v1::Volume>(txn, node, [&](v1::Volume& part) {
                     part.mutable_spec()->mutable_source()->set_image(settings.image);
                     part.mutable_spec()->set_flat(true);
                     return OkStatus();
                   }));
  ASSIGN_OR_RETURN(const auto network, EnsurePart<v1::Network>(txn, node, [&](v1::Network& part) {
                     return ChooseInspectionRange(txn, settings.range, part);
                   }));
  if (!core::IsReady(volume) || !core::IsReady(network)) return "copying the inspection image";

  const std::string initiator = InspectionCredentials(txn, node).initiator;
  ASSIGN_OR_RETURN(const auto target, EnsurePart<v1::IscsiTarget>(txn, node, [&](v1::IscsiTarget& part) {
                     part.mutable_spec()->set_network(network.metadata().name());
                     part.mutable_spec()->add_luns()->set_volume(volume.metadata().name());
                     part.mutable_spec()->add_initiators(initiator);
                     return OkStatus();
                   }));
  if (!core::IsReady(target)) return "exporting the inspection image";

  ASSIGN_OR_RETURN(*machine.mutable_boot_script(),
                   iscsi::BootScript(txn, core::KeyOf(target), initiator, volume.metadata().name()));
  ASSIGN_OR_RETURN(const bool placed,
                   network::PlaceMachines(txn, core::KeyOf(node), network, {{"inspected", machine}}));
  return placed ? "" : "starting network boot";
}

StatusOr<agent::NodeEndpoint> InspectionAgent(core::Reader& reader, const v1::Node& node) {
  ASSIGN_OR_RETURN(const auto network, reader.Get<v1::Network>(InspectionKey<v1::Network>(node)));
  ASSIGN_OR_RETURN(const IpAddress address, network::MachineAddress(network, 0));
  return agent::NodeEndpoint{network.metadata().number(), address,
                             InspectionCredentials(reader, node).agent_token};
}

StatusOr<bool> HasAskedToBoot(core::Reader& reader, const v1::Node& node) {
  ASSIGN_OR_RETURN(const auto port, reader.Get<v1::Port>(network::MachinePortKey(node.metadata(), 0)));
  return port.status().has_boot_request_time();
}

StatusOr<bool> ClearInspection(core::Transaction& txn, const v1::Node& node) {
  ASSIGN_OR_RETURN(std::vector<core::Key> parts, txn.ChildKeys(core::KeyOf(node)));
  const auto is_used_by_others = [&](const core::Key& part) {
    return part == InspectionKey<v1::Network>(node) || part == InspectionKey<v1::Volume>(node);
  };
  if (!std::ranges::all_of(parts, is_used_by_others)) std::erase_if(parts, is_used_by_others);
  for (const core::Key& part : parts) RETURN_IF_ERROR(txn.Delete(part));
  return parts.empty();
}

StatusOr<v1::Hardware> AskForHardware(agent::Agents& agents, const agent::NodeEndpoint& endpoint) {
  ASSIGN_OR_RETURN(const guest::Hardware told, agents.GetHardware(endpoint));
  ASSIGN_OR_RETURN(const guest::Counters counters, agents.GetCounters(endpoint));
  // It has read its root through the card that it booted from.
  const auto busiest = std::ranges::max_element(counters.nics(), {}, &guest::Counters::Nic::received_bytes);
  return HardwareFrom(told, busiest == counters.nics().end() ? "" : busiest->name());
}

}  // namespace tutti::metal
