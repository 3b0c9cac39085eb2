// Writes what the kernel has seen on a network into the records that it concerns.
#pragma once

#include "cloud/core/cloud.h"
#include "drivers/net/driver.h"

namespace tutti::reconcile {

// Adds what the counters of floating IPs and ports have gained since they were last recorded, and notes
// ports' leases. Recording the same observation again changes nothing.
Status RecordObservations(core::Reader& reader, const core::Key& network, const net::Observed& observed);

}  // namespace tutti::reconcile
