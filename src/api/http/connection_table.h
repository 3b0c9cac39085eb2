// Bounds the number of connections without letting one client shut the others out.
//
// A full table makes room instead of refusing. The client with the most connections pays first, with the
// one that has kept the server waiting longest; it loses one that is doing work only while it holds more
// than the newcomer would. Thread-safe.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <optional>
#include <string>

namespace tutti::http {

class ConnectionTable {
 public:
  using Id = uint64_t;

  explicit ConnectionTable(size_t capacity) : capacity_(capacity) {}

  // Enters a connection as waiting, or returns nothing if there is no room to be made. `close` is called,
  // from a later Admit or CloseAll, when the connection has lost its place.
  std::optional<Id> Admit(const std::string& client, std::function<void()> close);

  // Says whether the server is waiting for the client to send or to read.
  void SetWaiting(Id id, bool waiting);

  void Remove(Id id);
  void CloseAll();

 private:
  struct Entry {
    std::string client;
    std::function<void()> close;
    uint64_t waiting_since = 0;  // A value of ticks_, or 0 if it is not waiting.
  };

  std::optional<Id> ChooseVictim(const std::string& newcomer) const;

  const size_t capacity_;
  std::mutex mutex_;
  std::map<Id, Entry> entries_;  // Guarded by mutex_.
  uint64_t ticks_ = 0;           // Guarded by mutex_.
};

}  // namespace tutti::http
