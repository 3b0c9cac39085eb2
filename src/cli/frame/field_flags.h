// Flags that stand for the fields of a message. Names, values and help all come from the descriptors.
#pragma once

#include <set>
#include <string>
#include <vector>

#include "cli/frame/command.h"
#include "cli/schema/schema.h"

namespace tutti::cli {

class FieldFlags {
 public:
  // Flags for what a user gives a resource: its spec, display name, labels and annotations.
  static FieldFlags ForCreating(const pb::Descriptor& kind);

  // The same without the immutable fields, and with --add-X, --remove-X and --clear.
  static FieldFlags ForUpdating(const pb::Descriptor& kind);

  // Flags for a request's own fields, except its project, name and resource and those in `except`.
  static FieldFlags ForRequest(const pb::Descriptor& request, const std::set<std::string>& except = {});

  void AddTo(Command& command) const;

  // Reads the files that flags name, and returns the arguments for Apply. Apart from it, because the
  // standard input can be read only once.
  StatusOr<Arguments> LoadFiles(Arguments arguments) const;

  // Writes the flags that were given into `message`, and returns the paths of their fields.
  StatusOr<std::set<std::string>> Apply(const Arguments& loaded, pb::Message& message) const;

  // LoadFiles and Apply.
  Status Fill(const Arguments& arguments, pb::Message& message) const;

 private:
  enum class Edit { kSet, kAdd, kRemove };

  struct Binding {
    Flag flag;
    // The field of the message that `field` is in, such as "spec". Blank if it is in the message itself.
    std::string part;
    const Field* field;
    Edit edit;

    std::string path() const { return part.empty() ? field->name() : part + "." + field->name(); }
    // The part of `message` that has the field, and that part's own descriptor of it.
    std::pair<pb::Message*, const Field*> Find(pb::Message& message) const;
  };

  static FieldFlags ForResource(const pb::Descriptor& kind, bool updating);
  void Bind(const std::string& part, const Field& field);
  static Status ApplyOne(const Binding& binding, const std::vector<std::string>& values,
                         pb::Message& message);
  StatusOr<std::string> Clear(const std::string& name, pb::Message& message) const;

  bool updating_ = false;
  std::vector<Binding> bindings_;
};

}  // namespace tutti::cli
