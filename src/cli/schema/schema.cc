#include "cli/schema/schema.h"

#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/io/coded_stream.h>

#include <map>

#include "base/log.h"
#include "base/version.h"
#include "cli/text/words.h"

namespace tutti::cli {
namespace {

constexpr std::string_view kNativeFolder = "tutti/v1/";

// Takes a length-delimited field off the front of a serialised message.
std::string_view TakeField(std::string_view& bytes) {
  pb::io::CodedInputStream input(reinterpret_cast<const uint8_t*>(bytes.data()),
                                 static_cast<int>(bytes.size()));
  uint32_t length = 0;
  if (input.ReadTag() == 0 || !input.ReadVarint32(&length)) Die("the embedded descriptors are damaged");
  const std::string_view value = bytes.substr(input.CurrentPosition(), length);
  bytes.remove_prefix(input.CurrentPosition() + value.size());
  return value;
}

bool BeginsWithField(std::string_view bytes, int number) { return !bytes.empty() && bytes[0] >> 3 == number; }

// Most of a file is the place of each of its words in the source. Only those with a comment are read.
void ParseFile(std::string_view bytes, pb::FileDescriptorProto& file) {
  using Location = pb::SourceCodeInfo::Location;
  std::string_view rest = bytes;
  while (!BeginsWithField(rest, pb::FileDescriptorProto::kSourceCodeInfoFieldNumber)) TakeField(rest);
  std::string others(bytes.substr(0, bytes.size() - rest.size()));
  std::string_view locations = TakeField(rest);
  file.ParseFromString(others.append(rest));
  while (!locations.empty()) {
    const std::string_view location = TakeField(locations);
    std::string_view comments = location;
    while (BeginsWithField(comments, Location::kPathFieldNumber) ||
           BeginsWithField(comments, Location::kSpanFieldNumber)) {
      TakeField(comments);
    }
    if (!comments.empty())
      file.mutable_source_code_info()->add_location()->ParseFromString(std::string(location));
  }
}

// Every command pays for this, so the files of the other APIs are never parsed.
class NativeApi {
 public:
  static NativeApi& Get() {
    static auto* const kApi = new NativeApi;
    return *kApi;
  }

  pb::DescriptorPool pool;
  pb::DynamicMessageFactory factory;
  std::vector<Noun> nouns;

 private:
  NativeApi() {
    for (std::string_view rest = EmbeddedDescriptorSet(); !rest.empty();) {
      const std::string_view file = TakeField(rest);
      std::string_view fields = file;
      files_[TakeField(fields)] = file;  // A file's name is its first field.
    }
    for (const auto& [name, file] : files_) {
      if (name.starts_with(kNativeFolder)) AddNouns(Load(std::string(name)));
    }
  }

  const pb::FileDescriptor& Load(const std::string& name) {
    if (const pb::FileDescriptor* loaded = pool.FindFileByName(name)) return *loaded;
    pb::FileDescriptorProto file;
    if (const auto* linked = name.starts_with("google/protobuf/")
                                 ? pb::DescriptorPool::generated_pool()->FindFileByName(name)
                                 : nullptr) {
      linked->CopyTo(&file);  // The same, without its long comments.
    } else {
      ParseFile(files_.at(name), file);
    }
    for (const std::string& import : file.dependency()) Load(import);
    const pb::FileDescriptor* built = pool.BuildFile(file);
    if (built == nullptr) Die("the embedded descriptors are inconsistent");
    return *built;
  }

  void AddNouns(const pb::FileDescriptor& file) {
    for (int i = 0; i < file.service_count(); ++i) {
      const pb::ServiceDescriptor* service = file.service(i);
      const std::string subject = service->name().substr(0, service->name().rfind("Service"));
      const pb::Descriptor* kind = pool.FindMessageTypeByName(file.package() + "." + subject);
      if (kind != nullptr && !kind->options().HasExtension(v1::resource)) kind = nullptr;
      nouns.push_back({kind == nullptr ? Hyphenated(subject) : KindOptions(*kind).kind(), service, kind});
    }
  }

  std::map<std::string_view, std::string_view> files_;
};

}  // namespace

std::string Noun::VerbOf(const Method& method) const {
  std::string verb = Hyphenated(method.name());
  for (const std::string& ending : {name, kind == nullptr ? name + "s" : KindOptions(*kind).plural()}) {
    if (verb.ends_with("-" + ending)) return verb.substr(0, verb.size() - ending.size() - 1);
  }
  return ReplaceAll(verb, "-" + name + "-", "-");
}

const Method* Noun::Find(std::string_view verb) const {
  for (int i = 0; i < service->method_count(); ++i) {
    if (VerbOf(*service->method(i)) == verb) return service->method(i);
  }
  return nullptr;
}

const std::vector<Noun>& Nouns() { return NativeApi::Get().nouns; }

const Noun& NounNamed(std::string_view name) {
  for (const Noun& noun : Nouns()) {
    if (noun.name == name) return noun;
  }
  Die(fmt::format("the API has no noun {}", name));
}

const Method& MethodNamed(std::string_view name) {
  for (const Noun& noun : Nouns()) {
    if (const Method* method = noun.service->FindMethodByName(std::string(name))) return *method;
  }
  Die(fmt::format("the API has no method {}", name));
}

const Noun* NounOfKind(const pb::Descriptor& type) {
  for (const Noun& noun : Nouns()) {
    if (noun.kind != nullptr && noun.kind->full_name() == type.full_name()) return &noun;
  }
  return nullptr;
}

const Noun* NounReferredToBy(const Field& field) {
  for (const Noun& noun : Nouns()) {
    if (noun.kind != nullptr && noun.name == field.options().GetExtension(v1::reference).kind()) return &noun;
  }
  return nullptr;
}

const pb::Descriptor* FindMessageType(const std::string& full_name) {
  return NativeApi::Get().pool.FindMessageTypeByName(full_name);
}

MessagePtr NewMessage(const pb::Descriptor& type) {
  return MessagePtr(NativeApi::Get().factory.GetPrototype(&type)->New());
}

}  // namespace tutti::cli
