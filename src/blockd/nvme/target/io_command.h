// Carries out one command of the NVM command set on a namespace's device.
#pragma once

#include "blockd/nvme/target/controller.h"

namespace tutti::blockd::nvme {

class IoCommand : private IoRequest {
 public:
  // Ends in OnExecuted, perhaps at once. The arguments must last until then.
  void Execute(Controller& controller, const Command& command, std::span<uint8_t> data);

 private:
  virtual void OnExecuted(Outcome outcome) = 0;

  void OnDone(int error) final;
  void Submit(Op op, uint64_t first_block, uint64_t blocks);
  void TrimNextRange();
  void End(Outcome outcome);

  Controller* controller_ = nullptr;
  std::shared_ptr<Window> window_;
  Bytes ranges_;  // Those still to be trimmed.
};

}  // namespace tutti::blockd::nvme
