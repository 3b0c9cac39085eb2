#include "api/rest/request_decoder.h"

#include "api/rest/path_template.h"
#include "testing/status.h"
#include "tutti/v1/project.pb.h"

namespace tutti::rest {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;
using testing::Not;
using testing::UnorderedElementsAre;

template <class Request>
StatusOr<Request> Decode(const RequestParts& parts) {
  Request request;
  RETURN_IF_ERROR(DecodeRequest(parts, request));
  return request;
}

StatusOr<v1::UpdateProjectRequest> Patch(std::string_view body, http::Fields query = {}) {
  return Decode<v1::UpdateProjectRequest>({.body = body,
                                           .body_field = "project",
                                           .path_variables = {{"project.metadata.name", "lab"}},
                                           .query = std::move(query),
                                           .is_patch = true});
}

StatusOr<v1::DeleteRequest> Delete(http::Fields query, std::string_view body = "") {
  return Decode<v1::DeleteRequest>(
      {.body = body, .body_field = "", .path_variables = {}, .query = std::move(query)});
}

TEST(PathTemplateTest, MatchesVariablesAndVerbs) {
  const PathTemplate stop("/v1/{a.project}/vms/{name}:stop");
  EXPECT_EQ(stop.Match(SplitPath("/v1/p/vms/a%2Fb%3Ac:stop")),
            (http::Fields{{"a.project", "p"}, {"name", "a/b:c"}}));
  for (const char* path :
       {"/v1/p/vms/a", "/v1/p/vms/a:start", "/v1//vms/a:stop", "/v1/p/vms/a/b:stop", "/"}) {
    EXPECT_EQ(stop.Match(SplitPath(path)), std::nullopt) << path;
  }
  EXPECT_THAT(stop.Variables(), ElementsAre("a.project", "name"));
}

TEST(DecodeRequestTest, MergesPathQueryAndBodyInEitherSpelling) {
  const auto request = Must(Patch(R"({"metadata": {"displayName": "Lab"}, "spec": {"quota": {"vms": 3}}})",
                                  {{"validateOnly", ""}, {"project.metadata.labels.a.b", "c"}}));
  EXPECT_EQ(request.project().metadata().name(), "lab");
  EXPECT_EQ(request.project().metadata().display_name(), "Lab");
  EXPECT_EQ(request.project().metadata().labels().at("a.b"), "c");
  EXPECT_EQ(request.project().spec().quota().at("vms"), 3);
  EXPECT_TRUE(request.validate_only());
}

TEST(DecodeRequestTest, DerivesTheMaskFromTheBody) {
  const auto request = Must(Patch(R"({"metadata": {"name": "lab", "displayName": "", "labels": {"a": "b"}},
                                      "spec": {"members": [], "quota": null}})"));
  EXPECT_THAT(request.update_mask().paths(),
              UnorderedElementsAre("metadata.display_name", "metadata.labels", "spec.members", "spec.quota"));
}

TEST(DecodeRequestTest, AGivenMaskWins) {
  for (const char* mask : {"metadata.display_name,spec", "metadata.displayName,spec"}) {
    EXPECT_THAT(Must(Patch(R"({"spec": {"members": []}})", {{"update_mask", mask}})).update_mask().paths(),
                ElementsAre("metadata.display_name", "spec"));
  }
}

TEST(DecodeRequestTest, ARouteWithoutABodyTakesParametersAndABody) {
  const auto request = Must(Delete({{"version", "9007199254740993"}, {"force", "True"}}, R"({"name": "a"})"));
  EXPECT_EQ(request.version(), 9007199254740993);
  EXPECT_TRUE(request.force());
  EXPECT_EQ(request.name(), "a");
}

TEST(DecodeRequestTest, TakesJsonAsEditorsSaveIt) {
  EXPECT_EQ(Must(Delete({}, "\xEF\xBB\xBF{\r\n\"name\": \"a\"\r\n}\r\n")).name(), "a");
  std::string utf16 = "\xFF\xFE";
  for (const char c : std::string(R"({"name": "a"})")) utf16 += {c, '\0'};
  EXPECT_EQ(Must(Delete({}, utf16)).name(), "a");
}

TEST(DecodeRequestTest, MalformedJsonNamesThePlaceButNotTheText) {
  EXPECT_ERROR(Patch("{\n  \"spec\": {,}}"), kInvalidArgument, "line 2, column 12");
  EXPECT_ERROR(Patch("{} x"), kInvalidArgument, "line 1, column 4");
  EXPECT_THAT(MessageOf(Patch(R"({"password": "hunter2)").status()),
              testing::AllOf(HasSubstr("malformed JSON"), Not(HasSubstr("hunter2"))));
}

TEST(DecodeRequestTest, IgnoresNothing) {
  EXPECT_ERROR(Patch(R"({"spec": {"members": [{"acount": "a"}]}})"), kInvalidArgument,
               R"(unknown field "spec.members[0].acount"; the fields of Member are account, role)");
  EXPECT_ERROR(Delete({{"forse", "true"}}), kInvalidArgument, R"(unknown parameter "forse")");
  EXPECT_ERROR(Delete({{"name.x", "a"}}), kInvalidArgument, "unknown parameter");
  EXPECT_ERROR(Delete({{"", "a"}}), kInvalidArgument, "unknown parameter");
  EXPECT_ERROR(Delete({{"name", "a"}, {"name", "b"}}), kInvalidArgument, "twice");
  EXPECT_ERROR(Patch(R"({"metadata": {"name": "other"}})"), kInvalidArgument, "different values");
  EXPECT_ERROR(Patch(R"({"spec": {}, "spec": {}})"), kInvalidArgument, "twice");
  EXPECT_ERROR(Delete({}, R"({"request_id": "a", "requestId": "b"})"), kInvalidArgument, "twice");
}

TEST(DecodeRequestTest, NamesValuesOfTheWrongType) {
  EXPECT_ERROR(Patch("[]"), kInvalidArgument, "the body must be a JSON object");
  EXPECT_ERROR(Patch(R"({"spec": {"members": {}}})"), kInvalidArgument, "spec.members must be a JSON array");
  EXPECT_ERROR(Patch(R"({"spec": {"members": [{"role": "boss"}]}})"), kInvalidArgument,
               "VIEWER, EDITOR, OWNER");
  EXPECT_ERROR(Delete({}, R"({"name": ["a"]})"), kInvalidArgument, "name must be a single value");
  EXPECT_ERROR(Delete({{"version", "many"}}), kInvalidArgument, "version");
  EXPECT_ERROR(Delete({{"force", "perhaps"}}), kInvalidArgument, "force");
  EXPECT_ERROR(Delete({{"name", "\xFF"}}), kInvalidArgument, "UTF-8");
  EXPECT_ERROR(Patch("", {{"project.spec", "a"}}), kInvalidArgument, "send it in the body");
}

TEST(DecodeRequestTest, BoundsTheDepth) {
  const auto nested = [](size_t depth) { return std::string(depth, '[') + std::string(depth, ']'); };
  EXPECT_ERROR(Patch(nested(64)), kInvalidArgument, "must be a JSON object");
  EXPECT_ERROR(Patch(nested(65)), kInvalidArgument, "limit of 64 levels");
  EXPECT_ERROR(Patch(nested(100000)), kInvalidArgument, "limit of 64 levels");
}

}  // namespace
}  // namespace tutti::rest
