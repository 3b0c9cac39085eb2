// The data that our target returns for Identify and Get Log Page. Each `page` is 4096 zeros.
#pragma once

#include <set>
#include <vector>

#include "blockd/io/sockets.h"
#include "blockd/nvme/target/subsystem.h"

namespace tutti::blockd::nvme {

inline constexpr uint32_t kSpecificationVersion = 0x00010400;
// The most data that comes with a command, sparing a write the round trip of Ready to Transfer.
inline constexpr uint32_t kCapsuleDataBytes = 16384;

void DescribeController(const Controller& controller, std::span<uint8_t> page);
void DescribeNamespace(const Namespace& space, std::span<uint8_t> page);
void ListNamespaces(const Namespaces& namespaces, uint32_t after_nsid, std::span<uint8_t> page);
void ListIdentifiers(const NamespaceIds& ids, std::span<uint8_t> page);

std::vector<uint8_t> HealthLog(const Meter& meter);
std::vector<uint8_t> FirmwareLog();
std::vector<uint8_t> ChangedNamespacesLog(const std::set<uint32_t>& nsids);
// Says that each of the subsystems is to be found at `address`.
std::vector<uint8_t> DiscoveryLog(uint64_t generation, const std::vector<std::string>& nqns,
                                  const TcpAddress& address);

}  // namespace tutti::blockd::nvme
