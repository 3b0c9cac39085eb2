#include "blockd/io/pool.h"

#include <algorithm>
#include <bit>
#include <new>

namespace tutti::blockd {
namespace {

constexpr uint32_t kPageBytes = 4096;
constexpr std::align_val_t kPageAlignment{kPageBytes};
// What a burst took beyond this goes back to the allocator.
constexpr size_t kMaxFreeBytes = size_t{128} << 20U;

}  // namespace

BufferPool::~BufferPool() {
  for (const std::vector<uint8_t*>& buffers : free_) {
    for (uint8_t* memory : buffers) operator delete(memory, kPageAlignment);
  }
}

Buffer BufferPool::Take(uint32_t size) {
  const auto size_class = static_cast<unsigned>(std::bit_width(std::max(size, kPageBytes) - 1));
  const size_t bytes = size_t{1} << size_class;
  std::vector<uint8_t*>& buffers = free_[size_class];
  if (buffers.empty())
    return {static_cast<uint8_t*>(operator new(bytes, kPageAlignment)), {this, size_class}};
  uint8_t* memory = buffers.back();
  buffers.pop_back();
  free_bytes_ -= bytes;
  return {memory, {this, size_class}};
}

void BufferPool::Give(uint8_t* memory, unsigned size_class) {
  const size_t bytes = size_t{1} << size_class;
  // Small buffers are always kept: large ones that fill the pool must not make every small request allocate.
  if (free_bytes_ + bytes > kMaxFreeBytes && bytes > size_t{16} * kPageBytes) {
    operator delete(memory, kPageAlignment);
    return;
  }
  free_[size_class].push_back(memory);
  free_bytes_ += bytes;
}

}  // namespace tutti::blockd
