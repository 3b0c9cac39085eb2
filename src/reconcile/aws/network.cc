#include "reconcile/aws/network.h"

#include <algorithm>
#include <array>

#include "base/strings.h"

namespace tutti::aws {
namespace {

constexpr char kOwnRange[] = "10.0.0.0/16";
// The note that has the internet gateway of a given VPC, or is blank if its subnets are private.
constexpr char kGivenGateway[] = "given-gateway";
// Every pod takes an address of its node's subnet, so they are as large as there is room for.
constexpr int kLargestSubnet = 20;
constexpr int kSmallestSubnet = 27;
constexpr size_t kDefaultZones = 3;
// EKS puts no control plane in these.
constexpr std::array<std::string_view, 3> kZonesWithoutEks = {"use1-az3", "usw1-az2", "cac1-az3"};

Journal::Find FinderOf(Site& site, const Ec2Type& type, const std::string& part) {
  return [&site, &type, part] {
    return site.ec2.List(type, {{"tag:tutti:part", site.TagsOf(part)["tutti:part"]}});
  };
}

StatusOr<std::string> EnsureInEc2(Site& site, const Ec2Type& type, const std::string& part,
                                  const Pairs& form) {
  return site.journal.Ensure(part, FinderOf(site, type, part),
                             [&] { return site.ec2.Create(type, form, site.TagsOf(part)); });
}

Status SetInEc2(Site& site, const std::string& setting, const std::string& action, const Pairs& form) {
  return site.journal.Once(setting, [&] { return site.ec2.Do(action, form); });
}

// `release` undoes what would hold the deletion up.
Status RemoveFromEc2(Site& site, const Ec2Type& type, const std::string& part,
                     const std::function<Status(const std::string&)>& release = {}) {
  return site.journal.Remove(part, FinderOf(site, type, part), [&](const std::string& id) {
    if (Status released = release ? release(id) : OkStatus(); !released.ok() && !absl::IsNotFound(released))
      return released;
    return site.ec2.Delete(type, id);
  });
}

StatusOr<std::string> ChooseZones(Site& site) {
  ASSIGN_OR_RETURN(const std::vector<Zone> offered, site.ec2.Zones());
  std::vector<std::string> usable;
  for (const Zone& zone : offered) {
    if (std::ranges::count(kZonesWithoutEks, zone.id) == 0) usable.push_back(zone.name);
  }
  std::ranges::sort(usable);
  for (const std::string& zone : site.spec.availability_zones()) {
    if (std::ranges::count(usable, zone) > 0) continue;
    return FailedPrecondition("EKS has no availability zone {} in {}; choose from {}", zone,
                              site.spec.region(), Join(usable, ", "));
  }
  if (!site.spec.availability_zones().empty()) return Join(site.spec.availability_zones(), " ");
  if (usable.size() < 2) return FailedPrecondition("{} has fewer than two zones for EKS", site.spec.region());
  usable.resize(std::min(usable.size(), kDefaultZones));
  return Join(usable, " ");
}

// The first `count` free ranges of one size; fewer if there is no room.
std::vector<std::string> FreeRanges(const std::vector<Cidr>& blocks, const std::vector<Cidr>& taken,
                                    int prefix, size_t count) {
  std::vector<std::string> free;
  for (const Cidr& block : blocks) {
    for (Cidr range(block.first(), prefix); block.Contains(range) && free.size() < count;
         range = Cidr(range.last().Plus(1), prefix)) {
      if (std::ranges::none_of(taken, [&](const Cidr& other) { return other.Overlaps(range); }))
        free.push_back(range.ToString());
    }
  }
  return free;
}

// The first of the largest `count` equal ranges that are free.
StatusOr<std::string> ChooseRange(Site& site, const std::string& vpc, size_t count) {
  ASSIGN_OR_RETURN(const std::vector<Cidr> blocks, site.ec2.RangesOfVpc(vpc));
  ASSIGN_OR_RETURN(const std::vector<Cidr> taken, site.ec2.RangesOfSubnets(vpc));
  for (int prefix = kLargestSubnet; prefix <= kSmallestSubnet; ++prefix) {
    const std::vector<std::string> free = FreeRanges(blocks, taken, prefix, count);
    if (free.size() == count) return free.front();
  }
  return FailedPrecondition("the VPC {} has no room for {} more subnets of /{}; add a range to it", vpc,
                            count, kSmallestSubnet);
}

// Returns its internet gateway, or a blank if the nodes can go out without one.
StatusOr<std::string> InspectGivenVpc(Site& site, size_t zones) {
  const std::string& vpc = site.spec.vpc_id();
  RETURN_IF_ERROR(ChooseRange(site, vpc, zones));
  if (const std::string& group = site.spec.security_group_id(); !group.empty()) {
    ASSIGN_OR_RETURN(const auto groups,
                     site.ec2.List(kSecurityGroup, {{"vpc-id", vpc}, {"group-id", group}}));
    if (groups.empty()) return FailedPrecondition("the VPC {} has no security group {}", vpc, group);
  }
  ASSIGN_OR_RETURN(const bool is_private, site.ec2.HasPrivateWayOut(vpc));
  if (is_private) return std::string();
  ASSIGN_OR_RETURN(const auto gateways, site.ec2.List(kGateway, {{"attachment.vpc-id", vpc}}));
  if (!gateways.empty()) return gateways.front();
  return FailedPrecondition(
      "nodes in the VPC {} could not reach EKS; attach an internet gateway to it, or give its main route "
      "table a default route",
      vpc);
}

struct Surround {
  std::string vpc;
  std::string gateway;  // Blank if the subnets are private.
};

StatusOr<Surround> EnsureVpc(Site& site, size_t zones) {
  Surround made{site.spec.vpc_id()};
  if (!made.vpc.empty()) {
    ASSIGN_OR_RETURN(made.gateway,
                     site.journal.Decide(kGivenGateway, [&] { return InspectGivenVpc(site, zones); }));
    return made;
  }
  ASSIGN_OR_RETURN(made.vpc, EnsureInEc2(site, kVpc, "vpc", {{"CidrBlock", kOwnRange}}));
  // Nodes register under these names.
  RETURN_IF_ERROR(SetInEc2(site, "host-names", "ModifyVpcAttribute",
                           {{"VpcId", made.vpc}, {"EnableDnsHostnames.Value", "true"}}));
  ASSIGN_OR_RETURN(made.gateway, EnsureInEc2(site, kGateway, "gateway", {}));
  RETURN_IF_ERROR(SetInEc2(site, "attachment", "AttachInternetGateway",
                           {{"VpcId", made.vpc}, {"InternetGatewayId", made.gateway}}));
  return made;
}

// `missing` counts this subnet and those that follow it.
StatusOr<std::string> EnsureSubnet(Site& site, const Surround& around, const std::string& zone,
                                   size_t missing) {
  const std::string part = "subnet/" + zone;
  if (std::string id = site.journal.IdOf(part); !id.empty()) return id;
  Pairs tags = site.TagsOf(part);
  // Where Kubernetes puts the load balancers of Services.
  tags[around.gateway.empty() ? "kubernetes.io/role/internal-elb" : "kubernetes.io/role/elb"] = "1";
  tags["kubernetes.io/cluster/" + EksNameOf(site.cluster)] = "shared";
  // A listing that lags gives a range that is taken. AWS refuses that, and the next attempt chooses again.
  return site.journal.Ensure(part, FinderOf(site, kSubnet, part), [&]() -> StatusOr<std::string> {
    const StatusOr<std::string> range = ChooseRange(site, around.vpc, missing);
    if (absl::IsUnavailable(range.status())) return Aborted("{}", MessageOf(range.status()));
    RETURN_IF_ERROR(range);
    return site.ec2.Create(kSubnet,
                           {{"VpcId", around.vpc}, {"AvailabilityZone", zone}, {"CidrBlock", *range}}, tags);
  });
}

Status MakePublic(Site& site, const Surround& around, const std::vector<std::string>& subnets) {
  ASSIGN_OR_RETURN(const std::string table,
                   EnsureInEc2(site, kRouteTable, "route-table", {{"VpcId", around.vpc}}));
  RETURN_IF_ERROR(SetInEc2(
      site, "route", "CreateRoute",
      {{"RouteTableId", table}, {"DestinationCidrBlock", "0.0.0.0/0"}, {"GatewayId", around.gateway}}));
  for (const std::string& subnet : subnets) {
    RETURN_IF_ERROR(SetInEc2(site, "routes/" + subnet, "AssociateRouteTable",
                             {{"RouteTableId", table}, {"SubnetId", subnet}}));
    RETURN_IF_ERROR(SetInEc2(site, "addresses/" + subnet, "ModifySubnetAttribute",
                             {{"SubnetId", subnet}, {"MapPublicIpOnLaunch.Value", "true"}}));
  }
  return OkStatus();
}

Status Disassociate(Site& site, const std::string& table) {
  ASSIGN_OR_RETURN(const std::vector<std::string> associations, site.ec2.AssociationsOf(table));
  for (const std::string& id : associations)
    RETURN_IF_ERROR(site.ec2.Do("DisassociateRouteTable", {{"AssociationId", id}}));
  return OkStatus();
}

}  // namespace

StatusOr<Network> EnsureNetwork(Site& site) {
  ASSIGN_OR_RETURN(const std::string chosen, site.journal.Decide("zones", [&] { return ChooseZones(site); }));
  const std::vector<std::string> zones = Words(chosen);
  ASSIGN_OR_RETURN(const Surround around, EnsureVpc(site, zones.size()));
  Network network{.security_group = site.spec.security_group_id()};
  for (size_t i = 0; i < zones.size(); ++i) {
    ASSIGN_OR_RETURN(std::string subnet, EnsureSubnet(site, around, zones[i], zones.size() - i));
    network.subnets.push_back(std::move(subnet));
  }
  if (!around.gateway.empty()) RETURN_IF_ERROR(MakePublic(site, around, network.subnets));
  if (network.security_group.empty()) {
    // It admits nothing: EKS adds a group of its own for the traffic within the cluster.
    ASSIGN_OR_RETURN(network.security_group, EnsureInEc2(site, kSecurityGroup, "security-group",
                                                         {{"VpcId", around.vpc},
                                                          {"GroupName", EksNameOf(site.cluster)},
                                                          {"GroupDescription", "Kubernetes control plane"}}));
  }
  return network;
}

Status RemoveNetwork(Site& site) {
  RETURN_IF_ERROR(RemoveFromEc2(site, kSecurityGroup, "security-group"));
  for (const std::string& zone : site.journal.PartsUnder("subnet/"))
    RETURN_IF_ERROR(RemoveFromEc2(site, kSubnet, "subnet/" + zone));
  RETURN_IF_ERROR(
      RemoveFromEc2(site, kRouteTable, "route-table", std::bind_front(Disassociate, std::ref(site))));
  RETURN_IF_ERROR(RemoveFromEc2(site, kGateway, "gateway", [&](const std::string& id) {
    return site.ec2.Do("DetachInternetGateway",
                       {{"InternetGatewayId", id}, {"VpcId", site.journal.IdOf("vpc")}});
  }));
  return RemoveFromEc2(site, kVpc, "vpc");
}

}  // namespace tutti::aws
