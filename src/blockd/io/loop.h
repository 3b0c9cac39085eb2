// The one thread of the data path: an io_uring, timers, and work put off to the end of a turn.
//
// A turn submits everything that the last one prepared with a single system call, handles all that has
// completed, and then runs the tasks. Nothing here or built on it is thread-safe, and nothing may block.
#pragma once

#include <liburing.h>

#include <chrono>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "base/clock.h"
#include "base/status.h"
#include "blockd/io/pool.h"

namespace tutti::blockd {

using Instant = std::chrono::steady_clock::time_point;
inline Instant Now() { return std::chrono::steady_clock::now(); }

// Gets the result of a system call, or a negated error number. It must stay in place until then.
using OnResult = std::function<void(int result)>;

class Task;
class Timer;

class Loop {
 public:
  // The loop belongs to the thread that makes it.
  static StatusOr<std::unique_ptr<Loop>> Make();
  Loop(const Loop&) = delete;
  Loop& operator=(const Loop&) = delete;
  ~Loop();

  // Queues the operation that `prepare` writes into an entry.
  template <class Prepare>
  void Submit(OnResult& on_result, const Prepare& prepare) {
    io_uring_sqe* entry = NextEntry();
    prepare(entry);
    io_uring_sqe_set_data(entry, &on_result);
    ++operations_;
  }

  // Makes the operation of `on_result` end early, if it can.
  void Cancel(OnResult& on_result);

  // Destroys `object` at the end of the turn, when none of its functions is running.
  void Dispose(std::shared_ptr<void> object) { disposed_.push_back(std::move(object)); }

  // Waits for something to happen, and handles it.
  void Turn();
  // A turn that does not wait. False if there was nothing to do.
  bool Poll();
  // Says that a peer has sent several messages without waiting for us, so the next few turns may gather more.
  void NoteBurst();
  // Bracket the time that a device works on a peer's request.
  void BeginRequest() { ++requests_; }
  void EndRequest() { --requests_; }
  // Whether only a timer could still happen.
  bool idle() const { return operations_ == 0 && !has_work(); }

  BufferPool& buffers() { return buffers_; }

 private:
  friend class Task;
  friend class Timer;

  Loop() = default;
  io_uring_sqe* NextEntry();
  bool has_work() const { return !tasks_.empty() || !disposed_.empty(); }
  bool Spin();
  int SubmitAndWait();
  int SubmitAndWait(unsigned results, Duration timeout);
  bool Handle(int entered);
  void HandleResults();
  void FireTimers();
  void RunTasks();

  io_uring ring_{.ring_fd = -1};
  size_t operations_ = 0;
  size_t requests_ = 0;
  unsigned naps_left_ = 0;
  // How many waits are to pass without a spin, and how many will after the next spin that is in vain.
  unsigned waits_before_spin_ = 0;
  unsigned spin_penalty_ = 0;
  BufferPool buffers_;
  std::multimap<Instant, Timer*> timers_;
  std::vector<Task*> tasks_;
  std::vector<Task*> running_tasks_;
  std::vector<std::shared_ptr<void>> disposed_;
};

// Work that runs once, soon, however often it is asked for. This is how requests become batches.
class Task {
 public:
  Task(Loop& loop, std::function<void()> run) : loop_(loop), run_(std::move(run)) {}
  Task(const Task&) = delete;
  Task& operator=(const Task&) = delete;
  ~Task();

  void Schedule() {
    if (!std::exchange(scheduled_, true)) loop_.tasks_.push_back(this);
  }

 private:
  friend class Loop;

  Loop& loop_;
  std::function<void()> run_;
  bool scheduled_ = false;
};

class Timer {
 public:
  Timer(Loop& loop, std::function<void()> fire) : loop_(loop), fire_(std::move(fire)) {}
  Timer(const Timer&) = delete;
  Timer& operator=(const Timer&) = delete;
  ~Timer() { Stop(); }

  // Replaces the time that was set before.
  void Start(Duration delay);
  void Stop();
  bool running() const { return place_.has_value(); }

 private:
  friend class Loop;

  Loop& loop_;
  std::function<void()> fire_;
  std::optional<std::multimap<Instant, Timer*>::iterator> place_;
};

// Tells when a descriptor can be read. It may be destroyed while it waits.
class ReadWatch {
 public:
  ReadWatch(Loop& loop, int fd, std::function<void()> on_readable);
  ReadWatch(const ReadWatch&) = delete;
  ReadWatch& operator=(const ReadWatch&) = delete;
  ~ReadWatch();

  // Asks for one call.
  void Arm();

 private:
  struct Poll;

  Loop& loop_;
  int fd_;
  std::shared_ptr<Poll> poll_;
};

}  // namespace tutti::blockd
