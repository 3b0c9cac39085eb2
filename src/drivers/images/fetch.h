#pragma once

#include "drivers/images/disks.h"

namespace tutti::images {

// Disks::Fetch. A cut transfer goes on where it stopped if the server allows, and otherwise starts again, a
// few times at most.
Status FetchImage(const FetchRequest& request, const Path& path, const Work& work);

}  // namespace tutti::images
