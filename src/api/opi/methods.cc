#include "api/opi/methods.h"

#include <map>

#include "api/opi/exchange.h"
#include "base/strings.h"

namespace tutti::api::opi {
namespace {

constexpr JsonStyle kOpiJson = {.camel_case = true, .zero_values = true};

struct Verb {
  Status (Exchange::*serve)();
  const char* http_verb = nullptr;
};

// By what is left of an RPC's name without its object's.
const std::map<std::string, Verb>& Verbs() {
  static const auto* const kVerbs = new std::map<std::string, Verb>{{"Create", {&Exchange::Create, "POST"}},
                                                                    {"Connect", {&Exchange::Create}},
                                                                    {"Update", {&Exchange::Update, "PATCH"}},
                                                                    {"Reset", {&Exchange::Reset}},
                                                                    {"Delete", {&Exchange::Delete, "DELETE"}},
                                                                    {"Disconnect", {&Exchange::Delete}},
                                                                    {"List", {&Exchange::List, "GET"}},
                                                                    {"GetList", {&Exchange::List}},
                                                                    {"Stats", {&Exchange::Stats}},
                                                                    {"GetStats", {&Exchange::Stats}},
                                                                    {"Get", {&Exchange::Get, "GET"}}};
  return *kVerbs;
}

// The original's path variables, and some of its bodies, name no field. These are the fields that they mean.
void AddRoute(Method& method, const std::string& collection, const Verb& verb) {
  const auto& request = *method.descriptor->input_type();
  const std::string path = "/v1/" + collection;
  if (verb.serve == &Exchange::List) {
    method.At(verb.http_verb, path);
  } else if (verb.serve == &Exchange::Create || verb.serve == &Exchange::Update) {
    method.At(verb.http_verb, path, request.field(0)->name());
  } else {
    method.At(verb.http_verb,
              fmt::format("{}/{{{}.value}}", path, request.field(request.field_count() - 1)->name()));
  }
}

void AddObject(MethodTable& table, const Translator& translator, const Exchange::Services& services) {
  const Translator::Description& description = translator.description();
  const auto& service = *translator.shown()->file()->FindServiceByName(description.service);
  for (int index = 0; index < service.method_count(); ++index) {
    const auto& rpc = *service.method(index);
    const auto verb = Verbs().find(ReplaceAll(rpc.name(), translator.shown()->name(), ""));
    if (verb == Verbs().end()) continue;
    const auto handler = [&translator, &rpc, services, serve = verb->second.serve](
                             const std::shared_ptr<Call>& call, std::shared_ptr<const Message> request) {
      const auto exchange = std::make_shared<Exchange>(services, translator, rpc, call, std::move(request));
      exchange->FailIf(((*exchange).*serve)());
    };
    Method& method = table.Add(rpc.full_name(), Permission::kAdministrator, handler).Styled(kOpiJson);
    if (!description.collection.empty() && verb->second.http_verb != nullptr)
      AddRoute(method, description.collection, verb->second);
  }
}

}  // namespace

struct Methods::State {
  State(core::Cloud& cloud, EventLoop& loop) : waiters(cloud, loop) {}

  Translators translators;
  Waiters waiters;
};

Methods::Methods(MethodTable& table, block::Meters& meters, EventLoop& loop)
    : state_(std::make_unique<State>(table.cloud(), loop)) {
  AddVolumeTranslators(state_->translators);
  AddRemoteTranslator(state_->translators);
  AddVirtioTranslators(state_->translators);
  AddNvmeTranslators(state_->translators);
  for (const auto& translator : state_->translators)
    AddObject(table, *translator, {table.cloud(), meters, state_->waiters});
}

Methods::~Methods() = default;

void Methods::Stop() { state_->waiters.Stop(); }

}  // namespace tutti::api::opi
