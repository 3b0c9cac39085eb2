#include "drivers/qemu/qmp_monitor.h"

#include "base/socket_pair.h"
#include "base/strings.h"
#include "drivers/qemu/devices.h"
#include "drivers/qemu/front_end_monitor.h"
#include "drivers/qemu/front_ends.h"
#include "drivers/qemu/hardware_query.h"
#include "drivers/qemu/open_layers.h"
#include "drivers/qemu/qmp.h"

namespace tutti::qemu {
namespace {

constexpr std::string_view kFlattenJobPrefix = "flatten-";

struct FlattenJob {
  bool running = false;
  std::string error;
};

std::string FlattenJobId(std::string_view disk) { return fmt::format("{}{}", kFlattenJobPrefix, disk); }

RunState RunStateOf(std::string_view status) {
  if (status == "running") return RunState::kRunning;
  if (status == "io-error") return RunState::kOutOfSpace;
  if (status == "shutdown") return RunState::kPoweredOff;
  if (status == "guest-panicked" || status == "internal-error") return RunState::kPanicked;
  return RunState::kNotYetRun;
}

Status UnlessNotFound(const Status& status) { return absl::IsNotFound(status) ? OkStatus() : status; }

class QmpMonitor final : public Monitor {
 public:
  explicit QmpMonitor(Qmp qmp) : qmp_(std::move(qmp)) {}

  StatusOr<GuestState> Observe() override {
    GuestState state;
    ASSIGN_OR_RETURN(const Json status, qmp_.Execute("query-status"));
    state.run = RunStateOf(TextIn(status, "status"));
    ASSIGN_OR_RETURN(state.machine_type, QueryMachineType(qmp_));
    ASSIGN_OR_RETURN(state.nics, QueryNics());
    // The jobs first: one that ends in between then still counts as running, and its event brings us back.
    ASSIGN_OR_RETURN(const auto jobs, CollectFlattenJobs());
    ASSIGN_OR_RETURN(disks_, SettleLayers(qmp_));
    for (const auto& [name, disk] : disks_) {
      OpenDisk& open = state.disks[name] = disk.state;
      if (disk.fd_sets.front() >= kFirstRbdNumber) state.reaches_ceph = true;
      if (const auto job = jobs.find(name); job != jobs.end()) {
        open.flattening = job->second.running;
        open.flatten_error = job->second.error;
      }
    }
    return state;
  }

  Status Resume() override { return qmp_.Execute("cont").status(); }
  Status PressPowerButton() override { return qmp_.Execute("system_powerdown").status(); }

  Status PlugDisk(const Disk& disk) override {
    std::string node;
    for (auto layer = disk.layers.rbegin(); layer != disk.layers.rend(); ++layer) {
      const bool writable = !disk.cd && &*layer == &disk.layers.front();
      ASSIGN_OR_RETURN(node, OpenLayer(qmp_, disk.name, *layer, writable, node));
    }
    return qmp_.Execute("device_add", Json::parse(DiskDeviceJson(disk, node))).status();
  }

  Status PlugNic(const Nic& nic, int tap) override {
    const std::string id = NetdevId(nic.name);
    RETURN_IF_ERROR(qmp_.Execute("getfd", {{"fdname", id}}, tap));
    RETURN_IF_ERROR(qmp_.Execute("netdev_add", {{"type", "tap"}, {"id", id}, {"fd", id}}));
    return qmp_.Execute("device_add", Json::parse(NicDeviceJson(nic))).status();
  }

  Status UnplugDisk(const std::string& name) override { return Unplug(DiskDeviceId(name)); }
  Status UnplugNic(const std::string& name) override { return Unplug(NicDeviceId(name)); }

  Status CloseTap(const std::string& name) override {
    return UnlessNotFound(qmp_.Execute("netdev_del", {{"id", NetdevId(name)}}).status());
  }

  Status AddTopLayers(const std::map<std::string, Layer>& tops) override {
    Json actions = Json::array();
    for (const auto& [name, layer] : tops) {
      ASSIGN_OR_RETURN(const std::string old_top, TopNodeOf(name));
      ASSIGN_OR_RETURN(const std::string new_top, OpenLayer(qmp_, name, layer, /*writable=*/true, ""));
      actions.push_back({{"type", "blockdev-snapshot"}, {"data", {{"node", old_top}, {"overlay", new_top}}}});
    }
    return qmp_.Execute("transaction", {{"actions", actions}}).status();
  }

  Status StartFlattening(const std::string& name) override {
    ASSIGN_OR_RETURN(const std::string top, TopNodeOf(name));
    // The job stays when it has ended, so that Observe learns of a failure.
    return qmp_
        .Execute("block-stream", {{"job-id", FlattenJobId(name)}, {"device", top}, {"auto-dismiss", false}})
        .status();
  }

  Status CancelFlattening(const std::string& name) override {
    return qmp_.Execute("job-cancel", {{"id", FlattenJobId(name)}}).status();
  }

  Status Resize(const std::string& name, int64_t size_bytes) override {
    ASSIGN_OR_RETURN(const std::string top, TopNodeOf(name));
    return qmp_.Execute("block_resize", {{"node-name", top}, {"size", size_bytes}}).status();
  }

  Status Limit(const std::string& name, const IoLimits& limits) override {
    ASSIGN_OR_RETURN(const AttachedDisk* disk, Observed(name));
    Json arguments = {
        {"id", disk->device_path}, {"iops", limits.operations_per_second}, {"bps", limits.bytes_per_second}};
    for (const char* one_way : {"iops_rd", "iops_wr", "bps_rd", "bps_wr"}) arguments[one_way] = 0;
    return qmp_.Execute("block_set_io_throttle", arguments).status();
  }

  StatusOr<FrontEndState> ObserveFrontEnds() override { return QueryFrontEnds(qmp_); }
  Status PlugFrontEnd(const FrontEnd& front_end) override { return AddFrontEnd(qmp_, front_end); }
  Status UnplugFrontEnd(const std::string& name) override { return Unplug(FrontEndId(name)); }
  Status CloseExport(int64_t disk) override { return DeleteNode(qmp_, ExportNodeName(disk)); }

 private:
  StatusOr<const AttachedDisk*> Observed(const std::string& name) const {
    const auto disk = disks_.find(name);
    if (disk == disks_.end()) return NotFound("the guest has no disk {}", name);
    return &disk->second;
  }

  StatusOr<std::string> TopNodeOf(const std::string& name) const {
    ASSIGN_OR_RETURN(const AttachedDisk* disk, Observed(name));
    return LayerNodeName(disk->fd_sets.front());
  }

  StatusOr<std::set<std::string>> QueryNics() {
    ASSIGN_OR_RETURN(const Json devices, qmp_.Execute("qom-list", {{"path", "/machine/peripheral"}}));
    std::set<std::string> nics;
    for (const Json& device : devices) {
      const std::string id = TextIn(device, "name");
      if (id.starts_with(kNicPrefix)) nics.insert(id.substr(kNicPrefix.size()));
    }
    return nics;
  }

  // By disk. Those that have ended are dismissed, which frees the layers that they held.
  StatusOr<std::map<std::string, FlattenJob>> CollectFlattenJobs() {
    ASSIGN_OR_RETURN(const Json reply, qmp_.Execute("query-jobs"));
    std::map<std::string, FlattenJob> jobs;
    for (const Json& entry : reply) {
      const std::string id = TextIn(entry, "id");
      if (!id.starts_with(kFlattenJobPrefix)) continue;
      FlattenJob& job = jobs[id.substr(kFlattenJobPrefix.size())];
      job.running = TextIn(entry, "status") != "concluded";
      if (job.running) continue;
      const std::string error = TextIn(entry, "error");
      if (error != "Operation canceled") job.error = Abbreviate(error, 500);
      RETURN_IF_ERROR(qmp_.Execute("job-dismiss", {{"id", id}}));
    }
    return jobs;
  }

  Status Unplug(const std::string& device) {
    const Status status = qmp_.Execute("device_del", {{"id", device}}).status();
    const bool asked_before = MessageOf(status).find("in the process of unplug") != std::string::npos;
    return asked_before ? OkStatus() : UnlessNotFound(status);
  }

  Qmp qmp_;
  std::map<std::string, AttachedDisk> disks_;  // As last observed.
};

}  // namespace

StatusOr<std::unique_ptr<Monitor>> ConnectMonitor(const GuestFolder& folder, Duration timeout) {
  ASSIGN_OR_RETURN(Qmp qmp, ConnectQmp(folder.monitor_socket(), timeout));
  return std::make_unique<QmpMonitor>(std::move(qmp));
}

StatusOr<Fd> ConnectScreen(const GuestFolder& folder) {
  ASSIGN_OR_RETURN(Qmp qmp, ConnectQmp(folder.screen_socket(), 10s));
  ASSIGN_OR_RETURN(SocketPair ends, MakeSocketPair());
  RETURN_IF_ERROR(qmp.Execute("getfd", {{"fdname", "viewer"}}, ends.theirs.get()));
  RETURN_IF_ERROR(qmp.Execute("add_client", {{"protocol", "vnc"}, {"fdname", "viewer"}, {"skipauth", true}}));
  return std::move(ends.ours);
}

}  // namespace tutti::qemu
