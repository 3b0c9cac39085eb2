#include "api/hcc/flute/node_fields.h"

#include <numeric>

#include "api/hcc/errors.h"
#include "api/hcc/metadata.h"
#include "api/hcc/units.h"
#include "base/address.h"
#include "base/bmc_address.h"
#include "base/crypto.h"
#include "cloud/metal/nodes.h"

namespace tutti::api::hcc {
namespace {

constexpr const char* kPrefixAnnotation = "hcc/bmc-prefix";
constexpr const char* kBmcMacAnnotation = "hcc/bmc-mac";
constexpr const char* kRackAnnotation = "hcc/rack-number";
constexpr std::string_view kCleared = "-";

IpAddress MaskOf(int prefix) { return Cidr(*IpAddress::Parse("255.255.255.255"), prefix).first(); }

// The original's rack is the sum of the octets of the BMC's network, and its prefix length.
void DescribeBmcNetwork(const v1::Node& node, MsgType::Node& out) {
  const StatusOr<IpAddress> address = IpAddress::Parse(out.bmcip());
  const int64_t prefix = ParseInt(AnnotationOf(node.metadata(), kPrefixAnnotation)).value_or(-1);
  if (address.ok() && address->is_v4() && prefix >= 0 && prefix <= 32) {
    const Cidr network(*address, static_cast<int>(prefix));
    const std::span<const uint8_t> octets = network.first().bytes();
    out.set_bmcip_subnet_mask(MaskOf(network.prefix()).ToString());
    out.set_rack_number(std::accumulate(octets.begin(), octets.end(), network.prefix()));
  }
  if (const auto rack = ParseInt(AnnotationOf(node.metadata(), kRackAnnotation)))
    out.set_rack_number(static_cast<int32_t>(*rack));
}

// Takes "10.0.0.5/24" as the original does, and also every address that a node's spec takes.
Status ApplyBmcIp(std::string_view text, v1::Node& node) {
  text = Trim(text);
  const size_t slash = text.find('/');
  if (slash != text.npos && text.find("://") == text.npos) {
    const int64_t prefix = ParseInt(text.substr(slash + 1)).value_or(-1);
    if (prefix < 0 || prefix > 128 || (prefix > 32 && text.find('.') != text.npos)) {
      return InvalidArgument(
          "bmcIP is {}, and must be an address with its prefix length, such as 10.0.0.5/24", Quote(text));
    }
    (*node.mutable_metadata()->mutable_annotations())[kPrefixAnnotation] = std::to_string(prefix);
    text = text.substr(0, slash);
  }
  ASSIGN_OR_RETURN(const BmcAddress address, Annotate(BmcAddress::Parse(text), "bmcIP"));
  // A client that sends back what it was given does not mean to drop the protocol and the port.
  if (address.ToString() != BmcHostOf(node)) node.mutable_spec()->set_bmc(address.ToString());
  return OkStatus();
}

Status ApplyBmcFields(const MsgType::Node& fields, v1::Node& node) {
  auto& annotations = *node.mutable_metadata()->mutable_annotations();
  if (!fields.bmcip().empty()) RETURN_IF_ERROR(ApplyBmcIp(fields.bmcip(), node));
  if (!fields.bmcip_subnet_mask().empty()) {
    int prefix = 0;
    while (prefix <= 32 && MaskOf(prefix).ToString() != fields.bmcip_subnet_mask()) ++prefix;
    if (prefix > 32)
      return InvalidArgument("bmcIP_subnet_mask is {}, which is no netmask",
                             Quote(fields.bmcip_subnet_mask()));
    annotations[kPrefixAnnotation] = std::to_string(prefix);
  }
  if (!fields.bmc_mac_addr().empty()) {
    ASSIGN_OR_RETURN(const MacAddress mac,
                     Annotate(MacAddress::Parse(fields.bmc_mac_addr()), "bmc_mac_addr"));
    annotations[kBmcMacAnnotation] = mac.ToString();
  }
  if (fields.rack_number() != 0) annotations[kRackAnnotation] = std::to_string(fields.rack_number());
  if (!fields.ipmiuserid().empty()) node.mutable_spec()->set_bmc_user(fields.ipmiuserid());
  if (!fields.ipmiuserpassword().empty()) node.mutable_spec()->set_bmc_password(fields.ipmiuserpassword());
  return OkStatus();
}

Status ApplyFacts(const MsgType::Node& fields, v1::Node& node) {
  v1::NodeSpec& spec = *node.mutable_spec();
  if (!fields.pxe_mac_addr().empty()) spec.set_pxe_mac(fields.pxe_mac_addr());
  if (fields.cpu_cores() != 0) spec.set_cores(fields.cpu_cores());
  // The same number must not round a node's true size up.
  if (fields.memory() != 0 && fields.memory() != ToGiB(node.status().memory_bytes())) {
    ASSIGN_OR_RETURN(const int64_t bytes, FromGiB(fields.memory(), "memory"));
    spec.set_memory_bytes(bytes);
  }
  if (fields.nic_speed_mbps() == 0) return OkStatus();
  spec.set_nic_mbps(fields.nic_speed_mbps());
  if (std::ranges::count(metal::kNicSpeeds, spec.nic_mbps()) > 0) return OkStatus();
  return WithCode(InvalidArgument("nic_speed_mbps is {}, and must be one of {}", spec.nic_mbps(),
                                  fmt::join(metal::kNicSpeeds, ", ")),
                  kBmcFailure);
}

}  // namespace

std::string BmcHostOf(const v1::Node& node) {
  return BmcAddress::Parse(node.spec().bmc()).value_or(BmcAddress()).host;
}

MsgType::Node ToFluteNode(const v1::Node& node, const Groups& groups) {
  const v1::Metadata& metadata = node.metadata();
  const v1::NodeStatus& status = node.status();
  const int64_t group = groups.Id(node.spec().assigned_to());
  const std::string stated_mac = AnnotationOf(node.metadata(), kBmcMacAnnotation);
  MsgType::Node out;
  out.set_uuid(metadata.uid());
  out.set_nodename(ShownName(metadata));
  out.set_groupid(group != 0 ? group : kUnassigned);
  out.set_serveruuid(status.holder().server_uid());
  out.set_nodenum(status.holder().position() != 0 ? status.holder().position() : kUnassigned);
  out.set_nodeip(status.holder().address());
  out.set_active(status.has_holder() ? kNodeInUse : kNodeFree);
  out.set_bmc_mac_addr(stated_mac.empty() ? status.bmc().mac_address() : stated_mac);
  out.set_bmcip(BmcHostOf(node));
  DescribeBmcNetwork(node, out);
  out.set_pxe_mac_addr(status.pxe_mac());
  out.set_status("Unknown");
  if (status.bmc_error().empty() && status.power() != v1::Node::POWER_UNSPECIFIED) {
    out.set_status(status.power() == v1::Node::ON ? "On" : "Off");
  }
  out.set_cpu_cores(status.cores());
  out.set_memory(ToGiB(status.memory_bytes()));
  out.set_nic_speed_mbps(status.nic_mbps());
  out.set_description(node.spec().description());
  *out.mutable_created_at() = metadata.create_time();
  return out;
}

Status ApplyFluteFields(const MsgType::Node& fields, const Groups& groups, v1::Node& node) {
  if (fields.force_off())
    return InvalidArgument("force_off cannot be stored; use NodePowerControl with FORCE_OFF");
  if (!fields.ipmiuserpasswordencryptedbytes().empty()) {
    return InvalidArgument("ipmiUserPasswordEncryptedBytes is not supported; give ipmiUserPassword");
  }
  if (!fields.nodename().empty()) {
    node.mutable_metadata()->set_display_name(
        fields.nodename() == node.metadata().name() ? "" : fields.nodename());
  }
  if (!fields.description().empty()) node.mutable_spec()->set_description(fields.description());
  if (fields.groupid() == kUnassigned) {
    node.mutable_spec()->clear_assigned_to();
  } else if (fields.groupid() != 0) {
    ASSIGN_OR_RETURN(*node.mutable_spec()->mutable_assigned_to(),
                     WithCode(groups.Project(fields.groupid()), kFlute.bad_argument));
  }
  RETURN_IF_ERROR(ApplyBmcFields(fields, node));
  return ApplyFacts(fields, node);
}

bool NamesHolder(const MsgType::Node& fields) {
  return !fields.serveruuid().empty() || fields.nodenum() != 0 || !fields.nodeip().empty() ||
         fields.active() != 0;
}

StatusOr<std::optional<v1::NodeStatus::Holder>> HolderAfter(const MsgType::Node& fields,
                                                            const v1::Node& node) {
  if (fields.active() != 0 && fields.active() != kNodeInUse && fields.active() != kNodeFree) {
    return FailedPrecondition("active is {}, and must be 1 (in use) or 9 (free)", fields.active());
  }
  if (fields.nodenum() < kUnassigned)
    return InvalidArgument("nodeNum is {}; it counts from 1, and -1 is none", fields.nodenum());
  v1::NodeStatus::Holder holder =
      fields.active() == kNodeFree ? v1::NodeStatus::Holder() : node.status().holder();
  if (fields.serveruuid() == kCleared) {
    holder.clear_server_uid();
  } else if (!fields.serveruuid().empty()) {
    if (!IsUuid(fields.serveruuid()))
      return InvalidArgument("serverUUID is {}, which is no UUID", Quote(fields.serveruuid()));
    holder.set_server_uid(ToLower(fields.serveruuid()));
  }
  if (fields.nodeip() == kCleared) {
    holder.clear_address();
  } else if (!fields.nodeip().empty()) {
    ASSIGN_OR_RETURN(const IpAddress address, Annotate(IpAddress::Parse(fields.nodeip()), "nodeIP"));
    holder.set_address(address.ToString());
  }
  if (fields.nodenum() != 0) holder.set_position(std::max(fields.nodenum(), 0));

  const bool described = holder.ByteSizeLong() > 0;
  if (fields.active() == kNodeFree && described)
    return InvalidArgument("a free node (active 9) has no serverUUID, nodeNum or nodeIP");
  const bool was_bare = node.status().has_holder() && node.status().holder().ByteSizeLong() == 0;
  if (described || fields.active() == kNodeInUse || (was_bare && fields.active() == 0)) return holder;
  return std::nullopt;
}

StatusOr<std::string> FreeNodeName(core::Reader& reader, std::string_view wanted) {
  constexpr size_t kLongestStem = 54;
  std::string stem = NativeNameFrom(wanted, kLongestStem);
  if (stem.empty()) stem = "node";
  ASSIGN_OR_RETURN(const std::optional<v1::Node> namesake, reader.Find<v1::Node>(metal::NodeKey(stem)));
  return namesake ? fmt::format("{}-{}", stem, HexEncode(RandomBytes(4))) : stem;
}

}  // namespace tutti::api::hcc
