// The reconcilers of the data path. Each has it synced and records what became of its own resource. All heal:
// a file that comes back or a target that answers again makes the resource ready.
#pragma once

#include "reconcile/block/data_path.h"
#include "reconcile/block/guest_front_ends.h"
#include "reconcile/framework/runner.h"

namespace tutti::reconcile {

template <class R>
class DataPathReconciler : public Reconciler<R> {
 public:
  explicit DataPathReconciler(DataPath& data_path) : data_path_(data_path) {}

  bool heals() const final { return true; }

 protected:
  const DataPathSettings& settings() const { return data_path_.settings(); }

  StatusOr<blockd::State> Sync(Pass& pass) {
    ASSIGN_OR_RETURN(blockd::State state, data_path_.Sync(pass.reader()));
    RETURN_IF_ERROR(pass.Step("applied"));
    return state;
  }

  // Edits the status, unless the spec has moved on from the one that it is about.
  template <class Edit>
  static Status Record(Pass& pass, const R& seen, Edit edit) {
    const auto amend = [&](R& stored, core::PrivatePart& /*unused*/) {
      if (stored.metadata().generation() == seen.metadata().generation()) edit(*stored.mutable_status());
      return OkStatus();
    };
    return pass.Amend<R>(amend).status();
  }

 private:
  DataPath& data_path_;
};

// What tutti-blockd calls UNAVAILABLE passes by itself.
inline Outcome OutcomeOfProblem(const Status& problem) {
  return absl::IsUnavailable(problem) ? Outcome::Wait(MessageOf(problem)) : Outcome::Failed(problem);
}

class BlockDeviceReconciler final : public DataPathReconciler<v1::BlockDevice> {
 public:
  using DataPathReconciler::DataPathReconciler;

  StatusOr<Outcome> Reconcile(Pass& pass, const v1::BlockDevice& device) override;
  StatusOr<Outcome> Remove(Pass& pass, const v1::BlockDevice& device) override;
};

class ExportReconciler final : public DataPathReconciler<v1::Export> {
 public:
  using DataPathReconciler::DataPathReconciler;

  StatusOr<Outcome> Reconcile(Pass& pass, const v1::Export& item) override;
  StatusOr<Outcome> Remove(Pass& pass, const v1::Export& item) override;

 private:
  static StatusOr<Outcome> SettleGeometry(Pass& pass, const v1::Export& item);
};

class RemoteControllerReconciler final : public DataPathReconciler<v1::RemoteController> {
 public:
  using DataPathReconciler::DataPathReconciler;

  StatusOr<Outcome> Reconcile(Pass& pass, const v1::RemoteController& remote) override;
  StatusOr<Outcome> Remove(Pass& pass, const v1::RemoteController& remote) override;
};

// All of the above, added to a runner that it must outlive.
class BlockReconcilers {
 public:
  BlockReconcilers(Runner& runner, blockd::Supervisor& supervisor, DataPathSettings settings);

  // For the machines' reconciler.
  FrontEnds& front_ends() { return front_ends_; }

 private:
  DataPath data_path_;
  BlockDeviceReconciler devices_{data_path_};
  ExportReconciler exports_{data_path_};
  RemoteControllerReconciler remotes_{data_path_};
  GuestFrontEnds front_ends_{data_path_};
};

}  // namespace tutti::reconcile
