#include "daemon/fleet_part.h"

#include "api/native/host_methods.h"
#include "base/log.h"
#include "base/sockets.h"
#include "base/strings.h"
#include "cloud/hosts/assignment.h"
#include "cloud/hosts/invitations.h"
#include "daemon/settings/values.h"
#include "live/fleet/joining.h"
#include "live/fleet/lease_keeper.h"
#include "live/fleet/peer_protocol.h"

namespace tutti::daemon {
namespace {

StatusOr<IpAddress> OwnAddressTowards(const std::string& host) {
  const StatusOr<IpAddress> other = IpAddress::Parse(host == "localhost" ? "127.0.0.1" : host);
  if (other.ok()) return SourceAddressFor(*other);
  return InvalidArgument(
      "--peer-address is missing; give the IP address at which the other hosts reach this one");
}

}  // namespace

struct FleetPart::Running {
  Running(core::Cloud& cloud, EventLoop& loop, std::string address)
      : keeper(cloud, std::move(address)), peers(cloud, loop) {}

  live::LeaseKeeper keeper;
  live::PeerNetwork peers;
  ThreadPool renewer{"host-tls", 1};
  EventLoop::Handle renewal_timer;
};

FleetPart::FleetPart(ComputePart& compute) : compute_(compute) {}
FleetPart::~FleetPart() = default;

void FleetPart::DeclareFlags(Flags& flags) {
  flags.Add("join", join_token_, "A token of `tutti host invite`: makes this a host of that cloud.");
  flags.Add(
      "peer-address", peer_address_,
      "IP or IP:PORT at which the other hosts reach this one. It is remembered. By default, the address "
      "on the way to them, and port 20181.");
}

Status FleetPart::Prepare(const Path& data_dir, const std::string& host_name) {
  const Path file = data_dir / "peer-address";
  std::string wanted = peer_address_.empty() ? std::string(Trim(ReadFile(file).value_or(""))) : peer_address_;
  std::optional<records::JoinToken> token;
  if (!join_token_.empty()) {
    ASSIGN_OR_RETURN(token, Annotate(hosts::ParseJoinToken(join_token_), "--join"));
  }
  if (wanted.empty() && token) {
    ASSIGN_OR_RETURN(const Endpoint inviter, Endpoint::Parse(token->peer()));
    ASSIGN_OR_RETURN(const IpAddress own, Annotate(OwnAddressTowards(inviter.host), "--join"));
    wanted = own.IsLoopback() ? Endpoint{own.ToString(), 0}.ToString() : own.ToString();
  }
  if (wanted.empty()) return OkStatus();
  ASSIGN_OR_RETURN(const OwnAddress chosen,
                   Annotate(OwnAddress::Parse(wanted, live::kPeerPort), "--peer-address"));
  address_ = chosen.ip;
  port_ = chosen.port;
  if (token) RETURN_IF_ERROR(Annotate(live::Join(data_dir, *token, host_name, *address_), "--join"));
  return WriteFileAtomically(file, wanted + "\n");
}

Status FleetPart::Open(core::Cloud& cloud, EventLoop& loop, bool shared, const std::string& store_host) {
  if (shared && !address_) {
    ASSIGN_OR_RETURN(address_, OwnAddressTowards(store_host));
    // Only daemons of this machine can be meant, and they cannot all have one port.
    port_ = address_->IsLoopback() ? 0 : live::kPeerPort;
  }
  running_ = std::make_unique<Running>(cloud, loop, shared ? address_->ToString() : "");
  return OkStatus();
}

hosts::Fleet& FleetPart::fleet() { return running_->keeper; }
hosts::Peers& FleetPart::peers() { return running_->peers; }

Status FleetPart::Wire(Wiring& wiring) {
  peers().Answer(hosts::kPingCall, [](const std::string& /*nothing*/) { return std::string(); });
  fleet().AddRescuer(hosts::ClearLostHosts(wiring.cloud));
  live::AnswerJoiningHosts(running_->peers, wiring.cloud, wiring.data_dir);
  api::AddHostMethods(wiring.methods, [this, data_dir = wiring.data_dir]() -> StatusOr<records::JoinToken> {
    if (fleet().is_shared()) return live::DrawJoinToken(data_dir, {fleet().address(), port_});
    return FailedPrecondition(
        "this cloud's records are in SQLite, which hosts cannot share; move them with `tutti admin etcd "
        "init`");
  });
  return OkStatus();
}

Status FleetPart::RenewCertificate(const Path& data_dir) {
  ASSIGN_OR_RETURN(
      const tls::IdentityFiles own,
      tls::EnsureHostIdentity(data_dir / "tls", {fleet().address(), "127.0.0.1"}, SystemClock().Now()));
  ASSIGN_OR_RETURN(const std::string authority, ReadFile(data_dir / "tls/ca.crt"));
  ASSIGN_OR_RETURN(tls::Context context, tls::MakeContext(authority, &own));
  running_->peers.UseContext(std::move(context));
  return OkStatus();
}

Status FleetPart::Listen(Wiring& wiring) {
  RETURN_IF_ERROR(RenewCertificate(wiring.data_dir));
  ASSIGN_OR_RETURN(port_, Annotate(running_->peers.Listen(*address_, port_), "--peer-address"));
  running_->renewal_timer = wiring.loop.Every(24h, [this, data_dir = wiring.data_dir] {
    running_->renewer.Post(
        [this, data_dir] { LogIfError(RenewCertificate(data_dir), "renewing the host's certificate"); });
  });
  LogInfo("serving the other hosts on {}", Endpoint{fleet().address(), port_}.ToString());
  return OkStatus();
}

Status FleetPart::Start(Wiring& wiring) {
  hosts::Registration registration = compute_.Offer();
  if (fleet().is_shared()) {
    RETURN_IF_ERROR(Listen(wiring));
    registration.address = fleet().address();
    registration.peer_port = port_;
  }
  RETURN_IF_ERROR(running_->keeper.Enlist());
  RETURN_IF_ERROR(wiring.cloud.Commit(core::Caller::System(), [&](core::Transaction& txn) {
    return hosts::RegisterThisHost(txn, registration);
  }));
  running_->keeper.Start();
  return OkStatus();
}

void FleetPart::Stop() {
  if (!running_) return;
  running_->renewal_timer.Cancel();
  running_->renewer.Stop();
  running_->keeper.Stop();
  running_->peers.Stop();
}

}  // namespace tutti::daemon
