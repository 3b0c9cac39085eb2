// `backup verify`, `backup restore` and `admin restore`.
#include <unistd.h>

#include "archive/reader.h"
#include "base/strings.h"
#include "base/units.h"
#include "cli/client/waiting.h"
#include "cli/commands/backup.h"
#include "cli/generic/results.h"

namespace tutti::cli {
namespace {

StatusOr<archive::Reader> OpenArchive(Session& session, const std::string& path) {
  ProgressLine progress = session.Progress();
  return archive::Reader::Open(
      path, [&](int64_t done, int64_t total) { progress.Show("checking " + path, done, total); });
}

std::string DescribeGuest(const v1::GuestDefinition& guest) {
  const v1::Vm& vm = guest.vm();
  std::string text = fmt::format("vm {}/{}: {} core(s), {}\n", vm.metadata().project(), vm.metadata().name(),
                                 vm.spec().cores(), FormatSize(vm.spec().memory_bytes()));
  for (const v1::Volume& volume : guest.volumes()) {
    text += fmt::format("  volume {}: {} in pool {}\n", volume.metadata().name(),
                        FormatSize(volume.spec().size_bytes()), volume.spec().pool());
  }
  for (const v1::Port& port : guest.ports()) {
    text += fmt::format("  port {}: {} {} on network {}\n", port.metadata().name(), port.spec().mac_address(),
                        port.spec().ipv4_address(), port.spec().network());
  }
  return text;
}

Status RunVerify(Session& session, const Arguments& arguments) {
  ASSIGN_OR_RETURN(const archive::Reader reader, OpenArchive(session, arguments.Operand(0)));
  archive::Manifest manifest = reader.manifest();
  if (manifest.has_guest()) manifest.mutable_guest()->mutable_vm()->mutable_spec()->clear_user_data();
  const std::string description = fmt::format(
      "The archive is whole. Tutti {} on {} wrote it at {}. It holds:\n{}", manifest.release(),
      manifest.host(), FormatTime(FromUnixSeconds(manifest.create_time().seconds())),
      manifest.has_guest() ? DescribeGuest(manifest.guest()) : "the control plane's records and keys\n");
  std::string text;
  for (const std::string& line : Split(Trim(description), '\n')) text += Printable(line) + "\n";
  return session.printer().One(manifest, text);
}

StatusOr<v1::RestoreBackupResponse> SendArchive(Session& session, const archive::Reader& reader,
                                                v1::RestoreBackupRequest first) {
  *first.mutable_guest() = reader.manifest().guest();
  std::map<std::string, int> disks;
  for (int i = 0; i < first.guest().volumes_size(); ++i) {
    disks[archive::DiskMember(i)] = i;
    first.add_checksums("sha256:" + reader.checksums().at(archive::DiskMember(i)));
  }
  ASSIGN_OR_RETURN(const std::unique_ptr<Stream> stream,
                   session.client().Open(MethodNamed("RestoreBackup"), first));
  ProgressLine progress = session.Progress();
  bool call_ended = false;
  const auto send = [&](const std::string& member, std::string_view piece) {
    if (!disks.contains(member) || piece.empty()) return OkStatus();
    v1::RestoreBackupRequest request;
    request.set_disk(disks.at(member));
    request.set_data(std::string(piece));
    call_ended = !stream->Write(request.SerializeAsString());
    return call_ended ? Cancelled("the daemon has ended the call") : OkStatus();
  };
  const Status sent =
      reader.ReadMembers(send, [&](int64_t done, int64_t total) { progress.Show("restoring", done, total); });
  if (!call_ended) RETURN_IF_ERROR(sent);  // Otherwise the daemon has the reason.
  stream->EndWrites();
  progress.Show("importing the disks");
  std::string reply;
  stream->Read(reply);
  RETURN_IF_ERROR(stream->Finish());
  v1::RestoreBackupResponse response;
  if (!response.ParseFromString(reply) || !response.has_vm())
    return Internal("the daemon's reply is unreadable");
  return response;
}

// The daemon undoes a restore that fails. The next try needs the name to be free again.
void AwaitUndoing(Session& session, const std::string& name) {
  const StatusOr<v1::Vm> vm = session.client().Call<v1::Vm>("GetVm", session.Naming(name));
  if (!vm.ok() || !vm->metadata().has_delete_time()) return;
  ProgressLine progress = session.Progress();
  AwaitGone(session.client(), *vm, progress).IgnoreError();
}

StatusOr<MessagePtr> StartRestored(Session& session, const std::string& name) {
  ASSIGN_OR_RETURN(const auto vm,
                   session.client().Call<v1::Vm>("StartVm", session.Naming<v1::ActionRequest>(name)));
  return AwaitReady(session, vm);
}

Status RunRestore(Session& session, const Arguments& arguments) {
  auto request = session.Naming<v1::RestoreBackupRequest>(arguments.Operand(1));
  RETURN_IF_ERROR(ReadSubstitutes(arguments, "network", *request.mutable_networks()));
  RETURN_IF_ERROR(ReadSubstitutes(arguments, "pool", *request.mutable_pools()));
  RETURN_IF_ERROR(ReadSubstitutes(arguments, "security-group", *request.mutable_security_groups()));
  ASSIGN_OR_RETURN(const archive::Reader reader, OpenArchive(session, arguments.Operand(0)));
  if (!reader.manifest().has_guest()) {
    return InvalidArgument("{} holds the control plane; use `tutti admin restore`", arguments.Operand(0));
  }
  const v1::Vm& original = reader.manifest().guest().vm();
  if (request.name().empty()) request.set_name(original.metadata().name());

  const StatusOr<v1::RestoreBackupResponse> response = SendArchive(session, reader, request);
  if (!response.ok() && !absl::IsUnavailable(response.status())) AwaitUndoing(session, request.name());
  RETURN_IF_ERROR(response);
  for (const std::string& note : response->notes()) session.Note(Printable(note));
  const bool starts = original.spec().power() == v1::Vm::RUNNING && !arguments.IsOn("stopped");
  ASSIGN_OR_RETURN(const MessagePtr vm, starts ? Annotate(StartRestored(session, request.name()),
                                                          "the machine is restored, but did not start")
                                               : AwaitReady(session, response->vm()));
  return PrintResource(session, *vm);
}

// Only the daemon's program knows the store. The one beside this program is of the same release.
Status RunAdminRestore(Session& /*session*/, const Arguments& arguments) {
  if (arguments.Operand(0).empty()) return InvalidArgument("FILE is blank; name the archive");
  std::error_code ignored;
  const Path program = std::filesystem::read_symlink("/proc/self/exe", ignored).parent_path() / "tuttid";
  std::vector<std::string> words = {program, "--restore", arguments.Operand(0)};
  for (const std::string flag : {"data-dir", "store", "config"}) {
    if (arguments.Has(flag)) words.insert(words.end(), {"--" + flag, arguments.Value(flag)});
  }
  if (arguments.IsOn("set-aside")) words.emplace_back("--restore-set-aside");
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  argv.push_back(nullptr);
  execv(program.c_str(), argv.data());
  return ErrnoError(errno, "this runs on the daemon's host, and needs " + program.native());
}

}  // namespace

Status ReadSubstitutes(const Arguments& arguments, const std::string& flag,
                       google::protobuf::Map<std::string, std::string>& substitutes) {
  for (const std::string& value : arguments.Values(flag)) {
    const size_t equals = value.find('=');
    if (equals == std::string::npos) {
      return InvalidArgument("--{}: write {} as OLD=NEW; `tutti backup verify` shows the old names", flag,
                             Quote(value));
    }
    substitutes[value.substr(0, equals)] = value.substr(equals + 1);
  }
  return OkStatus();
}

Command BackupVerifyCommand() {
  return {.summary = "Checks that an archive is whole, and shows what it holds. It needs no daemon.",
          .operands = {"FILE"},
          .run = RunVerify,
          .needs_daemon = false};
}

Command BackupRestoreCommand() {
  return {
      .summary =
          "Makes a new virtual machine from an archive, and starts it if it was running. The whole archive "
          "is "
          "checked first, and a restore that fails leaves nothing behind. Under another NAME it is a copy, "
          "with "
          "addresses of its own.",
      .operands = {"FILE", "[NAME]"},
      .flags = {{.name = "network", .value_name = "OLD=NEW", .help = "Use another network.", .repeats = true},
                {.name = "pool", .value_name = "OLD=NEW", .help = "Use another pool.", .repeats = true},
                {.name = "security-group",
                 .value_name = "OLD=NEW",
                 .help = "Use another security group or, with nothing after the =, none.",
                 .repeats = true},
                {"stopped", "", "Do not start it."}},
      .examples = {"tutti backup restore web.tar.zst",
                   "tutti backup restore web.tar.zst web2 --network lab=default"},
      .run = RunRestore};
}

Command AdminRestoreCommand() {
  return {
      .summary =
          "Puts the control plane's records and keys back from an archive. Run it as root on the daemon's "
          "host, "
          "with the daemon stopped. Nothing is deleted: what it replaces is kept in the data folder.",
      .operands = {"FILE"},
      .flags = {{"data-dir", "FOLDER", "The daemon's data folder. It is made if it is missing."},
                {"store", "URL",
                 "An empty etcd to put the records into. Default: SQLite in the data folder."},
                {"config", "FILE", "The daemon's settings file, for the data folder and the way to etcd."},
                {"set-aside", "",
                 "Go on although disks or guests have changed since, and keep their files apart."}},
      .examples = {"tutti admin restore state.tar.zst --data-dir /var/lib/tutti"},
      .run = RunAdminRestore,
      .needs_daemon = false};
}

}  // namespace tutti::cli
