#include "reconcile/framework/jobs.h"

namespace tutti::reconcile {

// Jobs mostly wait for a network or a child, so there may be many more than cores.
Jobs::Jobs(core::Changes& changes, std::function<void(const core::Key&)> wake)
    : changes_(changes), wake_(std::move(wake)), pool_("job", 32) {}

std::optional<StatusOr<std::string>> Jobs::Run(const core::Key& key, const std::string& name, Job job) {
  const std::lock_guard lock(mutex_);
  auto& named = entries_[key];
  std::shared_ptr<Entry>& entry = named[name];
  // One that was cancelled for an earlier operation has no result for this one.
  if (!entry || (entry->result && entry->cancel.cancelled())) {
    entry = std::make_shared<Entry>();
    pool_.Post([this, key, entry, job = std::move(job)] { Execute(key, entry, job); });
  }
  std::optional<StatusOr<std::string>> result = entry->result;
  if (result) named.erase(name);
  if (named.empty()) entries_.erase(key);
  return result;
}

void Jobs::Execute(const core::Key& key, const std::shared_ptr<Entry>& entry, const Job& job) {
  {
    const std::lock_guard lock(mutex_);
    if (entry->cancel.cancelled()) return;
    entry->started = true;
  }
  StatusOr<std::string> result =
      job({entry->cancel, [this, key](std::string_view stage, int64_t done, int64_t total) {
             changes_.SetProgress(key, stage, done, total);
           }});
  changes_.ClearProgress(key);
  {
    const std::lock_guard lock(mutex_);
    entry->result = std::move(result);
  }
  wake_(key);
}

bool Jobs::Cancel(const core::Key& key) {
  const std::lock_guard lock(mutex_);
  const auto found = entries_.find(key);
  if (found == entries_.end()) return true;
  std::erase_if(found->second, [](const auto& named) {
    named.second->cancel.Cancel();
    return named.second->result || !named.second->started;
  });
  if (!found->second.empty()) return false;
  entries_.erase(found);
  return true;
}

void Jobs::Stop() {
  {
    const std::lock_guard lock(mutex_);
    for (const auto& [key, named] : entries_) {
      for (const auto& [name, entry] : named) entry->cancel.Cancel();
    }
  }
  pool_.Stop();
}

}  // namespace tutti::reconcile
