#include "cloud/core/references.h"

#include <google/protobuf/reflection.h>

#include <algorithm>

#include "cloud/core/cloud.h"
#include "cloud/core/fields.h"

namespace tutti::core {
namespace {

bool IsReference(const Field& field) { return field.options().HasExtension(v1::reference); }

std::vector<std::string> StringsIn(const Message& holder, const Field& field) {
  const auto& access = *holder.GetReflection();
  if (!field.is_repeated()) return {access.GetString(holder, &field)};
  const auto list = access.GetRepeatedFieldRef<std::string>(holder, &field);
  return {list.begin(), list.end()};
}

void SetStrings(Message& holder, const Field& field, const std::vector<std::string>& values) {
  const auto& access = *holder.GetReflection();
  access.ClearField(&holder, &field);
  for (const std::string& value : values) {
    field.is_repeated() ? access.AddString(&holder, &field, value) : access.SetString(&holder, &field, value);
  }
}

Key TargetOf(const Registry& kinds, const Field& field, const std::string& project,
             const std::string& value) {
  const std::string& name = field.options().GetExtension(v1::reference).kind();
  const Kind* const kind = kinds.Find(name);
  return kind == nullptr ? Key{name, project, value}
                         : ReferencedKey(kind->prototype->GetDescriptor(), project, value);
}

bool MayReferTo(const Reader& reader, const Resource& holder, const HeldReference& reference,
                const Resource& target) {
  const KindRules<Message>& rules = target.kind().rules;
  if (target.kind().global()) return rules.anyone_may_refer || reader.RoleOn(target) >= v1::VIEWER;
  if (reference.target.project == holder.metadata().project()) return true;
  if (rules.shared && rules.shared(target.message())) return true;
  // A copy may be taken from another project of the caller's; a lasting tie between two projects may not.
  return (reference.on_delete == v1::Reference::IGNORE || holder.kind().global()) &&
         reader.RoleOn(target) >= v1::EDITOR;
}

Status CheckReference(Reader& reader, const Resource& holder, const HeldReference& reference) {
  ASSIGN_OR_RETURN(const std::optional<Resource> target, reader.Load(reference.target));
  const std::string name = reference.target.ToString();
  if (target && MayReferTo(reader, holder, reference, *target)) {
    return target->deleting() ? FailedPrecondition("{} is being deleted", name) : OkStatus();
  }
  if (target && reader.RoleOn(*target) >= v1::VIEWER) {
    return PermissionDenied("{} belongs to another project and is not shared", name);
  }
  return NotFound("{} does not exist", name);
}

// Removes from one field the CLEAR references to a target; true if there was one.
bool ClearIn(Message& holder, const Field& field,
             const std::function<bool(const Field&, const std::string&)>& is_target) {
  if (!IsReference(field) || field.options().GetExtension(v1::reference).on_delete() != v1::Reference::CLEAR)
    return false;
  std::vector<std::string> values = StringsIn(holder, field);
  if (std::erase_if(values, [&](const std::string& value) { return is_target(field, value); }) == 0)
    return false;
  SetStrings(holder, field, values);
  return true;
}

}  // namespace

std::vector<HeldReference> ReferencesOf(const Registry& kinds, const Resource& holder) {
  std::vector<HeldReference> references;
  ForEachField(holder.spec(), [&](const Message& part, const Field& field, const std::string& path) {
    if (!IsReference(field)) return;
    for (const std::string& value : StringsIn(part, field)) {
      references.push_back({"spec." + path, TargetOf(kinds, field, holder.metadata().project(), value),
                            field.options().GetExtension(v1::reference).on_delete()});
    }
  });
  return references;
}

void ShortenReferences(Resource& holder) {
  const std::string own = holder.metadata().project() + "/";
  EditEachField(holder.message(), [&](Message& part, const Field& field, const std::string& /*path*/) {
    if (!IsReference(field)) return;
    std::vector<std::string> values = StringsIn(part, field);
    for (std::string& value : values) {
      if (value.starts_with('/')) value.insert(0, kDefaultProject);
      if (value.starts_with(own) && value.find('/', own.size()) == std::string::npos)
        value.erase(0, own.size());
    }
    SetStrings(part, field, values);
  });
}

Status CheckNewReferences(Reader& reader, const Resource* before, const Resource& after) {
  const Registry& kinds = reader.cloud().kinds();
  const std::vector<HeldReference> known =
      before != nullptr ? ReferencesOf(kinds, *before) : std::vector<HeldReference>();
  for (const HeldReference& reference : ReferencesOf(kinds, after)) {
    const auto same = [&](const HeldReference& old) {
      return old.path == reference.path && old.target == reference.target;
    };
    if (std::ranges::none_of(known, same)) {
      RETURN_IF_ERROR(Annotate(CheckReference(reader, after, reference), reference.path));
    }
  }
  return OkStatus();
}

void ClearReferences(const Registry& kinds, Resource& holder, const Key& target) {
  const auto is_target = [&](const Field& field, const std::string& value) {
    return TargetOf(kinds, field, holder.metadata().project(), value) == target;
  };
  EditEachField(holder.message(), [&](Message& part, const Field& field, const std::string& /*path*/) {
    ClearIn(part, field, is_target);
    if (!field.is_repeated() || field.is_map() || field.message_type() == nullptr) return;
    // A list element that names the target goes as a whole, as a member does with its account.
    const auto& access = *part.GetReflection();
    for (int index = access.FieldSize(part, &field); index-- > 0;) {
      Message& element = *access.MutableRepeatedMessage(&part, &field, index);
      bool named = false;
      for (int inner = 0; inner < field.message_type()->field_count(); ++inner) {
        const Field& candidate = *field.message_type()->field(inner);
        named = (ClearIn(element, candidate, is_target) && !candidate.is_repeated()) || named;
      }
      if (!named) continue;
      for (int at = index; at + 1 < access.FieldSize(part, &field); ++at)
        access.SwapElements(&part, &field, at, at + 1);
      access.RemoveLast(&part, &field);
    }
  });
}

}  // namespace tutti::core
