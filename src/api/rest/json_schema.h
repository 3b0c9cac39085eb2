// Protobuf types as the JSON schemas of OpenAPI 3.0.
#pragma once

#include <nlohmann/json.hpp>
#include <string>

#include "api/rest/fields.h"

namespace tutti::rest {

// Joins the lines of a comment into running text.
std::string FlowComment(const std::string& comment);

// The comment above a message, field, enum, service or method, or "".
template <class Declaration>
std::string CommentOf(const Declaration& declaration) {
  google::protobuf::SourceLocation place;
  return declaration.GetSourceLocation(&place) ? FlowComment(place.leading_comments) : "";
}

// Collects the schema of each message that is referred to, directly or not. A message belongs to one API,
// so it keeps the spelling with which it was first met.
class SchemaCatalog {
 public:
  nlohmann::json OfMessage(const Descriptor& type, bool camel_case);
  nlohmann::json OfField(const FieldDescriptor& field, bool camel_case);

  // By full name, for components/schemas.
  const nlohmann::json& schemas() const { return schemas_; }

 private:
  nlohmann::json OfElement(const FieldDescriptor& field, bool camel_case);
  void Define(const Descriptor& type, bool camel_case);

  nlohmann::json schemas_ = nlohmann::json::object();
};

}  // namespace tutti::rest
