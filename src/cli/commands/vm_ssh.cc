// `vm ssh` and `server ssh` become the system's ssh, with the noun's `tunnel` as its ProxyCommand. So the
// terminal, the signals and the exit status are ssh's own. A token reaches the tunnel by the environment or
// the context's file.
#include <unistd.h>

#include <cstdlib>

#include "base/process.h"
#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/commands/ssh_identity.h"
#include "cli/frame/session.h"
#include "cli/text/words.h"
#include "tutti/v1/compute.pb.h"

namespace tutti::cli {
namespace {

// ssh expands "%h" and the like in the values of its options.
std::string EscapePercent(std::string_view text) { return ReplaceAll(text, "%", "%%"); }

std::string ProxyCommand(const Path& program, std::string_view noun, const Arguments& arguments) {
  std::string line = fmt::format("{} {} tunnel", ShellWord(program.native()), noun);
  for (const char* flag : {"endpoint", "context", "ca-file", "project", "node"}) {
    if (arguments.Has(flag)) line += fmt::format(" --{} {}", flag, ShellWord(arguments.Value(flag)));
  }
  if (arguments.IsOn("quiet")) line += " --quiet";
  line += fmt::format(" --timeout {} -- {} {}", ShellWord(arguments.Value("timeout", "5m")),
                      ShellWord(arguments.Operand(0)), ShellWord(arguments.Value("port", "22")));
  return EscapePercent(line);
}

// Naming any key makes ssh skip the user's usual ones, so those are named too.
std::vector<std::string> Identities(const Session& session, const Arguments& arguments) {
  if (arguments.Has("identity")) return arguments.Values("identity");
  const Path usual = session.home() / ".ssh";
  std::vector<std::string> paths;
  for (const Path& path :
       {SshKeyPath(session.config_folder()), usual / "id_ed25519", usual / "id_ecdsa", usual / "id_rsa"}) {
    if (PathExists(path)) paths.push_back(path);
  }
  return paths;
}

// One word is a line for the guest's shell; several are a program with exactly those arguments.
std::string RemoteCommand(const std::vector<std::string>& operands) {
  if (operands.size() == 2) return operands[1];
  std::vector<std::string> words;
  for (size_t i = 1; i < operands.size(); ++i) words.push_back(ShellWord(operands[i]));
  return Join(words, " ");
}

StatusOr<std::vector<std::string>> SshArguments(const Session& session, std::string_view noun,
                                                const Arguments& arguments) {
  ASSIGN_OR_RETURN(const Path ssh, FindProgram("ssh", "openssh-client"));
  std::error_code error;
  const Path program = std::filesystem::read_symlink("/proc/self/exe", error);
  if (error) return ErrnoError(error.value(), "finding this program");

  // The first value of an option counts. The user's configuration is about other hosts that may have the
  // same names. The daemon has proved who it is and dials only this guest, so host keys add nothing.
  std::vector<std::string> options = arguments.Values("ssh-option");
  options.insert(options.end(),
                 {"ProxyCommand=" + ProxyCommand(program, noun, arguments), "StrictHostKeyChecking=no",
                  "UserKnownHostsFile=/dev/null", "GlobalKnownHostsFile=/dev/null", "LogLevel=ERROR"});
  if (!session.can_ask()) options.emplace_back("BatchMode=yes");
  for (const std::string& key : Identities(session, arguments)) {
    if (!PathExists(key)) return NotFound("--identity: there is no such file");
    options.push_back(fmt::format("IdentityFile=\"{}\"", ReplaceAll(EscapePercent(key), "\"", "\\\"")));
  }
  std::vector<std::string> argv = {ssh, "-F", "/dev/null", "-l", arguments.Value("user", "root")};
  for (const std::string& option : options) argv.insert(argv.end(), {"-o", option});
  for (const std::string& forward : arguments.Values("forward")) argv.insert(argv.end(), {"-L", forward});
  if (arguments.IsOn("tty")) argv.emplace_back("-tt");
  argv.insert(argv.end(), {"--", arguments.Operand(0)});
  if (arguments.operands.size() > 1) argv.push_back(RemoteCommand(arguments.operands));
  return argv;
}

Status BecomeSsh(const Session& session, std::string_view noun, const Arguments& arguments) {
  RETURN_IF_ERROR(Annotate(ParseDuration(arguments.Value("timeout", "0")), "--timeout"));
  ASSIGN_OR_RETURN(std::vector<std::string> argv, SshArguments(session, noun, arguments));
  std::vector<char*> pointers;
  pointers.reserve(argv.size() + 1);
  for (std::string& word : argv) pointers.push_back(word.data());
  pointers.push_back(nullptr);
  // ssh runs the ProxyCommand with this shell, and it is quoted for a POSIX one.
  setenv("SHELL", "/bin/sh", 1);
  execv(pointers[0], pointers.data());
  return ErrnoError(errno, "running ssh");
}

// What is known to fail is reported by these two, where ssh adds no errors of its own.
Status RunSsh(Session& session, const Arguments& arguments) {
  const std::string name = arguments.Operand(0);
  ASSIGN_OR_RETURN(const auto vm, session.client().Call<v1::Vm>("GetVm", session.Naming(name)));
  if (vm.spec().power() == v1::Vm::STOPPED && vm.status().power() != v1::Vm::RUNNING) {
    return FailedPrecondition("vm {0} is stopped; start it with `tutti vm start {0}`", name);
  }
  return BecomeSsh(session, "vm", arguments);
}

Status RunServerSsh(Session& session, const Arguments& arguments) {
  RETURN_IF_ERROR(session.client().Call(MethodNamed("GetServer"), session.Naming(arguments.Operand(0))));
  return BecomeSsh(session, "server", arguments);
}

}  // namespace

Command VmSshCommand() {
  return {
      .summary =
          "Logs in to a virtual machine, or runs a command there. It goes through the daemon, so it "
          "needs no route to the guest, and waits for a guest that is still booting. The exit status "
          "is the command's. A COMMAND of one word is a line for the guest's shell.",
      .operands = {"NAME", "[-- COMMAND...]"},
      .flags = {{"user", "NAME", "The user to log in as. Default: root.", 'l'},
                {"identity", "FILE", "A private key. Default: launch's key and those in ~/.ssh.", 'i', true},
                {"port", "NUMBER", "The guest's SSH port. Default: 22."},
                {"timeout", "DURATION", "How long to wait for the guest's SSH service. Default: 5m."},
                {"tty", "", "Give the command a terminal.", 't'},
                {"forward", "PORT:HOST:PORT", "Forward a local port, as ssh -L does.", 'L', true},
                {"ssh-option", "KEY=VALUE", "An option for ssh, as in ssh_config.", 0, true}},
      .examples = {"tutti vm ssh web", "tutti vm ssh web -- uname -a", "tutti vm ssh web -- 'dmesg | tail'"},
      .run = RunSsh};
}

Command ServerSshCommand() {
  Command command = VmSshCommand();
  command.summary =
      "Logs in to a node of a server, or runs a command there, with a key of its spec or its own. It goes "
      "through the daemon, so it needs no route to the node.";
  command.flags.push_back({"node", "NAME", "The node. Default: the leader."});
  command.examples = {"tutti server ssh big", "tutti server ssh big -i big.pem --node node2 -- uptime"};
  command.run = RunServerSsh;
  return command;
}

}  // namespace tutti::cli
