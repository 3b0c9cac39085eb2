#include "cli/client/waiting.h"

#include <thread>

#include "cli/schema/format_value.h"

namespace tutti::cli {
namespace {

using Condition = std::function<bool(const Standing&)>;

// Follows one resource until it meets a condition or is gone.
class Follower {
 public:
  Follower(Client& client, const pb::Message& resource, Condition condition, ProgressLine& progress)
      : client_(client),
        noun_(*NounOfKind(*resource.GetDescriptor())),
        metadata_(Standing(resource).metadata),
        condition_(std::move(condition)),
        progress_(progress) {}

  // Null if it is gone.
  StatusOr<MessagePtr> Follow() {
    const Method* watch = noun_.Find("watch");
    while (!ended_) {
      const Status status = watch == nullptr ? Poll() : Watch(*watch);
      if (status.code() == StatusCode::kNotFound) break;
      // The daemon aborts a watch that falls behind; a new one starts from the present.
      if (status.ok() || status.code() == StatusCode::kAborted) {
        if (!ended_) std::this_thread::sleep_for(100ms);
      } else if (!client_.ShouldRetry(status)) {
        return Annotate(status, fmt::format("waiting for {} {}", noun_.name, metadata_.name()));
      }
    }
    return std::move(result_);
  }

 private:
  template <class Request>
  Request Named() const {
    Request request;
    request.set_project(metadata_.project());
    request.set_name(metadata_.name());
    return request;
  }

  Status Poll() {
    ASSIGN_OR_RETURN(const MessagePtr resource, client_.Call(*noun_.Find("get"), Named<v1::GetRequest>()));
    See(*resource);
    return OkStatus();
  }

  Status Watch(const Method& method) {
    const MessagePtr event = NewMessage(*method.output_type());
    bool exists = false;
    return client_.Receive(method, Named<v1::WatchRequest>(), *event, [&] {
      const int type = event->GetReflection()->GetEnumValue(*event, FieldNamed(*event, "type"));
      if (type == v1::ADDED || type == v1::MODIFIED) {
        exists = true;
        See(MessageAt(*event, *ResourceField(*method.output_type()), 0));
      } else if (type == v1::DELETED || (type == v1::SYNCED && !exists)) {
        ended_ = true;
      }
      return !ended_;
    });
  }

  void See(const pb::Message& resource) {
    const Standing standing(resource);
    if (standing.metadata.uid() != metadata_.uid()) {
      ended_ = true;  // Another has taken its name.
    } else if (condition_(standing)) {
      ended_ = true;
      result_ = Clone(resource);
    } else {
      const v1::Operation::Progress& work = standing.operation.progress();
      std::string activity = work.stage().empty() ? standing.reason : work.stage();
      if (activity.empty()) activity = FormatPath(resource, "status.phase");
      progress_.Show(LabelOf(resource) + ": " + activity, work.done_bytes(), work.total_bytes());
    }
  }

  Client& client_;
  const Noun& noun_;
  const v1::Metadata metadata_;
  const Condition condition_;
  ProgressLine& progress_;
  bool ended_ = false;
  MessagePtr result_;
};

}  // namespace

StatusOr<MessagePtr> AwaitSettled(Client& client, const pb::Message& resource, ProgressLine& progress) {
  const Standing start(resource);
  const Condition settled = [&](const Standing& now) { return now.SettledAt(start.metadata.generation()); };
  if (settled(start)) return Clone(resource);
  ASSIGN_OR_RETURN(MessagePtr result, Follower(client, resource, settled, progress).Follow());
  if (result == nullptr) return NotFound("{} was deleted meanwhile", LabelOf(resource));
  return result;
}

Status AwaitGone(Client& client, const pb::Message& resource, ProgressLine& progress) {
  const int64_t generation = Standing(resource).metadata.generation();
  const Condition stuck = [&](const Standing& now) {
    return now.phase == v1::FAILED && now.SettledAt(generation);
  };
  ASSIGN_OR_RETURN(const MessagePtr result, Follower(client, resource, stuck, progress).Follow());
  return result == nullptr ? OkStatus() : FailureOf(*result);
}

Status FailureOf(const pb::Message& resource) {
  const Standing standing(resource);
  if (standing.phase != v1::FAILED) return OkStatus();
  return FailedPrecondition("{} failed: {}", LabelOf(resource), standing.reason);
}

std::string LabelOf(const pb::Message& resource) {
  return KindOptions(*resource.GetDescriptor()).kind() + " " + GetText(Part(resource, "metadata"), "name");
}

v1::GetRequest RequestFor(const pb::Message& resource) {
  v1::GetRequest request;
  request.set_project(GetText(Part(resource, "metadata"), "project"));
  request.set_name(GetText(Part(resource, "metadata"), "name"));
  return request;
}

}  // namespace tutti::cli
