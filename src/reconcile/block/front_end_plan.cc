#include "reconcile/block/front_end_plan.h"

#include "base/crypto.h"
#include "base/strings.h"
#include "cloud/block/export_spec.h"

namespace tutti::reconcile {
namespace {

using FrontEndType = qemu::FrontEnd::Type;

// The place of what is built at a start and stays to the end.
constexpr std::string_view kBuiltIn = "built";

// A name is "EXPORT-PLACE-SETTINGS".
std::string NamePrefix(const v1::Export& item, std::string_view place) {
  return fmt::format("{}-{}-", item.metadata().number(), place);
}

std::string SettingsDigest(const qemu::FrontEnd& device) {
  const std::string settings = fmt::format(
      "{} {} {} {} {} {} {}", device.number, device.queues, device.serial, device.nqn, device.uuid,
      device.eui64, device.shared ? "" : device.parent.substr(0, device.parent.find('-')));
  return HexEncode(Sha256(settings)).substr(0, 8);
}

bool NameHas(const std::string& name, const std::string& piece) {
  return name.find(piece) != std::string::npos;
}

bool IsServed(const v1::Export& disk) { return disk.status().size_bytes() != 0 && !core::IsDeleting(disk); }

qemu::FrontEnd WithDisk(qemu::FrontEnd device, const v1::Export& disk) {
  device.disk = disk.metadata().number();
  device.block_size = disk.status().block_size();
  return device;
}

class FrontEndPlanner {
 public:
  FrontEndPlanner(const block::ExportTree& tree, int port, const qemu::FrontEndState* running)
      : tree_(tree), port_(port), running_(running) {}

  std::vector<Placement> Plan() && {
    for (const auto& [name, item] : tree_.all()) {
      const block::ExportType type = item.spec().type();
      if (running_ != nullptr && !running_->has_bridge) {
        if (IsWanted(item)) Defer(item, "the guest gets slots for front ends at its next start");
      } else if (type == v1::ExportSpec::NVME_SUBSYSTEM) {
        PlanSubsystem(item);
      } else if (type == v1::ExportSpec::VIRTIO_BLK && IsWanted(item) && IsServed(item)) {
        qemu::FrontEnd disk = OnSlot(FrontEndType::kVirtioBlk, item);
        disk.serial = item.spec().alias();
        Place(item, fmt::format("p{}", disk.slot), WithDisk(disk, item));
      } else if (type == v1::ExportSpec::SCSI_CONTROLLER && IsWanted(item)) {
        PlanScsi(item);
      }
    }
    return std::move(plan_);
  }

 private:
  bool IsWanted(const v1::Export& item) const { return tree_.PortsOf(item).contains(port_); }

  // Blank if the guest has none whose name `matches`.
  template <class Predicate>
  std::string FindPresent(Predicate matches) const {
    if (running_ == nullptr) return "";
    const auto found = std::ranges::find_if(running_->present, matches);
    return found == running_->present.end() ? "" : *found;
  }
  std::string PresentAs(const std::string& prefix) const {
    return FindPresent([&](const std::string& name) { return name.starts_with(prefix); });
  }

  static qemu::FrontEnd OnSlot(FrontEndType type, const v1::Export& item) {
    return {.type = type, .slot = block::SlotOf(item.spec()), .queues = item.spec().max_queues()};
  }

  // A device that is in its place stays, whatever its settings: a disk is never pulled out to change those.
  Placement Place(const v1::Export& item, std::string_view place, qemu::FrontEnd device) {
    device.name = NamePrefix(item, place) + SettingsDigest(device);
    const std::string present = PresentAs(NamePrefix(item, place));
    if (present.empty()) return plan_.emplace_back(Placement{&item, device.name, device, ""});
    const char* const pending = present == device.name ? "" : "its new settings wait for the next start";
    return plan_.emplace_back(Placement{&item, present, std::nullopt, pending});
  }

  void Defer(const v1::Export& item, std::string why) {
    plan_.push_back({.item = &item, .pending = std::move(why)});
  }

  void PlanScsi(const v1::Export& controller) {
    const qemu::FrontEnd adapter = OnSlot(FrontEndType::kScsiController, controller);
    const std::string bus = Place(controller, fmt::format("p{}", adapter.slot), adapter).name;
    for (const v1::Export* lun : tree_.DisksOf(controller)) {
      if (!IsServed(*lun)) continue;
      const qemu::FrontEnd disk{.type = FrontEndType::kScsiLun,
                                .parent = bus,
                                .target = tree_.Find(lun->spec().parent())->spec().number(),
                                .number = lun->spec().number(),
                                .serial = lun->spec().alias()};
      Place(
          *lun,
          fmt::format("c{}p{}t{}l{}", controller.metadata().number(), adapter.slot, disk.target, disk.number),
          WithDisk(disk, *lun));
    }
  }

  void PlanSubsystem(const v1::Export& subsystem) {
    block::Exports controllers = tree_.Children(subsystem, v1::ExportSpec::NVME_CONTROLLER);
    std::erase_if(controllers, [&](const v1::Export* controller) { return !IsWanted(*controller); });
    const std::string joined = fmt::format("-s{}p", subsystem.metadata().number());
    const bool built = !FindPresent([&](const std::string& name) { return NameHas(name, joined); }).empty();
    if (built || (running_ == nullptr && !controllers.empty())) {
      PlanWholeSubsystem(subsystem, controllers);
    } else if (!controllers.empty()) {
      PlanLoneController(subsystem, controllers);
    }
  }

  void PlanWholeSubsystem(const v1::Export& subsystem, const block::Exports& controllers) {
    const v1::ExportSpec& spec = subsystem.spec();
    Placement whole;
    if (!controllers.empty()) {
      whole =
          Place(subsystem, kBuiltIn,
                {.type = FrontEndType::kNvmeSubsystem, .serial = spec.serial_number(), .nqn = spec.nqn()});
    }
    std::map<std::string, std::string> names;
    for (const v1::Export* controller : controllers) {
      qemu::FrontEnd device = OnSlot(FrontEndType::kNvmeController, *controller);
      device.parent = whole.name;
      device.serial = spec.serial_number();
      const std::string place = fmt::format("s{}p{}", subsystem.metadata().number(), device.slot);
      // All controllers of a subsystem must have the same serial number.
      if (!whole.pending.empty() && PresentAs(NamePrefix(*controller, place)).empty()) {
        Defer(*controller, "its subsystem has changed, so the guest gets it at its next start");
      } else {
        names[controller->metadata().name()] = Place(*controller, place, device).name;
      }
    }
    for (const v1::Export* disk : tree_.DisksOf(subsystem)) PlanNamespace(*disk, names);
  }

  // `controllers` has the devices' names by those of the exports.
  void PlanNamespace(const v1::Export& disk, const std::map<std::string, std::string>& controllers) {
    const v1::ExportSpec& spec = disk.spec();
    const std::string present = PresentAs(NamePrefix(disk, kBuiltIn));
    const bool wanted = IsWanted(disk) && IsServed(disk);
    const auto controller =
        spec.controller().empty() ? controllers.begin() : controllers.find(spec.controller());
    if (wanted && controller != controllers.end() && (running_ == nullptr || !present.empty())) {
      Place(disk, kBuiltIn,
            WithDisk({.type = FrontEndType::kNvmeNamespace,
                      .parent = controller->second,
                      .number = spec.number(),
                      .uuid = ToLower(spec.uuid()),
                      .eui64 = spec.eui64(),
                      .shared = spec.controller().empty()},
                     disk));
    } else if (!present.empty()) {
      plan_.push_back({&disk, present, std::nullopt,
                       "the guest keeps this namespace until it stops, or the controllers are detached"});
    } else if (wanted) {
      Defer(disk, "the guest gets this namespace at its next start");
    }
  }

  // Two without a subsystem would have the same NQN and id, and a guest would reject the second.
  void PlanLoneController(const v1::Export& subsystem, const block::Exports& controllers) {
    const auto is_present = [&](const v1::Export* controller) {
      return !FindPresent([&](const std::string& name) { return StandsFor(name, *controller); }).empty();
    };
    const auto present = std::ranges::find_if(controllers, is_present);
    const v1::Export& lone = present == controllers.end() ? *controllers[0] : **present;
    const block::Exports shown = tree_.DisksOf(lone);
    const bool has_first = !shown.empty() && shown[0]->spec().number() == 1 && IsServed(*shown[0]);
    const v1::Export* const brought = has_first ? shown[0] : nullptr;

    Defer(subsystem, "the guest sees its NQN from its next start");
    qemu::FrontEnd device = OnSlot(FrontEndType::kNvmeController, lone);
    device.serial = subsystem.spec().serial_number();
    if (brought != nullptr) device = WithDisk(device, *brought);
    const std::string name = Place(lone, fmt::format("p{}n{}", device.slot, device.disk), device).name;
    for (const v1::Export* controller : controllers) {
      if (controller != &lone) Defer(*controller, "the guest gets a second controller at its next start");
    }
    for (const v1::Export* disk : tree_.DisksOf(subsystem)) {
      if (disk == brought) {
        plan_.push_back({disk, name, std::nullopt, "the guest sees its UUID and EUI-64 from its next start"});
      } else if (IsWanted(*disk) && IsServed(*disk)) {
        Defer(*disk, "the guest gets this namespace at its next start");
      }
    }
  }

  const block::ExportTree& tree_;
  const int port_;
  const qemu::FrontEndState* const running_;
  std::vector<Placement> plan_;
};

}  // namespace

std::vector<Placement> PlanFrontEnds(const block::ExportTree& tree, int pcie_port,
                                     const qemu::FrontEndState* running) {
  return FrontEndPlanner(tree, pcie_port, running).Plan();
}

std::set<std::string> UnwantedFrontEnds(const std::vector<Placement>& plan,
                                        const qemu::FrontEndState& running) {
  std::set<std::string> unwanted = running.present;
  std::erase_if(unwanted,
                [](const std::string& name) { return NameHas(name, fmt::format("-{}-", kBuiltIn)); });
  for (const Placement& placement : plan) unwanted.erase(placement.name);
  return unwanted;
}

bool StandsFor(const std::string& name, const v1::Export& item) {
  const int64_t number = item.metadata().number();
  return name.starts_with(fmt::format("{}-", number)) || NameHas(name, fmt::format("n{}-", number));
}

}  // namespace tutti::reconcile
