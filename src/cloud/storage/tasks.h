// What the host must do next for a disk. The reconcilers call Advance, do the task, record it, and repeat.
//
// Only a layer's holder writes its file, and it never lets go of a layer that it may be writing, except
// after its jobs have ended. So no file can appear after its record has gone.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cloud/storage/disk_state.h"

namespace tutti::storage {

struct Task {
  enum class Type {
    kWait,     // For `waiting_for`.
    kWrite,    // Make the layer's file by its recipe, then MarkWritten (layers.h).
    kFetch,    // Fill the file from the import's URL, then MarkArrived.
    kInspect,  // Pass the file through the gate, then Admit.
    kGrow,     // Extend the raw file to the layer's size here, then MarkGrown.
  };

  Type type;
  Layer layer;
  std::string waiting_for;
};

struct Agenda {
  // Nothing if the disk is as its spec wants it.
  std::optional<Task> task;
  // Copies that no operation waits for. If one fails, GiveUpCopy.
  std::vector<Layer> background_copies;
  // When a pin expires, or flattening is to be tried again.
  std::optional<Time> next_visit;
};

// Does all that needs only records. An error that is no fault of the store means the operation has failed.
StatusOr<Agenda> Advance(core::Transaction& txn, const core::Key& key);

// What must happen before a layer can be read or opened; nothing if it is complete.
StatusOr<std::optional<Task>> TaskFor(core::Reader& reader, const std::string& layer_id);

Status MarkGrown(core::Transaction& txn, const core::Key& key, const Layer& grown);
Status GiveUpCopy(core::Transaction& txn, const core::Key& key, const std::string& layer_id);

// Both need the disk's jobs to have ended. The first lets go of what is unfinished, the second of everything.
Status DropUnfinished(core::Transaction& txn, const core::Key& key);
Status DropContents(core::Transaction& txn, const core::Key& key);

}  // namespace tutti::storage
