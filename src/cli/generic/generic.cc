#include "cli/generic/generic.h"

#include "cli/schema/messages.h"

namespace tutti::cli {
namespace {

Command CommandFor(const Noun& noun, const Method& method, const std::string& verb) {
  if (noun.kind != nullptr) {
    const bool carries_resource = ResourceField(*method.input_type()) != nullptr;
    if (verb == "create" && carries_resource) return CreateCommand(noun);
    if (verb == "update" && carries_resource) return UpdateCommand(noun);
    if (verb == "get") return GetCommand(noun);
    if (verb == "list") return ListCommand(noun);
    if (verb == "watch") return WatchCommand(noun);
  }
  return VerbCommand(noun, method);
}

}  // namespace

std::vector<Entry> GenericEntries(const std::set<std::string>& except_methods) {
  std::vector<Entry> entries;
  for (const Noun& noun : Nouns()) {
    for (int i = 0; i < noun.service->method_count(); ++i) {
      const Method& method = *noun.service->method(i);
      const std::string verb = noun.VerbOf(method);
      const bool streams = method.client_streaming() || method.server_streaming();
      if (except_methods.contains(method.name()) || (streams && verb != "watch")) continue;
      entries.push_back({noun.name, verb, [&noun, &method, verb] { return CommandFor(noun, method, verb); }});
    }
  }
  return entries;
}

}  // namespace tutti::cli
