// How one of OPI's objects maps to a native kind. Its six RPCs follow from that: see exchange.h.
#pragma once

#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cloud/core/transaction.h"
#include "opi_api/common/v1/common.pb.h"
#include "tutti/v1/block.pb.h"

namespace opi_api::storage::v1 {}

namespace tutti::api::opi {

namespace wire = ::opi_api::storage::v1;
using core::Message;
using ObjectKey = ::opi_api::common::v1::ObjectKey;

// The id in an object or a request: its `lun_id`, or else what its first field leads to.
std::string IdIn(const Message& message);
// The value of an ObjectKey field; blank if the message has no such field.
std::string KeyIn(const Message& message, const std::string& field);

class Translator {
 public:
  struct Description {
    std::string service;
    std::string noun;
    // Under /v1/, if it has HTTP routes.
    std::string collection;
    // The value of the native spec's `type`.
    int type = 0;
    // Native fields that errors name, and what OPI calls them.
    std::vector<std::pair<std::string, std::string>> field_names;
  };

  Translator(const google::protobuf::Descriptor* shown, const google::protobuf::Descriptor* kind,
             Description description)
      : shown_(shown), kind_(kind), description_(std::move(description)) {}
  virtual ~Translator() = default;

  const google::protobuf::Descriptor* shown() const { return shown_; }
  const google::protobuf::Descriptor* kind() const { return kind_; }
  const Description& description() const { return description_; }

  // Copies the fields that are set in `object` into the native resource. There is no mask, and the original
  // client leaves out what it does not mean to change.
  virtual Status Fill(core::Transaction& txn, const Message& object, Message& native) const = 0;
  virtual Status Show(core::Reader& reader, const Message& native, Message& object) const = 0;

  // The rest have defaults for the kinds that have a `type` and an `alias`.

  virtual StatusOr<core::Key> Create(core::Transaction& txn, const Message& object) const;
  // What a request, or the object in an update, names.
  virtual StatusOr<core::Key> Find(core::Reader& reader, const Message& request) const;
  // The same, where an id can stand for several resources. Never empty.
  virtual StatusOr<std::vector<core::Key>> FindAll(core::Reader& reader, const Message& request) const;
  // Oldest first.
  virtual StatusOr<std::vector<core::Resource>> List(core::Reader& reader, const Message& request) const;
  // Returns what has gone once the deletion is complete.
  virtual StatusOr<std::vector<core::Key>> Delete(core::Transaction& txn, const core::Key& key) const;

  // An error in OPI's words.
  Status Reword(const Status& error) const;

 protected:
  virtual bool Covers(const core::Resource& resource) const;
  StatusOr<core::Key> CreateAs(core::Transaction& txn, const std::string& id, const Message& object) const;

 private:
  const google::protobuf::Descriptor* shown_;
  const google::protobuf::Descriptor* kind_;
  const Description description_;
};

// The same with types: `Shown` is OPI's message, and `R` the native kind.
template <class Shown, class R>
class TypedTranslator : public Translator {
 public:
  explicit TypedTranslator(Description description)
      : Translator(Shown::descriptor(), R::descriptor(), std::move(description)) {}

  Status Fill(core::Transaction& txn, const Message& object, Message& native) const final {
    return FillSpec(txn, static_cast<const Shown&>(object), *static_cast<R&>(native).mutable_spec());
  }
  Status Show(core::Reader& reader, const Message& native, Message& object) const final {
    return ShowAs(reader, static_cast<const R&>(native), static_cast<Shown&>(object));
  }

 protected:
  using Spec = std::remove_cvref_t<decltype(std::declval<R>().spec())>;

  virtual Status FillSpec(core::Transaction& txn, const Shown& object, Spec& spec) const = 0;
  virtual Status ShowAs(core::Reader& reader, const R& native, Shown& object) const = 0;
};

using Translators = std::vector<std::unique_ptr<Translator>>;

void AddVolumeTranslators(Translators& all);
void AddRemoteTranslator(Translators& all);
void AddVirtioTranslators(Translators& all);
void AddNvmeTranslators(Translators& all);

}  // namespace tutti::api::opi
