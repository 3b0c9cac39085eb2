#include "base/event_loop.h"

#include <utility>  // Boost 1.74's Asio needs it first.
// clang-format off
#include <boost/asio/executor_work_guard.hpp>
#include <boost/asio/io_context.hpp>
#include <boost/asio/posix/stream_descriptor.hpp>
#include <boost/asio/post.hpp>
#include <boost/asio/steady_timer.hpp>
// clang-format on
#include <mutex>

#include "base/log.h"
#include "base/thread_pool.h"

namespace tutti {

namespace asio = boost::asio;

// The timer and the descriptor are used on the loop's thread only.
struct EventLoop::Handle::Wait : std::enable_shared_from_this<Wait> {
  Wait(asio::io_context& context, std::function<void()> callback)
      : context(context), timer(context), descriptor(context), callback(std::move(callback)) {}

  void Fire(bool again) {
    const std::lock_guard lock(mutex);
    // A copy, as the callback may cancel this wait.
    const std::function<void()> running = again ? callback : std::exchange(callback, nullptr);
    if (running) running();
  }

  void StartTimer(Duration delay, bool repeat) {
    timer.expires_after(delay);
    timer.async_wait([self = shared_from_this(), delay, repeat](const boost::system::error_code& /*error*/) {
      self->Fire(repeat);
      if (repeat && !self->closed) self->StartTimer(delay, repeat);
    });
  }

  void Close() {
    closed = true;
    timer.cancel();
    boost::system::error_code ignored;
    descriptor.close(ignored);
  }

  asio::io_context& context;
  asio::steady_timer timer;
  asio::posix::stream_descriptor descriptor;
  bool closed = false;
  std::recursive_mutex mutex;  // Guards the callback, and is held while it runs.
  std::function<void()> callback;
};

EventLoop::Handle& EventLoop::Handle::operator=(Handle&& other) noexcept {
  if (this != &other) {
    Cancel();
    wait_ = std::move(other.wait_);
  }
  return *this;
}

void EventLoop::Handle::Cancel() {
  const std::shared_ptr<Wait> wait = std::move(wait_);
  if (!wait) return;
  std::function<void()> dropped;
  {
    const std::lock_guard lock(wait->mutex);
    dropped.swap(wait->callback);
  }
  asio::post(wait->context, [wait] { wait->Close(); });
}

EventLoop::EventLoop() : context_(std::make_unique<asio::io_context>()) {
  thread_ = std::thread([this, busy = asio::make_work_guard(*context_)] {
    NameThisThread("loop");
    context_->run();
  });
}

EventLoop::~EventLoop() { Stop(); }

void EventLoop::Stop() {
  context_->stop();
  if (thread_.joinable()) thread_.join();
}

void EventLoop::Post(std::function<void()> callback) { asio::post(*context_, std::move(callback)); }

EventLoop::Handle EventLoop::After(Duration delay, std::function<void()> callback) {
  auto wait = std::make_shared<Handle::Wait>(*context_, std::move(callback));
  Post([wait, delay] { wait->StartTimer(delay, false); });
  return Handle(wait);
}

EventLoop::Handle EventLoop::Every(Duration period, std::function<void()> callback) {
  auto wait = std::make_shared<Handle::Wait>(*context_, std::move(callback));
  Post([wait, period] { wait->StartTimer(period, true); });
  return Handle(wait);
}

EventLoop::Handle EventLoop::WhenReadable(int fd, std::function<void()> callback) {
  return WhenReady(fd, false, std::move(callback));
}

EventLoop::Handle EventLoop::WhenWritable(int fd, std::function<void()> callback) {
  return WhenReady(fd, true, std::move(callback));
}

EventLoop::Handle EventLoop::WhenReady(int fd, bool writable, std::function<void()> callback) {
  StatusOr<Fd> copy = Duplicate(fd);
  if (!copy.ok()) {
    // Out of descriptors. The caller looks for itself a little later, and waits again.
    LogIfError(copy.status(), "waiting for a descriptor");
    return After(100ms, std::move(callback));
  }
  auto wait = std::make_shared<Handle::Wait>(*context_, std::move(callback));
  Post([wait, writable, owned = std::make_shared<Fd>(*std::move(copy))] {
    using Descriptor = asio::posix::stream_descriptor;
    boost::system::error_code error;
    wait->descriptor.assign(owned->get(), error);
    if (!error) owned->Release();
    wait->descriptor.async_wait(writable ? Descriptor::wait_write : Descriptor::wait_read,
                                [wait](const boost::system::error_code& /*error*/) {
                                  wait->Close();
                                  wait->Fire(false);
                                });
  });
  return Handle(wait);
}

}  // namespace tutti
