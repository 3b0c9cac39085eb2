#include "cli/frame/session.h"

#include <pwd.h>
#include <unistd.h>

#include <array>

#include "cli/client/endpoint.h"
#include "cli/text/input.h"

namespace tutti::cli {
namespace {

constexpr std::string_view kDefaultEndpoint = "unix:/var/lib/tutti/api.sock";

}  // namespace

Status Session::Configure() {
  ASSIGN_OR_RETURN(const Contexts contexts, Contexts::Load(config_folder()));
  RETURN_IF_ERROR(ChooseContext(contexts));
  if (!Setting("project").empty()) context_.project = Setting("project");
  if (!Setting("ca-file").empty()) {
    ASSIGN_OR_RETURN(context_.target.authority, ReadAuthority());
  }
  if (!Variable("TUTTI_TOKEN").empty()) context_.target.token = Trim(Variable("TUTTI_TOKEN"));
  return OkStatus();
}

// A saved token goes only to the endpoint that it was saved with.
Status Session::ChooseContext(const Contexts& contexts) {
  std::string endpoint = arguments_.Has("context") ? arguments_.Value("endpoint") : Setting("endpoint");
  if (!endpoint.empty()) {
    ASSIGN_OR_RETURN(const DaemonAddress address, DaemonAddress::Parse(endpoint));
    endpoint = address.ToString();
  }
  std::string name = Setting("context");
  if (!name.empty()) RETURN_IF_ERROR(contexts.Require(name));
  if (name.empty() && endpoint.empty()) name = contexts.current;
  if (!endpoint.empty() && (name.empty() || contexts.named.at(name).target.endpoint != endpoint)) {
    name = contexts.NameAt(endpoint);
  }
  if (name.empty()) {
    context_.target.endpoint = endpoint.empty() ? kDefaultEndpoint : endpoint;
    return OkStatus();
  }
  RETURN_IF_ERROR(contexts.Require(name));
  context_name_ = name;
  context_ = contexts.named.at(name);
  return OkStatus();
}

Client& Session::client() {
  if (!client_) client_.emplace(ClientFor(context_.target));
  return *client_;
}

std::string Session::Setting(const std::string& flag) const {
  return arguments_.Value(flag, Variable("TUTTI_" + ToUpper(ReplaceAll(flag, "-", "_"))));
}

std::string Session::Variable(const std::string& name) const {
  const auto found = surroundings_.variables.find(name);
  return found == surroundings_.variables.end() ? "" : found->second;
}

StatusOr<std::string> Session::ReadAuthority() const {
  const std::string path = Setting("ca-file");
  if (path.empty()) return std::string();
  ASSIGN_OR_RETURN(const std::string bytes, Annotate(ReadInput(path), "--ca-file"));
  const std::string text = DecodeText(bytes).value_or("");
  if (text.find("PRIVATE KEY") != std::string::npos) {
    return InvalidArgument("{} holds a private key; give the certificate, ca.crt", InputName(path));
  }
  if (text.find("-----BEGIN CERTIFICATE-----") == std::string::npos) {
    return InvalidArgument("{} holds no PEM certificate; give tls/ca.crt of the daemon's data folder",
                           InputName(path));
  }
  std::string pem;  // Mail and chat programs indent what is pasted into them.
  for (const std::string& line : Split(text, '\n')) {
    if (!Trim(line).empty()) pem.append(Trim(line)).append("\n");
  }
  return pem;
}

Path Session::home() const {
  if (!Variable("HOME").empty()) return Variable("HOME");
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> strings{};
  getpwuid_r(getuid(), &entry, strings.data(), strings.size(), &found);
  return found == nullptr ? "/" : found->pw_dir;
}

Path Session::config_folder() const {
  if (!Variable("TUTTI_CONFIG_DIR").empty()) return Variable("TUTTI_CONFIG_DIR");
  const Path configs = Variable("XDG_CONFIG_HOME");
  return (configs.empty() ? home() / ".config" : configs) / "tutti";
}

void Session::Note(std::string_view text) {
  if (!arguments_.IsOn("quiet")) surroundings_.err << Printable(text) << '\n';
}

ProgressLine Session::Progress() {
  const bool shown = surroundings_.errors_go_to_terminal && !arguments_.IsOn("quiet");
  return ProgressLine(shown ? &surroundings_.err : nullptr);
}

}  // namespace tutti::cli
