#include "daemon/etcd_part.h"

#include <unistd.h>

#include "base/strings.h"
#include "daemon/settings/values.h"
#include "live/etcd/managed_names.h"
#include "live/etcd/report.h"

namespace tutti::daemon {
namespace {

// The member must be where the other hosts reach this one, as one certificate serves both.
StatusOr<IpAddress> ChooseMemberAddress(const Path& peer_address_file, const std::string& given) {
  const StatusOr<OwnAddress> known = OwnAddress::Parse(Trim(ReadFile(peer_address_file).value_or("")), 0);
  if (given.empty()) {
    if (known.ok()) return known->ip;
    return InvalidArgument(
        "--address is missing; give the IP address at which the other hosts will reach this one");
  }
  ASSIGN_OR_RETURN(const IpAddress address, Annotate(IpAddress::Parse(given), "--address"));
  if (address.IsUnspecified()) return InvalidArgument("--address must be one of this host's, not {}", given);
  if (!known.ok() || known->ip == address) return address;
  return InvalidArgument("the daemon's --peer-address is {}; leave --address out, or change that",
                         known->ip.ToString());
}

}  // namespace

void EtcdPart::DeclareFlags(Flags& flags) {
  flags.Add("etcd-port", port_,
            "The port for a new member of etcd on this host. It also takes the next one.");
}

void EtcdPart::Use(const StoreChoice& choice, const StartedStore& records) {
  choice_ = &choice;
  records_ = &records;
}

Status EtcdPart::Wire(Wiring& wiring) {
  if (port_ < 1 || port_ > 65534) return InvalidArgument("--etcd-port must be from 1 to 65534");
  if (store::EtcdStore* const store = records_->etcd()) {
    keeper_.emplace(wiring.data_dir, OwnPlan(wiring, wiring.fleet.address()), store->client(),
                    std::bind_front(RememberEtcd, wiring.data_dir));
    keeper_->AnswerOn(wiring.peers);
    membership_.emplace(wiring.cloud, wiring.peers, store->client());
    wiring.reconcilers.AddCheck(
        [this, &fleet = wiring.fleet](core::Reader& /*reader*/, core::Findings& findings) {
          // Doctor asks every host, and one answer is enough.
          if (fleet.is_leader()) live::JudgeEtcd(Describe(), findings);
          return OkStatus();
        });
  }
  api::AddAdminMethods(
      wiring.methods, changes_,
      {.describe = [this] { return Describe(); },
       .init = [this, &wiring](const std::string& address) { return BeginMove(wiring, address); },
       .add =
           [this](const std::string& host) {
             return ChangeMembers([&](auto& members) { return members.Add(host); });
           },
       .remove =
           [this](const std::string& host) {
             return ChangeMembers([&](auto& members) { return members.Remove(host); });
           },
       .replace =
           [this](const std::string& host, const std::string& successor) {
             return ChangeMembers([&](auto& members) { return members.Replace(host, successor); });
           }});
  return OkStatus();
}

Status EtcdPart::Start(Wiring& /*wiring*/) {
  if (keeper_) keeper_->Start();
  return OkStatus();
}

void EtcdPart::Stop() {
  if (membership_) membership_->Cancel();
  changes_.Stop();
  restart_timer_.Cancel();
  if (keeper_) keeper_->Stop();
}

v1::Etcd EtcdPart::Describe() const {
  if (store::EtcdStore* const store = records_->etcd()) return live::DescribeEtcd(store->settings());
  v1::Etcd none;
  none.set_store("sqlite");
  none.set_moving(moving_);
  none.set_move_failure(Printable(records_->move_failure));
  return none;
}

etcd::MemberPlan EtcdPart::OwnPlan(const Wiring& wiring, const std::string& address) const {
  etcd::MemberPlan plan;
  plan.set_name(live::MemberNameOf(wiring.cloud.host_name()));
  plan.set_address(address);
  plan.set_port(static_cast<uint32_t>(port_));
  return plan;
}

Status EtcdPart::BeginMove(Wiring& wiring, const std::string& given_address) {
  if (records_->etcd() != nullptr)
    return AlreadyExists("the records are in etcd already; see `tutti admin etcd status`");
  if (moving_) return OkStatus();
  if (!choice_->given_url().empty() || choice_->has_own_credentials()) {
    return FailedPrecondition(
        "the daemon's settings would not fit the new etcd; restart it without --store, --etcd-ca and "
        "--etcd-certificate first");
  }
  const Path peer_address_file = wiring.data_dir / "peer-address";
  ASSIGN_OR_RETURN(const IpAddress address, ChooseMemberAddress(peer_address_file, given_address));
  etcd::MemberPlan plan = OwnPlan(wiring, address.ToString());
  plan.set_moving(true);
  const etcd::LocalMember member(wiring.data_dir);
  RETURN_IF_ERROR(member.CheckRoomFor(plan));
  if (!PathExists(peer_address_file))
    RETURN_IF_ERROR(WriteFileAtomically(peer_address_file, plan.address() + "\n"));
  RETURN_IF_ERROR(member.SavePlan(plan));
  moving_ = true;
  // Nothing writes between two runs, so the copy is made there. The pause lets the reply leave.
  restart_timer_ = wiring.loop.After(200ms, [] { kill(getpid(), kRestartSignal); });
  return OkStatus();
}

Status EtcdPart::ChangeMembers(const std::function<Status(live::Membership&)>& change) {
  if (membership_) return change(*membership_);
  return FailedPrecondition("the records are in SQLite; begin with `tutti admin etcd init`");
}

}  // namespace tutti::daemon
