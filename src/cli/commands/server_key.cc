// `server reveal-key`: for people the key alone, so that it can be redirected into a file.
#include "cli/commands/commands.h"
#include "cli/frame/session.h"
#include "tutti/v1/server.pb.h"

namespace tutti::cli {
namespace {

Status RevealServerKey(Session& session, const Arguments& arguments) {
  ASSIGN_OR_RETURN(const auto key, session.client().Call<v1::ServerKey>(
                                       "RevealServerKey", session.Naming(arguments.Operand(0))));
  if (!key.installed()) session.Note("The leader has not been given this key yet.");
  Printer& printer = session.printer();
  return printer.for_people() ? printer.Text(key.private_key()) : printer.One(key);
}

}  // namespace

Command ServerRevealKeyCommand() {
  return {.summary = CommentOf(MethodNamed("RevealServerKey")),
          .operands = {"NAME"},
          .examples = {"(umask 077; tutti server reveal-key big > big.pem)"},
          .run = RevealServerKey};
}

}  // namespace tutti::cli
