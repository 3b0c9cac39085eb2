// The OPI storage API. Every object has the same few verbs, so each is written once, over a Translator. A
// change is answered when it has taken effect, and is undone if it fails.
#pragma once

#include <memory>

#include "api/transport/method_table.h"
#include "base/event_loop.h"
#include "cloud/block/meters.h"

namespace tutti::api::opi {

class Methods {
 public:
  // Registers all the RPCs. It must outlive their calls.
  Methods(MethodTable& table, block::Meters& meters, EventLoop& loop);
  ~Methods();

  // Once the dispatcher has stopped.
  void Stop();

 private:
  struct State;

  std::unique_ptr<State> state_;
};

}  // namespace tutti::api::opi
