#include "cloud/core/resource.h"

#include <google/protobuf/util/message_differencer.h>

#include "cloud/core/kind.h"

namespace tutti::core {
namespace {

// Registry::AddUntyped has checked that every kind has these fields, and the common ones in its status.
constexpr int kMetadataField = 0;
constexpr int kSpecField = 1;
constexpr int kStatusField = 2;
enum CommonField { kPhase = 1, kReason, kHost, kObservedGeneration, kOperation };

const Message& PartOf(const Message& resource, int index) {
  return resource.GetReflection()->GetMessage(resource, resource.GetDescriptor()->field(index));
}

Message& MutablePartOf(Message& resource, int index) {
  return *resource.GetReflection()->MutableMessage(&resource, resource.GetDescriptor()->field(index));
}

}  // namespace

void PrivatePart::Set(const Message& part) {
  std::string encoded = part.SerializeAsString();
  if (encoded.size() == bytes_.size() && encoded != bytes_) {
    const std::unique_ptr<Message> present(part.New());
    if (present->ParseFromString(bytes_) && Equal(*present, part)) return;
  }
  bytes_ = std::move(encoded);
}

Resource::Resource(const Kind& kind, const Message& message) : kind_(&kind), message_(message.New()) {
  message_->CopyFrom(message);
}

Resource::Resource(const Resource& other) : Resource(other.kind(), other.message()) {
  private_part = other.private_part;
  record = other.record;
}

StatusOr<Resource> Resource::Decode(const Kind& kind, const std::string& stored) {
  Resource resource(kind, *kind.prototype);
  if (!resource.record.ParseFromString(stored) ||
      !resource.message_->ParseFromString(resource.record.resource()) || resource.metadata().name().empty()) {
    return DataLoss("the stored record is unreadable and set aside; an administrator runs `tutti doctor`");
  }
  resource.private_part.bytes().swap(*resource.record.mutable_private_part());
  resource.record.clear_resource();
  return resource;
}

std::string Resource::Encode() const {
  records::Record whole = record;
  message_->SerializeToString(whole.mutable_resource());
  whole.set_private_part(private_part.bytes());
  return whole.SerializeAsString();
}

Key Resource::key() const { return {kind_->name(), metadata().project(), metadata().name()}; }

const v1::Metadata& Resource::metadata() const {
  return static_cast<const v1::Metadata&>(PartOf(*message_, kMetadataField));
}

v1::Metadata& Resource::mutable_metadata() {
  return static_cast<v1::Metadata&>(MutablePartOf(*message_, kMetadataField));
}

const Message& Resource::spec() const { return PartOf(*message_, kSpecField); }

records::CommonStatus Resource::status() const {
  const Message& status = PartOf(*message_, kStatusField);
  const google::protobuf::Reflection& access = *status.GetReflection();
  const auto field = [&](int number) { return status.GetDescriptor()->FindFieldByNumber(number); };
  records::CommonStatus common;
  common.set_phase(static_cast<v1::Phase>(access.GetEnumValue(status, field(kPhase))));
  common.set_reason(access.GetString(status, field(kReason)));
  common.set_host(access.GetString(status, field(kHost)));
  common.set_observed_generation(access.GetInt64(status, field(kObservedGeneration)));
  if (access.HasField(status, field(kOperation))) {
    common.mutable_operation()->CopyFrom(access.GetMessage(status, field(kOperation)));
  }
  return common;
}

void Resource::set_status(const records::CommonStatus& common) {
  Message* const status = &MutablePartOf(*message_, kStatusField);
  const google::protobuf::Reflection& access = *status->GetReflection();
  const auto field = [&](int number) { return status->GetDescriptor()->FindFieldByNumber(number); };
  access.SetEnumValue(status, field(kPhase), common.phase());
  access.SetString(status, field(kReason), common.reason());
  access.SetString(status, field(kHost), common.host());
  access.SetInt64(status, field(kObservedGeneration), common.observed_generation());
  access.ClearField(status, field(kOperation));
  if (common.has_operation()) access.MutableMessage(status, field(kOperation))->CopyFrom(common.operation());
}

bool Equal(const Message& a, const Message& b) {
  // Equal bytes settle most cases quickly; maps may serialise in any order, so unequal ones do not.
  if (a.ByteSizeLong() != b.ByteSizeLong()) return false;
  return a.SerializeAsString() == b.SerializeAsString() ||
         google::protobuf::util::MessageDifferencer::Equals(a, b);
}

}  // namespace tutti::core
