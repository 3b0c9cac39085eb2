// The commands that follow from the descriptors alone: the standard methods of every kind, and a verb for
// every other unary RPC.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "cli/frame/command.h"
#include "cli/schema/schema.h"

namespace tutti::cli {

// Entries for all methods except the named ones, which have commands written by hand.
std::vector<Entry> GenericEntries(const std::set<std::string>& except_methods);

// Changes a resource after its flags are applied, from flags that the caller adds to the command.
using ResourceHook = std::function<Status(const Arguments&, pb::Message& resource)>;

Command CreateCommand(const Noun& noun, const ResourceHook& hook = nullptr);
Command UpdateCommand(const Noun& noun);
Command GetCommand(const Noun& noun);
Command ListCommand(const Noun& noun);
Command WatchCommand(const Noun& noun);

// Delete, Cancel and the custom verbs: one call for each name that is given.
Command VerbCommand(const Noun& noun, const Method& method);

}  // namespace tutti::cli
