// Paging of OPI's lists. A token is the sealed number of the last item, and is good for one kind of list.
#pragma once

#include <google/protobuf/message.h>

#include <cstdint>
#include <string>

#include "base/status.h"
#include "cloud/core/sealer.h"

namespace tutti::api::opi {

struct PageRequest {
  size_t size = SIZE_MAX;
  int64_t after_number = 0;
};

// Everything, for a request that has no page_size.
StatusOr<PageRequest> PageAskedFor(const core::Sealer& sealer, const google::protobuf::Message& request);

std::string NextPageToken(const core::Sealer& sealer, const google::protobuf::Message& request,
                          int64_t last_number);

}  // namespace tutti::api::opi
