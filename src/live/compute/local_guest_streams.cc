#include "live/compute/local_guest_streams.h"

#include <sys/socket.h>

#include "cloud/compute/ports.h"
#include "cloud/compute/screen_link.h"
#include "cloud/compute/vm_spec.h"
#include "cloud/core/cloud.h"

namespace tutti::live {
namespace {

constexpr int kDialThreads = 32;
constexpr size_t kMostWaitingDials = 256;
// Short, as a new attempt finds a guest that has just come up sooner than TCP's own back-off does.
constexpr Duration kDialTimeout = 1s;
constexpr int kIdleReadsPerCheck = 20;

struct TunnelEnd {
  int64_t network;
  IpAddress address;
};

StatusOr<v1::Vm> GetRunningVm(core::Reader& reader, std::string_view project, std::string_view name) {
  ASSIGN_OR_RETURN(auto vm, reader.Get<v1::Vm>(project, name, v1::EDITOR));
  RETURN_IF_ERROR(compute::CheckGuestRuns(vm));
  return vm;
}

StatusOr<TunnelEnd> FindTunnelEnd(core::Reader& reader, const v1::TunnelVmRequest& request) {
  ASSIGN_OR_RETURN(const v1::Vm vm, GetRunningVm(reader, request.project(), request.name()));
  if (request.port() < 1 || request.port() > UINT16_MAX) {
    return InvalidArgument("port is {}; it must be from 1 to {}", request.port(), UINT16_MAX);
  }
  ASSIGN_OR_RETURN(const std::vector<compute::PortOnNetwork> ports, compute::LoadPorts(reader, vm));
  if (ports.empty())
    return FailedPrecondition("vm {} has no port; add one, or use its console", request.name());
  for (const auto& [port, network] : ports) {
    if (!network.spec().bridge().empty()) continue;
    const v1::PortSpec& spec = port.spec();
    ASSIGN_OR_RETURN(
        const IpAddress address,
        IpAddress::Parse(spec.ipv4_address().empty() ? spec.ipv6_address() : spec.ipv4_address()));
    return TunnelEnd{network.metadata().number(), address};
  }
  return FailedPrecondition(
      "vm {} is on an external network; connect straight to the address that `tutti vm list` shows",
      request.name());
}

compute::GuestStreams::Opened AsConnection(StatusOr<Fd> socket) {
  RETURN_IF_ERROR(socket);
  return std::make_shared<compute::GuestConnection>(*std::move(socket));
}

// The record may be a moment behind a guest that has just ended.
StatusOr<Fd> UnlessGuestIsGone(StatusOr<Fd> socket, const v1::Vm& vm) {
  return socket.ok() ? std::move(socket)
                     : Unavailable("vm {} does not answer; try again", vm.metadata().name());
}

}  // namespace

LocalGuestStreams::LocalGuestStreams(qemu::Hypervisor& hypervisor, net::GuestAccess& networks)
    : hypervisor_(hypervisor), networks_(networks), dialers_("dial", kDialThreads) {}

compute::GuestStreams::Opened LocalGuestStreams::OpenConsole(core::Reader& reader,
                                                             const v1::ConsoleVmRequest& request) {
  ASSIGN_OR_RETURN(const v1::Vm vm, GetRunningVm(reader, request.project(), request.name()));
  const std::string& id = vm.metadata().uid();
  const std::lock_guard lock(mutex_);
  ASSIGN_OR_RETURN(auto console, AsConnection(UnlessGuestIsGone(hypervisor_.OpenConsole(id), vm)));
  std::erase_if(consoles_, [](const auto& entry) { return entry.second.expired(); });
  if (const auto earlier = std::exchange(consoles_[id], console).lock()) {
    earlier->replaced = true;
    shutdown(earlier->socket.get(), SHUT_RDWR);
  }
  return console;
}

void LocalGuestStreams::OpenTunnel(core::Reader& reader, const v1::TunnelVmRequest& request,
                                   std::function<void(Opened)> done) {
  const StatusOr<TunnelEnd> end = FindTunnelEnd(reader, request);
  if (!end.ok()) return done(end.status());
  if (dialers_.backlog() > kMostWaitingDials) return done(Unavailable("too many tunnels are being opened"));
  dialers_.Post([this, end = *end, port = static_cast<uint16_t>(request.port()), done = std::move(done)] {
    done(AsConnection(networks_.Dial(end.network, end.address, port, kDialTimeout)));
  });
}

StatusOr<compute::LogSource> LocalGuestStreams::OpenLog(core::Reader& reader,
                                                        const v1::ReadVmLogRequest& request) {
  ASSIGN_OR_RETURN(const auto vm, reader.Get<v1::Vm>(request.project(), request.name()));
  if (compute::HasOutsideOperator(vm)) return compute::CheckGuestRuns(vm);
  if (request.tail_bytes() < 0)
    return InvalidArgument("tail_bytes is {}; it cannot be negative", request.tail_bytes());
  return [this, &cloud = reader.cloud(), key = core::KeyOf(vm), id = vm.metadata().uid(),
          offset = -request.tail_bytes(), idle_reads = 0]() mutable -> StatusOr<std::string> {
    ASSIGN_OR_RETURN(qemu::LogPiece piece, hypervisor_.ReadLog(id, offset));
    offset = piece.next_offset;
    if (piece.data.empty() && ++idle_reads % kIdleReadsPerCheck == 0) {
      ASSIGN_OR_RETURN(const auto present, core::Reader(cloud, core::Caller::System()).Find<v1::Vm>(key));
      if (!present || present->metadata().uid() != id) return NotFound("vm {} has been deleted", key.name);
    }
    return std::move(piece.data);
  };
}

StatusOr<Fd> LocalGuestStreams::OpenScreen(core::Reader& reader, std::string_view ticket) {
  ASSIGN_OR_RETURN(const v1::Vm vm, compute::VmOfScreenTicket(reader, ticket));
  RETURN_IF_ERROR(compute::CheckGuestRuns(vm));
  return UnlessGuestIsGone(hypervisor_.OpenScreen(vm.metadata().uid()), vm);
}

}  // namespace tutti::live
