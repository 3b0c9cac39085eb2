// Makes iSCSI targets real. Every call blocks and can be repeated, also after a crash in the middle of it.
// Calls that change one target must not overlap.
#pragma once

#include <functional>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/status.h"

namespace tutti::iscsi {

using TargetId = int64_t;

struct LunPlan {
  int number = 0;
  std::string path;        // A raw file.
  int64_t size_bytes = 0;  // A smaller file is grown.
};

struct TargetPlan {
  TargetId id = 0;
  int64_t network = 0;
  std::string iqn;
  std::string portal;  // An IPv4 address of the network's router.
  std::string chap_user;
  std::string chap_secret;
  std::vector<LunPlan> luns;
  std::set<std::string> initiators;
};

// What a running target offers.
struct Offer {
  bool operator==(const Offer&) const = default;

  std::set<int> luns;
  std::set<std::string> initiators;
};

class Driver {
 public:
  virtual ~Driver() = default;

  // Once it succeeds, no file but the plan's is open. `on_damage` is called later, on any thread, if the
  // target needs another Apply.
  virtual Status Apply(const TargetPlan& plan, std::function<void()> on_damage) = 0;
  virtual Status Remove(TargetId target) = 0;

  // Nothing if it is not running.
  virtual StatusOr<std::optional<Offer>> Inspect(TargetId target) = 0;
  // The targets of which the host has any part.
  virtual StatusOr<std::set<TargetId>> ListTargets() = 0;
  // FAILED_PRECONDITION names what to install.
  virtual Status CheckPrograms() = 0;
};

}  // namespace tutti::iscsi
