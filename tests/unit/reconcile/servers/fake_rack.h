// Machines that obey their Node's actions, boot from the port that has their MAC, and run an agent.
#pragma once

#include <map>
#include <mutex>

#include "cloud/agents/agents.h"
#include "cloud/core/timestamps.h"
#include "cloud/metal/power.h"
#include "reconcile/framework/reconciler.h"
#include "tutti/v1/network.pb.h"

namespace tutti {

struct FakeMachine {
  bool asks_to_boot = true;
  bool has_agent = true;
  bool bmc_answers = true;
  bool ssh = true;
  bool vnc = true;
  bool heeds_button = true;

  bool on = false;
  int boots = 0;
  v1::Node::Action last_action = v1::Node::ACTION_UNSPECIFIED;
  std::string address;  // Blank unless it has booted.
  std::string script;
  guest::NodeConfig config;
};

// Thread-safe.
class FakeRack final : public reconcile::Reconciler<v1::Node>, public agent::Agents {
 public:
  FakeMachine Look(const std::string& name) {
    const std::lock_guard lock(mutex_);
    return machines_[name];
  }

  void Edit(const std::string& name, const std::function<void(FakeMachine&)>& edit) {
    const std::lock_guard lock(mutex_);
    edit(machines_[name]);
  }

  StatusOr<Fd> Dial(const agent::NodeEndpoint& node, uint16_t port) {
    const std::lock_guard lock(mutex_);
    const FakeMachine* const machine = At(node);
    if (machine == nullptr) return Unavailable("no route to host");
    const bool open = port == 22 ? machine->ssh : port == 5901 ? machine->vnc : machine->has_agent;
    if (!open) return Unavailable("connection refused");
    return Fd();
  }

  Status Call(const agent::NodeEndpoint& node, const std::string& /*method*/, const core::Message& request,
              core::Message& /*reply*/, Duration /*timeout*/) override {
    const std::lock_guard lock(mutex_);
    FakeMachine* const machine = At(node);
    if (machine == nullptr) return Unavailable("no route to host");
    if (machine->script.find(agent::DigestOf(node.token)) == std::string::npos)
      return Unauthenticated("wrong token");
    machine->config.CopyFrom(request);
    return OkStatus();
  }

  StatusOr<reconcile::Outcome> Reconcile(reconcile::Pass& pass, const v1::Node& node) override {
    const std::string& name = node.metadata().name();
    const bool acts = !metal::ActionOutcome(node);
    if (acts && node.spec().action() == v1::Node::SHUT_DOWN && !Look(name).heeds_button)
      return reconcile::Outcome::Wait("shutting down");
    const bool answers = Look(name).bmc_answers;
    if (acts && answers) Switch(name, node.spec().action());
    RETURN_IF_ERROR(pass.Amend<v1::Node>([&, on = Look(name).on](v1::Node& stored, core::PrivatePart&) {
      v1::NodeStatus& status = *stored.mutable_status();
      status.set_bmc_error(answers ? "" : "the BMC does not answer");
      status.set_power(on ? v1::Node::ON : v1::Node::OFF);
      if (!acts) return OkStatus();
      status.set_action_count(node.spec().action_count());
      status.set_action_error(status.bmc_error());
      *status.mutable_power_time() = core::ToTimestamp(pass.reader().now());
      return OkStatus();
    }));
    const FakeMachine machine = Look(name);
    if (machine.on && machine.address.empty() && machine.asks_to_boot) RETURN_IF_ERROR(Boot(pass, node));
    return reconcile::Outcome::Done();
  }

  StatusOr<reconcile::Outcome> Remove(reconcile::Pass& /*pass*/, const v1::Node& /*node*/) override {
    return reconcile::Outcome::Done();
  }

 private:
  FakeMachine* At(const agent::NodeEndpoint& node) {
    for (auto& entry : machines_) {
      if (entry.second.address == node.address.ToString()) return &entry.second;
    }
    return nullptr;
  }

  void Switch(const std::string& name, v1::Node::Action action) {
    Edit(name, [action](FakeMachine& machine) {
      machine.last_action = action;
      machine.on = action == v1::Node::POWER_ON || action == v1::Node::RESET;
      machine.boots += machine.on ? 1 : 0;
      machine.address.clear();
    });
  }

  Status Boot(reconcile::Pass& pass, const v1::Node& node) {
    ASSIGN_OR_RETURN(const auto ports, pass.reader().ListAll<v1::Port>());
    for (const v1::Port& listed : ports) {
      if (listed.spec().machine().mac_address() != node.status().pxe_mac()) continue;
      ASSIGN_OR_RETURN(const auto port, pass.reader().GetWithSecrets<v1::Port>(core::KeyOf(listed)));
      RETURN_IF_ERROR(pass.Commit([&](core::Transaction& txn) {
        return txn.Amend<v1::Port>(core::KeyOf(port), [&](v1::Port& stored, core::PrivatePart&) {
          *stored.mutable_status()->mutable_boot_request_time() = core::ToTimestamp(txn.now());
          return OkStatus();
        });
      }));
      Edit(node.metadata().name(), [&](FakeMachine& machine) {
        machine.address = port.spec().ipv4_address();
        machine.script = port.spec().machine().boot_script();
      });
    }
    return OkStatus();
  }

  std::mutex mutex_;  // Guards machines_.
  std::map<std::string, FakeMachine> machines_;
};

}  // namespace tutti
