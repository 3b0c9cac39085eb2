#include "reconcile/metal/errand.h"

#include "base/units.h"

namespace tutti::reconcile {
namespace {

// Power supplies take seconds to follow, and some BMCs are slow to notice.
constexpr Duration kLongestSwitch = 40s;

StatusOr<bmc::Session> ConnectTo(bmc::Connector& connector, const v1::Node& node, const CancelToken& cancel) {
  const v1::NodeSpec& spec = node.spec();
  ASSIGN_OR_RETURN(const BmcAddress address, BmcAddress::Parse(spec.bmc()));
  bmc::Access access{address, spec.bmc_user(), spec.bmc_password(), node.status().bmc()};
  if (!spec.bmc_tls_pin().empty()) access.known.set_tls_pin(spec.bmc_tls_pin());
  return connector.Connect(access, cancel);
}

Status SwitchTo(bool on, bmc::Session& session, const CancelToken& cancel) {
  if (session.on == on) return OkStatus();
  const Status pressed = session.bmc->Press(on ? bmc::Switch::kOn : bmc::Switch::kOff);
  const auto deadline = std::chrono::steady_clock::now() + kLongestSwitch;
  do {
    // Also after a refusal: the machine may have got there by itself meanwhile.
    ASSIGN_OR_RETURN(session.on, session.bmc->IsOn());
    if (session.on == on) return OkStatus();
    RETURN_IF_ERROR(pressed);
  } while (std::chrono::steady_clock::now() < deadline && cancel.SleepFor(1s));
  return DeadlineExceeded("its BMC took the command, but the machine is still {} after {}", on ? "off" : "on",
                          FormatDuration(kLongestSwitch));
}

Status Perform(v1::Node::Action action, bmc::Session& session, const CancelToken& cancel) {
  switch (action) {
    case v1::Node::POWER_ON:
      return SwitchTo(true, session, cancel);
    case v1::Node::POWER_OFF:
      return SwitchTo(false, session, cancel);
    case v1::Node::SHUT_DOWN:
      return session.on ? session.bmc->Press(bmc::Switch::kButton) : OkStatus();
    case v1::Node::RESET:
      return session.on ? session.bmc->Press(bmc::Switch::kReset) : SwitchTo(true, session, cancel);
    default:
      return OkStatus();
  }
}

}  // namespace

ErrandResult RunErrand(bmc::Connector& connector, const v1::Node& node, const Errand& errand,
                       const CancelToken& cancel) {
  StatusOr<bmc::Session> session = ConnectTo(connector, node, cancel);
  if (!session.ok()) return {.status = session.status()};
  metal::Reading reading;
  const Status status = [&]() -> Status {
    if (errand.survey) {
      ASSIGN_OR_RETURN(reading.hardware, session->bmc->Survey());
      reading.surveyed = true;
    }
    if (errand.boot_device)
      RETURN_IF_ERROR(session->bmc->SetBootDevice(*errand.boot_device, node.spec().uefi()));
    return cancel.cancelled() ? Cancelled("cancelled") : Perform(errand.action, *session, cancel);
  }();
  reading.on = session->on;
  reading.bmc = session->bmc->knowledge();
  return {std::move(reading), status};
}

}  // namespace tutti::reconcile
