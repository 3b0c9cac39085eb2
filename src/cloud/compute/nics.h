// Machines whose cards are named by network and interface, and whose volumes are the user's own. An interface
// that does not exist is reserved for the machine, and goes when the machine no longer has it.
#pragma once

#include <string>
#include <vector>

#include "cloud/core/transaction.h"
#include "tutti/v1/compute.pb.h"

namespace tutti::compute {

struct Nic {
  std::string network;    // "name", or "project/name".
  std::string interface;  // Blank: the machine's name and a number.
};

StatusOr<std::vector<Nic>> NicsOf(core::Reader& reader, const v1::Vm& vm);

// `vm` lists no ports.
StatusOr<v1::Vm> CreateVmWithNics(core::Transaction& txn, const v1::Vm& vm, const std::vector<Nic>& nics);

// Makes the change that `edit` makes, and replaces the machine's cards.
StatusOr<v1::Vm> UpdateVmWithNics(core::Transaction& txn, const core::Key& key, const std::vector<Nic>& nics,
                                  const std::function<Status(v1::Vm&)>& edit,
                                  const core::UpdateOptions& options = {});

// Keeps even the disk that the machine was launched with.
Status DeleteVmKeepingVolumes(core::Transaction& txn, const core::Key& key);

}  // namespace tutti::compute
