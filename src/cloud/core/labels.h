// The part of the metadata that users write, and selecting by it.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "tutti/v1/common.pb.h"

namespace tutti::core {

// Checks the display name, labels and annotations against their limits.
Status CheckUserMetadata(const v1::Metadata& metadata);

// Copies those three.
void CopyUserMetadata(const v1::Metadata& from, v1::Metadata& to);

class Selector {
 public:
  // See ListRequest.label_selector. A blank one matches everything.
  static StatusOr<Selector> Parse(std::string_view text);
  bool Matches(const v1::Metadata& metadata) const;

 private:
  struct Term {
    std::string key;
    std::optional<std::string> value;
    bool negated = false;
  };

  std::vector<Term> terms_;
};

}  // namespace tutti::core
