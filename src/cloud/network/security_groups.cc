#include "base/strings.h"
#include "cloud/network/kinds.h"

namespace tutti::network {
namespace {

// Each packet that opens or carries on a connection is compared with them in turn.
constexpr int kMostRules = 64;

Status PrepareSecurityRule(v1::SecurityRule& rule, const v1::SecurityGroup& group) {
  if (!v1::SecurityRule::Protocol_IsValid(rule.protocol()))
    return InvalidArgument("protocol must be ANY, TCP, UDP or ICMP");
  if (!rule.ports().empty()) {
    if (rule.protocol() != v1::SecurityRule::TCP && rule.protocol() != v1::SecurityRule::UDP) {
      return InvalidArgument("ports need the protocol TCP or UDP");
    }
    ASSIGN_OR_RETURN(const PortRange ports, PortRange::Parse(rule.ports()));
    rule.set_ports(ports.ToString());
  }
  if (std::ranges::count(std::array{!rule.cidr().empty(), !rule.group().empty(), rule.same_group()}, true) >
      1) {
    return InvalidArgument("a rule takes only one of cidr, group and same_group; make a rule for each");
  }
  if (!rule.cidr().empty()) {
    ASSIGN_OR_RETURN(const Cidr range, Cidr::ParseRangeOrAddress(Trim(rule.cidr())));
    rule.set_cidr(range.ToString());
  }
  if (!rule.group().empty() && core::ReferencedKey<v1::SecurityGroup>(group.metadata().project(),
                                                                      rule.group()) == core::KeyOf(group)) {
    rule.clear_group();
    rule.set_same_group(true);
  }
  return OkStatus();
}

Status PrepareSecurityRules(google::protobuf::RepeatedPtrField<v1::SecurityRule>& rules,
                            std::string_view field, const v1::SecurityGroup& group) {
  if (rules.size() > kMostRules)
    return InvalidArgument("{} has {} rules; the limit is {}", field, rules.size(), kMostRules);
  for (int i = 0; i < rules.size(); ++i) {
    RETURN_IF_ERROR(Annotate(PrepareSecurityRule(rules[i], group), fmt::format("{}[{}]", field, i)));
  }
  return OkStatus();
}

Status PrepareSecurityGroup(core::Change<v1::SecurityGroup>& change) {
  v1::SecurityGroupSpec& spec = *change.after.mutable_spec();
  RETURN_IF_ERROR(PrepareSecurityRules(*spec.mutable_ingress(), "spec.ingress", change.after));
  RETURN_IF_ERROR(PrepareSecurityRules(*spec.mutable_egress(), "spec.egress", change.after));
  if (spec.egress().empty() || spec.restrict_egress()) return OkStatus();
  if (change.before != nullptr && change.before->spec().restrict_egress()) {
    return InvalidArgument(
        "spec.restrict_egress cannot be turned off while spec.egress has rules; clear those too");
  }
  // It is a field of its own so that losing the last rule never opens everything.
  spec.set_restrict_egress(true);
  return OkStatus();
}

}  // namespace

core::KindRules<v1::SecurityGroup> SecurityGroupRules() {
  return {.reconciled = true, .prepare = PrepareSecurityGroup};
}

}  // namespace tutti::network
