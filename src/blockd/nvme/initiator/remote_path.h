// One way to a remote subsystem. It keeps an association, and makes a new one whenever that fails.
#pragma once

#include "blockd/nvme/initiator/association.h"

namespace tutti::blockd::nvme {

class RemotePath {
 public:
  struct History {
    // Why it is not live; OK also during the first attempt.
    Status problem;
    Status last_problem;
    uint64_t connects = 0;
    uint64_t digest_errors = 0;
  };

  // `on_change` is called when anything that can be read here changes, but for the meter.
  RemotePath(Loop& loop, std::function<void()> on_change, std::function<void()> on_room);

  // Connects afresh if the spec is not the one that it has.
  void Configure(const PathSpec& spec);
  void NoteDigestError();

  // Null unless commands can flow.
  Association* live() const { return live_ ? association_.get() : nullptr; }
  const NamespaceList& namespaces() const { return namespaces_; }
  const PathSpec& spec() const { return spec_; }
  const History& history() const { return history_; }
  Meter& meter() { return meter_; }

 private:
  void Connect();
  void OnNamespaces(NamespaceList namespaces);
  void OnFailure(const Status& why);

  Loop& loop_;
  std::function<void()> on_change_;
  std::function<void()> on_room_;
  PathSpec spec_;
  std::shared_ptr<Association> association_;
  bool live_ = false;
  NamespaceList namespaces_;
  History history_;
  Meter meter_;
  Duration pause_{};
  Timer reconnect_;
};

}  // namespace tutti::blockd::nvme
