#include "cloud/network/machines.h"

#include <algorithm>
#include <set>

#include "base/strings.h"
#include "cloud/core/managed.h"
#include "cloud/core/timestamps.h"
#include "cloud/network/edge.h"
#include "cloud/network/networks.h"

namespace tutti::network {
namespace {

constexpr const char* kMachineClaim = "port.machine";
constexpr size_t kLongestBootScript = size_t{64} * 1024;
constexpr int kMostBootFiles = 8;
constexpr int kMostPortChanges = 4;
constexpr Duration kLongestWaitForBootRequest = 30min;

Status PrepareMachineIdentity(v1::PhysicalMachine& machine) {
  if (!machine.mac_address().empty()) {
    if (!machine.uuid().empty())
      return InvalidArgument("spec.machine has a MAC and a UUID; give one of them");
    ASSIGN_OR_RETURN(const MacAddress mac, ParseCardMac(machine.mac_address(), "spec.machine.mac_address"));
    machine.set_mac_address(mac.ToString());
  }
  if (machine.uuid().empty()) return OkStatus();
  const std::string digits = ToLower(ReplaceAll(Trim(machine.uuid()), "-", ""));
  if (digits.size() != 32 || !HexDecode(digits))
    return InvalidArgument("spec.machine.uuid {} is not a UUID", Quote(machine.uuid()));
  machine.set_uuid(fmt::format("{}-{}-{}-{}-{}", digits.substr(0, 8), digits.substr(8, 4),
                               digits.substr(12, 4), digits.substr(16, 4), digits.substr(20)));
  return OkStatus();
}

// iPXE knows a script only by its very first bytes, and takes a carriage return as part of a command.
Status PrepareBoot(v1::PhysicalMachine& machine) {
  if (machine.boot_script().size() > kLongestBootScript)
    return InvalidArgument("spec.machine.boot_script is longer than {} bytes", kLongestBootScript);
  ASSIGN_OR_RETURN(*machine.mutable_boot_script(),
                   Annotate(DecodeText(machine.boot_script()), "spec.machine.boot_script"));
  if (!machine.boot_script().empty() && !machine.boot_script().starts_with("#!ipxe"))
    return InvalidArgument("spec.machine.boot_script must start with #!ipxe");
  if (machine.boot_files_size() > kMostBootFiles)
    return InvalidArgument("spec.machine.boot_files has more than {} entries", kMostBootFiles);
  std::set<std::string> names = {"", ".", "..", "boot.ipxe", "undionly.kpxe", "snponly.efi"};
  for (const std::string& file : machine.boot_files()) {
    if (file.starts_with('/') && names.insert(file.substr(file.rfind('/') + 1)).second) continue;
    return InvalidArgument("spec.machine.boot_files {} must be a full path, with a base name of its own",
                           Quote(file));
  }
  return OkStatus();
}

// The wire is shared with other networks, whose addresses a machine must not be allowed.
Status CheckSharedAddresses(const core::Change<v1::Port>& change, const v1::Network& network) {
  ASSIGN_OR_RETURN(const Cidr own, Cidr::Parse(network.spec().ipv4_cidr()));
  for (const std::string& text : change.after.spec().allowed_addresses()) {
    ASSIGN_OR_RETURN(const Cidr range, Cidr::Parse(text));
    if (!own.Contains(range))
      return InvalidArgument("a physical machine's allowed addresses must be within {}", own.ToString());
    if (change.before == nullptr || std::ranges::count(change.before->spec().allowed_addresses(), text) == 0)
      RETURN_IF_ERROR(change.txn.caller().RequireAdministrator("allow a physical machine more addresses"));
  }
  return OkStatus();
}

// What the machine is known by on the wire. Blank for a vacant place.
const std::string& WireNameOf(const v1::PhysicalMachine& machine) {
  return machine.mac_address().empty() ? machine.uuid() : machine.mac_address();
}

// One round of PlaceMachines.
class MachinePlacer {
 public:
  MachinePlacer(core::Transaction& txn, const core::Resource& owner, const v1::Network& network)
      : txn_(txn), owner_(owner), network_(network) {}

  Status Place(int position, Machine machine) {
    RETURN_IF_ERROR(PrepareMachineIdentity(machine.identity));
    RETURN_IF_ERROR(PrepareBoot(machine.identity));
    const core::Key key = MachinePortKey(owner_.metadata(), position);
    // The place stays vacant until the machine has left its last one. So two machines can swap.
    ASSIGN_OR_RETURN(const std::optional<core::Key> holder,
                     txn_.FindClaim(kMachineClaim, WireNameOf(machine.identity)));
    if (holder && *holder != key) {
      machine.identity.Clear();
      settled_ = false;
    }
    ASSIGN_OR_RETURN(const std::optional<core::Resource> stored, txn_.Load(key));
    if (!stored) return MayChange() ? CreatePort(key, position, machine) : OkStatus();
    if (stored->deleting()) {
      settled_ = false;
      return OkStatus();
    }
    ASSIGN_OR_RETURN(const v1::Port port, txn_.GetWithSecrets<v1::Port>(key));
    const std::string name = ToLower(machine.dns_name.empty() ? key.name : machine.dns_name);
    if (port.spec().dns_name() == name && core::Equal(port.spec().machine(), machine.identity)) {
      settled_ &= core::IsReady(port);
      return OkStatus();
    }
    const auto assign = [&](v1::Port& edited) {
      edited.mutable_spec()->set_dns_name(name);
      *edited.mutable_spec()->mutable_machine() = machine.identity;
      return OkStatus();
    };
    return MayChange() ? txn_.Update<v1::Port>(key, assign).status() : OkStatus();
  }

  Status RemoveFrom(int first_unwanted) {
    std::set<core::Key> wanted;
    for (int position = 0; position < first_unwanted; ++position)
      wanted.insert(MachinePortKey(owner_.metadata(), position));
    ASSIGN_OR_RETURN(const std::vector<core::Key> children, txn_.ChildKeys(owner_.key()));
    for (const core::Key& child : children) {
      if (child.kind != "port" || wanted.contains(child)) continue;
      settled_ = false;
      ASSIGN_OR_RETURN(const v1::Port port, txn_.Get<v1::Port>(child));
      if (!core::IsDeleting(port) && MayChange()) RETURN_IF_ERROR(txn_.Delete(child));
    }
    return OkStatus();
  }

  bool settled() const { return settled_; }

 private:
  bool MayChange() {
    settled_ = false;
    return changes_++ < kMostPortChanges;
  }

  Status CreatePort(const core::Key& key, int position, const Machine& machine) {
    // The last user of the network may have left its leases off.
    if (position == 0) RETURN_IF_ERROR(SetLeases(txn_, core::KeyOf(network_), true));
    ASSIGN_OR_RETURN(const IpAddress address, MachineAddress(network_, position));
    v1::Port port;
    port.mutable_metadata()->set_project(key.project);
    port.mutable_metadata()->set_name(key.name);
    core::MarkManaged(*port.mutable_metadata());
    v1::PortSpec& spec = *port.mutable_spec();
    spec.set_network(ReferenceFrom(key.project, core::KeyOf(network_)));
    spec.set_ipv4_address(address.ToString());
    spec.set_dns_name(machine.dns_name);
    *spec.mutable_machine() = machine.identity;
    return txn_.Create(port, {.owner = owner_.key()}).status();
  }

  core::Transaction& txn_;
  const core::Resource& owner_;
  const v1::Network& network_;
  int changes_ = 0;
  bool settled_ = true;
};

}  // namespace

StatusOr<IpAddress> MachineAddress(const v1::Network& network, int position) {
  ASSIGN_OR_RETURN(const Cidr range, Cidr::Parse(network.spec().ipv4_cidr()));
  ASSIGN_OR_RETURN(const IpAddress gateway, IpAddress::Parse(network.spec().ipv4_gateway()));
  const UsableAddresses usable(range);
  if (position >= usable.count - 1) {
    return ResourceExhausted("{} has addresses for only {} machines; use a network with a larger range",
                             core::KeyOf(network).ToString(), usable.count - 1);
  }
  const IpAddress address = usable.first.Plus(position);
  return address < gateway ? address : address.Plus(1);
}

core::Key MachinePortKey(const v1::Metadata& owner, int position) {
  return core::KeyFor<v1::Port>(owner.project(), core::ChildName(owner, fmt::format("port{}", position + 1)));
}

StatusOr<bool> PlaceMachines(core::Transaction& txn, const core::Key& owner, const v1::Network& network,
                             const std::vector<Machine>& machines) {
  return txn.AsSystem([&]() -> StatusOr<bool> {
    ASSIGN_OR_RETURN(const core::Resource parent, txn.GetAny(owner));
    MachinePlacer placer(txn, parent, network);
    const int count = static_cast<int>(machines.size());
    RETURN_IF_ERROR(placer.RemoveFrom(count));
    for (int position = 0; position < count; ++position)
      RETURN_IF_ERROR(placer.Place(position, machines[position]));
    return placer.settled();
  });
}

StatusOr<v1::Network> SetLeases(core::Transaction& txn, const core::Key& network, bool on) {
  return txn.Update<v1::Network>(network, [&](v1::Network& edited) {
    edited.mutable_spec()->set_dhcp_off(!on);
    return OkStatus();
  });
}

bool AwaitsBootRequest(const v1::Port& port, Time now) {
  const Time changed = core::FromTimestamp(port.metadata().update_time());
  return !WireNameOf(port.spec().machine()).empty() && now < changed + kLongestWaitForBootRequest &&
         core::FromTimestamp(port.status().boot_request_time()) < changed;
}

Status PrepareMachinePort(core::Change<v1::Port>& change, const v1::Network& network) {
  v1::PortSpec& spec = *change.after.mutable_spec();
  if (!network.spec().provisioning())
    return InvalidArgument("spec.machine needs a provisioning network, and {} is none", spec.network());
  if (!spec.has_machine() && change.before == nullptr) {
    return InvalidArgument(
        "{} is a provisioning network, which takes only physical machines; set spec.machine",
        core::KeyOf(network).ToString());
  }
  if (change.before == nullptr && !spec.mac_address().empty())
    return InvalidArgument("a physical machine's MAC goes in spec.machine.mac_address");
  if (!spec.security_groups().empty() || spec.rate_limit() != 0) {
    return InvalidArgument(
        "a physical machine's traffic does not all pass through us, so it can have no security groups or "
        "rate limit");
  }
  RETURN_IF_ERROR(CheckSharedAddresses(change, network));
  RETURN_IF_ERROR(PrepareMachineIdentity(*spec.mutable_machine()));
  spec.set_mac_address(spec.machine().mac_address());
  return PrepareBoot(*spec.mutable_machine());
}

std::optional<core::Index> MachineClaim(const v1::Port& port) {
  const std::string& name = WireNameOf(port.spec().machine());
  if (name.empty()) return std::nullopt;
  return core::Index{kMachineClaim, name,
                     AlreadyExists("the machine {} has a port on a provisioning network already", name)};
}

}  // namespace tutti::network
