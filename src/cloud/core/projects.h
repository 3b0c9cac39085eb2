#pragma once

#include "cloud/core/cloud.h"

namespace tutti::core {

void RegisterProjects(Registry& kinds);

// Makes the project `default` if it is missing. It must be the first, so that its number is 1.
Status EnsureDefaultProject(Transaction& txn);

}  // namespace tutti::core
