#include "drivers/iscsi/tgtd.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>

#include "base/strings.h"
#include "base/unix_socket.h"

namespace tutti::iscsi {
namespace {

constexpr char kTgtdIdentity[] = "tgtd.process";
// tgtd adds its control port, 0, to the name that it is given.
constexpr char kSocketStem[] = "control";
constexpr char kSocketFile[] = "control.0";
// tgtd does not start without a portal, and would open the usual one before it has a target.
constexpr char kStandInPortal[] = "portal=0.0.0.0:3261";
constexpr Duration kTgtdPatience = 30s;

// The head of the request that tgtadm sends for `--mode account --op new`. The parameters follow as text.
struct NewAccountRequest {
  uint32_t mode = 7;
  uint32_t operation = 0;
  std::array<char, 64> driver{"iscsi"};
  uint32_t total_length = 0;
  int32_t target = -1;
  uint64_t session = 0;
  uint64_t lun = UINT64_MAX;
  std::array<uint32_t, 6> unused{};
};
static_assert(sizeof(NewAccountRequest) == 120);

}  // namespace

TargetListing TargetListing::Parse(const std::string& text) {
  TargetListing listing;
  int lun = 0;
  bool in_acl = false;
  for (const std::string& line : Split(text, '\n')) {
    const std::vector<std::string> words = Words(line);
    const std::string_view entry = Trim(line);
    if (words.empty()) continue;
    if (in_acl) listing.initiators.insert(words[0]);
    if (entry == "ACL information:") in_acl = true;
    if (entry.starts_with("LUN: ")) lun = static_cast<int>(ParseInt(words.back()).value_or(0));
    if (entry.starts_with("Backing store path: ") && lun != 0) {
      listing.lun_files[lun] = Path(words.back()).filename();
    }
  }
  return listing;
}

std::vector<ListedConnection> ParseConnections(const std::string& text) {
  std::vector<ListedConnection> connections;
  std::string session;
  std::string id;
  for (const std::string& line : Split(text, '\n')) {
    const std::vector<std::string> words = Words(line);
    if (words.size() < 2) continue;
    if (words[0] == "Session:") session = words[1];
    if (words[0] == "Connection:") id = words[1];
    if (words[0] == "Initiator:" && ParseInt(session) && ParseInt(id))
      connections.push_back({session, id, words[1]});
  }
  return connections;
}

StatusOr<Tgtd> Tgtd::In(const Path& folder) {
  ASSIGN_OR_RETURN(Fd folder_fd, OpenFile(folder, O_RDONLY | O_DIRECTORY));
  ASSIGN_OR_RETURN(std::optional<Process> process, Process::Adopt(folder / kTgtdIdentity));
  return Tgtd(folder, std::move(folder_fd), std::move(process));
}

std::string Tgtd::PathOf(const std::string& name) { return "/proc/self/fd/3/" + name; }

StatusOr<Command> Tgtd::CommandFor(const char* program) const {
  ASSIGN_OR_RETURN(const Path path, FindProgram(program, "tgt"));
  return Command{
      .argv = {path}, .environment = {"TGT_IPC_SOCKET=" + PathOf(kSocketStem)}, .fds = {folder_fd_.get()}};
}

Status Tgtd::Start(int network_namespace_fd) {
  RETURN_IF_ERROR(RemovePath(folder_ / kSocketFile));
  // It is read only if the start fails. A file would grow with each failed login; tgtd ignores SIGPIPE.
  ASSIGN_OR_RETURN(Pipe log, MakePipe());
  ASSIGN_OR_RETURN(Command command, CommandFor("tgtd"));
  command.argv.insert(command.argv.end(), {"--foreground", "--nr_iothreads", "4", "--iscsi", kStandInPortal});
  command.stderr_fd = log.write.get();
  command.network_namespace_fd = network_namespace_fd;
  command.identity_file = folder_ / kTgtdIdentity;
  ASSIGN_OR_RETURN(process_, Process::StartDetached(command));
  log.write.Close();
  const auto deadline = std::chrono::steady_clock::now() + kTgtdPatience;
  while (!ConnectUnix(folder_ / kSocketFile).ok()) {
    if (process_->WaitForExit(2ms)) {
      return Internal("tgtd did not start: {}", Trim(ReadAll(log.read.get(), 1U << 16U).value_or("")));
    }
    if (std::chrono::steady_clock::now() > deadline) return Unavailable("tgtd is taking too long to start");
  }
  return Admin("portal", "delete", {"--params", kStandInPortal}).status();
}

// It ignores SIGTERM, and holds nothing that it has acknowledged: that is all in the files.
Status Tgtd::Stop() {
  if (process_) RETURN_IF_ERROR(process_->Stop(0s));
  process_.reset();
  return OkStatus();
}

StatusOr<std::string> Tgtd::Admin(const std::string& mode, const std::string& operation,
                                  const std::vector<std::string>& arguments) const {
  ASSIGN_OR_RETURN(Command command, CommandFor("tgtadm"));
  command.argv.insert(command.argv.end(), {"--lld", "iscsi", "--mode", mode, "--op", operation});
  command.argv.insert(command.argv.end(), arguments.begin(), arguments.end());
  return Annotate(RunChecked(command, {.timeout = kTgtdPatience}), fmt::format("{} {}", operation, mode));
}

// Not through tgtadm, which takes the secret only on its command line, where every user could read it.
Status Tgtd::AddAccount(const std::string& user, const std::string& secret) const {
  const std::string parameters = fmt::format("user={},password={}", user, secret) + '\0';
  const NewAccountRequest head{.total_length = static_cast<uint32_t>(sizeof(head) + parameters.size())};
  ASSIGN_OR_RETURN(const Fd socket, ConnectUnix(folder_ / kSocketFile));
  RETURN_IF_ERROR(
      WriteAll(socket.get(), std::string(reinterpret_cast<const char*>(&head), sizeof(head)) + parameters));
  std::array<uint32_t, 2> error_and_length{};
  if (!WaitReadable(socket.get(), kTgtdPatience) ||
      read(socket.get(), error_and_length.data(), sizeof(error_and_length)) != sizeof(error_and_length)) {
    return Unavailable("tgtd did not answer the request for a CHAP account");
  }
  if (error_and_length[0] != 0)
    return Internal("tgtd refused the CHAP account: error {}", error_and_length[0]);
  return OkStatus();
}

StatusOr<TargetListing> Tgtd::List() const {
  ASSIGN_OR_RETURN(const std::string text, Admin("target", "show"));
  return TargetListing::Parse(text);
}

}  // namespace tutti::iscsi
