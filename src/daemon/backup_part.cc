#include "daemon/backup_part.h"

#include "api/native/backup_methods.h"
#include "cloud/backup/schedules.h"
#include "daemon/settings/values.h"
#include "live/backup/local_archives.h"
#include "reconcile/backup/schedule_reconciler.h"

namespace tutti::daemon {

struct BackupPart::Services {
  Services(Wiring& wiring, storage::Transfers& transfers, std::map<std::string, Path> destinations)
      : archives(wiring.cloud, transfers, wiring.data_dir), schedules(archives, std::move(destinations)) {}

  live::LocalArchives archives;
  reconcile::ScheduleReconciler schedules;
};

BackupPart::BackupPart(StoragePart& storage) : storage_(storage) {}
BackupPart::~BackupPart() = default;

void BackupPart::DeclareFlags(Flags& flags) {
  flags.Add(
      "backup-destination", destinations_,
      "NAME=FOLDER: a folder that schedules may write archives to, while it has a file .tutti-backups.");
}

Status BackupPart::Wire(Wiring& wiring) {
  ASSIGN_OR_RETURN(auto destinations, Annotate(ParseNamedFolders(destinations_), "--backup-destination"));
  std::set<std::string> names;
  for (const auto& [name, folder] : destinations) names.insert(name);
  wiring.cloud.kinds().Add(backup::ScheduleRules(std::move(names)));
  services_ = std::make_unique<Services>(wiring, storage_.transfers(), std::move(destinations));
  wiring.reconcilers.Add(services_->schedules);
  api::AddBackupMethods(wiring.methods, services_->archives, wiring.loop);
  return OkStatus();
}

Status BackupPart::Start(Wiring& /*wiring*/) { return services_->archives.AbandonInterruptedRestores(); }

}  // namespace tutti::daemon
