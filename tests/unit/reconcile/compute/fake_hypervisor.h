// Guests that are only a state in memory. Tests play the guest's part through Edit.
#pragma once

#include <fcntl.h>

#include <mutex>
#include <optional>

#include "base/files.h"
#include "base/log.h"
#include "drivers/net/guest_access.h"
#include "drivers/qemu/hypervisor.h"

namespace tutti {

struct FakeGuest {
  qemu::GuestConfig config;
  qemu::GuestState state;
  qemu::FrontEndState front_ends;
  qemu::Liveness liveness = qemu::Liveness::kAbsent;
  std::function<void()> on_change;
  bool obeys = true;  // The power button, and requests to unplug.
  bool hangs = false;
  bool disk_full = false;
  int starts = 0;
  int resumes = 0;
  std::vector<size_t> switches;  // How many disks each change of tops had.
};

class FakeHypervisor final : public qemu::Hypervisor {
 public:
  FakeGuest Look(const std::string& id) const {
    const std::lock_guard lock(mutex_);
    const auto found = guests_.find(id);
    return found == guests_.end() ? FakeGuest() : found->second;
  }

  // Changes a guest, and reports that as QEMU would.
  void Edit(const std::string& id, const std::function<void(FakeGuest&)>& edit) {
    const std::lock_guard lock(mutex_);
    edit(guests_.at(id));
    if (guests_.at(id).on_change) guests_.at(id).on_change();
  }

  qemu::Accelerator accelerator() const override { return qemu::Accelerator::kTcg; }
  Status CheckPrerequisites(qemu::Firmware /*firmware*/, bool /*tpm*/) const override { return OkStatus(); }

  Status Start(const qemu::GuestConfig& config, const qemu::TapOpener& open_tap,
               const std::function<void()>& on_change) override {
    if (config.cpu_model == "Z80") return FailedPrecondition("QEMU refused to start: no Z80");
    const std::lock_guard lock(mutex_);
    FakeGuest& guest = guests_[config.id];
    if (guest.liveness == qemu::Liveness::kAlive) Die("a guest was started twice");
    guest.state = {.machine_type = "pc-q35-7.2"};
    for (const qemu::Disk& disk : config.disks) guest.state.disks[disk.name] = Opened(disk);
    for (const qemu::Nic& nic : config.nics) {
      RETURN_IF_ERROR(open_tap(nic));
      guest.state.nics.insert(nic.name);
    }
    guest.front_ends = {.has_bridge = config.front_ends.has_value()};
    for (const qemu::FrontEnd& front_end : config.front_ends.value_or(std::vector<qemu::FrontEnd>()))
      guest.front_ends.present.insert(front_end.name);
    guest.config = config;
    guest.liveness = qemu::Liveness::kAlive;
    guest.on_change = on_change;
    ++guest.starts;
    return OkStatus();
  }

  Status MakeExportFolder(const std::string& /*id*/) override { return OkStatus(); }

  StatusOr<qemu::Liveness> Probe(const std::string& id, const std::function<void()>& on_change) override {
    const std::lock_guard lock(mutex_);
    if (!guests_.contains(id)) return qemu::Liveness::kAbsent;
    guests_[id].on_change = on_change;
    return guests_[id].liveness;
  }

  StatusOr<std::unique_ptr<qemu::Monitor>> Connect(const std::string& id) override {
    std::unique_lock lock(mutex_);
    FakeGuest& guest = guests_.at(id);
    if (guest.hangs || guest.liveness != qemu::Liveness::kAlive) return Unavailable("QEMU does not answer");
    return std::make_unique<FakeMonitor>(std::move(lock), guest);
  }

  Status Stop(const std::string& id) override {
    const std::lock_guard lock(mutex_);
    if (guests_.contains(id)) guests_[id].liveness = qemu::Liveness::kAbsent;
    return OkStatus();
  }

  Status Remove(const std::string& id) override {
    const std::lock_guard lock(mutex_);
    guests_.erase(id);
    return OkStatus();
  }

  StatusOr<std::map<std::string, bool>> List() const override {
    const std::lock_guard lock(mutex_);
    std::map<std::string, bool> alive;
    for (const auto& [id, guest] : guests_) alive[id] = guest.liveness == qemu::Liveness::kAlive;
    return alive;
  }

  StatusOr<Fd> OpenConsole(const std::string& /*id*/) override { return Unimplemented("no console"); }
  StatusOr<Fd> OpenScreen(const std::string& /*id*/) override { return Unimplemented("no screen"); }
  StatusOr<qemu::LogPiece> ReadLog(const std::string& /*id*/, int64_t /*offset*/) const override {
    return Unimplemented("no log");
  }

 private:
  static qemu::OpenDisk Opened(const qemu::Disk& disk) {
    qemu::OpenDisk open;
    for (const qemu::Layer& layer : disk.layers) open.layer_ids.push_back(layer.id);
    return open;
  }

  // Holds the hypervisor's lock while it lasts.
  class FakeMonitor final : public qemu::Monitor {
   public:
    FakeMonitor(std::unique_lock<std::recursive_mutex> lock, FakeGuest& guest)
        : lock_(std::move(lock)), guest_(guest), state_(guest.state) {}

    StatusOr<qemu::GuestState> Observe() override { return state_; }
    Status Resume() override {
      ++guest_.resumes;
      state_.run = guest_.disk_full ? qemu::RunState::kOutOfSpace : qemu::RunState::kRunning;
      return Changed(guest_.disk_full);
    }
    Status PressPowerButton() override {
      if (guest_.obeys) state_.run = qemu::RunState::kPoweredOff;
      return Changed(guest_.obeys);
    }
    Status PlugDisk(const qemu::Disk& disk) override {
      return state_.disks.emplace(disk.name, Opened(disk)).second ? OkStatus()
                                                                  : FailedPrecondition("duplicate");
    }
    Status PlugNic(const qemu::Nic& nic, int /*tap*/) override {
      return state_.nics.insert(nic.name).second ? OkStatus() : FailedPrecondition("duplicate");
    }
    Status UnplugDisk(const std::string& name) override {
      return Changed(guest_.obeys && state_.disks.erase(name) > 0);
    }
    Status UnplugNic(const std::string& name) override {
      return Changed(guest_.obeys && state_.nics.erase(name) > 0);
    }
    Status CloseTap(const std::string& /*name*/) override { return OkStatus(); }
    Status AddTopLayers(const std::map<std::string, qemu::Layer>& tops) override {
      for (const auto& [name, top] : tops) {
        qemu::OpenDisk& disk = state_.disks.at(name);
        if (disk.flattening) return FailedPrecondition("the node is busy");
        disk.layer_ids.insert(disk.layer_ids.begin(), top.id);
      }
      guest_.switches.push_back(tops.size());
      return OkStatus();
    }
    Status StartFlattening(const std::string& name) override {
      state_.disks.at(name).flattening = true;
      return OkStatus();
    }
    Status CancelFlattening(const std::string& name) override {
      return Changed(std::exchange(state_.disks.at(name).flattening, false));
    }
    Status Resize(const std::string& name, int64_t size_bytes) override {
      state_.disks.at(name).size_bytes = size_bytes;
      return OkStatus();
    }
    Status Limit(const std::string& name, const qemu::IoLimits& limits) override {
      state_.disks.at(name).limits = limits;
      return OkStatus();
    }
    StatusOr<qemu::FrontEndState> ObserveFrontEnds() override { return guest_.front_ends; }
    Status PlugFrontEnd(const qemu::FrontEnd& front_end) override {
      return guest_.front_ends.present.insert(front_end.name).second ? OkStatus()
                                                                     : FailedPrecondition("duplicate");
    }
    Status UnplugFrontEnd(const std::string& name) override {
      return Changed(guest_.obeys && guest_.front_ends.present.erase(name) > 0);
    }
    Status CloseExport(int64_t /*disk*/) override { return OkStatus(); }

   private:
    Status Changed(bool changed) const {
      if (changed) guest_.on_change();
      return OkStatus();
    }

    std::unique_lock<std::recursive_mutex> lock_;
    FakeGuest& guest_;
    qemu::GuestState& state_;
  };

  mutable std::recursive_mutex mutex_;  // Guards guests_.
  std::map<std::string, FakeGuest> guests_;
};

class FakeGuestAccess final : public net::GuestAccess {
 public:
  StatusOr<Fd> OpenTap(int64_t /*network*/, int64_t /*port*/) override {
    if (failures > 0 && failures-- > 0) return FailedPrecondition("the network is not there yet");
    return OpenFile("/dev/null", O_RDONLY);
  }
  StatusOr<Fd> Dial(int64_t /*network*/, const IpAddress& /*address*/, uint16_t /*tcp_port*/,
                    Duration /*timeout*/) override {
    return Unimplemented("no network");
  }

  std::atomic<int> failures = 0;
};

}  // namespace tutti
