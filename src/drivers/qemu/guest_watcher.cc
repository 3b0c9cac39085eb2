#include "drivers/qemu/guest_watcher.h"

#include <sys/socket.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace tutti::qemu {
namespace {

// A power-off, a panic and a full disk all come with STOP. The reply to our greeting counts too, as events
// before it were not sent. Other events a guest can cause as often as it likes.
constexpr std::array<std::string_view, 4> kWakingWords = {R"("STOP")", R"("DEVICE_DELETED")",
                                                          R"("concluded")", R"("return")"};
constexpr size_t kLongestEvent = 4096;

}  // namespace

bool EventScanner::Wakes(std::string_view piece) {
  partial_line_ += piece;
  const bool wake = std::ranges::any_of(
      kWakingWords, [&](std::string_view word) { return partial_line_.find(word) != std::string::npos; });
  partial_line_.erase(0, partial_line_.rfind('\n') + 1);
  if (partial_line_.size() > kLongestEvent) partial_line_.clear();
  return wake;
}

std::shared_ptr<GuestWatcher> GuestWatcher::Start(EventLoop& loop, const Process& process, Fd events,
                                                  std::function<void()> on_change) {
  constexpr std::string_view kGreeting = "{\"execute\":\"qmp_capabilities\"}\n";
  // This fails only if the process has ended, which is reported below.
  send(events.get(), kGreeting.data(), kGreeting.size(), MSG_NOSIGNAL | MSG_DONTWAIT);
  auto watcher = std::make_shared<GuestWatcher>(loop, std::move(events), std::move(on_change));
  watcher->AwaitEvents();
  loop.WhenReadable(process.exit_fd(), [watcher] { watcher->Notify(); }).Detach();
  return watcher;
}

void GuestWatcher::Stop() {
  const std::lock_guard lock(mutex_);
  on_change_ = nullptr;
  shutdown(events_.get(), SHUT_RDWR);
}

void GuestWatcher::AwaitEvents() {
  loop_.WhenReadable(events_.get(), [self = shared_from_this()] { self->ReadEvents(); }).Detach();
}

void GuestWatcher::ReadEvents() {
  std::array<char, kLongestEvent> buffer;
  const ssize_t count = recv(events_.get(), buffer.data(), buffer.size(), MSG_DONTWAIT);
  if (count == 0 || (count < 0 && errno != EAGAIN && errno != EINTR)) return;
  if (count > 0 && scanner_.Wakes({buffer.data(), static_cast<size_t>(count)})) Notify();
  AwaitEvents();
}

void GuestWatcher::Notify() {
  const std::lock_guard lock(mutex_);
  if (on_change_) on_change_();
}

}  // namespace tutti::qemu
