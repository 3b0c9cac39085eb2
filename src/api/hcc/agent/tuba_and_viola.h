// Tuba and Viola, passed on to the agent on the leader of the server that the metadata key tutti-server
// names.
#pragma once

#include "api/transport/method_table.h"
#include "cloud/agents/agents.h"

namespace tutti::api::hcc {

// The calls wait for the node on `waiters`.
void AddTubaAndViola(MethodTable& table, agent::Agents& agents, ThreadPool& waiters);

}  // namespace tutti::api::hcc
