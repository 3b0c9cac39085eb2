// Reads a request to Telegraph, whose fields are pieces of an InfluxDB query.
#pragma once

#include "cloud/monitoring/machines.h"
#include "cloud/monitoring/query.h"
#include "hcc/types.pb.h"

namespace tutti::api::hcc {

// A request, understood.
struct Question {
  monitoring::Query query;
  std::string measurement;
  std::vector<std::string> titles = {"time"};
  std::map<std::string, std::string> fixed_tags;
  std::string device_tag;
  Duration period{};  // Zero is RFC 3339.
  bool oldest_first = false;
};

StatusOr<Question> ReadQuestion(const MsgType::MetricInfo& info, const monitoring::Machine& machine,
                                Time now);

}  // namespace tutti::api::hcc
