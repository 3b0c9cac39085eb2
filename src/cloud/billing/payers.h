// Who pays: every project there has been. The ledger knows projects by name, and a name can be used again, so
// bills go by the project's number.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cloud/core/reader.h"

namespace tutti::billing {

struct Payer {
  int64_t number = 0;
  std::string name;
  Time created;
  std::optional<Time> removed;
};

class Payers {
 public:
  static StatusOr<Payers> Load(core::Reader& reader);

  // Unchecked. The project that had the name at that time; null if none ever had it.
  const Payer* At(const std::string& name, Time time) const;

  // A caller sees the projects in which they have a role, and an administrator the deleted ones too.
  std::vector<Payer> VisibleTo(const core::Caller& caller) const;
  StatusOr<Payer> Named(const core::Caller& caller, std::string_view name) const;
  StatusOr<Payer> Numbered(const core::Caller& caller, int64_t number) const;

 private:
  // Oldest first.
  std::map<std::string, std::vector<Payer>, std::less<>> by_name_;
};

}  // namespace tutti::billing
