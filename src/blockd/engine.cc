#include "blockd/engine.h"

#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <unistd.h>

#include <random>

namespace tutti::blockd {
namespace {

// A lock or a port can come free at any time, and does just after a predecessor's death.
constexpr Duration kRetryInterval = 500ms;

std::string SerializeInOrder(const State& state) {
  std::string bytes;
  {
    google::protobuf::io::StringOutputStream stream(&bytes);
    google::protobuf::io::CodedOutputStream coded(&stream);
    coded.SetSerializationDeterministic(true);
    state.SerializeToCodedStream(&coded);
  }
  return bytes;
}

}  // namespace

Engine::Engine(Loop& loop, RevisionCallback on_revision)
    : on_revision_(std::move(on_revision)),
      revision_(uint64_t{std::random_device()()} << 30U),
      revise_(loop, [this] { Revise(); }),
      converge_(loop, [this] { Converge(); }),
      retry_(loop, [this] { Converge(); }),
      remotes_(loop, [this] { converge_.Schedule(); }),
      devices_(loop, remotes_),
      exports_(loop, devices_, [this] { revise_.Schedule(); }),
      target_(loop, devices_, [this] { revise_.Schedule(); }) {
  revise_.Schedule();
}

void Engine::Apply(const Config& config) {
  config_ = config;
  remotes_.Apply(config.remotes());
  Converge();
}

bool Engine::Converge() {
  if (!config_) return true;
  const bool drained = !devices_.draining();
  bool all_ready = devices_.Converge(config_->devices());
  all_ready &= exports_.Converge(config_->exports());
  all_ready &= target_.Converge(*config_);
  if (!all_ready) retry_.Start(kRetryInterval);
  revise_.Schedule();
  return drained && !devices_.draining();
}

State Engine::Describe(Detail detail) const {
  State state;
  state.set_configured(config_.has_value());
  state.set_pid(getpid());
  devices_.Report(detail, state);
  exports_.Report(detail, state);
  remotes_.Report(detail, state);
  target_.Report(detail, state);
  return state;
}

void Engine::Revise() {
  std::string state = SerializeInOrder(Describe(Detail::kWithoutCounters));
  if (state == revised_state_) return;
  revised_state_ = std::move(state);
  on_revision_(++revision_);
}

State Engine::Report() {
  Revise();
  State state = Describe(Detail::kWithCounters);
  state.set_revision(revision_);
  return state;
}

}  // namespace tutti::blockd
