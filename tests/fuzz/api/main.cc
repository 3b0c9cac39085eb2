// The parsers of src/api. Beast reads HTTP's heads and WebSocket's frames, and protobuf reads gRPC's
// messages.
#include <google/protobuf/util/json_util.h>
#include <sys/socket.h>

#include <algorithm>
#include <atomic>
#include <future>
#include <nlohmann/json.hpp>

#include "api/hcc/agent/key_scope.h"
#include "api/hcc/billing/billing_range.h"
#include "api/hcc/cello/shared.h"
#include "api/hcc/flute/node_details.h"
#include "api/hcc/flute/node_fields.h"
#include "api/hcc/lists.h"
#include "api/hcc/metadata.h"
#include "api/hcc/monitoring/methods.h"
#include "api/hcc/monitoring/question.h"
#include "api/hcc/violin/shared.h"
#include "api/http/byte_range.h"
#include "api/http/handler.h"
#include "api/http/response_head.h"
#include "api/n0stack/fields.h"
#include "api/opi/fields.h"
#include "api/opi/pages.h"
#include "api/rest/body_reader.h"
#include "api/rest/json_syntax.h"
#include "api/rest/path_template.h"
#include "api/rest/request_decoder.h"
#include "api/rest/session.h"
#include "api/transport/dispatcher.h"
#include "api/transport/grpc_listener.h"
#include "api/web/stream_socket.h"
#include "base/address.h"
#include "base/units.h"
#include "n0stack/infra/v1alpha/network.pb.h"
#include "opi_api/storage/v1/frontend_virtio.pb.h"
#include "parsers/cloud.h"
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
  const std::string written = document->dump(-1, ' ', /*ensure_ascii=*/true);
  Require(Must(rest::ParseJson(written)) == *document, "JSON is read as it was written");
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

  // A mask may name what JSON cannot spell.
  if constexpr (requires { request.update_mask(); }) request.clear_update_mask();
  std::string json;
  if (!google::protobuf::util::MessageToJsonString(request, &json).ok()) return true;
  Request again;
  Must(rest::DecodeRequest({.body = json}, again));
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

// The input is the subprotocols that the console offers, a line end, and all that it sends on its WebSocket.
bool CheckCarriedCalls(const std::string& input) {
  static EventLoop loop;
  const std::vector<std::string> parts = Parts(input, 2);
  const http::Request request{.method = "GET",
                              .headers = {{"host", "h"},
                                          {"origin", "https://h"},
                                          {"cookie", "__Host-tutti-443=61"},
                                          {"sec-websocket-protocol", parts[0]}},
                              .is_websocket = true};
  const auto opened = std::make_shared<std::atomic<bool>>();
  const auto serve = [opened](const std::shared_ptr<http::Exchange>& call) {
    *opened = true;
    Require(call->request().Header("authorization").starts_with("Bearer "), "each call has a token");
    ReadEachLine(call, std::make_shared<rest::BodyReader>(call, rest::BodyReader::Framing::kLines, 100));
  };
  // Shared, as the loop may still be inside set_value when this returns.
  const auto near_end = std::make_shared<std::promise<Fd>>();
  std::future<Fd> offered = near_end->get_future();
  loop.Post([near_end, &request, serve] {
    StatusOr<Fd> end = web::OpenStreamSocket(loop, request, serve);
    near_end->set_value(Accepted(end) ? *std::move(end) : Fd());
  });
  const Fd socket = offered.get();
  if (!socket.valid()) return false;
  WriteAll(socket.get(), parts[1]).IgnoreError();  // A client that breaks the protocol loses the socket.
  shutdown(socket.get(), SHUT_WR);
  ReadAll(socket.get(), kMiB).IgnoreError();
  return *opened;
}

bool CheckTelegraph(const std::string& input) {
  const std::vector<std::string> parts = Parts(input, 9);
  MsgType::MetricInfo info;
  info.set_metric(parts[0]);
  info.set_submetric(parts[1]);
  info.set_aggregatefn(parts[2]);
  info.set_groupby(parts[3]);
  info.set_period(parts[4]);
  info.set_time(parts[5]);
  info.set_limit(parts[6]);
  info.set_duration(parts[7]);
  info.set_orderby(parts[8]);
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

bool CheckNodeHolder(const std::string& input) {
  const std::vector<std::string> parts = Parts(input, 4);
  MsgType::Node fields;
  fields.set_serveruuid(parts[0]);
  fields.set_nodeip(parts[1]);
  fields.set_nodenum(static_cast<int32_t>(ParseInt(parts[2]).value_or(0)));
  fields.set_active(static_cast<int32_t>(ParseInt(parts[3]).value_or(0)));
  const auto holder = api::hcc::HolderAfter(fields, v1::Node());
  if (!Accepted(holder)) return false;
  Require(fields.active() != api::hcc::kNodeFree || !holder->has_value(), "a free node has no holder");
  return true;
}

bool CheckFreeTextName(const std::string& input) {
  const std::string name = api::hcc::NativeNameFrom(input, 54);
  Require(name.empty() || core::CheckName(name, "name").ok(), "any text gives a valid name, or none");
  return !name.empty();
}

bool CheckRowAndPage(const std::string& input) {
  constexpr size_t kCount = 100;
  const std::vector<std::string> parts = Parts(input, 2);
  const auto range = api::hcc::PageOf(kCount, ParseInt(parts[0]).value_or(0), ParseInt(parts[1]).value_or(0));
  if (!Accepted(range)) return false;
  Require(range->begin <= range->end && range->end <= kCount, "a page lies within its list");
  return true;
}

bool CheckBillingRange(const std::string& input) {
  const std::vector<std::string> parts = Parts(input, 3);
  RpcPiano::ReqBillingData request;
  request.set_billingtype(parts[0]);
  request.set_datestart(parts[1]);
  const auto range = api::hcc::RangeOf(request, parts[2]);
  if (!Accepted(range)) return false;
  Require(range->span.first <= range->span.last, "a range of bills goes forward");
  return true;
}

bool CheckKeyScope(const std::string& input) {
  const std::vector<std::string> parts = Parts(input, 2);
  MsgType::HccAction asked;
  asked.set_action_scope(parts[0]);
  asked.set_iprange(parts[1]);
  v1::Server server;
  for (const int number : {1, 2}) {
    auto& member = *server.mutable_status()->add_members();
    member.set_number(number);
    member.set_address(fmt::format("192.0.2.{}", number));
  }
  if (!Accepted(api::hcc::CheckCoversEveryNode(asked, server))) return false;
  Require(Words(parts[1]).size() != 1, "one address does not cover two nodes");
  return true;
}

// Its key is fixed, so that a saved input means the same next time.
const core::Sealer& PageSealer() {
  static const core::Sealer kSealer(std::string(32, 'k'));
  return kSealer;
}

using OpiList = ::opi_api::storage::v1::ListVirtioBlkRequest;
constexpr int64_t kLastListed = 7;

bool CheckOpiPage(const std::string& input) {
  const std::vector<std::string> parts = Parts(input, 2);
  OpiList request;
  request.set_page_size(static_cast<int32_t>(ParseInt(parts[0]).value_or(0)));
  request.set_page_token(parts[1]);
  const StatusOr<api::opi::PageRequest> page = api::opi::PageAskedFor(PageSealer(), request);
  if (!Accepted(page)) return false;
  Require(page->size > 0 && page->after_number == (parts[1].empty() ? 0 : kLastListed),
          "only a token that was given out leads on");
  return true;
}

bool CheckN0stackMask(const std::string& input) {
  ::n0stack::infra::v1alpha::UpdateNetworkRequest request;
  for (const std::string& path : Split(input, ',')) request.mutable_update_mask()->add_paths(path);
  const StatusOr<api::n0::Mask> mask = api::n0::Mask::Of(request, request.network(), {"ipv4_cidr"});
  if (!Accepted(mask)) return false;
  Require(!mask->Has("state") && !mask->Has("name"), "no mask writes what is read-only");
  return true;
}

bool CheckStaticFile(const std::string& input) {
  static const Path kHidden = ScratchFile("hidden.js", "not to be served");
  static const Path kServed = ScratchFile("files/a.js", "a");
  http::Request request;
  if (!http::ParseTarget("/files/" + input, request).ok()) return false;
  const StatusOr<http::Reply> reply = http::StaticFiles("/files/", kServed.parent_path().string())(request);
  if (!Accepted(reply)) return false;
  Require(std::get<http::Download>(*reply).source->size() == 1, "no request reaches " + kHidden.string());
  return true;
}

bool CheckResponseHeader(const std::string& input) {
  const auto lines = [](const std::string& value) {
    const std::string head =
        http::FormatResponseHead(200, {std::pair<std::string, std::string>("ETag", value)});
    return std::ranges::count(head, '\r') + std::ranges::count(head, '\n');
  };
  Require(lines(input) == lines(""), "no value starts a header");
  return true;
}

bool CheckPeer(const std::string& input) {
  const std::string address = api::PeerAddress(input);
  Require(!address.empty(), "every caller is from somewhere");
  const StatusOr<IpAddress> ip = IpAddress::Parse(address);
  if (!ip.ok()) return address == "local";
  const Endpoint written{ip->ToString(), 1};
  Require(api::PeerAddress((ip->is_v4() ? "ipv4:" : "ipv6:") + UrlEncode(written.ToString())) == written.host,
          "a peer is read as gRPC writes it");
  return true;
}

bool CheckAlarmDetail(const std::string& input) {
  const std::string mark = "!ViolinToken!";
  const api::hcc::AlarmDetail detail = api::hcc::SplitAlarmDetail(input);
  Require(detail.text.find(mark) == std::string::npos, "no marked token is stored");
  Require(input == detail.text + mark + detail.token || (input == detail.text && detail.token.empty()),
          "nothing but the mark is dropped");
  return !detail.token.empty();
}

bool CheckSelectedNodes(const std::string& input) {
  const std::vector<std::string> uuids = api::hcc::violin::SplitSelectedNodes(input);
  Require(std::ranges::count(uuids, std::string()) == 0, "no UUID is blank");
  Require(api::hcc::violin::SplitSelectedNodes(Join(uuids, ",")) == uuids,
          "nodes are read as they were listed");
  return !uuids.empty();
}

// It takes any kind. Of projects, "default" and "lab" are taken.
bool CheckOpiName(const std::string& input) {
  core::Reader reader(TheCloud(), core::Caller::System());
  const std::string name = Must(api::opi::NameFor(reader, v1::Project::descriptor(), "project", input));
  Require(core::CheckName(name, "name").ok() && name != "default" && name != "lab",
          "every id gets a free name");
  return true;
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
      {"carried-calls",
       CheckCarriedCalls,
       {"binary, key.00\n7 open /a?b\n7 send {}\n8 open /c\n7 end\n8 cancel\n"}},
      {"telegraph",
       CheckTelegraph,
       {"cpu\nusage_user, usage_idle\nmean,mean\nhost,cpu,time(1m)\nms\n1800000000000000000\n10\n1h\ntime "
        "asc"}},
      {"flute-node",
       CheckFluteNode,
       {"192.0.2.5/24\n255.255.255.0\n"
        R"({"nics": [{"mac": "52:54:00:12:34:56", "more": [[[[[{"a": [{"b": 1}]}]]]]]}]})"}},
      {"gibibytes", CheckGibibytes, {" 10G"}},
      {"node-holder",
       CheckNodeHolder,
       {"11111111-2222-4333-8444-555555555555\n192.0.2.1\n1\n1", "-\n-\n-1\n9"}},
      {"free-text-name", CheckFreeTextName, {"Big Box #1"}},
      {"row-and-page", CheckRowAndPage, {"10\n2", "9223372036854775807\n9223372036854775807"}},
      {"billing-range",
       CheckBillingRange,
       {"daily\n260101\n260131", "Monthly\n2601\n2702", "yearly\n26\n26"}},
      {"key-scope", CheckKeyScope, {"1:2\n192.0.2.1 192.0.2.9", "0"}},
      {"opi-page", CheckOpiPage, {"5\n" + api::opi::NextPageToken(PageSealer(), OpiList(), kLastListed)}},
      {"n0stack-mask", CheckN0stackMask, {"labels,ipv4_cidr"}},
      {"static-file", CheckStaticFile, {"a.js", "%2Fa%2Ejs?b"}},
      {"response-header", CheckResponseHeader, {"a\r\nSet-Cookie: b"}},
      {"peer", CheckPeer, {"ipv4:192.0.2.1:5000", "ipv6:%5B2001:db8::1%5D:5000", "unix:"}},
      {"alarm-detail", CheckAlarmDetail, {"done!ViolinToken!tutti_a_b"}},
      {"selected-nodes", CheckSelectedNodes, {"11111111-2222-4333-8444-555555555555, b,,c"}},
      {"opi-name", CheckOpiName, {"Malloc0", "lab", "//storage.example/volumes/a_b"}},
  };
}

}  // namespace tutti::fuzz
