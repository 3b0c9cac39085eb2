// The parsers of src/api. Beast reads HTTP's heads and WebSocket's frames, and protobuf reads gRPC's
// messages.
#include <google/protobuf/util/json_util.h>
#include <sys/socket.h>

#include <future>

#include "api/hcc/cello/shared.h"
#include "api/hcc/flute/node_details.h"
#include "api/hcc/flute/node_fields.h"
#include "api/hcc/monitoring/question.h"
#include "api/http/byte_range.h"
#include "api/rest/body_reader.h"
#include "api/rest/json_syntax.h"
#include "api/rest/path_template.h"
#include "api/rest/request_decoder.h"
#include "api/rest/session.h"
#include "api/transport/dispatcher.h"
#include "api/web/stream_socket.h"
#include "base/address.h"
#include "base/bmc_address.h"
#include "base/units.h"
#include "parsers/parsers.h"
#include "tutti/v1/compute.pb.h"
#include "tutti/v1/project.pb.h"

namespace tutti::fuzz {
namespace {

bool CheckTarget(const std::string& input) {
  http::Request request;
  if (!Accepted(http::ParseTarget(input, request))) return false;
  std::string target = request.raw_path + "?";
  for (const auto& [name, value] : request.query) target += UrlEncode(name) + "=" + UrlEncode(value) + "&";
  http::Request again;
  Must(http::ParseTarget(target, again));
  Require(again.path == request.path && again.query == request.query, "a target is read as it was written");
  return true;
}

bool CheckRoute(const std::string& input) {
  const rest::PathTemplate route("/v1/projects/{project}/vms/{name}:stop");
  const std::optional<http::Fields> values = route.Match(rest::SplitPath(input));
  if (!values) return false;
  const std::string path = fmt::format("/v1/projects/{}/vms/{}:stop", UrlEncode(values->at(0).second),
                                       UrlEncode(values->at(1).second));
  Require(route.Match(rest::SplitPath(path)) == values, "a path is read as it was written");
  return true;
}

bool CheckByteRange(const std::string& input) {
  bool is_part = false;
  for (const uint64_t size : {uint64_t{0}, uint64_t{1000}, UINT64_MAX}) {
    const http::ByteRange range = http::ResolveRange(input, size);
    Require(range.offset <= size && range.length <= size - range.offset, "a range lies within the body");
    is_part |= range.kind == http::ByteRange::Kind::kPart;
  }
  return is_part;
}

bool CheckSession(const std::string& input) {
  const std::vector<std::string> parts = Parts(input, 4);
  http::Request request{.method = "POST",
                        .headers = {{"host", parts[0]}, {"origin", parts[1]}, {"cookie", parts[2]}}};
  const StatusOr<std::string> token = rest::TokenOfSession(request, parts[3]);
  if (!Accepted(token)) return false;
  const rest::Session session = rest::SplitToken(request, *token);
  request.headers.back().second = session.set_cookie;
  Require(Must(rest::TokenOfSession(request, session.key)) == *token, "a session's halves give its token");
  return true;
}

bool CheckAuthorization(const std::string& input) {
  const std::vector<std::string> headers = Parts(input, 2);
  const std::string token = api::TokenFrom(headers[0], headers[1]);
  Require(input.find(token) != std::string::npos, "a token is part of a header");
  return !token.empty();
}

bool CheckJson(const std::string& input) {
  const StatusOr<nlohmann::json> document = rest::ParseJson(input);
  if (!Accepted(document)) return false;
  Require(Must(rest::ParseJson(document->dump())) == *document, "JSON is read as it was written");
  return true;
}

// The input is a target, a line end and a body.
template <class Request>
bool CheckRestCall(const std::string& input, const std::string& body_field) {
  const std::vector<std::string> parts = Parts(input, 2);
  http::Request head;
  if (!http::ParseTarget(parts[0], head).ok()) return false;
  rest::RequestParts call{.body = parts[1], .body_field = body_field, .query = head.query, .is_patch = true};
  if (!body_field.empty()) call.path_variables = {{body_field + ".metadata.name", head.path.substr(1)}};
  Request request;
  if (!Accepted(rest::DecodeRequest(call, request))) return false;

  std::string json;
  // A mask may name what JSON cannot spell.
  if (!google::protobuf::util::MessageToJsonString(request, &json).ok()) return true;
  Request again;
  Must(rest::DecodeRequest({.body = json}, again));
  if constexpr (requires { request.update_mask(); }) {
    request.clear_update_mask();
    again.clear_update_mask();
  }
  Require(again.DebugString() == request.DebugString(), "a request is read as protobuf writes it");
  return true;
}

void ReadEachLine(const std::shared_ptr<http::Exchange>& call,
                  const std::shared_ptr<rest::BodyReader>& body) {
  body->Next([=](const StatusOr<std::optional<std::string>>& line) {
    if (!Accepted(line) || !line->has_value()) return call->Respond({.body = "{}"});
    Require((*line)->find('\n') == std::string::npos, "a body is given line by line");
    ReadEachLine(call, body);
  });
}

// The input is all that the console sends on its WebSocket.
bool CheckCarriedCalls(const std::string& input) {
  static EventLoop loop;
  const http::Request request{.method = "GET",
                              .headers = {{"host", "h"},
                                          {"origin", "https://h"},
                                          {"cookie", "__Host-tutti-443=61"},
                                          {"sec-websocket-protocol", "binary, key.00"}},
                              .is_websocket = true};
  const auto opened = std::make_shared<std::atomic<bool>>();
  const auto serve = [opened](const std::shared_ptr<http::Exchange>& call) {
    *opened = true;
    Require(call->request().Header("authorization") == "Bearer a", "each call has the session's token");
    ReadEachLine(call, std::make_shared<rest::BodyReader>(call, rest::BodyReader::Framing::kLines, 100));
  };
  std::promise<Fd> near_end;
  loop.Post([&] { near_end.set_value(Must(web::OpenStreamSocket(loop, request, serve))); });
  const Fd socket = near_end.get_future().get();
  WriteAll(socket.get(), input).IgnoreError();  // A client that breaks the protocol loses the socket.
  shutdown(socket.get(), SHUT_WR);
  ReadAll(socket.get(), kMiB).IgnoreError();
  return *opened;
}

bool CheckTelegraph(const std::string& input) {
  const std::vector<std::string> parts = Parts(input, 7);
  MsgType::MetricInfo info;
  info.set_metric(parts[0]);
  info.set_submetric(parts[1]);
  info.set_aggregatefn(parts[2]);
  info.set_groupby(parts[3]);
  info.set_period(parts[4]);
  info.set_time(parts[5]);
  info.set_limit(parts[6]);
  const auto question = api::hcc::ReadQuestion(info, {.key = {"server", "lab", "a"}}, Time());
  if (!Accepted(question)) return false;
  Require(question->titles.size() == question->query.columns.size() + 1, "each column has a title");
  return true;
}

bool CheckFluteNode(const std::string& input) {
  const std::vector<std::string> parts = Parts(input, 3);
  const std::string mac = api::hcc::FirstMacIn(parts[2]);
  Require(mac.empty() || Must(MacAddress::Parse(mac)).IsUnicast(), "a card has a unicast address");
  MsgType::Node fields;
  fields.set_bmcip(parts[0]);
  fields.set_bmcip_subnet_mask(parts[1]);
  v1::Node node;
  if (!Accepted(api::hcc::ApplyFluteFields(fields, {}, node))) return false;
  Require(parts[0].empty() || !api::hcc::ToFluteNode(node, {}).bmcip().empty(),
          "a BMC's address is shown again");
  return true;
}

bool CheckGibibytes(const std::string& input) {
  const StatusOr<int64_t> bytes = api::hcc::cello::ParseGibibytes(input, "size");
  Require(!bytes.ok() || (*bytes > 0 && *bytes % kGiB == 0), "a size is whole GiB");
  return Accepted(bytes);
}

}  // namespace

std::vector<Parser> Parsers() {
  google::protobuf::SetLogHandler(nullptr);  // It would print a line for each string that is not UTF-8.
  return {
      {"target", CheckTarget, {"/a%2Fb?c=d+e&&f=%00&g"}},
      {"route", CheckRoute, {"/v1/projects/lab/vms/a%3Ab:stop"}},
      {"byte-range", CheckByteRange, {"bytes=5-18446744073709551615", "bytes=-10"}},
      {"session", CheckSession, {"h:1\nhttps://h:1\na=b; __Host-tutti-1=6162\n00ff"}},
      {"authorization", CheckAuthorization, {"Bearer tutti_a_b"}},
      {"json", CheckJson, {R"({"a": [1, -2e9, null, "\ud83d\ude00"], "b": {}})"}},
      {"rest-vm",
       [](const std::string& input) { return CheckRestCall<v1::UpdateVmRequest>(input, "vm"); },
       {"/a?validateOnly&vm.spec.volumes=b&vm.metadata.labels.c=d\n"
        R"({"metadata": {"name": "a", "createTime": "2030-01-31T12:00:00Z", "labels": {"e": "f"}},)"
        R"( "spec": {"cores": 2, "userData": "AA==", "bootOrder": ["CD", 1], "ports": null}})"}},
      {"rest-project",
       [](const std::string& input) { return CheckRestCall<v1::UpdateProjectRequest>(input, "project"); },
       {"/lab?update_mask=spec.quota&project.spec.quota.vms=3\n"
        R"({"spec": {"quota": {"cores": "4"}, "members": [{"account": "ada", "role": "EDITOR"}]}})"}},
      {"rest-list",
       [](const std::string& input) { return CheckRestCall<v1::ListRequest>(input, ""); },
       {"/?pageSize=5&label_selector=a%3Db&all_projects=0"}},
      {"carried-calls", CheckCarriedCalls, {"7 open /a?b\n7 send {}\n8 open /c\n7 end\n8 cancel\n"}},
      {"telegraph",
       CheckTelegraph,
       {"cpu\nusage_user, usage_idle\nmean,mean\nhost,cpu,time(1m)\nms\n1800000000000000000\n10"}},
      {"flute-node",
       CheckFluteNode,
       {"192.0.2.5/24\n255.255.255.0\n"
        R"({"nics": [{"mac": "52:54:00:12:34:56", "more": [[[[[{"a": [{"b": 1}]}]]]]]}]})"}},
      {"gibibytes", CheckGibibytes, {" 10G"}},
  };
}

}  // namespace tutti::fuzz
