// What is measured: virtual machines and servers, seen alike.
#pragma once

#include <string>
#include <vector>

#include "cloud/core/reader.h"
#include "cloud/monitoring/catalogue.h"

namespace tutti::monitoring {

inline constexpr std::string_view kVmKind = "vm";
inline constexpr std::string_view kServerKind = "server";

struct Machine {
  core::Key key;
  std::string uid;   // Its samples go by this, so a new machine of the same name starts with none.
  std::string host;  // The one that measures it and keeps its samples.
  bool running = false;
};

// These see only what the caller may. A blank `kind` is a virtual machine.
StatusOr<Machine> GetMachine(core::Reader& reader, std::string_view kind, std::string_view project,
                             std::string_view name);
StatusOr<Machine> GetMachineByUid(core::Reader& reader, std::string_view uid);
// In order of their keys.
StatusOr<std::vector<Machine>> ListMachines(core::Reader& reader, const core::ListOptions& options);

// Refuses a metric that machines of this kind do not have.
Status CheckIsMeasured(const Metric& metric, std::string_view kind);

}  // namespace tutti::monitoring
