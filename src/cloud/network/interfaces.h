// Ports as the interfaces of a network: under names that are unique in the network, not in the project.
//
// An interface's port has the same name, unless a port on another network has taken it. Then it is that name
// with a suffix that is derived from the network, so nothing is stored to find it again.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cloud/core/transaction.h"
#include "tutti/v1/network.pb.h"

namespace tutti::network {

// A network as one project uses it.
struct Segment {
  // `network` is "name", or "project/name" for a shared one. A blank project is the default one.
  static Segment Of(std::string_view project, std::string_view network);

  std::string project;  // Of the ports.
  core::Key network;
};

// The ports that the caller may see, in order of name.
StatusOr<std::vector<v1::Port>> InterfacesOf(core::Reader& reader, const Segment& segment);

StatusOr<std::string> InterfaceName(core::Reader& reader, const v1::Port& port);

StatusOr<std::optional<v1::Port>> FindInterface(core::Reader& reader, const Segment& segment,
                                                const std::string& name);

// Creates `port`, whose name is the interface's. On an outside operator's network it is that operator's too.
StatusOr<v1::Port> ReserveInterface(core::Transaction& txn, const Segment& segment, v1::Port port,
                                    const core::CreateOptions& options = {});

Status ReleaseInterface(core::Transaction& txn, const Segment& segment, const std::string& name);

// The interface whose operation began first, of those that have one under way.
std::optional<v1::Port> FirstBusyInterface(const std::vector<v1::Port>& ports);

// Cancels an interface's operation. One that was being reserved is released, unless a machine has it.
Status CancelInterface(core::Transaction& txn, const v1::Port& port);

}  // namespace tutti::network
