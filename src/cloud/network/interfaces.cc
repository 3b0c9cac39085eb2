#include "cloud/network/interfaces.h"

#include "base/crypto.h"
#include "base/strings.h"
#include "cloud/core/operations.h"
#include "cloud/core/timestamps.h"
#include "cloud/network/networks.h"

namespace tutti::network {
namespace {

std::string InterfaceSuffix(const core::Key& network) {
  return "-" + HexEncode(Sha256(network.Path())).substr(0, 8);
}

StatusOr<std::optional<v1::Port>> FindPortOn(core::Reader& reader, const Segment& segment,
                                             const std::string& name) {
  ASSIGN_OR_RETURN(std::optional<v1::Port> port, reader.Find<v1::Port>(segment.project, name));
  if (port && NetworkKeyOf(*port) != segment.network) port.reset();
  return port;
}

StatusOr<std::string> NameForNewPort(core::Reader& reader, const Segment& segment, const std::string& name) {
  ASSIGN_OR_RETURN(const std::optional<v1::Port> same, FindInterface(reader, segment, name));
  if (same) {
    return AlreadyExists("the interface {} of {} {}", name, segment.network.ToString(),
                         core::IsDeleting(*same) ? "is still being released" : "already exists");
  }
  ASSIGN_OR_RETURN(const std::optional<v1::Port> other, reader.Find<v1::Port>(segment.project, name));
  if (!other) return name;
  const std::string longer = name + InterfaceSuffix(segment.network);
  if (core::CheckName(longer, "").ok()) return longer;
  return AlreadyExists("another network has an interface {}; only a shorter name can be used twice", name);
}

}  // namespace

Segment Segment::Of(std::string_view project, std::string_view network) {
  std::string own(project.empty() ? core::kDefaultProject : project);
  return {own, core::ReferencedKey<v1::Network>(own, network)};
}

StatusOr<std::vector<v1::Port>> InterfacesOf(core::Reader& reader, const Segment& segment) {
  if (reader.caller().RoleIn(segment.project) < v1::VIEWER) return std::vector<v1::Port>();
  ASSIGN_OR_RETURN(std::vector<v1::Port> ports, reader.Holders<v1::Port>(segment.network));
  std::erase_if(ports, [&](const v1::Port& port) { return port.metadata().project() != segment.project; });
  return ports;
}

StatusOr<std::string> InterfaceName(core::Reader& reader, const v1::Port& port) {
  const Segment segment{port.metadata().project(), NetworkKeyOf(port)};
  const std::string& name = port.metadata().name();
  const std::string suffix = InterfaceSuffix(segment.network);
  if (!name.ends_with(suffix)) return name;
  const std::string shorter = name.substr(0, name.size() - suffix.size());
  // A port may have been made under the shorter name since.
  ASSIGN_OR_RETURN(const std::optional<v1::Port> namesake, FindPortOn(reader, segment, shorter));
  return namesake ? name : shorter;
}

StatusOr<std::optional<v1::Port>> FindInterface(core::Reader& reader, const Segment& segment,
                                                const std::string& name) {
  RETURN_IF_ERROR(core::CheckName(name, "the interface's name"));
  ASSIGN_OR_RETURN(std::optional<v1::Port> port, FindPortOn(reader, segment, name));
  if (port) return port;
  return FindPortOn(reader, segment, name + InterfaceSuffix(segment.network));
}

StatusOr<v1::Port> ReserveInterface(core::Transaction& txn, const Segment& segment, v1::Port port,
                                    const core::CreateOptions& options) {
  RETURN_IF_ERROR(txn.caller().Require(v1::EDITOR, segment.project));
  ASSIGN_OR_RETURN(const auto network, txn.Get<v1::Network>(segment.network));
  v1::Metadata& metadata = *port.mutable_metadata();
  if (port.spec().dns_name().empty()) port.mutable_spec()->set_dns_name(metadata.name());
  port.mutable_spec()->set_network(segment.network.project + "/" + segment.network.name);
  metadata.set_project(segment.project);
  ASSIGN_OR_RETURN(*metadata.mutable_name(), NameForNewPort(txn, segment, metadata.name()));
  if (network.status().host().empty()) {
    // As for the network itself, this takes an administrator.
    (*metadata.mutable_annotations())[std::string(core::kOperatorAnnotation)] = "external";
  }
  return txn.Create(port, options);
}

Status ReleaseInterface(core::Transaction& txn, const Segment& segment, const std::string& name) {
  RETURN_IF_ERROR(txn.caller().Require(v1::EDITOR, segment.project));
  ASSIGN_OR_RETURN(const std::optional<v1::Port> port, FindInterface(txn, segment, name));
  if (!port) return NotFound("{} has no interface {}", segment.network.ToString(), name);
  return txn.Delete(core::KeyOf(*port)).status();
}

std::optional<v1::Port> FirstBusyInterface(const std::vector<v1::Port>& ports) {
  const auto start = [](const v1::Port& port) {
    return core::FromTimestamp(port.status().operation().start_time());
  };
  std::optional<v1::Port> first;
  for (const v1::Port& port : ports) {
    const bool busy = core::IsUnsteady(port.status().phase()) && !port.status().operation().has_end_time();
    if (busy && (!first || start(port) < start(*first))) first = port;
  }
  return first;
}

Status CancelInterface(core::Transaction& txn, const v1::Port& port) {
  const core::Key key = core::KeyOf(port);
  RETURN_IF_ERROR(core::CancelOperation(txn, key));
  ASSIGN_OR_RETURN(const std::vector<core::Key> users, txn.HolderKeys(key));
  if (port.status().phase() != v1::CREATING || !users.empty()) return OkStatus();
  return txn.Delete(key).status();
}

}  // namespace tutti::network
