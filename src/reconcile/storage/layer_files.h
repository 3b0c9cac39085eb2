// Makes and removes the files of layers, for all of storage's reconcilers.
#pragma once

#include "cloud/storage/layers.h"
#include "drivers/images/disks.h"
#include "reconcile/framework/reconciler.h"

namespace tutti::reconcile {

// Whether an error would only come again, so that the operation has failed.
bool IsFinal(const Status& error);

// Turns such an error into a failed outcome, and leaves any other to be retried.
StatusOr<Outcome> FailIfFinal(StatusOr<Outcome> result);

// Runs driver work as the job of that name. False until it has ended.
StatusOr<bool> RunDiskJob(Pass& pass, const std::string& name, const std::string& stage,
                          std::function<Status(const images::Work&)> work);

// Writes the layer's file by its recipe, and records that. False while a copy is still running.
StatusOr<bool> WriteLayer(Pass& pass, images::Disks& disks, const storage::Layer& layer);

// Removes the files and then the records of all layers that nothing holds, whoever let go of them.
Status CollectGarbage(Pass& pass, images::Disks& disks);

}  // namespace tutti::reconcile
