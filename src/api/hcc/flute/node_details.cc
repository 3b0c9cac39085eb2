#include "api/hcc/flute/node_details.h"

#include <nlohmann/json.hpp>

#include "base/address.h"
#include "base/json.h"
#include "base/units.h"

namespace tutti::api::hcc {
namespace {

using OrderedJson = nlohmann::ordered_json;

constexpr const char* kPartsAnnotation = "hcc/node-detail";
constexpr const char* kCardsAnnotation = "hcc/nic-detail";
constexpr const char* kNoDetailAnnotation = "hcc/detail-deleted";

OrderedJson PartStatus(const std::string& health) {
  return {{"state", "Enabled"}, {"health", health}, {"health_rollup", health}};
}

// Of a node whose parts are not known, it lists one of each: the original's gateway crashes on an empty
// `cpus`.
std::string PartsDocument(const v1::NodeStatus& status) {
  v1::Hardware hardware = status.hardware();
  if (hardware.processors().empty()) {
    v1::Hardware::Processor& whole = *hardware.add_processors();
    whole.set_cores(status.cores());
    whole.set_threads(status.cores());
  }
  if (hardware.memories().empty()) hardware.add_memories()->set_size_bytes(status.memory_bytes());
  OrderedJson document;
  for (const v1::Hardware::Processor& cpu : hardware.processors()) {
    document["cpus"].push_back({{"id", cpu.id()},
                                {"socket", cpu.socket()},
                                {"manufacture", cpu.manufacturer()},
                                {"model", cpu.model()},
                                {"max_speed_mhz", cpu.max_mhz()},
                                {"cores", cpu.cores()},
                                {"threads", cpu.threads()},
                                {"status", PartStatus(cpu.health())}});
  }
  for (const v1::Hardware::Memory& memory : hardware.memories()) {
    document["memories"].push_back({{"id", memory.id()},
                                    {"capacity_mb", memory.size_bytes() / kMiB},
                                    {"manufacture", memory.manufacturer()},
                                    {"serial_number", memory.serial_number()},
                                    {"part_number", memory.part_number()},
                                    {"device_locator", memory.slot()},
                                    {"speed_mhz", memory.mhz()},
                                    {"status", PartStatus(memory.health())}});
  }
  return document.dump();
}

std::string CardsDocument(const v1::NodeStatus& status) {
  v1::Hardware hardware = status.hardware();
  if (hardware.nics().empty() && !status.pxe_mac().empty()) {
    v1::Hardware::Nic& stated = *hardware.add_nics();
    stated.set_mac_address(status.pxe_mac());
    stated.set_mbps(status.nic_mbps());
  }
  OrderedJson document = {{"nics", OrderedJson::array()}};
  for (const v1::Hardware::Nic& nic : hardware.nics()) {
    document["nics"].push_back({{"id", nic.id()},
                                {"mac", nic.mac_address()},
                                {"model", nic.model()},
                                {"speed", std::to_string(nic.mbps())},
                                {"type", "Ethernet"}});
  }
  return document.dump();
}

}  // namespace

std::optional<MsgType::NodeDetail> DetailOf(const v1::Node& node) {
  const auto& annotations = node.metadata().annotations();
  if (annotations.contains(kNoDetailAnnotation)) return std::nullopt;
  MsgType::NodeDetail detail;
  detail.set_nodeuuid(node.metadata().uid());
  detail.set_node_detail_data(annotations.contains(kPartsAnnotation) ? annotations.at(kPartsAnnotation)
                                                                     : PartsDocument(node.status()));
  detail.set_nic_detail_data(annotations.contains(kCardsAnnotation) ? annotations.at(kCardsAnnotation)
                                                                    : CardsDocument(node.status()));
  return detail;
}

void StoreDetail(const MsgType::NodeDetail& detail, v1::Node& node) {
  auto& annotations = *node.mutable_metadata()->mutable_annotations();
  annotations.erase(kNoDetailAnnotation);
  if (!detail.node_detail_data().empty()) annotations[kPartsAnnotation] = detail.node_detail_data();
  if (!detail.nic_detail_data().empty()) annotations[kCardsAnnotation] = detail.nic_detail_data();
}

void DeleteDetail(v1::Node& node) {
  auto& annotations = *node.mutable_metadata()->mutable_annotations();
  annotations.erase(kPartsAnnotation);
  annotations.erase(kCardsAnnotation);
  annotations[kNoDetailAnnotation] = "true";
}

std::string FirstMacIn(const std::string& nic_detail_data) {
  const Json document = ParsePeerJson(nic_detail_data);
  const Json& nics = Member(document, "nics");
  if (!nics.is_array() || nics.empty()) return "";
  const StatusOr<MacAddress> mac = MacAddress::Parse(TextIn(nics.front(), "mac"));
  return mac.ok() && mac->IsUnicast() ? mac->ToString() : "";
}

}  // namespace tutti::api::hcc
