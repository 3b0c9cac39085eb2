#include "api/transport/reflection.h"

#include <google/protobuf/descriptor.pb.h>

#include <set>

#include "grpc/health/v1/health.pb.h"
#include "grpc/reflection/v1alpha/reflection.pb.h"

namespace tutti::api {
namespace {

using Question = grpc::reflection::v1alpha::ServerReflectionRequest;
using Answer = grpc::reflection::v1alpha::ServerReflectionResponse;
using ProtoFile = google::protobuf::FileDescriptor;

void AddWithImports(const ProtoFile& file, std::set<const ProtoFile*>& added, Answer& answer) {
  if (!added.insert(&file).second) return;
  google::protobuf::FileDescriptorProto proto;
  file.CopyTo(&proto);
  file.CopyJsonNameTo(&proto);
  answer.mutable_file_descriptor_response()->add_file_descriptor_proto(proto.SerializeAsString());
  for (int index = 0; index < file.dependency_count(); ++index)
    AddWithImports(*file.dependency(index), added, answer);
}

const ProtoFile* FileAskedFor(const Question& question) {
  const auto& pool = *google::protobuf::DescriptorPool::generated_pool();
  if (question.has_file_by_filename()) return pool.FindFileByName(question.file_by_filename());
  if (question.has_file_containing_symbol())
    return pool.FindFileContainingSymbol(question.file_containing_symbol());
  const auto& wanted = question.file_containing_extension();
  const auto* type = pool.FindMessageTypeByName(wanted.containing_type());
  const auto* extension =
      type == nullptr ? nullptr : pool.FindExtensionByNumber(type, wanted.extension_number());
  return extension == nullptr ? nullptr : extension->file();
}

Answer Reflect(const MethodTable& table, const Question& question) {
  const auto& pool = *google::protobuf::DescriptorPool::generated_pool();
  Answer answer;
  *answer.mutable_original_request() = question;
  if (question.has_list_services()) {
    std::set<std::string> services = {
        grpc::health::v1::HealthCheckRequest::descriptor()->file()->service(0)->full_name()};
    for (const auto& [path, method] : table.all()) services.insert(method.descriptor->service()->full_name());
    for (const std::string& name : services)
      answer.mutable_list_services_response()->add_service()->set_name(name);
  } else if (const auto* type = pool.FindMessageTypeByName(question.all_extension_numbers_of_type())) {
    std::vector<const google::protobuf::FieldDescriptor*> extensions;
    pool.FindAllExtensions(type, &extensions);
    auto& numbers = *answer.mutable_all_extension_numbers_response();
    numbers.set_base_type_name(type->full_name());
    for (const auto* extension : extensions) numbers.add_extension_number(extension->number());
  } else if (const ProtoFile* const file = FileAskedFor(question)) {
    std::set<const ProtoFile*> added;
    AddWithImports(*file, added, answer);
  } else {
    answer.mutable_error_response()->set_error_code(static_cast<int>(StatusCode::kNotFound));
    answer.mutable_error_response()->set_error_message("there is no such file or symbol");
  }
  return answer;
}

void AnswerAndGoOn(const MethodTable& table, const std::shared_ptr<Call>& call, const Question& question) {
  call->Write(Reflect(table, question), [&table, call](bool /*sent*/) {
    call->Read<Question>([&table, call](std::optional<Question> next) {
      if (!next) return call->Finish(OkStatus());
      call->Post([&table, call, next = *std::move(next)] { AnswerAndGoOn(table, call, next); });
    });
  });
}

}  // namespace

void AddReflection(MethodTable& table) {
  // The schema is public, as the source is.
  table.Async<Question>("grpc.reflection.v1alpha.ServerReflection.ServerReflectionInfo", Permission::kAnyone,
                        [&table](const std::shared_ptr<Call>& call, const Question& first) {
                          AnswerAndGoOn(table, call, first);
                        });
}

}  // namespace tutti::api
