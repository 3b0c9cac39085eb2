// Links to a guest's screen. A link is for one machine, not for a later one of the same name.
#pragma once

#include <string_view>

#include "cloud/core/reader.h"
#include "tutti/v1/compute.pb.h"

namespace tutti::compute {

// The ticket follows it.
inline constexpr std::string_view kScreenPath = "/screen/";

// For an editor, as the screen has a keyboard. FAILED_PRECONDITION unless we run the guest now.
StatusOr<v1::VmScreenLink> MakeScreenLink(core::Reader& reader, const v1::GetRequest& request);

// The machine that a ticket is for, whoever the reader's caller is.
StatusOr<v1::Vm> VmOfScreenTicket(core::Reader& reader, std::string_view ticket);

// OK if there is a guest here to connect to. UNAVAILABLE if waiting may help, else FAILED_PRECONDITION.
Status CheckGuestRuns(const v1::Vm& vm);

}  // namespace tutti::compute
