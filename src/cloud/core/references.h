// The references that a resource's spec holds, found by their field options.
#pragma once

#include <vector>

#include "cloud/core/reader.h"

namespace tutti::core {

struct HeldReference {
  std::string path;
  Key target;
  v1::Reference::OnDelete on_delete;
};

std::vector<HeldReference> ReferencesOf(const Registry& kinds, const Resource& holder);

// Rewrites "project/name" in the holder's own project as "name", so that a target has one spelling.
void ShortenReferences(Resource& holder);

// Checks that the targets that `before` did not have exist, and that the caller may use them.
Status CheckNewReferences(Reader& reader, const Resource* before, const Resource& after);

// Removes the CLEAR references to `target`.
void ClearReferences(const Registry& kinds, Resource& holder, const Key& target);

}  // namespace tutti::core
