// HCloud-Classic reports a failure inside a reply whose gRPC status is OK: an error stack with a numeric
// code, beside a payload that is present and empty. A code is module + category + operation.
#pragma once

#include <google/protobuf/message.h>

#include <cstdint>

#include "base/status.h"

namespace tutti::api::hcc {

// The code for each kind of Status. A zero takes the module's; where that is zero too, `bad_request`.
struct ErrorCodes {
  // These codes, with the zeros filled in from `module`.
  ErrorCodes Over(const ErrorCodes& module) const;
  uint64_t For(const Status& status) const;

  uint64_t bad_argument = 0;  // INVALID_ARGUMENT, OUT_OF_RANGE
  uint64_t not_found = 0;
  uint64_t exists = 0;       // ALREADY_EXISTS
  uint64_t conflict = 0;     // FAILED_PRECONDITION, ABORTED
  uint64_t exhausted = 0;    // RESOURCE_EXHAUSTED
  uint64_t denied = 0;       // PERMISSION_DENIED
  uint64_t unreachable = 0;  // UNAVAILABLE, DEADLINE_EXCEEDED
  uint64_t internal = 0;     // INTERNAL, DATA_LOSS
  uint64_t bad_request = 0;  // The rest.
};

// The original's clients crash on a module above 120000, a category above 8000 or an operation above 45.
inline constexpr ErrorCodes kCello{
    .bad_argument = 25005, .not_found = 26016, .internal = 26015, .bad_request = 25008};
inline constexpr ErrorCodes kFlute{
    .bad_argument = 45005, .not_found = 46016, .unreachable = 42031, .internal = 46015, .bad_request = 45008};
inline constexpr ErrorCodes kHarp{
    .bad_argument = 55005, .not_found = 56016, .exhausted = 55005, .internal = 56015, .bad_request = 55008};
inline constexpr ErrorCodes kPiano{.bad_argument = 75005, .internal = 76015, .bad_request = 72015};
inline constexpr ErrorCodes kPiccolo{
    .bad_argument = 84005, .not_found = 86020, .denied = 84013, .internal = 86019, .bad_request = 85008};
inline constexpr ErrorCodes kViola{.bad_argument = 95005, .bad_request = 95008};
inline constexpr ErrorCodes kViolin{
    .bad_argument = 105005, .not_found = 106016, .internal = 106015, .bad_request = 105008};
inline constexpr ErrorCodes kNoVnc{.bad_argument = 115015, .not_found = 112015, .bad_request = 113015};
inline constexpr ErrorCodes kScheduler{.bad_request = 120030};
inline constexpr ErrorCodes kTuba{.bad_request = 11001};

// Gives one failure a code of its own, whatever the method's are. OK stays OK. Annotate drops the code, so
// call this last: `return WithCode(FailedPrecondition("subnet {} is in use", name), 52039);`
Status WithCode(Status status, uint64_t code);

template <class T>
StatusOr<T> WithCode(StatusOr<T> result, uint64_t code) {
  if (result.ok()) return result;
  return WithCode(result.status(), code);
}

// Whether replies of this type can carry a failure. A few cannot, and fail with a gRPC status.
bool HasErrorStack(const google::protobuf::Descriptor* response);

// Fills in the error stack of `response`, and makes its payload present. The text is the status's message,
// after "permission denied: " for a refusal that most modules have no code for.
void SetFailure(google::protobuf::Message& response, const Status& failure, const ErrorCodes& codes);

}  // namespace tutti::api::hcc
