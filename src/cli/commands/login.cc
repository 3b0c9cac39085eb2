// `login`, `logout`, `whoami` and `account passwd`. A password comes from a file or the terminal, never from
// the command line.
#include "cli/client/endpoint.h"
#include "cli/commands/commands.h"
#include "cli/frame/session.h"
#include "cli/schema/messages.h"
#include "cli/text/input.h"
#include "tutti/v1/iam.pb.h"

namespace tutti::cli {
namespace {

StatusOr<std::string> GetPassword(Session& session, const Arguments& arguments, const std::string& flag,
                                  std::string_view question) {
  if (arguments.Has(flag)) return Annotate(ReadSecretInput(arguments.Value(flag)), "--" + flag);
  if (!session.can_ask()) {
    return InvalidArgument("there is no terminal to ask at; give --{} FILE, or - for standard input", flag);
  }
  ASSIGN_OR_RETURN(const std::string answer, AskSecret(session.screen(), question));
  return DecodeText(answer);
}

StatusOr<std::string> ChoosePassword(Session& session, const Arguments& arguments, const std::string& flag) {
  ASSIGN_OR_RETURN(std::string password, GetPassword(session, arguments, flag, "New password: "));
  if (arguments.Has(flag)) return password;
  ASSIGN_OR_RETURN(const std::string again, AskSecret(session.screen(), "The same again: "));
  if (again != password) return InvalidArgument("the two passwords differ");
  return password;
}

// The context to log in to, without a token: what is saved for that endpoint, under what the flags say.
StatusOr<Context> LoginTarget(const Session& session, const Arguments& arguments) {
  ASSIGN_OR_RETURN(Contexts contexts, Contexts::Load(session.config_folder()));
  const std::string name = session.Setting("context").empty() ? contexts.current : session.Setting("context");
  Context context = contexts.named[name];
  std::string endpoint = arguments.operands.empty() ? arguments.Value("endpoint") : arguments.Operand(0);
  const bool context_is_chosen = arguments.Has("context") && !context.target.endpoint.empty();
  if (endpoint.empty() && !context_is_chosen) endpoint = session.Setting("endpoint");
  if (endpoint.empty()) endpoint = context.target.endpoint;
  if (endpoint.empty()) return InvalidArgument("ADDRESS is missing; give the cloud's HOST:PORT");
  ASSIGN_OR_RETURN(const DaemonAddress address, DaemonAddress::Parse(endpoint));
  if (context.target.endpoint != address.ToString())
    context = contexts.named[contexts.NameAt(address.ToString())];
  context.target.endpoint = address.ToString();
  context.target.token.clear();
  if (!session.Setting("ca-file").empty()) {
    ASSIGN_OR_RETURN(context.target.authority, session.ReadAuthority());
  }
  return context;
}

StatusOr<v1::IssuedToken> LogInWithToken(Session& session, const Arguments& arguments, Target target) {
  ASSIGN_OR_RETURN(const std::string line,
                   Annotate(ReadSecretInput(arguments.Value("token-file")), "--token-file"));
  target.token = Trim(line);
  ASSIGN_OR_RETURN(const auto identity,
                   session.ClientFor(target).Call<v1::Identity>("WhoAmI", v1::WhoAmIRequest()));
  v1::IssuedToken issued;
  issued.set_token(target.token);
  issued.set_name(identity.token_name());
  issued.set_account(identity.account());
  if (identity.has_token_expire_time()) *issued.mutable_expire_time() = identity.token_expire_time();
  for (const auto& membership : identity.memberships()) {
    if (issued.project().empty() || membership.project() == identity.account())
      issued.set_project(membership.project());
  }
  return issued;
}

StatusOr<v1::IssuedToken> ObtainToken(Session& session, const Arguments& arguments, const Context& context) {
  if (arguments.Has("token-file")) return LogInWithToken(session, arguments, context.target);
  Client client = session.ClientFor(context.target);
  if (arguments.Has("invitation")) {
    v1::AcceptInvitationRequest request;
    request.set_code(Printable(Trim(arguments.Value("invitation"))));
    ASSIGN_OR_RETURN(*request.mutable_password(), ChoosePassword(session, arguments, "password-file"));
    return client.Call<v1::IssuedToken>("AcceptInvitation", request);
  }
  std::string account = arguments.Value("account", context.account);
  if (account.empty() && session.can_ask()) {
    ASSIGN_OR_RETURN(account, Ask(session.screen(), "Account: "));
  }
  if (account.empty()) return InvalidArgument("give --account, --invitation or --token-file");
  v1::LoginRequest request;
  request.set_account(Printable(Trim(account)));
  ASSIGN_OR_RETURN(*request.mutable_password(), GetPassword(session, arguments, "password-file",
                                                            "Password of " + request.account() + ": "));
  return client.Call<v1::IssuedToken>("Login", request);
}

Status RunLogin(Session& session, const Arguments& arguments) {
  if (arguments.flags.count("account") + arguments.flags.count("invitation") +
          arguments.flags.count("token-file") >
      1) {
    return InvalidArgument("give only one of --account, --invitation and --token-file");
  }
  ASSIGN_OR_RETURN(Context context, LoginTarget(session, arguments));
  ASSIGN_OR_RETURN(v1::IssuedToken issued, ObtainToken(session, arguments, context));
  if (context.account != issued.account() || context.project.empty()) context.project = issued.project();
  context.project = arguments.Value("project", context.project);
  context.account = issued.account();
  context.target.token = std::exchange(*issued.mutable_token(), "");
  std::string name = session.Setting("context");
  RETURN_IF_ERROR(Contexts::Edit(session.config_folder(), [&](Contexts& contexts) {
    if (name.empty()) name = contexts.NameFor(context);
    contexts.named[name] = context;
    contexts.current = name;
    return OkStatus();
  }));
  const StatusOr<DaemonAddress> preset = DaemonAddress::Parse(session.Variable("TUTTI_ENDPOINT"));
  if (!session.Variable("TUTTI_TOKEN").empty() ||
      (preset.ok() && preset->ToString() != context.target.endpoint)) {
    session.Note("Note: TUTTI_ENDPOINT and TUTTI_TOKEN go before the context; unset them to use this login.");
  }
  issued.set_project(context.project);
  return session.printer().One(
      issued,
      Printable(fmt::format("Logged in as {}. The context is {}, and the project {}.", context.account, name,
                            context.project.empty() ? "default" : context.project)) +
          "\n");
}

Status RunLogout(Session& session, const Arguments& /*arguments*/) {
  const std::string& token = session.context().target.token;
  if (token.empty())
    return FailedPrecondition("you are not logged in to {}", session.context().target.endpoint);
  const Status revoked = session.client().Call<v1::LogoutResponse>("Logout", v1::LogoutRequest()).status();
  if (!revoked.ok() && !absl::IsUnauthenticated(revoked)) {
    return Annotate(revoked, "the token was not revoked (`tutti context delete` only forgets it)");
  }
  session.Note("Logged out.");
  if (session.context_name().empty()) return OkStatus();
  return Contexts::Edit(session.config_folder(), [&](Contexts& contexts) {
    for (auto& [name, context] : contexts.named) {
      if (context.target.token == token) context.target.token.clear();
    }
    return OkStatus();
  });
}

Status RunWhoAmI(Session& session, const Arguments& /*arguments*/) {
  ASSIGN_OR_RETURN(const auto identity, session.client().Call<v1::Identity>("WhoAmI", v1::WhoAmIRequest()));
  return session.printer().One(identity);
}

Status RunPasswd(Session& session, const Arguments& arguments) {
  ASSIGN_OR_RETURN(const auto identity, session.client().Call<v1::Identity>("WhoAmI", v1::WhoAmIRequest()));
  v1::SetPasswordRequest request;
  request.set_account(arguments.Operand(0));
  if (request.account().empty() && identity.token_name().empty()) {
    return InvalidArgument("NAME is missing; the local administrator has no password");
  }
  const bool is_own = request.account().empty() || ToLower(request.account()) == ToLower(identity.account());
  if (is_own || arguments.Has("current-password-file")) {
    ASSIGN_OR_RETURN(*request.mutable_current_password(),
                     GetPassword(session, arguments, "current-password-file", "Current password: "));
  }
  ASSIGN_OR_RETURN(*request.mutable_new_password(), ChoosePassword(session, arguments, "password-file"));
  ASSIGN_OR_RETURN(const auto account, session.client().Call<v1::Account>("SetPassword", request));
  return session.printer().One(account,
                               fmt::format("Changed the password of {}.\n", account.metadata().name()));
}

}  // namespace

Command LoginCommand() {
  return {.summary =
              "Logs in to a cloud, and saves that as the current context. Without ADDRESS it logs in to "
              "the current one again. --context names the new context, and --project its project.",
          .operands = {"[ADDRESS]"},
          .flags = {{"account", "NAME", "Your account's name or e-mail address.", 'a'},
                    {"password-file", "FILE",
                     "Read the password from here, or - for standard input. Default: ask."},
                    {"invitation", "CODE", "Accept an invitation, and choose your password."},
                    {"token-file", "FILE", "Use the token in this file instead of a password."}},
          .examples = {"tutti login cloud.example.org --ca-file ca.crt --invitation CODE",
                       "tutti login cloud.example.org --account ada"},
          .run = RunLogin,
          .needs_daemon = false};
}

Command LogoutCommand() {
  return {.summary = "Revokes the token in use, and removes it from its context.", .run = RunLogout};
}

Command WhoAmICommand() { return {.summary = CommentOf(MethodNamed("WhoAmI")), .run = RunWhoAmI}; }

Command AccountPasswdCommand() {
  return {.summary =
              "Changes your password or, for an administrator, that of account NAME. The account's other "
              "tokens are revoked.",
          .operands = {"[NAME]"},
          .flags = {{"password-file", "FILE",
                     "Read the new password from here, or - for standard input. Default: ask."},
                    {"current-password-file", "FILE", "The same for your present password."}},
          .run = RunPasswd};
}

}  // namespace tutti::cli
