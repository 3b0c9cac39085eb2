// One operation on a block device, and the counters that it ends up in.
#pragma once

#include <array>
#include <cstdint>

#include "blockd/io/loop.h"

namespace tutti::blockd {

enum class Op : uint8_t { kRead, kWrite, kFlush, kTrim, kWriteZeroes };

struct Tally {
  uint64_t count = 0;
  uint64_t bytes = 0;
  uint64_t total_latency_ns = 0;
  uint64_t max_latency_ns = 0;
  uint64_t errors = 0;
};

class Meter {
 public:
  void Record(Op op, uint64_t bytes, Duration latency, bool failed);
  const Tally& of(Op op) const { return tallies_[static_cast<size_t>(op)]; }

 private:
  std::array<Tally, 5> tallies_;
};

struct Io {
  Op op = Op::kRead;
  // In bytes, and whole blocks. Both are 0 for a flush.
  uint64_t offset = 0;
  uint64_t length = 0;
  // For a read or a write. A write may leave anything in it, so that encrypting needs no copy.
  uint8_t* data = nullptr;
  // The result must be durable when the request ends.
  bool fua = false;
  // Zeros may be written by freeing the space.
  bool may_unmap = false;
};

// Whoever submits a request derives from this, and keeps the object and its data until OnDone.
class IoRequest {
 public:
  virtual ~IoRequest() = default;

  // Adds the outcome to `meter`, which must outlive the request. The first call starts the clock.
  void CountIn(Meter& meter) {
    if (meter_count_ == 0) started_ = Now();
    meters_.at(meter_count_++) = &meter;
  }

  // Ends the request with 0 or an error number. It can then be submitted again.
  void Complete(int error);

  Io io;

 private:
  virtual void OnDone(int error) = 0;

  std::array<Meter*, 4> meters_{};
  size_t meter_count_ = 0;
  Instant started_;
};

}  // namespace tutti::blockd
