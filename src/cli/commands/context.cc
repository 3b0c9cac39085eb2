// `context list`, `use`, `update` and `delete`. None of them calls the daemon or prints a token.
#include "cli/commands/commands.h"
#include "cli/frame/session.h"

namespace tutti::cli {
namespace {

Status RunContextList(Session& session, const Arguments& /*arguments*/) {
  ASSIGN_OR_RETURN(const Contexts contexts, Contexts::Load(session.config_folder()));
  std::vector<Row> rows = {{"name", "current", "endpoint", "account", "project", "logged_in"}};
  const auto answer = [](bool yes) { return yes ? "yes" : "no"; };
  for (const auto& [name, context] : contexts.named) {
    rows.push_back({name, answer(name == contexts.current), context.target.endpoint, context.account,
                    context.project, answer(!context.target.token.empty())});
  }
  return session.printer().Rows(rows);
}

Status EditContext(Session& session, const std::string& name, const std::function<void(Contexts&)>& change) {
  return Contexts::Edit(session.config_folder(), [&](Contexts& contexts) -> Status {
    RETURN_IF_ERROR(contexts.Require(name));
    change(contexts);
    return OkStatus();
  });
}

Status RunContextUse(Session& session, const Arguments& arguments) {
  const std::string name = arguments.Operand(0);
  if (name.empty() != arguments.IsOn("local")) return InvalidArgument("give either NAME or --local");
  return Contexts::Edit(session.config_folder(), [&](Contexts& contexts) {
    contexts.current = name;
    return name.empty() ? OkStatus() : contexts.Require(name);
  });
}

Status RunContextUpdate(Session& session, const Arguments& arguments) {
  if (!arguments.Has("project") && !arguments.Has("ca-file"))
    return InvalidArgument("give --project or --ca-file");
  ASSIGN_OR_RETURN(const Contexts saved, Contexts::Load(session.config_folder()));
  const std::string name =
      arguments.operands.empty() ? arguments.Value("context", saved.current) : arguments.Operand(0);
  ASSIGN_OR_RETURN(const std::string authority, session.ReadAuthority());
  return EditContext(session, name, [&](Contexts& contexts) {
    Context& context = contexts.named[name];
    context.project = arguments.Value("project", context.project);
    if (arguments.Has("ca-file")) context.target.authority = authority;
  });
}

Status RunContextDelete(Session& session, const Arguments& arguments) {
  const std::string name = arguments.Operand(0);
  return EditContext(session, name, [&](Contexts& contexts) {
    contexts.named.erase(name);
    if (contexts.current == name) contexts.current.clear();
  });
}

}  // namespace

Command ContextListCommand() {
  return {.summary = "Lists your saved logins.", .run = RunContextList, .needs_daemon = false};
}

Command ContextUseCommand() {
  return {.summary = "Makes a context the current one.",
          .operands = {"[NAME]"},
          .flags = {{"local", "", "Use no context, but the daemon on this machine."}},
          .run = RunContextUse,
          .needs_daemon = false};
}

Command ContextUpdateCommand() {
  return {.summary = "Saves --project or --ca-file in a context, by default the current one.",
          .operands = {"[NAME]"},
          .examples = {"tutti context update --project thesis"},
          .run = RunContextUpdate,
          .needs_daemon = false};
}

Command ContextDeleteCommand() {
  return {.summary = "Forgets a context. Its token stays valid; `tutti logout` revokes it.",
          .operands = {"NAME"},
          .run = RunContextDelete,
          .needs_daemon = false};
}

}  // namespace tutti::cli
