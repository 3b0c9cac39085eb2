#include "daemon/restore/restore.h"

#include "archive/reader.h"
#include "base/log.h"
#include "base/master_key.h"
#include "base/stamp.h"
#include "base/strings.h"
#include "daemon/restore/former_store.h"
#include "daemon/restore/switch_over.h"
#include "store/copy.h"
#include "store/sqlite/sqlite_store.h"

namespace tutti::daemon {
namespace {

constexpr size_t kMostNamesShown = 20;

Status UnpackMember(std::string_view name, const std::string& contents, const Path& files,
                    store::BulkWriter& writer) {
  if (name.starts_with(archive::kRecordsPrefix)) {
    records::RecordBatch batch;
    if (!batch.ParseFromString(contents)) return archive::Damaged(Quote(name) + " is unreadable");
    for (const auto& entry : batch.entries()) RETURN_IF_ERROR(writer.Add({entry.key(), entry.value()}));
    return OkStatus();
  }
  if (!name.starts_with(archive::kFilesPrefix)) return OkStatus();
  name.remove_prefix(archive::kFilesPrefix.size());
  if (!archive::IsStateFile(name)) return archive::Damaged(Quote(name) + " is no file of a data folder");
  RETURN_IF_ERROR(MakeDirectories((files / name).parent_path()));
  return WriteFileAtomically(files / name, contents, name.ends_with(".crt") ? 0644 : 0600);
}

Status UnpackState(const archive::Reader& reader, const Path& files, store::Store& store) {
  store::BulkWriter writer(store);
  std::string contents;
  RETURN_IF_ERROR(reader.ReadMembers([&](const std::string& member, std::string_view piece) {
    contents += piece;
    return piece.empty() ? UnpackMember(member, std::exchange(contents, {}), files, writer) : OkStatus();
  }));
  return writer.Flush();
}

// This is also the check that the key belongs to the records.
StatusOr<std::unique_ptr<core::Cloud>> OpenUnpacked(const archive::Manifest& manifest, const Path& files,
                                                    store::Store& store, const Clock& clock) {
  if (!PathExists(files / "secret.key") || !PathExists(files / "host-name")) {
    return archive::Damaged("secret.key or host-name is missing");
  }
  ASSIGN_OR_RETURN(const std::string master_key, ReadMasterKey(files / "secret.key", /*create=*/false));
  core::Sealer sealer(master_key);
  ASSIGN_OR_RETURN(const std::string host, ReadFile(files / "host-name"));
  ASSIGN_OR_RETURN(auto cloud, core::Cloud::Open(store, clock, std::move(sealer), {std::string(Trim(host))}));
  if (cloud->id() != manifest.state().cloud_id())
    return archive::Damaged("its records are not those of its manifest");
  return cloud;
}

std::string Indented(const std::vector<std::string>& lines) {
  std::string text;
  for (size_t i = 0; i < std::min(lines.size(), kMostNamesShown); ++i) text += "\n  " + lines[i];
  if (lines.size() > kMostNamesShown) text += fmt::format("\n  and {} more", lines.size() - kMostNamesShown);
  return text;
}

// With a stamp, each is named as it is once it has been set aside.
std::vector<std::string> LaterThings(const Survey& survey, const FormerStore& former,
                                     const std::string& stamp = {}) {
  const auto place = [&](const Path& folder) {
    return stamp.empty() ? folder : SetAsideFolder(folder, stamp);
  };
  std::vector<std::string> things;
  for (const PoolSurvey& pool : survey.pools) {
    for (const std::string& file : pool.later) {
      const auto volume = former.volume_of_file.find(file);
      const std::string path = place(pool.folder) / file;
      things.push_back(volume == former.volume_of_file.end() ? path : path + ": " + volume->second);
    }
  }
  for (const Path& folder : survey.later_pools) things.push_back(place(folder).native() + ": a whole pool");
  for (const Path& folder : survey.later_guests) things.push_back("the guest " + folder.filename().native());
  return things;
}

Status CheckMayProceed(const Survey& survey, const FormerStore& former, bool set_aside) {
  std::string obstacles;
  if (survey.has_later_things() && !set_aside) {
    obstacles += "\nThese came after the backup. --set-aside moves them out of harm's way:" +
                 Indented(LaterThings(survey, former));
  }
  if (!survey.unexamined_pools.empty() && !set_aside) {
    obstacles +=
        "\nThese pools are not mounted, or not this host's, so later disks in them cannot be protected. "
        "--set-aside goes on all the same:" +
        Indented(survey.unexamined_pools);
  }
  if (!survey.running.empty() && (survey.has_later_things() || survey.unexpected_guest_runs)) {
    obstacles += "\nGuests run, and the host is no longer as the backup has it. Shut these down first:" +
                 Indented(survey.running);
  }
  return obstacles.empty() ? OkStatus() : FailedPrecondition("nothing has been changed.{}", obstacles);
}

Status CopyIntoEmpty(store::Store& from, const Path& files, const RestoreRequest& request) {
  ASSIGN_OR_RETURN(const std::unique_ptr<store::Store> to, request.open_store(files));
  store::Range any = store::Range::Prefix("");
  any.limit = 1;
  ASSIGN_OR_RETURN(const std::vector<store::Entry> present, to->Scan(any));
  if (present.empty()) return store::CopyStore(from, *to);
  return FailedPrecondition(
      "the store that --store names has records, and is never written over; name an empty one");
}

std::string DescribeRestore(const archive::Manifest& manifest, const Survey& survey,
                            const std::string& kept) {
  std::string text =
      fmt::format("Restored the control plane of {} as it was at {}.", Printable(manifest.host()),
                  FormatTime(FromUnixSeconds(manifest.create_time().seconds())));
  if (!kept.empty()) text += fmt::format("\nWhat it replaced is in {}.", kept);
  std::vector<std::string> missing;
  for (const PoolSurvey& pool : survey.pools) {
    for (const std::string& file : pool.missing) missing.push_back(pool.folder / file);
  }
  if (!missing.empty()) {
    text +=
        "\nThese files of disks are missing. Put them back, or delete what used them:" + Indented(missing);
  }
  return text;
}

struct PreparedRestore {
  records::RestorePlan plan;
  std::string report;
};

// Changes nothing outside the restore's own folder, but for an empty etcd.
StatusOr<PreparedRestore> PrepareRestore(const Path& data_dir, const archive::Reader& reader,
                                         const RestoreRequest& request) {
  const Path files = StagedFolder(data_dir);
  const Path scratch = RestoreScratch(data_dir);
  RETURN_IF_ERROR(MakeDirectories(scratch));
  ASSIGN_OR_RETURN(const std::unique_ptr<store::Store> store, store::OpenSqliteStore(scratch / "store.db"));
  RETURN_IF_ERROR(UnpackState(reader, files, *store));
  const SystemClock clock;
  ASSIGN_OR_RETURN(const std::unique_ptr<core::Cloud> cloud,
                   OpenUnpacked(reader.manifest(), files, *store, clock));

  const FormerStore former = FormerStore::Read(data_dir, scratch / "former");
  ASSIGN_OR_RETURN(const Survey survey, SurveyHost(*cloud, data_dir));
  RETURN_IF_ERROR(CheckMayProceed(survey, former, request.set_aside));
  RETURN_IF_ERROR(FitRecords(*cloud, survey));
  RETURN_IF_ERROR(former.CarrySequencesTo(*store));
  RETURN_IF_ERROR(CopyIntoEmpty(*store, files, request));
  for (const PoolSurvey& pool : survey.pools) RETURN_IF_ERROR(MakeDirectories(pool.folder));

  // Two restores within a second must not share their folders.
  Time time = clock.Now();
  while (PathExists(KeptFolder(data_dir, FormatStamp(time)))) time += 1s;
  const std::string stamp = FormatStamp(time);
  PreparedRestore prepared;
  ASSIGN_OR_RETURN(prepared.plan, PlanSwitch(data_dir, survey, stamp));
  prepared.report = DescribeRestore(reader.manifest(), survey, prepared.plan.keep_as());
  if (survey.has_later_things()) {
    prepared.report += "\nThese have been set aside:\n  " + Join(LaterThings(survey, former, stamp), "\n  ");
  }
  return prepared;
}

}  // namespace

StatusOr<std::string> RestoreState(const Path& data_dir, const RestoreRequest& request) {
  ASSIGN_OR_RETURN(const archive::Reader reader, archive::Reader::Open(request.archive));
  if (!reader.manifest().has_state()) {
    return InvalidArgument("{} holds a guest; use `tutti backup restore`", request.archive.native());
  }
  const StatusOr<PreparedRestore> prepared = PrepareRestore(data_dir, reader, request);
  if (!prepared.ok()) {
    LogIfError(SettleInterruptedRestore(data_dir), "tidying up");
    return prepared.status();
  }
  RETURN_IF_ERROR(SwitchOver(data_dir, prepared->plan, request.on_step));
  return prepared->report + "\nStart the daemon, and run `tutti doctor`.\n";
}

}  // namespace tutti::daemon
