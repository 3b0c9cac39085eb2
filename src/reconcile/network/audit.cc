#include "reconcile/network/reconcilers.h"

namespace tutti::reconcile {
namespace {

void ReportHostCheck(const net::Check& check, core::Findings& findings) {
  switch (check.result) {
    case net::Check::Result::kPass:
      return findings.Pass(check.subject, check.message);
    case net::Check::Result::kWarning:
      return findings.Warning(check.subject, check.message, check.cure);
    case net::Check::Result::kProblem:
      return findings.Problem(check.subject, check.message, check.cure);
  }
}

}  // namespace

Status AuditNetworks(NetworkWriter& writer, core::Reader& reader, core::Findings& findings) {
  for (const net::Check& check : writer.driver().CheckHost()) ReportHostCheck(check, findings);
  ASSIGN_OR_RETURN(std::set<net::NetworkId> unowned, writer.driver().ListNetworks());
  ASSIGN_OR_RETURN(const std::vector<v1::Network> networks, reader.ListAll<v1::Network>());
  for (const v1::Network& network : networks) {
    unowned.erase(network.metadata().number());
    if (!core::IsReady(network)) continue;
    const core::Key key = core::KeyOf(network);
    ASSIGN_OR_RETURN(const std::vector<std::string> missing, writer.FindMissing(reader, key));
    for (const std::string& what : missing) {
      findings.Problem(key.ToString(), what,
                       "the daemon repairs it at its next check, or when it is restarted");
    }
  }
  for (const net::NetworkId id : unowned) {
    findings.Problem(fmt::format("network number {}", id),
                     "the host has parts of it, but the store has no such network",
                     "it goes when the host is rebooted");
  }
  return OkStatus();
}

}  // namespace tutti::reconcile
