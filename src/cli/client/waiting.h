// Waits for the work that a request started. The daemon gives every operation a deadline, so these need none.
#pragma once

#include "cli/client/client.h"
#include "cli/schema/messages.h"
#include "cli/text/terminal.h"

namespace tutti::cli {

// Takes a resource as a request left it, and returns it once it is READY or FAILED with that request done.
// NOT_FOUND if it is deleted meanwhile.
StatusOr<MessagePtr> AwaitSettled(Client& client, const pb::Message& resource, ProgressLine& progress);

// Takes a resource as a Delete left it, and returns once it is gone, or with the reason why it stays.
Status AwaitGone(Client& client, const pb::Message& resource, ProgressLine& progress);

// The reason of a FAILED resource as an error. OK in any other phase.
Status FailureOf(const pb::Message& resource);

// "vm web".
std::string LabelOf(const pb::Message& resource);

// A request for the Get method of the resource's kind.
v1::GetRequest RequestFor(const pb::Message& resource);

}  // namespace tutti::cli
