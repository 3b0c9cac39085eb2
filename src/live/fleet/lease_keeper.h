// Holds this host's lease and stands for election. As the leader it marks hosts that have lost theirs as
// offline, and has their work rescued.
#pragma once

#include <atomic>
#include <thread>

#include "base/cancel.h"
#include "cloud/core/cloud.h"
#include "cloud/hosts/fleet.h"

namespace tutti::live {

class LeaseKeeper final : public hosts::Fleet {
 public:
  // With a blank `address` the host is alone, and nothing is ever written.
  LeaseKeeper(core::Cloud& cloud, std::string address) : cloud_(cloud), address_(std::move(address)) {}
  ~LeaseKeeper() override { Stop(); }

  // Takes the lease. The host registers between this and Start.
  Status Enlist();
  void Start();
  // Gives up the lead at once, but lets the lease run out, so that a restart moves nothing.
  void Stop();

  bool is_shared() const override { return !address_.empty(); }
  const std::string& address() const override { return address_; }
  bool has_lease() const override;
  bool is_leader() const override { return !is_shared() || (leads_ && has_lease()); }
  void AddRescuer(Rescuer rescuer) override { rescuers_.push_back(std::move(rescuer)); }

 private:
  void Repeat(const char* what, Status (LeaseKeeper::*step)());
  Status Renew();
  Status Campaign();
  Status Resign();
  Status Supervise();

  core::Cloud& cloud_;
  const std::string address_;
  std::vector<Rescuer> rescuers_;
  store::LeaseId lease_ = 0;  // The renewer's own.
  bool announced_ = false;    // The same.
  std::atomic<std::chrono::steady_clock::time_point> good_until_{};
  std::atomic<bool> leads_ = false;

  CancelToken stopping_;
  // Two, so that a slow rescue cannot cost the lease.
  std::thread renewer_;
  std::thread supervisor_;
};

}  // namespace tutti::live
