// The server's side of NBD's "fixed newstyle" negotiation, for one export that answers to every name.
#pragma once

#include <vector>

#include "blockd/devices/device.h"
#include "blockd/io/bytes.h"

namespace tutti::blockd::nbd {

class Handshake {
 public:
  enum class Phase { kClientFlags, kOptions, kAgreed, kAborted };

  // Begins with the greeting as its output.
  explicit Handshake(const Window& window);

  // Handles the message at the start of `input` and returns its size, or 0 if it is incomplete.
  StatusOr<size_t> Feed(Bytes input);
  std::vector<uint8_t> TakeOutput() { return std::exchange(output_, {}); }
  Phase phase() const { return phase_; }
  // Whether reads are answered with "a hole" in place of data. That takes structured replies, which cost a
  // client more work than simple ones, so we agree to them only for a device that is all one hole.
  bool sends_holes() const { return sends_holes_; }

 private:
  void Answer(uint32_t option, Bytes data);
  void Describe(uint32_t option);
  void Reply(uint32_t option, uint32_t type, Bytes data = {});
  void Write(Bytes bytes) { output_.insert(output_.end(), bytes.begin(), bytes.end()); }

  Geometry geometry_;
  uint16_t export_flags_;
  bool always_zero_;
  bool sends_holes_ = false;
  Phase phase_ = Phase::kClientFlags;
  uint32_t client_flags_ = 0;
  unsigned options_ = 0;
  std::vector<uint8_t> output_;
};

}  // namespace tutti::blockd::nbd
