#include "api/hcc/errors.h"

#include "base/strings.h"
#include "hcc/types.pb.h"

namespace tutti::api::hcc {
namespace {

constexpr const char* kCodePayload = "tutti/hcc-error-code";
constexpr const char* kErrorStackField = "hccErrorStack";
// The original's error library marks a stack of any other version as mixed.
constexpr const char* kErrorStackVersion = "1.1.3";

uint64_t FirstNonZero(uint64_t preferred, uint64_t otherwise) {
  return preferred != 0 ? preferred : otherwise;
}

uint64_t CodeOfKind(const ErrorCodes& codes, StatusCode kind) {
  switch (kind) {
    case StatusCode::kInvalidArgument:
    case StatusCode::kOutOfRange:
      return codes.bad_argument;
    case StatusCode::kNotFound:
      return codes.not_found;
    case StatusCode::kAlreadyExists:
      return codes.exists;
    case StatusCode::kFailedPrecondition:
    case StatusCode::kAborted:
      return codes.conflict;
    case StatusCode::kResourceExhausted:
      return codes.exhausted;
    case StatusCode::kPermissionDenied:
      return codes.denied;
    case StatusCode::kUnavailable:
    case StatusCode::kDeadlineExceeded:
      return codes.unreachable;
    case StatusCode::kInternal:
    case StatusCode::kDataLoss:
      return codes.internal;
    default:
      return 0;
  }
}

}  // namespace

ErrorCodes ErrorCodes::Over(const ErrorCodes& module) const {
  return {.bad_argument = FirstNonZero(bad_argument, module.bad_argument),
          .not_found = FirstNonZero(not_found, module.not_found),
          .exists = FirstNonZero(exists, module.exists),
          .conflict = FirstNonZero(conflict, module.conflict),
          .exhausted = FirstNonZero(exhausted, module.exhausted),
          .denied = FirstNonZero(denied, module.denied),
          .unreachable = FirstNonZero(unreachable, module.unreachable),
          .internal = FirstNonZero(internal, module.internal),
          .bad_request = FirstNonZero(bad_request, module.bad_request)};
}

uint64_t ErrorCodes::For(const Status& status) const {
  if (const auto own = status.GetPayload(kCodePayload)) {
    return static_cast<uint64_t>(ParseInt(std::string(*own)).value_or(0));
  }
  return FirstNonZero(CodeOfKind(*this, status.code()), bad_request);
}

Status WithCode(Status status, uint64_t code) {
  status.SetPayload(kCodePayload, absl::Cord(std::to_string(code)));
  return status;
}

bool HasErrorStack(const google::protobuf::Descriptor* response) {
  return response->FindFieldByName(kErrorStackField) != nullptr;
}

void SetFailure(google::protobuf::Message& response, const Status& failure, const ErrorCodes& codes) {
  const google::protobuf::Descriptor& type = *response.GetDescriptor();
  for (int index = 0; index < type.field_count(); ++index) {
    const google::protobuf::FieldDescriptor* const field = type.field(index);
    if (field->message_type() == nullptr || field->is_repeated()) continue;
    // The original's clients read the payload without checking that it is there.
    google::protobuf::Message* const part = response.GetReflection()->MutableMessage(&response, field);
    auto* const stack = dynamic_cast<MsgType::HccErrorStack*>(part);
    if (stack == nullptr) continue;
    stack->set_version(kErrorStackVersion);
    MsgType::HccError& error = *stack->add_errstack();
    error.set_errcode(codes.For(failure));
    // They also discard an entry that has no text.
    const std::string text = failure.message().empty() ? "it failed" : Printable(MessageOf(failure));
    error.set_errtext(absl::IsPermissionDenied(failure) ? "permission denied: " + text : text);
  }
}

}  // namespace tutti::api::hcc
