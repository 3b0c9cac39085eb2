// The kind Export. Its rules give each one a place of its own: a device, a slot in a guest, a number in its
// parent. A guest's reconciler lists the guest in `status.guests` for as long as it may have the export.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cloud/core/transaction.h"
#include "tutti/v1/block.pb.h"

namespace tutti::block {

using ExportGuest = v1::ExportStatus::Guest;

core::KindRules<v1::Export> ExportRules();

inline core::Key ExportKey(std::string_view name) { return core::KeyFor<v1::Export>("", name); }

StatusOr<std::optional<v1::Export>> FindExportByAlias(core::Reader& reader, v1::ExportSpec::Type type,
                                                      std::string_view alias);

// The exports that name a port, or that its guest may have. If there are none, the guest has no front end.
StatusOr<std::vector<core::Key>> ExportKeysAt(core::Reader& reader, int pcie_port);

// Null if the guest at that port is not listed.
const ExportGuest* GuestAt(const v1::Export& item, int pcie_port);

// Replaces or, given nothing, removes the entry of the guest at a port. A missing export is no error. Only
// an export that is as it was in `seen` can gain an entry; ABORTED says that it has changed.
Status RecordGuest(core::Transaction& txn, const v1::Export& seen, int pcie_port,
                   const std::optional<ExportGuest>& guest);

// Whether a driver, in a guest or on another host, uses an NVMe export.
bool IsActive(const v1::Export& item);

// What tutti-blockd calls the socket on which a guest reaches a disk.
std::string GuestSocketName(const v1::Export& disk, int pcie_port);

}  // namespace tutti::block
