#pragma once

#include <map>
#include <mutex>
#include <string>

#include "base/status.h"

namespace tutti::api::hcc {

// Keeps a project whose agents are silent from taking all the threads that wait for agents. Thread-safe.
class AgentCallLimit {
 public:
  static constexpr int kMostPerProject = 3;

  // The outcome of `Status call()`, or UNAVAILABLE at once if the project has its fill of calls in flight.
  template <class Body>
  Status Run(const std::string& project, const Body& call) {
    if (!Enter(project)) {
      return Unavailable("{} calls are already waiting for the servers of project {}; try again",
                         kMostPerProject, project);
    }
    Status outcome = call();
    Leave(project);
    return outcome;
  }

 private:
  bool Enter(const std::string& project) {
    const std::lock_guard lock(mutex_);
    int& count = in_flight_[project];
    if (count == kMostPerProject) return false;
    ++count;
    return true;
  }

  void Leave(const std::string& project) {
    const std::lock_guard lock(mutex_);
    if (--in_flight_[project] == 0) in_flight_.erase(project);
  }

  std::mutex mutex_;  // Guards in_flight_.
  std::map<std::string, int> in_flight_;
};

}  // namespace tutti::api::hcc
