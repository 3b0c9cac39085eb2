#include "daemon/access_part.h"

#include "api/native/iam_methods.h"
#include "cloud/iam/accounts.h"
#include "cloud/iam/token_sweeper.h"
#include "cloud/iam/tokens.h"

namespace tutti::daemon {

struct AccessPart::Identity {
  Identity(core::Cloud& cloud, Duration login_lifetime) : logins(cloud, login_lifetime), sweeper(cloud) {}

  iam::Logins logins;
  iam::TokenSweeper sweeper;
  EventLoop::Handle sweep_timer;
};

AccessPart::AccessPart() = default;
AccessPart::~AccessPart() = default;

void AccessPart::DeclareFlags(Flags& flags) {
  listeners_.DeclareFlags(flags);
  flags.Add("login-lifetime", login_lifetime_, "How long the token from a login is valid.");
}

Status AccessPart::Wire(Wiring& wiring) {
  if (login_lifetime_ < 1s || login_lifetime_ > std::chrono::days(366)) {
    return InvalidArgument("--login-lifetime must be between 1s and 366d");
  }
  wiring.cloud.kinds().Add(iam::AccountRules());
  wiring.cloud.kinds().Add(iam::TokenRules());
  identity_ = std::make_unique<Identity>(wiring.cloud, login_lifetime_);
  api::AddIamMethods(wiring.methods, identity_->logins);
  wiring.dispatcher.set_authenticator([&cloud = wiring.cloud](std::string_view token) {
    core::Reader reader(cloud, core::Caller());
    return iam::Authenticate(reader, token);
  });
  return listeners_.Wire(wiring);
}

Status AccessPart::Start(Wiring& wiring) {
  iam::TokenSweeper& sweeper = identity_->sweeper;
  sweeper.SweepAll();
  identity_->sweep_timer = wiring.loop.Every(1h, [&sweeper] { sweeper.SweepAll(); });
  return listeners_.Start(wiring);
}

iam::Logins& AccessPart::logins() { return identity_->logins; }

void AccessPart::Stop() {
  // A gRPC server waits for its open calls, so the queued logins must be dropped first.
  identity_.reset();
  listeners_.Stop();
}

}  // namespace tutti::daemon
