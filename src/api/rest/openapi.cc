#include "api/rest/openapi.h"

#include <google/protobuf/descriptor.pb.h>

#include <algorithm>
#include <mutex>
#include <set>

#include "api/rest/json_schema.h"
#include "api/rest/route_table.h"
#include "base/log.h"
#include "base/strings.h"
#include "base/version.h"

namespace tutti::rest {
namespace {

using google::protobuf::MethodDescriptor;

nlohmann::json Content(bool streaming, nlohmann::json schema) {
  return {{streaming ? "application/x-ndjson" : "application/json", {{"schema", std::move(schema)}}}};
}

nlohmann::json ErrorReference() { return {{"$ref", "#/components/schemas/Error"}}; }

nlohmann::json ErrorSchema() {
  return {{"type", "object"},
          {"properties",
           {{"code", {{"type", "integer"}, {"description", "The gRPC status code."}}},
            {"status", {{"type", "string"}, {"description", "The code's name, such as NOT_FOUND."}}},
            {"message", {{"type", "string"}, {"description", "The cause and the cure."}}}}}};
}

// OpenAPI takes paths that differ only in the names of their variables for one path, so all their
// operations must use the same names: "{vm.metadata.name}" is shown as "{name}".
std::string LastName(const std::string& variable) { return variable.substr(variable.rfind('.') + 1); }

// Describes one route of one method.
class OperationWriter {
 public:
  OperationWriter(const api::Method& method, const MethodDescriptor& rpc, const api::Route& route,
                  SchemaCatalog& catalog)
      : method_(method),
        rpc_(rpc),
        route_(route),
        catalog_(catalog),
        variables_(PathTemplate(route.path).Variables()) {}

  std::string Path() const {
    std::string path = route_.path;
    for (const std::string& variable : variables_)
      path = ReplaceAll(path, "{" + variable + "}", "{" + LastName(variable) + "}");
    return path;
  }

  nlohmann::json Operation(const std::string& id) {
    nlohmann::json operation = {{"operationId", id},
                                {"tags", nlohmann::json::array({rpc_.service()->full_name()})},
                                {"summary", CommentOf(rpc_)},
                                {"parameters", Parameters()},
                                {"responses", Responses()}};
    if (method_.permission == api::Permission::kAnyone) operation["security"] = nlohmann::json::array();
    if (!route_.body.empty()) {
      const FieldDescriptor* field = rpc_.input_type()->FindFieldByName(route_.body);
      const Descriptor& body = field == nullptr ? *rpc_.input_type() : *field->message_type();
      operation["requestBody"] = {{"content", Content(rpc_.client_streaming(), SchemaOf(body))}};
    }
    return operation;
  }

 private:
  nlohmann::json SchemaOf(const Descriptor& type) {
    return catalog_.OfMessage(type, method_.json.camel_case);
  }

  nlohmann::json Parameter(const std::string& name, const FieldDescriptor& field, bool in_path) {
    return {{"name", name},
            {"in", in_path ? "path" : "query"},
            {"required", in_path},
            {"description", CommentOf(field)},
            {"schema", catalog_.OfField(field, method_.json.camel_case)}};
  }

  nlohmann::json Parameters() {
    nlohmann::json parameters = nlohmann::json::array();
    for (const std::string& variable : variables_) {
      parameters.push_back(Parameter(LastName(variable), *FindFieldPath(*rpc_.input_type(), variable), true));
    }
    if (route_.body != "*") AddQueryParameters(*rpc_.input_type(), "", parameters);
    return parameters;
  }

  void AddQueryParameters(const Descriptor& type, const std::string& prefix, nlohmann::json& parameters) {
    // A message that contains itself would never end.
    if (std::ranges::count(prefix, '.') > 2) return;
    for (int i = 0; i < type.field_count(); ++i) {
      const FieldDescriptor& field = *type.field(i);
      const std::string path = ChildPath(prefix, field.name());
      if (path == route_.body || std::ranges::count(variables_, path) > 0 || field.is_map()) continue;
      const Descriptor* inner = ObjectTypeOf(field);
      if (inner == nullptr) {
        parameters.push_back(Parameter(path, field, false));
      } else if (!field.is_repeated()) {
        AddQueryParameters(*inner, path, parameters);
      }
    }
  }

  nlohmann::json Responses() {
    const bool streaming = rpc_.server_streaming();
    nlohmann::json reply = SchemaOf(*rpc_.output_type());
    if (streaming)
      reply = {{"type", "object"}, {"properties", {{"result", reply}, {"error", ErrorReference()}}}};
    return {{"200",
             {{"description", streaming ? "A line of JSON for each reply." : "The reply."},
              {"content", Content(streaming, reply)}}},
            {"default",
             {{"description", "A refusal or a failure."}, {"content", Content(false, ErrorReference())}}}};
  }

  const api::Method& method_;
  const MethodDescriptor& rpc_;
  const api::Route& route_;
  SchemaCatalog& catalog_;
  const std::vector<std::string> variables_;
};

// Generated code carries no comments, so the files are read again from the embedded copy.
void LoadCommentedFiles(google::protobuf::DescriptorPool& pool) {
  google::protobuf::FileDescriptorSet files;
  if (!files.ParseFromString(std::string(EmbeddedDescriptorSet())))
    Die("the embedded descriptors are damaged");
  for (const auto& file : files.file()) pool.BuildFile(file);
}

std::string OpenApiDocument(const api::MethodTable& methods) {
  google::protobuf::DescriptorPool commented;
  LoadCommentedFiles(commented);
  nlohmann::json document = {{"openapi", "3.0.3"}, {"info", {{"title", "Tutti"}, {"version", Version()}}}};
  SchemaCatalog catalog;
  std::set<std::string> services;
  for (const auto& [path, method] : methods.all()) {
    const MethodDescriptor& rpc = *commented.FindMethodByName(method.descriptor->full_name());
    if (services.insert(rpc.service()->full_name()).second) {
      document["tags"].push_back(
          {{"name", rpc.service()->full_name()}, {"description", CommentOf(*rpc.service())}});
    }
    int count = 0;
    for (const api::Route& route :
         method.routes.empty() ? std::vector{PlainRouteOf(method)} : method.routes) {
      OperationWriter writer(method, rpc, route, catalog);
      const std::string id = ++count == 1 ? rpc.full_name() : fmt::format("{}_{}", rpc.full_name(), count);
      document["paths"][writer.Path()][ToLower(route.verb)] = writer.Operation(id);
    }
  }
  document["components"]["schemas"] = catalog.schemas();
  document["components"]["schemas"]["Error"] = ErrorSchema();
  document["components"]["securitySchemes"]["token"] = {{"type", "http"}, {"scheme", "bearer"}};
  document["security"][0]["token"] = nlohmann::json::array();
  return document.dump(1) + "\n";
}

}  // namespace

http::Handler OpenApiHandler(const api::MethodTable& methods) {
  struct Made {
    std::once_flag once;
    std::string document;
  };
  return [&methods, made = std::make_shared<Made>()](const http::Request& request) -> StatusOr<http::Reply> {
    if (request.path != kOpenApiPath) return NotFound("the document is at {}", kOpenApiPath);
    std::call_once(made->once, [&] { made->document = OpenApiDocument(methods); });
    return http::Response{.headers = {{"Content-Type", "application/json"}}, .body = made->document};
  };
}

}  // namespace tutti::rest
