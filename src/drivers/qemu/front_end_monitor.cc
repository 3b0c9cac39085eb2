#include "drivers/qemu/front_end_monitor.h"

#include "base/strings.h"
#include "drivers/qemu/front_ends.h"
#include "drivers/qemu/open_layers.h"

namespace tutti::qemu {
namespace {

constexpr int64_t kNvmePciClass = 0x0108;
constexpr int64_t kControllerStatusOffset = 0x1c;

// QMP has no word on this, so the register CSTS is read where the guest has mapped it. Its lowest bit is RDY.
StatusOr<bool> IsNvmeReady(Qmp& qmp, const Json& device) {
  for (const Json& region : Member(device, "regions")) {
    const int64_t address = NumberIn(region, "address");
    if (NumberIn(region, "bar") != 0 || address <= 0) continue;
    const std::string line =
        fmt::format("xp /1wx {:#x}", static_cast<uint64_t>(address) + kControllerStatusOffset);
    ASSIGN_OR_RETURN(const Json dump, qmp.Execute("human-monitor-command", {{"command-line", line}}));
    return dump.is_string() && Trim(dump.get_ref<const std::string&>()).ends_with("0x00000001");
  }
  return false;
}

Status QueryEnabledControllers(Qmp& qmp, const Json& bridge, FrontEndState& state) {
  for (const Json& device : Member(Member(bridge, "pci_bridge"), "devices")) {
    const std::string id = TextIn(device, "qdev_id");
    if (NumberIn(Member(device, "class_info"), "class") != kNvmePciClass || !id.starts_with(kFrontEndPrefix))
      continue;
    ASSIGN_OR_RETURN(const bool ready, IsNvmeReady(qmp, device));
    if (ready) state.enabled.insert(id.substr(kFrontEndPrefix.size()));
  }
  return OkStatus();
}

}  // namespace

StatusOr<FrontEndState> QueryFrontEnds(Qmp& qmp) {
  FrontEndState state;
  ASSIGN_OR_RETURN(const Json devices, qmp.Execute("qom-list", {{"path", "/machine/peripheral"}}));
  for (const Json& device : devices) {
    const std::string id = TextIn(device, "name");
    if (id == kFrontEndBridge) state.has_bridge = true;
    if (id.starts_with(kFrontEndPrefix)) state.present.insert(id.substr(kFrontEndPrefix.size()));
  }
  ASSIGN_OR_RETURN(const Json buses, qmp.Execute("query-pci"));
  for (const Json& bus : buses) {
    for (const Json& device : Member(bus, "devices")) {
      if (TextIn(device, "qdev_id") == kFrontEndBridge)
        RETURN_IF_ERROR(QueryEnabledControllers(qmp, device, state));
    }
  }
  return state;
}

Status AddFrontEnd(Qmp& qmp, const FrontEnd& front_end) {
  if (front_end.disk != 0) {
    RETURN_IF_ERROR(DeleteNode(qmp, ExportNodeName(front_end.disk)));  // An earlier try may have left it.
    RETURN_IF_ERROR(qmp.Execute("blockdev-add", Json::parse(ExportNodeJson(front_end))));
  }
  return qmp.Execute("device_add", Json::parse(FrontEndJson(front_end))).status();
}

}  // namespace tutti::qemu
