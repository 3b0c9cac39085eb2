#pragma once

#include "daemon/network_part.h"
#include "daemon/part.h"
#include "live/secrets/password_keeper.h"

namespace tutti::daemon {

// Prices and bills, with the folding that keeps their records small; and the password that Horn hands out.
class BillingPart final : public Part {
 public:
  explicit BillingPart(NetworkPart& network) : network_(network) {}

  void DeclareFlags(Flags& flags) override;
  Status Wire(Wiring& wiring) override;
  Status Start(Wiring& wiring) override;
  void Stop() override;

 private:
  Status Fold(core::Cloud& cloud);

  NetworkPart& network_;
  live::PasswordKeeperSettings horn_;
  std::unique_ptr<live::PasswordKeeper> keeper_;
  ThreadPool bill_threads_{"bills", 2};
  ThreadPool horn_thread_{"horn", 1};
  ThreadPool folder_{"usage", 1};
  CancelToken stopping_;
  EventLoop::Handle fold_timer_;
};

}  // namespace tutti::daemon
