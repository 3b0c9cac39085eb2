// What a virtual machine's spec means, apart from any other resource.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "tutti/records/compute.pb.h"

namespace tutti::compute {

inline constexpr int kMostVolumes = 12;
inline constexpr int kMostPorts = 8;
inline constexpr int kMostSataDrives = 5;

using Names = google::protobuf::RepeatedPtrField<std::string>;

template <class List>
bool Has(const List& names, std::string_view name) {
  return std::find(names.begin(), names.end(), name) != names.end();
}

// Fills in the defaults, and refuses what no guest can have.
Status CompleteSpec(const v1::Metadata& metadata, v1::VmSpec& spec);

// `what` is the field, for the error.
Status CheckStopTimeout(int64_t seconds, std::string_view what);

v1::VmSpec::Bus BusOf(const v1::VmSpec& spec, bool cdrom);

// Gives each new volume and port the lowest free slot. One that a guest still has open keeps its slot.
void AssignSlots(const v1::VmSpec& spec, records::VmRecord& record);

// A spec, with its user data in the clear, as a Boot keeps it.
v1::VmSpec SpecToRemember(v1::VmSpec spec);

// The fields that take effect only at a start, and in which two remembered specs differ.
std::vector<std::string> ChangesSinceBoot(const v1::VmSpec& booted, const v1::VmSpec& wanted);

// How storage knows the machine: "vm/web".
std::string VolumeUser(const v1::Vm& vm);

inline bool HasOutsideOperator(const v1::Vm& vm) { return vm.status().host().empty(); }

// Whether it has a process, running or paused.
inline bool IsPowered(const v1::Vm& vm) { return vm.status().power() != v1::Vm::STOPPED; }

}  // namespace tutti::compute
