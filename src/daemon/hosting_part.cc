#include "daemon/hosting_part.h"

#include "api/junimo/junimo.h"
#include "api/native/hosting_methods.h"
#include "cloud/hosting/servers.h"
#include "reconcile/hosting/server_reconciler.h"

namespace tutti::daemon {
namespace {

constexpr int kMostSignUpsPerHour = 100'000;

Status CheckDefaultTemplate(const std::string& name, core::Reader& reader, core::Findings& findings) {
  if (name.empty()) return OkStatus();
  ASSIGN_OR_RETURN(const auto recipe, reader.Find<v1::ServerTemplate>("", name));
  if (!recipe) {
    findings.Warning("hosting", fmt::format("the default template {} does not exist", name),
                     "make it with `tutti server-template create -f FILE`");
  }
  return OkStatus();
}

}  // namespace

struct HostingPart::Services {
  Services(const Clock& clock, int per_hour)
      : sign_ups(clock, "sign-ups", per_hour, Duration(1h) / per_hour) {}

  iam::RateLimiter sign_ups;
  reconcile::HostedServerReconciler reconciler;
};

HostingPart::HostingPart(AccessPart& access) : access_(access) {}
HostingPart::~HostingPart() = default;

void HostingPart::DeclareFlags(Flags& flags) {
  flags.Add("default-template", default_template_, "The template of hosted servers that name none.");
  flags.Add("open-sign-up", open_sign_up_, "Let anybody make an account, with JunimoHost's CreateAccount.");
  flags.Add("sign-ups-per-hour", sign_ups_per_hour_, "With open sign-up, how many one address may attempt.");
}

Status HostingPart::Wire(Wiring& wiring) {
  if (!default_template_.empty()) RETURN_IF_ERROR(core::CheckName(default_template_, "--default-template"));
  if (sign_ups_per_hour_ < 1 || sign_ups_per_hour_ > kMostSignUpsPerHour) {
    return InvalidArgument("--sign-ups-per-hour must be between 1 and {}", kMostSignUpsPerHour);
  }
  services_ = std::make_unique<Services>(wiring.cloud.clock(), static_cast<int>(sign_ups_per_hour_));
  hosting::RegisterKinds(wiring.cloud.kinds(), default_template_);
  services_->reconciler.AddTo(wiring.reconcilers);
  wiring.reconcilers.AddCheck(std::bind_front(CheckDefaultTemplate, default_template_));
  api::AddHostingMethods(wiring.methods);
  api::junimo::AddAccountMethods(wiring.methods, access_.logins(),
                                 open_sign_up_ ? &services_->sign_ups : nullptr);
  api::junimo::AddProvisionerMethods(wiring.methods);
  return OkStatus();
}

}  // namespace tutti::daemon
