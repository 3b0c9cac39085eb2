#include "cli/client/contexts.h"

#include <fcntl.h>
#include <sys/file.h>
#include <toml++/toml.h>

#include <sstream>

#include "base/strings.h"
#include "cli/text/input.h"
#include "cli/text/words.h"

namespace tutti::cli {
namespace {

constexpr std::string_view kContextsFile = "contexts.toml";

// A context's keys in the file.
std::map<std::string, std::string*, std::less<>> KeysOf(Context& context) {
  return {{"endpoint", &context.target.endpoint},
          {"authority", &context.target.authority},
          {"token", &context.target.token},
          {"account", &context.account},
          {"project", &context.project}};
}

Status MisplacedKey(const toml::node& node, std::string_view expected) {
  return InvalidArgument("line {}: expected {}", node.source().begin.line, expected);
}

StatusOr<Context> ParseContext(const toml::node& node) {
  if (!node.is_table()) return MisplacedKey(node, "a table, such as [contexts.NAME]");
  Context context;
  const auto keys = KeysOf(context);
  for (const auto& [key, value] : *node.as_table()) {
    const auto known = keys.find(key.str());
    if (known == keys.end() || !value.is_string()) {
      return MisplacedKey(value, "endpoint, authority, token, account or project, with a value in quotes");
    }
    *known->second = value.as_string()->get();
  }
  if (context.target.endpoint.empty()) return MisplacedKey(node, "an endpoint in this context");
  return context;
}

StatusOr<Contexts> ParseContexts(const std::string& text) {
  toml::table root;
  try {
    root = toml::parse(text);
  } catch (const toml::parse_error& error) {
    return InvalidArgument("line {}: not valid TOML; correct it, or remove the file and log in again",
                           error.source().begin.line);
  }
  Contexts contexts;
  for (const auto& [key, value] : root) {
    if (key == "current" && value.is_string()) {
      contexts.current = value.as_string()->get();
    } else if (key == "contexts" && value.is_table()) {
      for (const auto& [name, context] : *value.as_table()) {
        ASSIGN_OR_RETURN(contexts.named[std::string(name.str())], ParseContext(context));
      }
    } else {
      return MisplacedKey(value, "current = \"NAME\" or [contexts.NAME]");
    }
  }
  return contexts;
}

std::string FormatContexts(Contexts contexts) {
  toml::table named;
  for (auto& [name, context] : contexts.named) {
    toml::table table;
    for (const auto& [key, value] : KeysOf(context)) {
      if (!value->empty()) table.insert(key, *value);
    }
    named.insert(name, std::move(table));
  }
  std::ostringstream text;
  text << toml::table{{"current", contexts.current}, {"contexts", std::move(named)}} << '\n';
  return text.str();
}

}  // namespace

StatusOr<Contexts> Contexts::Load(const Path& folder) {
  const Path path = folder / kContextsFile;
  if (!PathExists(path)) return Contexts();
  ASSIGN_OR_RETURN(const std::string text, ReadTextInput(path));
  return Annotate(ParseContexts(text), path.native());
}

Status Contexts::Edit(const Path& folder, const std::function<Status(Contexts&)>& change) {
  RETURN_IF_ERROR(MakeDirectories(folder));
  ASSIGN_OR_RETURN(const Fd lock, OpenFile(folder, O_RDONLY | O_DIRECTORY));
  flock(lock.get(), LOCK_EX);  // A file system without locks is no reason to refuse a login.
  ASSIGN_OR_RETURN(Contexts contexts, Load(folder));
  RETURN_IF_ERROR(change(contexts));
  return WriteFileAtomically(folder / kContextsFile, FormatContexts(std::move(contexts)), 0600);
}

std::string Contexts::NameAt(const std::string& endpoint) const {
  std::string found;
  for (const auto& [name, context] : named) {
    if (context.target.endpoint == endpoint && (found.empty() || name == current)) found = name;
  }
  return found;
}

std::string Contexts::NameFor(const Context& login) const {
  for (const auto& [name, context] : named) {
    if (context.target.endpoint == login.target.endpoint && context.account == login.account) return name;
  }
  return login.account + "@" + login.target.endpoint;
}

Status Contexts::Require(const std::string& name) const {
  if (named.contains(name)) return OkStatus();
  std::vector<std::string> names;
  names.reserve(named.size());
  for (const auto& [other, context] : named) names.push_back(other);
  return NotFound("there is no context {}{}", Quote(name),
                  names.empty() ? "; `tutti login` makes one" : SuggestionOrChoices(name, names));
}

}  // namespace tutti::cli
