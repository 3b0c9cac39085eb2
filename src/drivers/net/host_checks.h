// What `tutti doctor` says about the host's fitness for networks. Nothing here changes the host.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "drivers/net/driver.h"
#include "drivers/net/nft.h"
#include "drivers/net/settings.h"

namespace tutti::net {

std::vector<Check> CheckHostForNetworks(const Settings& settings);

// The tables that refuse forwarded traffic by default and make no exception for `links`, a device's name or a
// pattern such as "tt*". A packet must pass every table, so no rule of ours can make up for them.
std::vector<Check> FindForwardingBlockers(const std::vector<nft::ListedTable>& tables,
                                          const std::string& links);
// The same for the output of iptables-legacy-save, whose rules nft does not show.
std::vector<Check> FindLegacyForwardingBlockers(std::string_view saved, const std::string& links);

}  // namespace tutti::net
