#include "support/wire.h"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/log.h"
#include "base/socket_pair.h"

namespace tutti::blockd::fuzz {
namespace {

constexpr Geometry kMemoryGeometry{512, 1U << 20U};

class MemoryDevice final : public Device {
 public:
  MemoryDevice() : Device(TheLoop(), kMemoryGeometry), later_(TheLoop(), [this] { Serve(); }) {}

 private:
  void Start(IoRequest& request) override {
    waiting_.push_back(&request);
    later_.Schedule();
  }

  void Serve() {
    static std::vector<uint8_t> memory(kMemoryGeometry.size_bytes);
    for (IoRequest* request : std::exchange(waiting_, {})) {
      const Io& io = request->io;
      if (io.offset > memory.size() || io.length > memory.size() - io.offset)
        Die("a request left the device");
      if (io.op == Op::kRead) std::copy_n(memory.data() + io.offset, io.length, io.data);
      if (io.op == Op::kWrite) std::copy_n(io.data, io.length, memory.data() + io.offset);
      request->Complete(0);
    }
  }

  std::vector<IoRequest*> waiting_;
  Task later_;
};

}  // namespace

Loop& TheLoop() {
  static const std::unique_ptr<Loop> loop = [] {
    LogIfError(SetLogLevel("error"), "quieting the log");
    StatusOr<std::unique_ptr<Loop>> made = Loop::Make();
    if (!made.ok()) Die(MessageOf(made.status()));
    return *std::move(made);
  }();
  return *loop;
}

void Settle() {
  while (TheLoop().Poll()) {
  }
}

void Drain() {
  while (!TheLoop().idle()) TheLoop().Turn();
}

std::shared_ptr<Window> OpenMemoryWindow() {
  return std::make_shared<Window>(std::make_shared<MemoryDevice>(), kMemoryGeometry, false);
}

Wire::Wire() {
  StatusOr<SocketPair> ends = MakeSocketPair();
  if (!ends.ok()) Die(MessageOf(ends.status()));
  near_ = std::move(ends->ours);
  far_ = std::move(ends->theirs);
}

void Wire::Feed(Bytes bytes, size_t piece) {
  static std::array<uint8_t, 65536> discarded;
  while (!bytes.empty()) {
    const ssize_t sent =
        send(near_.get(), bytes.data(), std::min(piece, bytes.size()), MSG_NOSIGNAL | MSG_DONTWAIT);
    if (sent <= 0) return;
    bytes = bytes.subspan(sent);
    do {
      Settle();
    } while (recv(near_.get(), discarded.data(), discarded.size(), MSG_DONTWAIT) > 0);
  }
}

size_t TakePieceSize(Bytes& input) {
  if (input.empty()) return 1;
  const size_t choice = input[0];
  input = input.subspan(1);
  return choice == 0 ? input.size() : std::max(choice, input.size() / 32);
}

Bytes TakePart(Bytes& input) {
  constexpr std::string_view kNext = "NEXT";
  if (input.empty()) return {};
  const auto* found =
      static_cast<const uint8_t*>(memmem(input.data(), input.size(), kNext.data(), kNext.size()));
  if (found == nullptr) return std::exchange(input, {});
  const Bytes part(input.data(), found);
  input = input.subspan(part.size() + kNext.size());
  return part;
}

}  // namespace tutti::blockd::fuzz
