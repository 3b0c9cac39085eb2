// Physical machines on a provisioning network.
//
// A port stands for a position, not for a machine: the first has the network's first free address for as long
// as its owner has any machine. So floating IPs and forwards stay with the leader when another takes over.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/address.h"
#include "cloud/core/transaction.h"
#include "tutti/v1/network.pb.h"

namespace tutti::network {

struct Machine {
  std::string dns_name;
  v1::PhysicalMachine identity;  // With its boot script.
};

// The address of a position, from 0: the usable addresses in order, without the router's.
// RESOURCE_EXHAUSTED if the range is too small.
StatusOr<IpAddress> MachineAddress(const v1::Network& network, int position);

// The port of a position, which may not exist.
core::Key MachinePortKey(const v1::Metadata& owner, int position);

// Brings the owner's ports nearer to `machines`, by as many changes as safely fit one transaction. True once
// they all match and are ready; until then commit it again whenever the owner is woken, and every second or
// so, as a MAC may still be leaving another network. The ports are managed, and go with the owner.
StatusOr<bool> PlaceMachines(core::Transaction& txn, const core::Key& owner, const v1::Network& network,
                             const std::vector<Machine>& machines);

// Starts or stops a provisioning network's leases and boot files.
StatusOr<v1::Network> SetLeases(core::Transaction& txn, const core::Key& network, bool on);

// Whether the port has lately got its machine, which has not asked for a boot file since.
bool AwaitsBootRequest(const v1::Port& port, Time now);

// For the rules of a port that has a machine, or is on a provisioning network.
Status PrepareMachinePort(core::Change<v1::Port>& change, const v1::Network& network);
// A machine is on one network at a time, or two DHCP servers would answer it.
std::optional<core::Index> MachineClaim(const v1::Port& port);

}  // namespace tutti::network
