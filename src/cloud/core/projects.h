#pragma once

#include "cloud/core/cloud.h"

namespace tutti::core {

void RegisterProjects(Registry& kinds);

// Makes the project `default` if it is missing. It must be the first, so that its number is 1.
Status EnsureDefaultProject(Transaction& txn);

// Unchecked. The name, number and times of each project that has been deleted, as its bills outlive it.
StatusOr<std::vector<v1::Metadata>> FormerProjects(Reader& reader);

}  // namespace tutti::core
