#include "cli/frame/field_flags.h"

#include "cli/frame/flag_values.h"
#include "cli/schema/format_value.h"
#include "cli/schema/messages.h"
#include "cli/schema/parse_value.h"
#include "cli/text/words.h"

namespace tutti::cli {
namespace {

// An element as it is compared. A key is the same key whatever its comment.
std::string ElementIdentity(const pb::Message& message, const Field& list, int index) {
  std::string text = FormatValue(message, list, index, Wording::kExact);
  const std::vector<std::string> words = Words(text);
  return HoldsSshKeys(list) && words.size() > 1 ? words[1] : text;
}

// The index of the element that `value` stands for, or -1.
StatusOr<int> FindElement(const pb::Message& message, const Field& list, const std::string& value) {
  const MessagePtr parsed(message.New());
  RETURN_IF_ERROR(AssignValue(*parsed, list, value));
  const std::string wanted = ElementIdentity(*parsed, list, 0);
  for (int i = 0; i < ValueCount(message, list); ++i) {
    if (ElementIdentity(message, list, i) == wanted) return i;
  }
  return -1;
}

Status AddValue(pb::Message& message, const Field& list, const std::string& value) {
  ASSIGN_OR_RETURN(const int index, FindElement(message, list, value));
  return index >= 0 ? OkStatus() : AssignValue(message, list, value);
}

Status RemoveValue(pb::Message& message, const Field& field, const std::string& value) {
  if (field.is_map() && RemoveEntry(message, field, value)) return OkStatus();
  if (!field.is_map()) {
    ASSIGN_OR_RETURN(const int index, FindElement(message, field, value));
    if (index >= 0) {
      RemoveElement(message, field, index);
      return OkStatus();
    }
  }
  return NotFound("{} is not among its {}", Quote(value), field.name());
}

}  // namespace

FieldFlags FieldFlags::ForCreating(const pb::Descriptor& kind) { return ForResource(kind, false); }
FieldFlags FieldFlags::ForUpdating(const pb::Descriptor& kind) { return ForResource(kind, true); }

FieldFlags FieldFlags::ForResource(const pb::Descriptor& kind, bool updating) {
  FieldFlags flags;
  flags.updating_ = updating;
  for (const Field* field : FieldsOf(*kind.FindFieldByName("spec")->message_type())) {
    if (!updating || !field->options().GetExtension(v1::immutable)) flags.Bind("spec", *field);
  }
  const pb::Descriptor& metadata = *kind.FindFieldByName("metadata")->message_type();
  for (const char* name : {"display_name", "labels", "annotations"}) {
    flags.Bind("metadata", *metadata.FindFieldByName(name));
  }
  return flags;
}

FieldFlags FieldFlags::ForRequest(const pb::Descriptor& request, const std::set<std::string>& except) {
  static const std::set<std::string> kFilledElsewhere = {"project", "name", "update_mask", "page_size",
                                                         "page_token"};
  FieldFlags flags;
  for (const Field* field : FieldsOf(request)) {
    const bool skipped = kFilledElsewhere.contains(field->name()) || except.contains(field->name());
    if (!skipped && field != ResourceField(request)) flags.Bind("", *field);
  }
  return flags;
}

void FieldFlags::Bind(const std::string& part, const Field& field) {
  const Flag flag = FlagFor(field);
  bindings_.push_back({flag, part, &field, Edit::kSet});
  if (!updating_ || !field.is_repeated()) return;
  const auto bind_edit = [&](Edit edit, const std::string& verb, const std::string& value_name,
                             const char* help) {
    bindings_.push_back({{.name = verb + flag.name, .value_name = value_name, .help = help, .repeats = true},
                         part,
                         &field,
                         edit});
  };
  if (field.is_map()) {
    bind_edit(Edit::kRemove, "remove-", "KEY", "Takes one away.");
    return;
  }
  bindings_.back().flag.help += " Replaces the whole list.";
  bind_edit(Edit::kAdd, "add-", flag.value_name, "Adds one to the list.");
  bind_edit(Edit::kRemove, "remove-", flag.value_name, "Takes one off the list.");
}

void FieldFlags::AddTo(Command& command) const {
  for (const Binding& binding : bindings_) command.flags.push_back(binding.flag);
  if (!updating_) return;
  command.flags.push_back({.name = "clear",
                           .value_name = "FLAG",
                           .help = "Empties what the flag of that name sets.",
                           .repeats = true});
}

StatusOr<Arguments> FieldFlags::LoadFiles(Arguments arguments) const {
  for (const Binding& binding : bindings_) {
    const std::string& name = binding.flag.name;
    if (!arguments.Has(name)) continue;
    ASSIGN_OR_RETURN(arguments.flags[name],
                     Annotate(ValuesFor(*binding.field, arguments.Values(name)), "--" + name));
  }
  return arguments;
}

StatusOr<std::set<std::string>> FieldFlags::Apply(const Arguments& loaded, pb::Message& message) const {
  std::set<std::string> paths;
  for (const std::string& name : updating_ ? loaded.Values("clear") : std::vector<std::string>()) {
    ASSIGN_OR_RETURN(const std::string path, Clear(name, message));
    paths.insert(path);
  }
  for (const Binding& binding : bindings_) {
    const std::string& name = binding.flag.name;
    if (!loaded.Has(name)) continue;
    RETURN_IF_ERROR(Annotate(ApplyOne(binding, loaded.Values(name), message), "--" + name));
    paths.insert(binding.path());
  }
  return paths;
}

Status FieldFlags::Fill(const Arguments& arguments, pb::Message& message) const {
  ASSIGN_OR_RETURN(const Arguments loaded, LoadFiles(arguments));
  return Apply(loaded, message).status();
}

std::pair<pb::Message*, const Field*> FieldFlags::Binding::Find(pb::Message& message) const {
  pb::Message* holder = part.empty() ? &message : &MutablePart(message, part);
  return {holder, FieldNamed(*holder, field->name())};
}

Status FieldFlags::ApplyOne(const Binding& binding, const std::vector<std::string>& values,
                            pb::Message& message) {
  const auto [holder, field] = binding.Find(message);
  if (binding.edit == Edit::kSet && !field->is_map()) holder->GetReflection()->ClearField(holder, field);
  for (const std::string& value : values) {
    if (binding.edit == Edit::kSet) RETURN_IF_ERROR(AssignValue(*holder, *field, value));
    if (binding.edit == Edit::kAdd) RETURN_IF_ERROR(AddValue(*holder, *field, value));
    if (binding.edit == Edit::kRemove) RETURN_IF_ERROR(RemoveValue(*holder, *field, value));
  }
  return OkStatus();
}

StatusOr<std::string> FieldFlags::Clear(const std::string& name, pb::Message& message) const {
  std::vector<std::string> names;
  for (const Binding& binding : bindings_) {
    if (binding.edit != Edit::kSet) continue;
    names.push_back(binding.flag.name);
    if (name != binding.flag.name && Hyphenated(name) != Hyphenated(binding.field->name())) continue;
    const auto [holder, field] = binding.Find(message);
    holder->GetReflection()->ClearField(holder, field);
    return binding.path();
  }
  return InvalidArgument("--clear: there is no flag {}{}", Quote(name), SuggestionOrChoices(name, names));
}

}  // namespace tutti::cli
