#include "cloud/core/kind.h"

#include "base/log.h"
#include "base/strings.h"

namespace tutti::core {
namespace {

bool HasTheShapeOfAKind(const google::protobuf::Descriptor& type) {
  if (OptionsOf(&type).kind().empty() || type.field_count() != 3 ||
      type.field(0)->message_type() != v1::Metadata::descriptor() || type.field(1)->name() != "spec" ||
      type.field(2)->name() != "status") {
    return false;
  }
  const google::protobuf::Descriptor& common = *records::CommonStatus::descriptor();
  for (int index = 0; index < common.field_count(); ++index) {
    const auto* field = type.field(2)->message_type()->FindFieldByNumber(common.field(index)->number());
    if (field == nullptr || field->name() != common.field(index)->name() ||
        field->type() != common.field(index)->type()) {
      return false;
    }
  }
  return true;
}

}  // namespace

std::string Kind::quota_name() const { return ReplaceAll(options->plural(), "-", "_"); }

const Kind* Registry::Find(std::string_view name) const {
  const auto found = kinds_.find(name);
  return found == kinds_.end() ? nullptr : &found->second;
}

const Kind& Registry::Of(const google::protobuf::Descriptor* type) const {
  const Kind* const kind = Find(OptionsOf(type).kind());
  if (kind == nullptr) Die(type->full_name() + " is not a registered kind");
  return *kind;
}

void Registry::AddUntyped(const Message& prototype, KindRules<Message> rules) {
  const google::protobuf::Descriptor& type = *prototype.GetDescriptor();
  if (!HasTheShapeOfAKind(type)) Die(type.full_name() + " does not have the shape of a kind");
  const v1::ResourceOptions& options = OptionsOf(&type);
  if (!kinds_.emplace(options.kind(), Kind{&prototype, &options, std::move(rules)}).second) {
    Die(type.full_name() + " is registered twice");
  }
}

}  // namespace tutti::core
