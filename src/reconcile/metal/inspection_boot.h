#pragma once

#include "reconcile/metal/node_visit.h"

namespace tutti::reconcile {

// Takes an inspection one stage further; the record holds the stage. Once its action has ended, in whatever
// way, or has been replaced, that means switching the node off and clearing up. It never returns Done.
StatusOr<Outcome> AdvanceInspection(NodeVisit& visit, agent::Agents& agents);

}  // namespace tutti::reconcile
