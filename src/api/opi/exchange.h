// One call of the OPI API, from its request to its answer.
#pragma once

#include <memory>
#include <vector>

#include "api/opi/translator.h"
#include "api/opi/waiters.h"
#include "cloud/block/meters.h"

namespace tutti::api::opi {

class Exchange : public std::enable_shared_from_this<Exchange> {
 public:
  struct Services {
    core::Cloud& cloud;
    block::Meters& meters;
    Waiters& waiters;
  };

  Exchange(const Services& services, const Translator& translator,
           const google::protobuf::MethodDescriptor& rpc, std::shared_ptr<Call> call,
           std::shared_ptr<const Message> request);

  // The verbs. Each answers, now or later, unless it returns an error.
  Status Create();
  Status Update();
  Status Reset();
  Status Delete();
  Status Get();
  Status List();
  Status Stats();

  void FailIf(const Status& error);

 private:
  using Undo = std::function<StatusOr<std::vector<core::Key>>(core::Transaction&)>;

  // The object in a request to create or update.
  const Message& Object() const;
  // Answers once the resources are ready. If one fails, `undo` runs first; it returns what it has changed.
  void AnswerWhenReady(const std::vector<core::Key>& keys, Undo undo);
  Status AnswerOrUndo(const std::vector<core::Key>& keys, const Undo& undo);
  Status AnswerWith(const core::Resource& resource);

  const Services services_;
  const Translator& translator_;
  const std::shared_ptr<Call> call_;
  const std::shared_ptr<const Message> request_;
  const std::unique_ptr<Message> response_;
};

}  // namespace tutti::api::opi
