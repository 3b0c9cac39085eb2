#include "api/transport/method_table.h"

#include "base/log.h"
#include "cloud/core/requests.h"

namespace tutti::api {

std::string Method::path() const {
  return fmt::format("/{}/{}", descriptor->service()->full_name(), descriptor->name());
}

Method& Method::At(std::string verb, std::string path, std::string body) {
  routes.push_back({std::move(verb), std::move(path), std::move(body)});
  return *this;
}

Method& Method::Styled(JsonStyle style) {
  json = style;
  return *this;
}

Method& MethodTable::Add(std::string_view name, Permission permission, Method::Handler handler) {
  const auto* descriptor =
      google::protobuf::DescriptorPool::generated_pool()->FindMethodByName(std::string(name));
  if (descriptor == nullptr) Die(fmt::format("no .proto file declares the method {}", name));
  Method method{descriptor, permission, std::move(handler)};
  const std::string path = method.path();
  return methods_.insert_or_assign(path, std::move(method)).first->second;
}

Method& MethodTable::MutationAny(std::string_view name, Permission permission, AnyRule rule) {
  return Add(name, permission,
             [this, rule = std::move(rule)](const std::shared_ptr<Call>& call,
                                            std::shared_ptr<const Message> request) {
               Mutate(call, std::move(request), rule);
             });
}

void MethodTable::Mutate(const std::shared_ptr<Call>& call, std::shared_ptr<const Message> request,
                         AnyRule rule) const {
  const auto& access = *request->GetReflection();
  const auto* id_field = request->GetDescriptor()->FindFieldByName("request_id");
  const auto* dry_field = request->GetDescriptor()->FindFieldByName("validate_only");
  const core::CommitOptions options{request.get(),
                                    dry_field != nullptr && access.GetBool(*request, dry_field)};
  std::string id = id_field == nullptr || options.dry_run ? "" : access.GetString(*request, id_field);

  auto response = std::make_shared<std::string>();
  cloud_.Submit(
      call->caller(),
      [request = std::move(request), rule = std::move(rule), id = std::move(id),
       response](core::Transaction& txn) -> Status {
        ASSIGN_OR_RETURN(*response, core::RunOnce(txn, id, *request, [&] { return rule(txn, *request); }));
        return OkStatus();
      },
      [call, response](const Status& status) {
        status.ok() ? call->ReplySerialized(std::move(*response)) : call->Finish(status);
      },
      options);
}

const Method* MethodTable::Find(std::string_view path) const {
  const auto found = methods_.find(path);
  return found == methods_.end() ? nullptr : &found->second;
}

void MethodTable::RequireInput(const Method& method, const google::protobuf::Descriptor* type) {
  if (method.descriptor->input_type() != type) Die(method.path() + " does not take " + type->full_name());
}

std::unique_ptr<Message> NewMessage(const google::protobuf::Descriptor* type) {
  return std::unique_ptr<Message>(
      google::protobuf::MessageFactory::generated_factory()->GetPrototype(type)->New());
}

}  // namespace tutti::api
