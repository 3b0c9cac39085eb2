// `vm launch`: LaunchVm, with what only the client can do: read a file, and add the user's key.
#include "base/units.h"
#include "cli/client/waiting.h"
#include "cli/commands/commands.h"
#include "cli/commands/file_image.h"
#include "cli/commands/ssh_identity.h"
#include "cli/frame/field_flags.h"
#include "cli/generic/resource_input.h"
#include "cli/generic/results.h"
#include "tutti/v1/compute.pb.h"

namespace tutti::cli {
namespace {

// No name of a resource has a dot, and only a shared one has a slash.
bool IsWrittenAsPath(const std::string& text) {
  if (IsUrl(text)) return false;
  if (text.find(':') != std::string::npos && text.find('/') == std::string::npos)
    return false;  // ubuntu:24.04
  return text.starts_with('/') || text.find('.') != std::string::npos || Split(text, '/').size() > 2;
}

class Launcher {
 public:
  Launcher(Session& session, v1::LaunchVmRequest request) : session_(session), request_(std::move(request)) {}

  Status Run(bool keep_failed) {
    RETURN_IF_ERROR(ResolveImage());
    const StatusOr<v1::Vm> vm = file_ ? LaunchFromFile() : Launch(request_);
    if (!vm.ok()) return vm.status();
    if (request_.validate_only()) return ReportOutcome(session_, request_, *vm);
    const StatusOr<MessagePtr> outcome = Await(*vm);
    if (outcome.ok()) return Report(As<v1::Vm>(**outcome));
    if (outcome.status().code() == StatusCode::kFailedPrecondition && !keep_failed) {
      Discard(session_, *vm);
      if (file_) file_->Undo();
      if (failed_fetch_) Discard(session_, *failed_fetch_);
    }
    return outcome.status();
  }

 private:
  StatusOr<v1::Vm> Launch(const v1::LaunchVmRequest& request) {
    return session_.client().Call<v1::Vm>("LaunchVm", request);
  }

  StatusOr<bool> Exists(std::string_view get_method, const std::string& name) {
    v1::GetRequest request = RequestFor(request_.vm());
    request.set_name(name);
    const Status status = session_.client().Call(MethodNamed(get_method), request).status();
    if (status.code() == StatusCode::kNotFound || status.code() == StatusCode::kInvalidArgument) return false;
    RETURN_IF_ERROR(status);
    return true;
  }

  // A bare name is an image, else a volume, else a file. The daemon resolves URLs and aliases.
  Status ResolveImage() {
    const std::string image = request_.image();
    const bool is_bare_name = !image.empty() && image.find_first_of("/.:") == std::string::npos;
    if (is_bare_name) {
      ASSIGN_OR_RETURN(const bool is_image, Exists("GetImage", image));
      if (is_image) return OkStatus();
      ASSIGN_OR_RETURN(const bool is_volume, Exists("GetVolume", image));
      if (is_volume && request_.source_volume().empty()) {
        request_.set_source_volume(image);
        request_.clear_image();
        return OkStatus();
      }
      if (!is_volume && !PathExists(image)) {
        return NotFound(
            "there is no image, volume or file {}; see `tutti image list` and `tutti catalog-entry list`",
            Quote(image));
      }
    }
    if (!PathExists(image) && !IsWrittenAsPath(image)) return OkStatus();
    ASSIGN_OR_RETURN(FileImage file,
                     Annotate(FileImage::Of(session_, request_.vm().metadata().project(), image), "--image"));
    request_.set_image(file_.emplace(std::move(file)).name());
    return OkStatus();
  }

  StatusOr<v1::Vm> LaunchFromFile() {
    // The second round is for when another launch, which was refused, takes away the image that it imported.
    for (int round = 1;; ++round) {
      if (!file_->IsReady()) {
        StatusOr<v1::Vm> checked = CheckWithoutImage();
        if (!checked.ok() || request_.validate_only()) return checked;
        RETURN_IF_ERROR(file_->Import());
      }
      StatusOr<v1::Vm> vm = Launch(request_);
      if (vm.ok()) return vm;
      if (round == 1 && !file_->IsReady()) continue;
      file_->Undo();
      return vm;
    }
  }

  // Finds most refusals before a long upload, by asking about a blank disk.
  StatusOr<v1::Vm> CheckWithoutImage() {
    v1::LaunchVmRequest check = request_;
    check.set_validate_only(true);
    check.clear_request_id();
    check.clear_image();
    if (check.disk_bytes() == 0) check.set_disk_bytes(kMiB);
    return Launch(check);
  }

  // The machine's phase does not tell all: the progress of a fetch is its image's, and a machine that is to
  // stay stopped is ready before its disk is.
  StatusOr<MessagePtr> Await(const v1::Vm& vm) {
    const bool fetches = request_.image().find(':') != std::string::npos;
    const bool stays_stopped = vm.spec().power() == v1::Vm::STOPPED;
    if (session_.waits() && !vm.spec().volumes().empty() && (fetches || stays_stopped)) {
      v1::GetRequest request = RequestFor(vm);
      request.set_name(vm.spec().volumes(0));
      ASSIGN_OR_RETURN(const auto disk, session_.client().Call<v1::Volume>("GetVolume", request));
      request.set_name(disk.spec().source().image());
      if (fetches) RETURN_IF_ERROR(AwaitFetch(request));
      RETURN_IF_ERROR(AwaitReady(session_, disk));
    }
    return AwaitReady(session_, vm);
  }

  Status AwaitFetch(const v1::GetRequest& request) {
    const StatusOr<v1::Image> image = session_.client().Call<v1::Image>("GetImage", request);
    if (absl::IsNotFound(image.status())) return OkStatus();  // It is shared, or gone; the disk will tell.
    RETURN_IF_ERROR(image);
    Status status = AwaitReady(session_, *image).status();
    if (absl::IsFailedPrecondition(status)) failed_fetch_ = *image;
    return status;
  }

  Status Report(const v1::Vm& vm) {
    RETURN_IF_ERROR(PrintResource(session_, vm));
    if (vm.status().power() != v1::Vm::RUNNING) return OkStatus();
    const std::string& name = vm.metadata().name();
    if (!vm.status().has_uplink()) {
      session_.Note(
          fmt::format("Note: {} has no way out of its network. For one, the network must not be isolated, "
                      "and tuttid needs --uplink nat or --uplink bridge:IFACE.",
                      name));
    }
    if (session_.can_ask()) session_.Note(fmt::format("Log in with `tutti vm ssh {}`.", name));
    return OkStatus();
  }

  Session& session_;
  v1::LaunchVmRequest request_;
  std::optional<FileImage> file_;
  std::optional<v1::Image> failed_fetch_;
};

}  // namespace

Command VmLaunchCommand() {
  const Method& method = MethodNamed("LaunchVm");
  const FieldFlags vm_flags = FieldFlags::ForCreating(*NounNamed("vm").kind);
  const FieldFlags request_flags = FieldFlags::ForRequest(*method.input_type(), {"image"});
  Command command{
      .summary = CommentOf(method) + " A launch that is refused or fails leaves nothing behind.",
      .operands = {"[NAME]"},
      .flags = {{"image", "FILE|URL|NAME",
                 "What its disk starts from: a file or URL, which is imported once; an image or a volume; "
                 "PROJECT/IMAGE; or an alias of the catalogue, such as debian:12."}},
      .examples = {"tutti vm launch web --image debian:12 --cores 2 --memory 2G --disk 20G",
                   "tutti vm launch test --image ./disk.qcow2 --user-data setup.sh",
                   "tutti vm launch win --os windows --disk 64G --volume installer"}};
  request_flags.AddTo(command);
  vm_flags.AddTo(command);
  command.flags.push_back(FileFlag());
  command.flags.push_back({"no-default-key", "", "Do not install the key that `vm ssh` logs in with."});
  command.flags.push_back({"keep-failed", "", "Keep the machine if it fails to start."});

  command.run = [=](Session& session, const Arguments& arguments) -> Status {
    v1::LaunchVmRequest request;
    request.set_image(arguments.Value("image"));
    RETURN_IF_ERROR(ReadResource(session, arguments, *request.mutable_vm()));
    RETURN_IF_ERROR(vm_flags.Fill(arguments, *request.mutable_vm()));
    RETURN_IF_ERROR(request_flags.Fill(arguments, request));
    if (!arguments.IsOn("no-default-key")) {
      ASSIGN_OR_RETURN(*request.mutable_vm()->mutable_spec()->add_ssh_keys(),
                       EnsureSshKey(session.config_folder()));
    }
    return Launcher(session, std::move(request)).Run(arguments.IsOn("keep-failed"));
  };
  return command;
}

}  // namespace tutti::cli
