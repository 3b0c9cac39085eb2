#include "api/opi/translator.h"

#include "api/opi/fields.h"
#include "base/strings.h"
#include "cloud/block/devices.h"
#include "cloud/block/exports.h"
#include "cloud/core/cloud.h"

namespace tutti::api::opi {

std::string IdIn(const Message& message) {
  const auto* const type = message.GetDescriptor();
  const auto* const lun = type->FindFieldByName("lun_id");
  const auto* const field = lun != nullptr ? lun : type->field(0);
  const auto& access = *message.GetReflection();
  if (field->message_type() != nullptr) return IdIn(access.GetMessage(message, field));
  if (field->type() == google::protobuf::FieldDescriptor::TYPE_STRING)
    return access.GetString(message, field);
  return std::to_string(access.GetInt64(message, field));
}

std::string KeyIn(const Message& message, const std::string& field) {
  const auto* const found = message.GetDescriptor()->FindFieldByName(field);
  return found == nullptr ? "" : IdIn(message.GetReflection()->GetMessage(message, found));
}

StatusOr<core::Key> Translator::Create(core::Transaction& txn, const Message& object) const {
  return CreateAs(txn, IdIn(object), object);
}

StatusOr<core::Key> Translator::CreateAs(core::Transaction& txn, const std::string& id,
                                         const Message& object) const {
  if (id.empty()) return InvalidArgument("the id of the new {} is missing", description_.noun);
  const core::Kind& kind = txn.cloud().kinds().Of(kind_);
  core::Resource native(kind, *kind.prototype);
  Message& spec =
      *native.message().GetReflection()->MutableMessage(&native.message(), kind_->FindFieldByName("spec"));
  const auto* const fields = spec.GetDescriptor();
  spec.GetReflection()->SetEnumValue(&spec, fields->FindFieldByName("type"), description_.type);
  spec.GetReflection()->SetString(&spec, fields->FindFieldByName("alias"), id);
  RETURN_IF_ERROR(Fill(txn, object, native.message()));
  ASSIGN_OR_RETURN(*native.mutable_metadata().mutable_name(), NameFor(txn, kind_, description_.noun, id));
  ASSIGN_OR_RETURN(const core::Resource created, txn.CreateAny(native.message()));
  return created.key();
}

StatusOr<core::Key> Translator::Find(core::Reader& reader, const Message& request) const {
  const std::string id = IdIn(request);
  if (id.empty()) return InvalidArgument("the id of the {} is missing", description_.noun);
  if (kind_ == v1::Export::descriptor()) {
    ASSIGN_OR_RETURN(const v1::Export item,
                     GetExport(reader, static_cast<block::ExportType>(description_.type), id));
    return core::KeyOf(item);
  }
  ASSIGN_OR_RETURN(const std::optional<v1::BlockDevice> device, FindVolume(reader, id));
  if (device && Covers(core::Resource(reader.cloud().kinds().Of(kind_), *device)))
    return core::KeyOf(*device);
  return NotFound("{} {} does not exist", description_.noun, Quote(id));
}

StatusOr<std::vector<core::Key>> Translator::FindAll(core::Reader& reader, const Message& request) const {
  ASSIGN_OR_RETURN(const core::Key key, Find(reader, request));
  return std::vector{key};
}

StatusOr<std::vector<core::Resource>> Translator::List(core::Reader& reader,
                                                       const Message& /*request*/) const {
  ASSIGN_OR_RETURN(core::Page page, reader.ListAny(kind_, {}));
  std::erase_if(page.items, [&](const core::Resource& resource) { return !Covers(resource); });
  std::sort(page.items.begin(), page.items.end(), [](const core::Resource& a, const core::Resource& b) {
    return a.metadata().number() < b.metadata().number();
  });
  return std::move(page.items);
}

StatusOr<std::vector<core::Key>> Translator::Delete(core::Transaction& txn, const core::Key& key) const {
  ASSIGN_OR_RETURN(const core::Resource deleted, txn.Delete(key));
  std::vector<core::Key> going = {key};
  const std::string below = kind_ == v1::Export::descriptor() ? deleted.as<v1::Export>().spec().device()
                                                              : deleted.as<v1::BlockDevice>().spec().base();
  if (below.empty()) return going;
  ASSIGN_OR_RETURN(const auto device, txn.Find<v1::BlockDevice>(block::DeviceKey(below)));
  if (device && device->spec().transient()) going.push_back(core::KeyOf(*device));
  return going;
}

Status Translator::Reword(const Status& error) const {
  std::string text = MessageOf(error);
  for (const auto& [native, own] : description_.field_names) text = ReplaceAll(text, "spec." + native, own);
  text = ReplaceAll(text, "spec.pcie_port", "pcie_id.port_id");
  text = ReplaceAll(text, "spec.size_bytes", "blocks_count");
  text = ReplaceAll(ReplaceAll(text, "spec.device", "volume_id"), "spec.base", "volume_id");
  return {error.code(), ReplaceAll(text, "spec.", "")};
}

bool Translator::Covers(const core::Resource& resource) const {
  const Message& spec = resource.spec();
  const auto* const type = spec.GetDescriptor()->FindFieldByName("type");
  return type == nullptr || spec.GetReflection()->GetEnumValue(spec, type) == description_.type;
}

}  // namespace tutti::api::opi
