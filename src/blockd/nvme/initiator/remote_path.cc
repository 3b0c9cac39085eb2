#include "blockd/nvme/initiator/remote_path.h"

#include "base/log.h"

namespace tutti::blockd::nvme {
namespace {

constexpr Duration kShortestPause = 100ms;
constexpr Duration kLongestPause = 2s;

}  // namespace

RemotePath::RemotePath(Loop& loop, std::function<void()> on_change, std::function<void()> on_room)
    : loop_(loop),
      on_change_(std::move(on_change)),
      on_room_(std::move(on_room)),
      reconnect_(loop, [this] { Connect(); }) {}

void RemotePath::Configure(const PathSpec& spec) {
  if (spec == spec_) return;
  spec_ = spec;
  association_.reset();
  live_ = false;
  history_.problem = OkStatus();
  pause_ = {};
  reconnect_.Start({});
  on_change_();
}

void RemotePath::Connect() {
  association_ = std::make_shared<Association>(
      loop_, spec_,
      Association::Events{std::bind_front(&RemotePath::OnNamespaces, this), on_room_,
                          std::bind_front(&RemotePath::OnFailure, this)});
  association_->Start();
}

void RemotePath::OnNamespaces(NamespaceList namespaces) {
  namespaces_ = std::move(namespaces);
  if (!std::exchange(live_, true)) {
    LogInfo("connected to {} at {}", spec_.subsystem_nqn, spec_.address.ToString());
    ++history_.connects;
    history_.problem = OkStatus();
    pause_ = {};
  }
  on_change_();
}

void RemotePath::OnFailure(const Status& why) {
  const Status problem = Annotate(why, spec_.address.ToString());
  if (problem != history_.problem)
    LogWarning("no connection to {} at {}", spec_.subsystem_nqn, MessageOf(problem));
  if (absl::IsDataLoss(why)) ++history_.digest_errors;
  history_.problem = history_.last_problem = problem;
  live_ = false;
  loop_.Dispose(std::move(association_));
  pause_ = std::clamp(pause_ * 2, kShortestPause, kLongestPause);
  reconnect_.Start(pause_);
  on_change_();
}

void RemotePath::NoteDigestError() {
  ++history_.digest_errors;
  history_.last_problem = DataLoss("{}: data digest error", spec_.address.ToString());
  on_change_();
}

}  // namespace tutti::blockd::nvme
