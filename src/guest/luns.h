// Which LUNs of its target a node has as disks. The image turns scanning off, so it has only those named
// here.
#pragma once

#include <set>

#include "guest/boot_facts.h"

namespace tutti::guest {

// Other than the root.
std::set<int> PresentLuns(const Path& root, const BootFacts& boot);

// Adds and removes disks, and links each as /dev/tutti/lunN. UNAVAILABLE if the target lacks one.
Status SetLuns(const Path& root, const BootFacts& boot, const std::set<int>& wanted);

}  // namespace tutti::guest
