#include "api/hcc/service.h"

namespace tutti::api::hcc {

Method& Service::Stacked(Method& method, const ErrorCodes& codes) const {
  const google::protobuf::Descriptor* const type = method.descriptor->output_type();
  if (!HasErrorStack(type)) return method;
  method.failure_reply = [type,
                          all = codes.Over(module_)](const Status& failure) -> std::optional<std::string> {
    if (absl::IsUnauthenticated(failure)) return std::nullopt;
    const std::unique_ptr<Message> response = NewMessage(type);
    SetFailure(*response, failure, all);
    return response->SerializeAsString();
  };
  return method;
}

}  // namespace tutti::api::hcc
