// Reuse of what a request needs, so that a steady stream of requests allocates nothing.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <utility>
#include <vector>

namespace tutti::blockd {

// Owns objects, and lends them. One that comes back keeps its state.
template <class T>
class Pool {
 public:
  // The arguments make a new object if none is free.
  template <class... Args>
  T& Take(Args&&... args) {
    if (free_.empty()) return *all_.emplace_back(std::make_unique<T>(std::forward<Args>(args)...));
    T* object = free_.back();
    free_.pop_back();
    return *object;
  }

  void Give(T& object) { free_.push_back(&object); }

  size_t lent() const { return all_.size() - free_.size(); }
  // Every object so far, lent or not, in the order of their making.
  const std::vector<std::unique_ptr<T>>& all() const { return all_; }

 private:
  std::vector<std::unique_ptr<T>> all_;
  std::vector<T*> free_;
};

// First in, first out, over objects that have a member `T* next`.
template <class T>
class Fifo {
 public:
  bool empty() const { return first_ == nullptr; }
  T* first() const { return first_; }

  void Push(T& item) {
    item.next = nullptr;
    (first_ == nullptr ? first_ : last_->next) = &item;
    last_ = &item;
  }

  T& Pop() { return *std::exchange(first_, first_->next); }

 private:
  T* first_ = nullptr;
  T* last_ = nullptr;
};

// Page-aligned memory in sizes that are powers of two. A buffer holds what its last user left in it.
class BufferPool {
 public:
  struct Return {
    void operator()(uint8_t* memory) const { pool->Give(memory, size_class); }

    BufferPool* pool;
    unsigned size_class;
  };
  using Buffer = std::unique_ptr<uint8_t, Return>;

  BufferPool() = default;
  BufferPool(const BufferPool&) = delete;
  BufferPool& operator=(const BufferPool&) = delete;
  ~BufferPool();

  Buffer Take(uint32_t size);

 private:
  void Give(uint8_t* memory, unsigned size_class);

  std::array<std::vector<uint8_t*>, 33> free_;
  size_t free_bytes_ = 0;
};

using Buffer = BufferPool::Buffer;

}  // namespace tutti::blockd
