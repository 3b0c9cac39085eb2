// A resource of any kind, with what is stored beside it. The engine works on these; code for one kind uses
// the typed wrappers of reader.h and transaction.h.
#pragma once

#include <google/protobuf/message.h>

#include <memory>
#include <string>

#include "cloud/core/key.h"
#include "tutti/records/core.pb.h"

namespace tutti::core {

using Message = google::protobuf::Message;
struct Kind;

// The part of a record that no API returns: one message, of a type that the kind chooses.
class PrivatePart {
 public:
  template <class P>
  P As() const {
    P part;
    part.ParseFromString(bytes_);
    return part;
  }
  // Keeps the present bytes if they say the same: maps are encoded in no fixed order, and other bytes would
  // count as a change.
  void Set(const Message& part);

  std::string& bytes() { return bytes_; }
  const std::string& bytes() const { return bytes_; }

 private:
  std::string bytes_;
};

class Resource {
 public:
  Resource(const Kind& kind, const Message& message);
  Resource(const Resource& other);
  Resource(Resource&&) noexcept = default;
  Resource& operator=(Resource&&) noexcept = default;

  static StatusOr<Resource> Decode(const Kind& kind, const std::string& stored);
  std::string Encode() const;

  const Kind& kind() const { return *kind_; }
  Key key() const;

  const Message& message() const { return *message_; }
  Message& message() { return *message_; }
  template <class R>
  const R& as() const {
    return dynamic_cast<const R&>(*message_);
  }
  template <class R>
  R& as() {
    return dynamic_cast<R&>(*message_);
  }

  const v1::Metadata& metadata() const;
  v1::Metadata& mutable_metadata();
  bool deleting() const { return metadata().has_delete_time(); }
  const Message& spec() const;

  // The five fields that every status starts with.
  records::CommonStatus status() const;
  void set_status(const records::CommonStatus& common);

  PrivatePart private_part;
  // The engine's own fields of the record; `resource` and `private_part` are left empty in it.
  records::Record record;

 private:
  const Kind* kind_;
  std::unique_ptr<Message> message_;
};

// Whether two messages have the same contents.
bool Equal(const Message& a, const Message& b);

// Whether an operation is under way in this phase.
inline bool IsUnsteady(v1::Phase phase) { return phase != v1::READY && phase != v1::FAILED; }

template <class R>
bool IsDeleting(const R& resource) {
  return resource.metadata().has_delete_time();
}

// Whether the host has caught up with the spec.
template <class R>
bool IsReady(const R& resource) {
  return resource.status().phase() == v1::READY &&
         resource.status().observed_generation() == resource.metadata().generation();
}

}  // namespace tutti::core
