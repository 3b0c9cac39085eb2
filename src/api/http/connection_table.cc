#include "api/http/connection_table.h"

#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>

namespace tutti::http {

std::optional<ConnectionTable::Id> ConnectionTable::Admit(const std::string& client,
                                                          std::function<void()> close) {
  std::function<void()> close_victim;
  std::unique_lock lock(mutex_);
  if (entries_.size() >= capacity_) {
    const std::optional<Id> victim = ChooseVictim(client);
    if (!victim) return std::nullopt;
    close_victim = std::move(entries_.extract(*victim).mapped().close);
  }
  const Id id = ++ticks_;
  entries_.emplace(id, Entry{.client = client, .close = std::move(close), .waiting_since = id});
  lock.unlock();
  if (close_victim) close_victim();
  return id;
}

std::optional<ConnectionTable::Id> ConnectionTable::ChooseVictim(const std::string& newcomer) const {
  std::unordered_map<std::string_view, size_t> held;
  for (const auto& [id, entry] : entries_) ++held[entry.client];
  const size_t newcomers_share = held[newcomer];

  std::optional<Id> victim;
  std::tuple<size_t, bool, uint64_t> worst;
  for (const auto& [id, entry] : entries_) {
    const size_t share = held[entry.client];
    const bool waiting = entry.waiting_since != 0;
    if (share < (waiting ? newcomers_share : newcomers_share + 2)) continue;
    // Of those at work, the youngest has the least to lose.
    const std::tuple rank(share, waiting, waiting ? ticks_ - entry.waiting_since : id);
    if (!victim || rank > worst) {
      victim = id;
      worst = rank;
    }
  }
  return victim;
}

void ConnectionTable::SetWaiting(Id id, bool waiting) {
  const std::lock_guard lock(mutex_);
  if (auto found = entries_.find(id); found != entries_.end()) {
    found->second.waiting_since = waiting ? ++ticks_ : 0;
  }
}

void ConnectionTable::Remove(Id id) {
  const std::lock_guard lock(mutex_);
  entries_.erase(id);
}

void ConnectionTable::CloseAll() {
  std::unique_lock lock(mutex_);
  const std::map<Id, Entry> closing = std::exchange(entries_, {});
  lock.unlock();
  for (const auto& [id, entry] : closing) entry.close();
}

}  // namespace tutti::http
