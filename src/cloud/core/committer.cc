#include "cloud/core/committer.h"

#include "base/thread_pool.h"
#include "cloud/core/batch.h"

namespace tutti::core {
namespace {

constexpr int kMostCommitAttempts = 50;
constexpr size_t kMostRulesInBatch = 128;

}  // namespace

Committer::Committer(Cloud& cloud) : cloud_(cloud), thread_([this] { Work(); }) {}

void Committer::Submit(Request request) {
  std::unique_lock lock(mutex_);
  if (stopping_) {
    lock.unlock();
    return request.done(Unavailable("the daemon is stopping"));
  }
  queue_.push_back(std::move(request));
  wake_.notify_one();
}

void Committer::Stop() {
  {
    const std::lock_guard lock(mutex_);
    stopping_ = true;
    wake_.notify_one();
  }
  if (thread_.joinable()) thread_.join();
}

void Committer::Work() {
  NameThisThread("committer");
  std::deque<Request> taken;
  while (true) {
    {
      std::unique_lock lock(mutex_);
      wake_.wait(lock, [&] { return stopping_ || !queue_.empty() || !taken.empty(); });
      std::ranges::move(queue_, std::back_inserter(taken));
      queue_.clear();
    }
    if (taken.empty()) return;
    for (Status& result : CommitSome(taken)) {
      taken.front().done(std::move(result));
      taken.pop_front();
    }
  }
}

std::vector<Status> Committer::CommitSome(const std::deque<Request>& requests) {
  for (int attempt = 1;; ++attempt) {
    Batch batch(cloud_.store());
    std::vector<Status> results;
    for (const Request& request : requests) {
      Transaction txn(cloud_, request.caller, batch, request.options.request);
      Status result = request.rule(txn);
      if (result.ok() && !request.options.dry_run) {
        result = batch.Absorb(txn);
        // It runs again at the head of the next batch.
        if (!result.ok() && !batch.empty()) break;
      }
      results.push_back(std::move(result));
      if (results.size() == kMostRulesInBatch) break;
    }
    const Status committed = batch.Commit();
    if (committed.ok()) return results;
    // A refusal may rest on a write that has not happened, so it shares the batch's fate.
    if (!absl::IsAborted(committed) || attempt == kMostCommitAttempts) return {results.size(), committed};
  }
}

}  // namespace tutti::core
