#include "api/opi/pages.h"

#include <algorithm>

#include "base/strings.h"

namespace tutti::api::opi {
namespace {

constexpr int kLargestOpiPage = 1000;

}  // namespace

StatusOr<PageRequest> PageAskedFor(const core::Sealer& sealer, const google::protobuf::Message& request) {
  const auto& type = *request.GetDescriptor();
  if (type.FindFieldByName("page_size") == nullptr) return PageRequest();
  const int size = request.GetReflection()->GetInt32(request, type.FindFieldByName("page_size"));
  if (size < 0) return InvalidArgument("page_size is {}; it cannot be negative", size);
  PageRequest page{.size =
                       static_cast<size_t>(size == 0 ? kLargestOpiPage : std::min(size, kLargestOpiPage))};
  const std::string token = request.GetReflection()->GetString(request, type.FindFieldByName("page_token"));
  if (token.empty()) return page;
  const auto number = sealer.Unseal(Base64Decode(token, Base64::kUrlSafe).value_or(""), type.full_name());
  if (!number.ok()) return InvalidArgument("page_token does not come from this list; start again without it");
  page.after_number = ParseInt(*number).value_or(0);
  return page;
}

std::string NextPageToken(const core::Sealer& sealer, const google::protobuf::Message& request,
                          int64_t last_number) {
  return Base64Encode(sealer.Seal(std::to_string(last_number), request.GetDescriptor()->full_name()),
                      Base64::kUrlSafe);
}

}  // namespace tutti::api::opi
