#include "api/hcc/harp/service.h"

#include <algorithm>

#include "api/hcc/harp/methods.h"

namespace tutti::api::hcc {
namespace {

// ABORTED, with the cause, if the host could not follow.
StatusOr<bool> IsInEffect(core::Reader& reader, const Effect& effect) {
  for (const core::Key& key : effect.keys) {
    ASSIGN_OR_RETURN(const std::optional<core::Resource> resource, reader.Load(key));
    if (!resource) continue;
    const records::CommonStatus status = resource->status();
    if (resource->deleting() || core::IsUnsteady(status.phase())) return false;
    if (status.phase() == v1::FAILED) return Aborted("{}", status.reason());
  }
  return true;
}

// One call that waits. Its checks may run on several threads, and take turns.
class EffectWait {
 public:
  EffectWait(core::Cloud& cloud, Effect effect, uint64_t host_failure)
      : cloud_(cloud), effect_(std::move(effect)), host_failure_(host_failure) {}

  bool Concerns(const core::Key& key) const { return std::ranges::count(effect_.keys, key) > 0; }

  void Check(Call& call) {
    const std::lock_guard lock(mutex_);
    if (call.ended()) return;
    core::Reader reader(cloud_, core::Caller::System());
    const StatusOr<bool> done = IsInEffect(reader, effect_);
    if (absl::IsAborted(done.status())) {
      failure_ = WithCode(done.status(), host_failure_);
      // The answer then waits until they have gone, so that the caller can try again at once.
      if (effect_.created && Undo().ok()) return;
    } else if (!done.ok()) {
      failure_ = done.status();
    } else if (!*done) {
      return;
    }
    failure_.ok() ? call.ReplySerialized(effect_.reply) : call.Finish(failure_);
  }

 private:
  Status Undo() {
    return cloud_.Commit(core::Caller::System(), [&](core::Transaction& txn) -> Status {
      for (const core::Key& key : effect_.keys) RETURN_IF_ERROR(txn.Delete(key));
      return OkStatus();
    });
  }

  core::Cloud& cloud_;
  const Effect effect_;
  const uint64_t host_failure_;
  std::mutex mutex_;  // Guards failure_.
  Status failure_;
};

}  // namespace

void HarpService::ReplyOnceInEffect(core::Cloud& cloud, const std::shared_ptr<Call>& call,
                                    uint64_t host_failure, StatusOr<Effect> committed) {
  if (!committed.ok()) return call->Finish(committed.status());
  const auto wait = std::make_shared<EffectWait>(cloud, *std::move(committed), host_failure);
  auto subscription = cloud.changes().Subscribe([call, wait](const core::ChangeNotice& notice) {
    if (wait->Concerns(notice.key)) call->Post([call, wait] { wait->Check(*call); });
  });
  call->OnEnd([subscription = std::move(subscription)](const Status&) {});
  wait->Check(*call);
}

void AddHarpMethods(MethodTable& table, const network::Policy& policy) {
  HarpService harp(table, policy);
  AddSubnetMethods(harp);
  AddAdaptiveIpMethods(harp);
  AddForwardingMethods(harp);
}

}  // namespace tutti::api::hcc
