// The one thread on which sockets, timers and process exits are waited for. Callbacks must not block.
#pragma once

#include <functional>
#include <memory>
#include <thread>

#include "base/clock.h"
#include "base/fd.h"

namespace boost::asio {
class io_context;
}

namespace tutti {

// Thread-safe. Handles may be used on any thread, and must go before the loop does.
class EventLoop {
 public:
  // Keeps a wait alive. Once its destructor or Cancel has returned the callback is not running (unless it
  // is the caller) and will not run, so do not call them while holding a lock that the callback takes.
  class Handle {
   public:
    struct Wait;

    Handle() = default;
    explicit Handle(std::shared_ptr<Wait> wait) : wait_(std::move(wait)) {}
    Handle(Handle&&) noexcept = default;
    Handle& operator=(Handle&& other) noexcept;
    ~Handle() { Cancel(); }

    void Cancel();
    // Lets the wait go on without a handle.
    void Detach() { wait_.reset(); }

   private:
    std::shared_ptr<Wait> wait_;
  };

  EventLoop();
  ~EventLoop();

  void Post(std::function<void()> callback);

  // Each calls back once. The descriptor is duplicated, so the caller may close its own.
  [[nodiscard]] Handle After(Duration delay, std::function<void()> callback);
  [[nodiscard]] Handle WhenReadable(int fd, std::function<void()> callback);
  [[nodiscard]] Handle WhenWritable(int fd, std::function<void()> callback);

  // Calls back again and again, until cancelled.
  [[nodiscard]] Handle Every(Duration period, std::function<void()> callback);

  // For code that uses Asio directly.
  boost::asio::io_context& context() { return *context_; }

  // Waits for the running callback; no other runs afterwards.
  void Stop();

 private:
  Handle WhenReady(int fd, bool writable, std::function<void()> callback);

  std::unique_ptr<boost::asio::io_context> context_;
  std::thread thread_;
};

}  // namespace tutti
