#pragma once

#include <string>
#include <string_view>

#include "base/files.h"

namespace tutti::core {

// Protects secrets at rest and signs links, with keys derived from one master key. Thread-safe.
class Sealer {
 public:
  explicit Sealer(std::string_view master_key);

  // `context` says where the value belongs, so that a sealed value cannot be moved to another place.
  std::string Seal(std::string_view secret, std::string_view context) const;
  StatusOr<std::string> Unseal(std::string_view sealed, std::string_view context) const;

  // A 32-byte authentication code.
  std::string Sign(std::string_view text) const;

 private:
  std::string sealing_key_;
  std::string signing_key_;
};

}  // namespace tutti::core
