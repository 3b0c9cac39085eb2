#include "blockd/nvme/target/io_command.h"

#include <cerrno>

namespace tutti::blockd::nvme {
namespace {

Outcome OutcomeOf(int error, Op op) {
  switch (error) {
    case 0:
      return kSuccess;
    case ERANGE:
      return kOutOfBounds;
    case EROFS:
      return kWriteProtected;
    case ENOSPC:
    case EDQUOT:
      return kCapacityExceeded;
    default:
      return op == Op::kRead ? kReadError : kWriteFault;
  }
}

}  // namespace

void IoCommand::Execute(Controller& controller, const Command& command, std::span<uint8_t> data) {
  const auto space = controller.namespaces().find(command.nsid);
  if (space == controller.namespaces().end()) return End(kInvalidNamespace);
  controller_ = &controller;
  window_ = space->second->window;
  ranges_ = {};
  io = {.data = data.data(),
        .fua = (command.dword12 & kForceUnitAccess) != 0 || !controller.caches_writes(),
        .may_unmap = (command.dword12 & kDeallocateZeros) != 0};
  const uint64_t first_block = JoinDwords(command.dword10, command.dword11);
  const uint64_t blocks = uint64_t{command.dword12 & 0xffffU} + 1;
  switch (command.opcode) {
    case kRead:
    case kWrite:
      if (data.size() != blocks * window_->geometry().block_size) return End(kInvalidDataLength);
      return Submit(command.opcode == kRead ? Op::kRead : Op::kWrite, first_block, blocks);
    case kWriteZeroes:
      return Submit(Op::kWriteZeroes, first_block, blocks);
    case kFlush:
      return Submit(Op::kFlush, 0, 0);
    case kDatasetManagement: {
      // Linux sends room for 256 ranges, however few it uses.
      const size_t size = (size_t{command.dword10 & 0xffU} + 1) * sizeof(BlockRange);
      if (data.size() < size) return End(kInvalidDataLength);
      if ((command.dword11 & kDeallocate) != 0) ranges_ = data.first(size);
      return TrimNextRange();
    }
    default:
      return End(kInvalidOpcode);
  }
}

void IoCommand::TrimNextRange() {
  while (!ranges_.empty()) {
    const auto range = Load<BlockRange>(ranges_.data());
    ranges_ = ranges_.subspan(sizeof range);
    if (range.blocks > 0) return Submit(Op::kTrim, range.first_block, range.blocks);
  }
  End(kSuccess);
}

void IoCommand::Submit(Op op, uint64_t first_block, uint64_t blocks) {
  const Geometry& geometry = window_->geometry();
  io.op = op;
  // A block far beyond the end must not wrap around to an offset within it.
  io.offset = std::min(first_block, geometry.size_bytes / geometry.block_size) * geometry.block_size;
  io.length = blocks * geometry.block_size;
  CountIn(controller_->subsystem().meter());
  CountIn(*controller_->meter());
  window_->Submit(*this);
}

void IoCommand::OnDone(int error) {
  if (error == 0 && io.op == Op::kTrim) return TrimNextRange();
  End(OutcomeOf(error, io.op));
}

void IoCommand::End(Outcome outcome) {
  // If the namespace was removed meanwhile, this is the last hold on the device that is calling us.
  if (window_.use_count() == 1) controller_->loop().Dispose(window_);
  window_.reset();
  OnExecuted(outcome);
}

}  // namespace tutti::blockd::nvme
