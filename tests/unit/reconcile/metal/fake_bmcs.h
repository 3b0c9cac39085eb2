// Machines behind IPMI-like BMCs, known by their host names, with an agent that answers once one has booted.
#pragma once

#include <map>
#include <mutex>

#include "base/units.h"
#include "cloud/agents/agents.h"
#include "drivers/bmc/bmc.h"

namespace tutti {

struct FakeChassis {
  bool on = false;
  bool hangs = false;  // Its BMC takes a call and never answers it.
  bool unreachable = false;
  bool heeds_button = true;
  v1::Node::BootDevice boot_device = v1::Node::BOOT_DEVICE_UNSPECIFIED;
  std::string pressed;  // A letter for each: 1 on, b button, 0 off, r reset.
  int calls = 0;
};

// Thread-safe.
class FakeBmcs final : public bmc::Connector, public agent::Agents {
 public:
  FakeChassis Look(const std::string& host) {
    return Edit(host, [](FakeChassis& /*unchanged*/) {});
  }

  FakeChassis Edit(const std::string& host, const std::function<void(FakeChassis&)>& edit) {
    const std::lock_guard lock(mutex_);
    edit(machines_[host]);
    return machines_[host];
  }

  StatusOr<bmc::Session> Connect(const bmc::Access& access, const CancelToken& cancel) override {
    const std::string& host = access.address.host;
    const FakeChassis chassis = Edit(host, [](FakeChassis& called) { ++called.calls; });
    while (Look(host).hangs) {
      if (!cancel.SleepFor(20ms)) return Cancelled("cancelled");
    }
    if (chassis.unreachable) return Unavailable("the BMC {} is unreachable at call {}", host, chassis.calls);
    return bmc::Session{std::make_unique<Controller>(*this, host), Look(host).on};
  }

  // The second card is the busy one.
  Status Call(const agent::NodeEndpoint& /*node*/, const std::string& /*method*/,
              const google::protobuf::Message& /*request*/, google::protobuf::Message& reply,
              Duration /*timeout*/) override {
    if (!agent_answers) return Unavailable("no route to host");
    if (auto* const counters = dynamic_cast<guest::Counters*>(&reply)) {
      counters->add_nics()->set_name("eth0");
      counters->add_nics()->set_name("eth1");
      counters->mutable_nics(1)->set_received_bytes(1);
      return OkStatus();
    }
    auto& hardware = dynamic_cast<guest::Hardware&>(reply);
    hardware.set_cores(24);
    hardware.set_memory_bytes(96 * kGiB);
    for (const int number : {0, 1}) {
      guest::Hardware::Nic& nic = *hardware.add_nics();
      nic.set_name(fmt::format("eth{}", number));
      nic.set_mac_address(fmt::format("52:54:00:aa:00:0{}", number));
    }
    return OkStatus();
  }

  std::atomic<bool> agent_answers = true;

 private:
  class Controller final : public bmc::Bmc {
   public:
    Controller(FakeBmcs& all, std::string host) : all_(all), host_(std::move(host)) {
      known_.set_system_uuid("11111111-2222-4333-8444-555555555555");
    }

    StatusOr<bool> IsOn() override { return all_.Look(host_).on; }
    StatusOr<std::optional<v1::Hardware>> Survey() override { return std::nullopt; }
    const bmc::Knowledge& knowledge() const override { return known_; }

    Status Press(bmc::Switch which) override {
      all_.Edit(host_, [&](FakeChassis& chassis) {
        chassis.pressed += "1b0r"[static_cast<int>(which)];
        if (which == bmc::Switch::kOn) chassis.on = true;
        if (which == bmc::Switch::kOff || (which == bmc::Switch::kButton && chassis.heeds_button))
          chassis.on = false;
      });
      return OkStatus();
    }

    Status SetBootDevice(v1::Node::BootDevice device, bool /*uefi*/) override {
      all_.Edit(host_, [&](FakeChassis& chassis) { chassis.boot_device = device; });
      return OkStatus();
    }

   private:
    FakeBmcs& all_;
    const std::string host_;
    bmc::Knowledge known_;
  };

  std::mutex mutex_;  // Guards machines_.
  std::map<std::string, FakeChassis> machines_;
};

}  // namespace tutti
