#pragma once

#include <string_view>

#include "tutti/v1/system.pb.h"

namespace tutti::core {

// Collects the results of `tutti doctor`'s checks.
class Findings {
 public:
  Findings() { diagnosis_.set_healthy(true); }

  void Pass(std::string_view subject, std::string_view message) {
    Add(v1::Finding::PASS, subject, message, {});
  }
  void Warning(std::string_view subject, std::string_view message, std::string_view cure = {}) {
    Add(v1::Finding::WARNING, subject, message, cure);
  }
  // Something is stuck, missing or leaked. The checks run again a few times before one is believed, so
  // work that is just in passing need not be excluded with care.
  void Problem(std::string_view subject, std::string_view message, std::string_view cure = {}) {
    Add(v1::Finding::PROBLEM, subject, message, cure);
  }

  const v1::Diagnosis& diagnosis() const { return diagnosis_; }

 private:
  void Add(v1::Finding::Severity severity, std::string_view subject, std::string_view message,
           std::string_view cure);

  v1::Diagnosis diagnosis_;
};

}  // namespace tutti::core
