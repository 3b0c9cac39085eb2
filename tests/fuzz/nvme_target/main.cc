// The input is all that a host sends to our target: on one connection, and after each "NEXT" on another.
#include <deque>

#include "blockd/nvme/target/target_queue.h"
#include "support/wire.h"

using namespace tutti::blockd;  // NOLINT(google-build-using-namespace)

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  constexpr size_t kMaxConnections = 4;
  Bytes input(data, size);
  const size_t piece = fuzz::TakePieceSize(input);

  nvme::Directory directory;
  const auto subsystem = std::make_shared<nvme::Subsystem>(
      nvme::Subsystem::Identity{.nqn = "nqn.disks", .highest_nsid = 4}, [] {});
  const auto space =
      std::make_shared<nvme::Namespace>(nvme::Namespace{fuzz::OpenMemoryWindow(), {.uuid = {1}}});
  directory.Put(subsystem, {.allowed_hosts = {"nqn.host"}, .namespaces = {{1, space}}});

  std::deque<fuzz::Wire> wires;
  while (!input.empty() && wires.size() < kMaxConnections) {
    Connection::Open<nvme::TargetQueue>(fuzz::TheLoop(), wires.emplace_back().TakeFarEnd(), directory,
                                        [](nvme::TargetQueue&, const tutti::Status&) {});
    wires.back().Feed(fuzz::TakePart(input), piece);
  }
  directory.Put(subsystem, {.allowed_hosts = {"nqn.host"}});  // An event, for a host that waits for one.
  fuzz::Settle();
  wires.clear();
  fuzz::Drain();
  return 0;
}
