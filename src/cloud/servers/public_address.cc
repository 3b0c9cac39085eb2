#include "cloud/servers/public_address.h"

#include <algorithm>

#include "cloud/network/floating_pool.h"
#include "cloud/network/machines.h"

namespace tutti::servers {
namespace {

core::Key LeaderPortKey(const v1::Server& server) { return network::MachinePortKey(server.metadata(), 0); }

}  // namespace

StatusOr<std::optional<v1::FloatingIp>> FindPublicAddress(core::Reader& reader, const v1::Server& server) {
  ASSIGN_OR_RETURN(std::vector<v1::FloatingIp> found, reader.Holders<v1::FloatingIp>(LeaderPortKey(server)));
  std::erase_if(found, core::IsDeleting<v1::FloatingIp>);
  if (found.empty()) return std::optional<v1::FloatingIp>();
  return std::optional(std::move(found.front()));
}

StatusOr<v1::FloatingIp> AddPublicAddress(core::Transaction& txn, const v1::Server& server,
                                          const IpAddress& address) {
  const std::string& name = server.metadata().name();
  if (core::IsDeleting(server)) return FailedPrecondition("server {} is being deleted", name);
  ASSIGN_OR_RETURN(const std::optional<core::Resource> port, txn.Load(LeaderPortKey(server)));
  if (!port) return FailedPrecondition("server {} has no place on its subnet yet; wait until it boots", name);
  ASSIGN_OR_RETURN(const std::optional<v1::FloatingIp> present, FindPublicAddress(txn, server));
  if (present) return AlreadyExists("server {} has a public address already; delete that first", name);
  ASSIGN_OR_RETURN(const bool free, network::IsFloatingAddressFree(txn, address));
  if (!free) return AlreadyExists("that public address is taken; choose an available one");

  v1::FloatingIp floating;
  floating.mutable_metadata()->set_project(server.metadata().project());
  floating.mutable_metadata()->set_name(core::ChildName(server.metadata(), "public"));
  floating.mutable_spec()->set_address(address.ToString());
  floating.mutable_spec()->set_port(port->metadata().name());
  floating.mutable_spec()->set_forwards_only(true);
  return txn.Create(floating, {.owner = core::KeyOf(server)});
}

StatusOr<std::optional<v1::FloatingIp>> RemovePublicAddress(core::Transaction& txn,
                                                            const v1::Server& server) {
  ASSIGN_OR_RETURN(std::optional<v1::FloatingIp> floating, FindPublicAddress(txn, server));
  if (floating) RETURN_IF_ERROR(txn.Delete(core::KeyOf(*floating)));
  return floating;
}

StatusOr<std::vector<v1::PortForward>> ForwardsOf(core::Reader& reader, const v1::Server& server) {
  ASSIGN_OR_RETURN(const std::optional<v1::FloatingIp> floating, FindPublicAddress(reader, server));
  if (!floating) return std::vector<v1::PortForward>();
  ASSIGN_OR_RETURN(std::vector<v1::PortForward> forwards,
                   reader.Holders<v1::PortForward>(core::KeyOf(*floating)));
  std::erase_if(forwards, core::IsDeleting<v1::PortForward>);
  std::ranges::sort(forwards, {},
                    [](const v1::PortForward& forward) { return forward.spec().external_port(); });
  return forwards;
}

StatusOr<v1::PortForward> AddForward(core::Transaction& txn, const v1::Server& server,
                                     v1::PortForward forward) {
  const std::string& name = server.metadata().name();
  ASSIGN_OR_RETURN(const std::optional<v1::FloatingIp> floating, FindPublicAddress(txn, server));
  if (!floating) return FailedPrecondition("server {} has no public address; give it one first", name);
  const int number = forward.spec().external_port();
  ASSIGN_OR_RETURN(const std::vector<v1::PortForward> others, ForwardsOf(txn, server));
  for (const v1::PortForward& other : others) {
    if (other.spec().external_port() == number)
      return AlreadyExists("port {} of server {} is forwarded already", number, name);
  }
  forward.mutable_metadata()->set_project(server.metadata().project());
  forward.mutable_metadata()->set_name(core::ChildName(server.metadata(), fmt::format("forward{}", number)));
  forward.mutable_spec()->set_port(LeaderPortKey(server).name);
  forward.mutable_spec()->set_floating_ip(floating->metadata().name());
  return txn.Create(forward);
}

StatusOr<std::vector<core::Key>> RemoveForwards(core::Transaction& txn, const v1::Server& server,
                                                int64_t external_port) {
  ASSIGN_OR_RETURN(const std::vector<v1::PortForward> forwards, ForwardsOf(txn, server));
  std::vector<core::Key> removed;
  for (const v1::PortForward& forward : forwards) {
    if (forward.spec().external_port() != external_port) continue;
    RETURN_IF_ERROR(txn.Delete(removed.emplace_back(core::KeyOf(forward))));
  }
  if (!removed.empty()) return removed;
  return FailedPrecondition("port {} of server {} is not forwarded", external_port, server.metadata().name());
}

}  // namespace tutti::servers
