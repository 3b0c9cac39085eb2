#include "blockd/io/loop.h"

#include <poll.h>

#include <algorithm>
#include <cerrno>

#include "base/log.h"

namespace tutti::blockd {
namespace {

constexpr unsigned kRingEntries = 1024;
constexpr Duration kNapTime = 10us;
constexpr unsigned kNapsAfterBurst = 8;
constexpr unsigned kResultsThatEndNap = 64;
constexpr Duration kSpinTime = 50us;
constexpr unsigned kMaxSpinPenalty = 256;

}  // namespace

StatusOr<std::unique_ptr<Loop>> Loop::Make() {
  std::unique_ptr<Loop> loop(new Loop);
  // Since Linux 6.1 the kernel can keep its completion work until we ask for results, and so batch it too.
  int result = io_uring_queue_init(kRingEntries, &loop->ring_,
                                   IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN);
  if (result == -EINVAL) result = io_uring_queue_init(kRingEntries, &loop->ring_, 0);
  if (result < 0) {
    loop->ring_.ring_fd = -1;
    return ErrnoError(-result, "setting up io_uring, which kernel.io_uring_disabled or seccomp may forbid");
  }
  return loop;
}

Loop::~Loop() {
  if (ring_.ring_fd >= 0) io_uring_queue_exit(&ring_);
}

io_uring_sqe* Loop::NextEntry() {
  for (;;) {
    if (io_uring_sqe* entry = io_uring_get_sqe(&ring_)) return entry;
    const int result = io_uring_submit(&ring_);
    if (result < 0 && result != -EINTR && result != -EAGAIN) Die(MessageOf(ErrnoError(-result, "io_uring")));
  }
}

void Loop::Cancel(OnResult& on_result) {
  io_uring_sqe* entry = NextEntry();
  io_uring_prep_cancel(entry, &on_result, 0);
  io_uring_sqe_set_data(entry, nullptr);
}

void Loop::Turn() {
  if (has_work()) {
    Poll();
  } else if (naps_left_ > 0 && requests_ == 0) {
    --naps_left_;
    Handle(SubmitAndWait(kResultsThatEndNap, kNapTime));
  } else if (!Spin()) {
    Handle(SubmitAndWait());
  }
}

// We are faster than a client, so left alone we would take its requests one by one, and each would cost both
// sides a wake-up and a packet. One that keeps many under way does better if we nap and then take several.
// We never nap on a request, whose answer would only be late.
void Loop::NoteBurst() { naps_left_ = kNapsAfterBurst; }

// A client that has to wake us pays more for that than for its request, so we look for work a moment longer
// before we sleep. Where that is in vain, as on an idle or crowded machine, we soon all but stop.
bool Loop::Spin() {
  if (waits_before_spin_ > 0) {
    --waits_before_spin_;
    return false;
  }
  for (const Instant end = Now() + kSpinTime; Now() < end;) {
    if (!Poll()) continue;
    spin_penalty_ -= std::min(spin_penalty_, 1U);
    return true;
  }
  waits_before_spin_ = spin_penalty_;
  spin_penalty_ = std::min(spin_penalty_ * 2 + 2, kMaxSpinPenalty);
  return has_work() && Poll();
}

bool Loop::Poll() { return Handle(io_uring_submit_and_get_events(&ring_)); }

int Loop::SubmitAndWait() {
  if (timers_.empty()) return io_uring_submit_and_wait(&ring_, 1);
  return SubmitAndWait(1, timers_.begin()->first - Now());
}

int Loop::SubmitAndWait(unsigned results, Duration timeout) {
  const int64_t nanoseconds = std::max<int64_t>(timeout.count(), 0);
  __kernel_timespec limit{.tv_sec = nanoseconds / 1'000'000'000, .tv_nsec = nanoseconds % 1'000'000'000};
  io_uring_cqe* first = nullptr;
  return io_uring_submit_and_wait_timeout(&ring_, &first, results, &limit, nullptr);
}

// Takes the result of entering the kernel.
bool Loop::Handle(int entered) {
  if (entered < 0 && entered != -EINTR && entered != -ETIME && entered != -EAGAIN && entered != -EBUSY) {
    Die(MessageOf(ErrnoError(-entered, "io_uring")));
  }
  const bool busy = has_work() || io_uring_cq_ready(&ring_) > 0;
  HandleResults();
  FireTimers();
  RunTasks();
  while (!disposed_.empty()) std::exchange(disposed_, {});
  return busy;
}

void Loop::HandleResults() {
  for (unsigned ready = io_uring_cq_ready(&ring_); ready > 0; --ready) {
    const io_uring_cqe completion = ring_.cq.cqes[*ring_.cq.khead & ring_.cq.ring_mask];
    io_uring_cq_advance(&ring_, 1);
    if (auto* on_result = static_cast<OnResult*>(io_uring_cqe_get_data(&completion))) {
      --operations_;
      (*on_result)(completion.res);
    }
  }
}

void Loop::FireTimers() {
  if (timers_.empty()) return;
  const Instant now = Now();
  while (!timers_.empty() && timers_.begin()->first <= now) {
    Timer* timer = timers_.begin()->second;
    timer->Stop();
    timer->fire_();
  }
}

// A task that these schedule runs in the next turn, so that none can keep the sockets waiting.
void Loop::RunTasks() {
  running_tasks_.swap(tasks_);
  for (Task* task : running_tasks_) {
    if (task == nullptr) continue;
    task->scheduled_ = false;
    task->run_();
  }
  running_tasks_.clear();
}

Task::~Task() {
  if (!scheduled_) return;
  std::erase(loop_.tasks_, this);
  std::replace(loop_.running_tasks_.begin(), loop_.running_tasks_.end(), this, static_cast<Task*>(nullptr));
}

void Timer::Start(Duration delay) {
  Stop();
  place_ = loop_.timers_.emplace(Now() + delay, this);
}

void Timer::Stop() {
  if (place_) loop_.timers_.erase(*place_);
  place_.reset();
}

struct ReadWatch::Poll {
  OnResult on_result;
  // Keeps this alive while the kernel knows its address.
  std::shared_ptr<Poll> armed;
  bool wanted = true;
};

ReadWatch::ReadWatch(Loop& loop, int fd, std::function<void()> on_readable)
    : loop_(loop), fd_(fd), poll_(std::make_shared<Poll>()) {
  poll_->on_result = [&loop, poll = poll_.get(), on_readable = std::move(on_readable)](int /*result*/) {
    loop.Dispose(std::move(poll->armed));
    if (poll->wanted) on_readable();
  };
}

ReadWatch::~ReadWatch() {
  poll_->wanted = false;
  if (poll_->armed) loop_.Cancel(poll_->on_result);
}

void ReadWatch::Arm() {
  poll_->armed = poll_;
  loop_.Submit(poll_->on_result, [&](io_uring_sqe* entry) { io_uring_prep_poll_add(entry, fd_, POLLIN); });
}

}  // namespace tutti::blockd
