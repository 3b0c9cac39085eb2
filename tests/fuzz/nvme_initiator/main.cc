// The input is all that a target sends to our initiator: in parts that "NEXT" separates, each after a
// byte that chooses its queue. Once the controller is up, the initiator reads and writes.
#include <deque>

#include "base/log.h"
#include "blockd/nvme/initiator/association.h"
#include "support/wire.h"

using namespace tutti::blockd;  // NOLINT(google-build-using-namespace)

namespace {

struct Transfer final : nvme::HostCommand {
  Transfer(nvme::Opcode opcode, size_t size) : buffer(size) {
    command.opcode = opcode;
    data = buffer;
  }
  ~Transfer() override {
    if (endings != 1) tutti::Die("a command must end exactly once");
  }
  void OnCompleted(nvme::Outcome /*outcome*/, uint64_t /*result*/) override { ++endings; }
  void OnLost() override { ++endings; }

  std::vector<uint8_t> buffer;
  int endings = 0;
};

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  Bytes input(data, size);
  const size_t piece = fuzz::TakePieceSize(input);
  if (input.empty()) return 0;
  const nvme::Digests digests{(input[0] & 1U) != 0, (input[0] & 2U) != 0};
  input = input.subspan(1);

  std::deque<fuzz::Wire> wires;
  std::deque<Transfer> transfers;
  std::unique_ptr<nvme::Association> association;
  const auto use = [&](const nvme::NamespaceList&) {
    for (const auto& [opcode, bytes] :
         {std::pair{nvme::kRead, 512}, {nvme::kWrite, 512}, {nvme::kWrite, 16384}}) {
      if (nvme::HostQueue* queue = association->QueueWithRoom())
        queue->Submit(transfers.emplace_back(opcode, bytes));
    }
  };
  association = std::make_unique<nvme::Association>(
      fuzz::TheLoop(), nvme::PathSpec{.digests = digests, .queue_entries = 8},
      nvme::Association::Events{use, [] {}, [](const tutti::Status&) {}},
      [&](const TcpAddress&) { return wires.emplace_back().TakeFarEnd(); });
  association->Start();

  while (!input.empty()) {
    fuzz::Wire& wire = wires[input[0] % wires.size()];
    input = input.subspan(1);
    wire.Feed(fuzz::TakePart(input), piece);
  }
  association.reset();
  fuzz::Drain();
  return 0;
}
