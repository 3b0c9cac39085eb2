// Translates the fields that n0stack's resources have in common: metadata, state, operation and masks.
#pragma once

#include <google/protobuf/field_mask.pb.h>

#include <algorithm>
#include <initializer_list>
#include <limits>
#include <set>
#include <string>
#include <string_view>

#include "cloud/core/operations.h"
#include "n0stack/protobuf/operation.pb.h"

namespace tutti::api::n0 {

using Pairs = google::protobuf::Map<std::string, std::string>;
using FieldNames = std::initializer_list<std::string_view>;

// Annotations that show what the API has no field for. They are never stored, so a client may send them back.
inline constexpr const char* kFailureAnnotation = "tutti/failure";
inline constexpr const char* kPendingAnnotation = "tutti/pending-changes";

// The states that every kind has, under the same numbers.
inline constexpr int kFailedState = 0;
inline constexpr int kAvailableState = 1;
inline constexpr int kCreatingState = 16;
inline constexpr int kDeletingState = 17;

// The state of a resource whose running operation has the verb `verb`. Work that has no state of its own in
// `states`, such as an update, is CREATING: a client must see an unsteady state to know that it has to wait.
int StateOf(v1::Phase phase, std::string_view verb,
            std::initializer_list<std::pair<std::string_view, int>> states);

// The last operation of a resource as the reader may see it, with its progress as the last line of the log.
::n0stack::protobuf::Operation ShowOperation(core::Reader& reader, const core::Message& resource);

core::LeaseRequest LeaseRequestOf(const ::n0stack::protobuf::ProposeOperationRequest& request);

Pairs StoredAnnotations(Pairs annotations);

template <class R, class Shown>
void ShowPairs(const R& resource, Shown& shown) {
  *shown.mutable_labels() = resource.metadata().labels();
  *shown.mutable_annotations() = StoredAnnotations(resource.metadata().annotations());
  if (resource.status().phase() == v1::FAILED) {
    (*shown.mutable_annotations())[kFailureAnnotation] = resource.status().reason();
  }
}

// A `Shown` with the resource's name, project, labels and annotations.
template <class Shown, class R>
Shown ShowMetadata(const R& resource) {
  Shown shown;
  shown.set_name(resource.metadata().name());
  shown.set_project(resource.metadata().project());
  ShowPairs(resource, shown);
  return shown;
}

// An `R` with the name, labels and annotations that a client has sent.
template <class R, class Sent>
R NewResource(const Sent& sent, const std::string& project) {
  R resource;
  v1::Metadata& metadata = *resource.mutable_metadata();
  metadata.set_name(sent.name());
  metadata.set_project(project);
  *metadata.mutable_labels() = sent.labels();
  *metadata.mutable_annotations() = StoredAnnotations(sent.annotations());
  return resource;
}

// Comes before any look at a request, so that a stranger always gets the same answer.
Status RequireEditor(const core::Reader& reader, std::string_view project);

// INVALID_ARGUMENT if one of these fields is set.
Status RefuseOutputFields(const core::Message& sent, FieldNames fields);

// The fields that an update replaces.
class Mask {
 public:
  // Labels and annotations are always writable. Without a mask, the writable fields that `sent` sets.
  template <class Request>
  static StatusOr<Mask> Of(const Request& request, const core::Message& sent, FieldNames writable) {
    return Read(request.has_update_mask() ? &request.update_mask() : nullptr, sent, writable);
  }

  bool Has(std::string_view field) const { return fields_.contains(field); }

  template <class Sent>
  void ApplyPairs(const Sent& sent, v1::Metadata& metadata) const {
    if (Has("labels")) *metadata.mutable_labels() = sent.labels();
    if (Has("annotations")) *metadata.mutable_annotations() = StoredAnnotations(sent.annotations());
  }

 private:
  static StatusOr<Mask> Read(const google::protobuf::FieldMask* mask, const core::Message& sent,
                             FieldNames writable);

  std::set<std::string, std::less<>> fields_;
};

// An unsigned number for a signed field. One that does not fit stays too large, for the rules to refuse.
template <class Signed>
Signed Saturated(uint64_t number) {
  return static_cast<Signed>(std::min<uint64_t>(number, std::numeric_limits<Signed>::max()));
}

// The text of an error, or a list of fields, with this API's field names in place of the native ones.
std::string WithOwnFieldNames(std::string text);

}  // namespace tutti::api::n0
