#include "cloud/core/findings.h"

#include "base/strings.h"

namespace tutti::core {

void Findings::Add(v1::Finding::Severity severity, std::string_view subject, std::string_view message,
                   std::string_view cure) {
  v1::Finding& finding = *diagnosis_.add_findings();
  finding.set_severity(severity);
  finding.set_subject(Printable(subject));
  finding.set_message(Printable(message));
  finding.set_cure(Printable(cure));
  if (severity == v1::Finding::PROBLEM) diagnosis_.set_healthy(false);
}

}  // namespace tutti::core
