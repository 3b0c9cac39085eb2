#pragma once

#include <condition_variable>
#include <deque>
#include <functional>
#include <mutex>
#include <string>
#include <thread>
#include <vector>

namespace tutti {

// Runs blocking tasks in order of arrival on a bounded number of threads, which start as they are needed.
// Thread-safe.
class ThreadPool {
 public:
  ThreadPool(std::string name, size_t most_threads) : name_(std::move(name)), most_threads_(most_threads) {}
  ~ThreadPool() { Stop(); }

  // After Stop the task is dropped.
  void Post(std::function<void()> task);

  // The tasks that have not started, for callers that refuse work rather than queue it without end.
  size_t backlog() const;

  // Waits for the running tasks and drops the others.
  void Stop();

 private:
  void Work();

  const std::string name_;
  const size_t most_threads_;
  mutable std::mutex mutex_;  // Guards everything below.
  std::condition_variable wake_;
  std::deque<std::function<void()>> tasks_;
  std::vector<std::thread> threads_;
  size_t idle_ = 0;
  bool stopping_ = false;
};

// Names the calling thread for `top` and debuggers.
void NameThisThread(const std::string& name);

}  // namespace tutti
