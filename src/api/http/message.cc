#include "api/http/message.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/strings.h"

namespace tutti::http {
namespace {

std::string_view FirstValue(const Fields& fields, std::string_view name) {
  const auto found = std::ranges::find(fields, name, &Fields::value_type::first);
  return found == fields.end() ? std::string_view() : found->second;
}

StatusOr<std::string> PercentDecode(std::string_view text) {
  if (std::optional<std::string> decoded = UrlDecode(text)) return *std::move(decoded);
  return InvalidArgument("the URL has a % that two hexadecimal digits do not follow; write % as %25");
}

// In a query, unlike in a path, a plus sign stands for a space.
StatusOr<std::string> DecodeQueryPart(std::string text) {
  std::ranges::replace(text, '+', ' ');
  return PercentDecode(text);
}

}  // namespace

std::string_view Request::Header(std::string_view lower_case_name) const {
  return FirstValue(headers, lower_case_name);
}

std::string_view Request::Query(std::string_view name) const { return FirstValue(query, name); }

Status ParseTarget(std::string_view target, Request& request) {
  if (!target.starts_with('/')) return InvalidArgument("the request's path must start with /");
  const size_t mark = std::min(target.find('?'), target.size());
  request.raw_path = target.substr(0, mark);
  ASSIGN_OR_RETURN(request.path, PercentDecode(request.raw_path));
  if (request.path.find('\0') != std::string::npos) return InvalidArgument("the request's path holds a NUL");

  for (const std::string& parameter : Split(target.substr(std::min(mark + 1, target.size())), '&')) {
    if (parameter.empty()) continue;
    const size_t equals = std::min(parameter.find('='), parameter.size());
    ASSIGN_OR_RETURN(std::string name, DecodeQueryPart(parameter.substr(0, equals)));
    ASSIGN_OR_RETURN(std::string value,
                     DecodeQueryPart(parameter.substr(std::min(equals + 1, parameter.size()))));
    request.query.emplace_back(std::move(name), std::move(value));
  }
  return OkStatus();
}

int HttpStatusOf(const Status& status) {
  switch (status.code()) {
    case StatusCode::kOk:
      return 200;
    case StatusCode::kInvalidArgument:
    case StatusCode::kFailedPrecondition:
    case StatusCode::kOutOfRange:
      return 400;
    case StatusCode::kUnauthenticated:
      return 401;
    case StatusCode::kPermissionDenied:
      return 403;
    case StatusCode::kNotFound:
      return 404;
    case StatusCode::kAlreadyExists:
    case StatusCode::kAborted:
      return 409;
    case StatusCode::kResourceExhausted:
      return 429;
    case StatusCode::kCancelled:
      return 499;
    case StatusCode::kUnimplemented:
      return 501;
    case StatusCode::kUnavailable:
      return 503;
    case StatusCode::kDeadlineExceeded:
      return 504;
    default:
      return 500;
  }
}

std::string ErrorJson(const Status& status) {
  // A message may quote bytes that are not UTF-8.
  const std::string message =
      nlohmann::json(MessageOf(status)).dump(-1, ' ', false, nlohmann::json::error_handler_t::replace);
  return fmt::format(R"({{"code":{},"status":"{}","message":{}}})", status.raw_code(),
                     absl::StatusCodeToString(status.code()), message);
}

Response ErrorResponse(const Status& status, int http_status) {
  Response response{.status = http_status != 0 ? http_status : HttpStatusOf(status),
                    .headers = {{"Content-Type", "application/json"}},
                    .body = ErrorJson(status) + "\n"};
  if (response.status == 401) response.headers.emplace_back("WWW-Authenticate", "Bearer");
  return response;
}

}  // namespace tutti::http
