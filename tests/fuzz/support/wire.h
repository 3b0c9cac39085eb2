// What the fuzzers share: they drive the real sessions, on the real loop, through a pair of sockets.
#pragma once

#include <memory>

#include "base/fd.h"
#include "blockd/devices/device.h"
#include "blockd/io/bytes.h"

namespace tutti::blockd::fuzz {

Loop& TheLoop();

// Turns the loop until nothing is left to do without new input.
void Settle();
// Turns it until every connection is destroyed. One that never is shows as a timeout.
void Drain();

// 1 MiB in memory, where the sanitizer sees any request that strays outside the device or its own buffer.
std::shared_ptr<Window> OpenMemoryWindow();

class Wire {
 public:
  Wire();

  // The end for the code under test.
  Fd TakeFarEnd() { return std::move(far_); }
  // Sends the bytes in pieces of at most `piece` bytes, letting the other end act on each and discarding what
  // it says.
  void Feed(Bytes bytes, size_t piece);
  void Close() { near_.Close(); }

 private:
  Fd near_;
  Fd far_;
};

// Takes the first byte of a fuzzer's input as the size of the pieces in which the rest arrives.
size_t TakePieceSize(Bytes& input);

// Takes what comes before the next "NEXT", and drops that word.
Bytes TakePart(Bytes& input);

}  // namespace tutti::blockd::fuzz
