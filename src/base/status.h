// Expected failures are values. A message is a lower-case sentence that names the cause and, where there
// is one, the cure; each layer puts what it was doing in front.
#pragma once

#include <absl/status/status.h>
#include <absl/status/statusor.h>
#include <fmt/format.h>

#include <string>
#include <string_view>
#include <utility>

namespace tutti {

using absl::OkStatus;
using absl::Status;
using absl::StatusCode;
using absl::StatusOr;

// Makes the errors of one code from a format string: `NotFound("volume {} does not exist", name)`.
template <StatusCode kCode>
struct ErrorMaker {
  template <class... Args>
  Status operator()(fmt::format_string<Args...> format, Args&&... args) const {
    return {kCode, fmt::format(format, std::forward<Args>(args)...)};
  }
};

inline constexpr ErrorMaker<StatusCode::kAborted> Aborted;
inline constexpr ErrorMaker<StatusCode::kAlreadyExists> AlreadyExists;
inline constexpr ErrorMaker<StatusCode::kCancelled> Cancelled;
inline constexpr ErrorMaker<StatusCode::kDataLoss> DataLoss;
inline constexpr ErrorMaker<StatusCode::kDeadlineExceeded> DeadlineExceeded;
inline constexpr ErrorMaker<StatusCode::kFailedPrecondition> FailedPrecondition;
inline constexpr ErrorMaker<StatusCode::kInternal> Internal;
inline constexpr ErrorMaker<StatusCode::kInvalidArgument> InvalidArgument;
inline constexpr ErrorMaker<StatusCode::kNotFound> NotFound;
inline constexpr ErrorMaker<StatusCode::kOutOfRange> OutOfRange;
inline constexpr ErrorMaker<StatusCode::kPermissionDenied> PermissionDenied;
inline constexpr ErrorMaker<StatusCode::kResourceExhausted> ResourceExhausted;
inline constexpr ErrorMaker<StatusCode::kUnauthenticated> Unauthenticated;
inline constexpr ErrorMaker<StatusCode::kUnavailable> Unavailable;
inline constexpr ErrorMaker<StatusCode::kUnimplemented> Unimplemented;

// The text of an error. Debian's Abseil has a string_view of its own, which fmt does not know.
std::string MessageOf(const Status& status);

// "context: message", with the same code. OK stays OK.
Status Annotate(const Status& status, std::string_view context);

template <class T>
StatusOr<T> Annotate(StatusOr<T> result, std::string_view context) {
  if (result.ok()) return result;
  return Annotate(result.status(), context);
}

// "doing: No such file or directory", with the code that fits the error number.
Status ErrnoError(int error_number, std::string_view doing);

inline const Status& StatusOf(const Status& status) { return status; }

template <class T>
const Status& StatusOf(const StatusOr<T>& result) {
  return result.status();
}

}  // namespace tutti

// Takes a Status, or a StatusOr whose value is not wanted.
#define RETURN_IF_ERROR(...)                                                                                \
  do {                                                                                                      \
    if (::absl::Status tutti_error = ::tutti::StatusOf(__VA_ARGS__); !tutti_error.ok()) return tutti_error; \
  } while (false)

#define ASSIGN_OR_RETURN(target, ...) \
  TUTTI_ASSIGN(TUTTI_JOIN(tutti_result_, __COUNTER__), target, __VA_ARGS__)

#define TUTTI_JOIN_TOKENS(a, b) a##b
#define TUTTI_JOIN(a, b) TUTTI_JOIN_TOKENS(a, b)
// NOLINTBEGIN(bugprone-macro-parentheses): `target` may be a declaration.
#define TUTTI_ASSIGN(result, target, ...)              \
  auto result = (__VA_ARGS__);                         \
  if (!result.ok()) return std::move(result).status(); \
  target = *std::move(result)
// NOLINTEND(bugprone-macro-parentheses)
