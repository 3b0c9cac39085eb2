// How each kind of machine is measured.
#pragma once

#include "cloud/agents/agents.h"
#include "drivers/net/settings.h"
#include "live/monitoring/probe.h"

namespace tutti::live {

// From outside: QEMU's process, its disks and its taps. `guests` is the hypervisor's folder.
Probe VmProbe(Path guests, net::Settings networks);

// Asks tutti-guest on the leader.
Probe ServerProbe(agent::Agents& agents);

// What a Linux kernel has counted, on a server or on this host.
monitoring::Sample SampleOf(const guest::Counters& counters);

}  // namespace tutti::live
