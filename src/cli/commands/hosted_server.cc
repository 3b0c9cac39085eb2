// `hosted-server logs` and `download`: the commands of machines and volumes, aimed at a server's own.
#include "cli/commands/commands.h"
#include "cli/frame/session.h"
#include "cli/schema/format_value.h"

namespace tutti::cli {
namespace {

// Has `command` take a server's name, and act on the part that the field `path` of that server names.
Command ForPartOfServer(Command command, std::string path) {
  command.run = [run = command.run, path = std::move(path)](Session& session,
                                                            const Arguments& arguments) -> Status {
    ASSIGN_OR_RETURN(const MessagePtr server, session.client().Call(MethodNamed("GetHostedServer"),
                                                                    session.Naming(arguments.Operand(0))));
    Arguments aimed = arguments;
    aimed.operands[0] = FormatPath(*server, path);
    return run(session, aimed);
  };
  return command;
}

}  // namespace

Command HostedServerLogsCommand() {
  Command command = ForPartOfServer(VmLogsCommand(), "status.vm");
  command.summary = "Reads what a server's game and its guest have printed.";
  return command;
}

Command HostedServerDownloadCommand() {
  Command command = ForPartOfServer(VolumeDownloadCommand(), "status.data_volume");
  command.summary =
      "Saves a server's data, as it is at one instant, as a raw ext4 image. FILE is NAME.img by default, and "
      "- is "
      "the standard output.";
  command.examples = {"tutti hosted-server download world backup.img"};
  command.run = [run = command.run](Session& session, Arguments arguments) {
    if (arguments.operands.size() == 1) arguments.operands.push_back(arguments.Operand(0) + ".img");
    return run(session, arguments);
  };
  return command;
}

}  // namespace tutti::cli
