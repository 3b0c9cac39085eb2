#include "api/native/standard_methods.h"

#include <google/protobuf/field_mask.pb.h>

#include "base/log.h"
#include "cloud/core/operations.h"
#include "cloud/core/update_mask.h"
#include "cloud/core/watcher.h"

namespace tutti::api {
namespace {

using Type = google::protobuf::Descriptor;

constexpr int kLargestPage = 1000;
// Clients refuse a reply of more than 4 MiB unless they are told otherwise.
constexpr size_t kLargestPageBytes = size_t{3} << 20U;

// The field of a request or reply that holds the resource; null if it has none.
const google::protobuf::FieldDescriptor* ResourceField(const Type* envelope, const Type* kind) {
  for (int index = 0; index < envelope->field_count(); ++index) {
    if (envelope->field(index)->message_type() == kind) return envelope->field(index);
  }
  return nullptr;
}

const Message& ResourceIn(const Message& request, const Type* kind) {
  return request.GetReflection()->GetMessage(request, ResourceField(request.GetDescriptor(), kind));
}

StatusOr<std::string> Serialized(const StatusOr<core::Resource>& resource) {
  RETURN_IF_ERROR(resource);
  return resource->message().SerializeAsString();
}

StatusOr<std::string> UpdateResource(core::Transaction& txn, const Type* kind, const Message& request) {
  const core::Resource wanted(txn.cloud().kinds().Of(kind), ResourceIn(request, kind));
  const auto& mask = dynamic_cast<const google::protobuf::FieldMask&>(
      request.GetReflection()->GetMessage(request, request.GetDescriptor()->FindFieldByName("update_mask")));
  return Serialized(txn.UpdateAny(core::Key::For(kind, wanted.metadata().project(), wanted.metadata().name()),
                                  [&](core::Resource& stored) {
                                    return core::ApplyUpdateMask(wanted.message(),
                                                                 {mask.paths().begin(), mask.paths().end()},
                                                                 stored.message());
                                  },
                                  {.version = wanted.metadata().version()}));
}

Status ListResources(core::Reader& reader, const Type* kind, const v1::ListRequest& request,
                     Message& response) {
  if (request.page_size() < 0 || request.page_size() > kLargestPage) {
    return InvalidArgument("page_size is {}, and the limit is {}", request.page_size(), kLargestPage);
  }
  core::ListOptions options{
      request.project(), request.all_projects(), request.label_selector(),
      static_cast<size_t>(request.page_size() == 0 ? kLargestPage : request.page_size()),
      request.page_token()};
  const auto& access = *response.GetReflection();
  do {
    ASSIGN_OR_RETURN(core::Page page, reader.ListAny(kind, options));
    response.Clear();
    for (core::Resource& item : page.items) {
      reader.cloud().changes().AddProgress(item);
      item.message().GetReflection()->Swap(
          access.AddMessage(&response, ResourceField(response.GetDescriptor(), kind)), &item.message());
    }
    access.SetString(&response, response.GetDescriptor()->FindFieldByName("next_page_token"),
                     page.next_page_token);
    options.page_size = page.items.size() / 2;
  } while (response.ByteSizeLong() > kLargestPageBytes && options.page_size > 0);
  return OkStatus();
}

// Sends a watcher's events, each once the one before has left. The call keeps it alive.
struct WatchStream : std::enable_shared_from_this<WatchStream> {
  void SendNext() {
    StatusOr<std::optional<core::WatchEvent>> next = watcher->Next();
    if (!next.ok()) return call->Finish(next.status());
    const std::optional<core::WatchEvent>& found = *next;
    if (!found) return;
    const std::unique_ptr<Message> event = NewMessage(event_type);
    const auto& access = *event->GetReflection();
    access.SetEnumValue(event.get(), event_type->FindFieldByName("type"), found->type);
    if (found->resource)
      access.MutableMessage(event.get(), ResourceField(event_type, kind))
          ->CopyFrom(found->resource->message());
    call->Write(*event, [self = shared_from_this()](bool sent) {
      if (sent) self->call->Post([self] { self->SendNext(); });
    });
  }

  std::shared_ptr<Call> call;
  const Type* kind = nullptr;
  const Type* event_type = nullptr;
  std::unique_ptr<core::Watcher> watcher;
};

void WatchResources(core::Cloud& cloud, const Type* kind, const Type* event_type,
                    const std::shared_ptr<Call>& call, const v1::WatchRequest& request) {
  auto stream = std::make_shared<WatchStream>();
  // Only weakly, and not on the notifying thread: the last owner unsubscribes.
  auto watcher = core::Watcher::Start(cloud, call->caller(), kind, request,
                                      [weak = std::weak_ptr(stream), raw = call.get()] {
                                        raw->Post([weak] {
                                          if (const auto self = weak.lock()) self->SendNext();
                                        });
                                      });
  if (!watcher.ok()) return call->Finish(watcher.status());
  stream->call = call;
  stream->kind = kind;
  stream->event_type = event_type;
  stream->watcher = *std::move(watcher);
  call->OnEnd([stream](const Status& /*status*/) {});
  stream->SendNext();
}

class StandardMethods {
 public:
  StandardMethods(MethodTable& table, const Type* kind)
      : table_(table), cloud_(table.cloud()), kind_(kind), options_(core::OptionsOf(kind)) {}

  void Add(const google::protobuf::MethodDescriptor& method) {
    const std::string& name = method.name();
    const Type* const input = method.input_type();
    const bool carries_resource = ResourceField(input, kind_) != nullptr;
    if (input == v1::GetRequest::descriptor() && name == "Get" + kind_->name()) AddGet(method);
    if (input == v1::ListRequest::descriptor()) AddList(method);
    if (input == v1::WatchRequest::descriptor()) AddWatch(method);
    if (input == v1::DeleteRequest::descriptor()) AddDelete(method);
    if (input == v1::ActionRequest::descriptor() && name.starts_with("Cancel")) AddCancel(method);
    if (carries_resource && name == "Create" + kind_->name()) AddCreate(method);
    if (carries_resource && name == "Update" + kind_->name()) AddUpdate(method);
  }

 private:
  using Declared = const google::protobuf::MethodDescriptor&;

  // `scope` is where the request has its project and name.
  std::string Collection(std::string_view scope = "") const {
    if (options_.global()) return "/tutti/v1/" + options_.plural();
    return fmt::format("/tutti/v1/projects/{{{}project}}/{}", scope, options_.plural());
  }
  std::string Item(std::string_view scope = "") const {
    return fmt::format("{}/{{{}name}}", Collection(scope), scope);
  }

  // What may be done to a global kind is up to its rules: an account changes its own keys.
  Permission Writer() const { return options_.global() ? Permission::kSignedIn : Permission::kEditor; }

  void AddGet(Declared method) {
    table_
        .Async<v1::GetRequest>(method.full_name(), Permission::kSignedIn,
                               [&cloud = cloud_, kind = kind_](const std::shared_ptr<Call>& call,
                                                               const v1::GetRequest& request) {
                                 StatusOr<core::Resource> found =
                                     core::Reader(cloud, call->caller())
                                         .GetAny(core::Key::For(kind, request.project(), request.name()));
                                 if (!found.ok()) return call->Finish(found.status());
                                 cloud.changes().AddProgress(*found);
                                 call->Reply(found->message());
                               })
        .At("GET", Item());
  }

  void AddList(Declared method) {
    table_
        .Async<v1::ListRequest>(method.full_name(), Permission::kSignedIn,
                                [&cloud = cloud_, kind = kind_, &method](const std::shared_ptr<Call>& call,
                                                                         const v1::ListRequest& request) {
                                  core::Reader reader(cloud, call->caller());
                                  const std::unique_ptr<Message> response = NewMessage(method.output_type());
                                  const Status listed = ListResources(reader, kind, request, *response);
                                  listed.ok() ? call->Reply(*response) : call->Finish(listed);
                                })
        .At("GET", Collection());
  }

  void AddWatch(Declared method) {
    table_
        .Async<v1::WatchRequest>(
            method.full_name(), Permission::kSignedIn,
            std::bind_front(WatchResources, std::ref(cloud_), kind_, method.output_type()))
        .At("GET", Collection() + ":watch");
  }

  void AddCreate(Declared method) {
    const std::string& field = ResourceField(method.input_type(), kind_)->name();
    table_
        .MutationAny(method.full_name(), Writer(),
                     [kind = kind_](core::Transaction& txn, const Message& request) {
                       return Serialized(txn.CreateAny(ResourceIn(request, kind)));
                     })
        .At("POST", Collection(field + ".metadata."), field);
  }

  void AddUpdate(Declared method) {
    const std::string& field = ResourceField(method.input_type(), kind_)->name();
    table_
        .MutationAny(method.full_name(), Writer(),
                     [kind = kind_](core::Transaction& txn, const Message& request) {
                       return UpdateResource(txn, kind, request);
                     })
        .At("PATCH", Item(field + ".metadata."), field);
  }

  void AddDelete(Declared method) {
    table_
        .MutationAny(method.full_name(), Writer(),
                     [kind = kind_](core::Transaction& txn, const Message& any) {
                       const auto& request = static_cast<const v1::DeleteRequest&>(any);
                       return Serialized(txn.Delete(core::Key::For(kind, request.project(), request.name()),
                                                    {request.version(), request.force()}));
                     })
        .At("DELETE", Item());
  }

  void AddCancel(Declared method) {
    table_
        .MutationAny(method.full_name(), Writer(),
                     [kind = kind_](core::Transaction& txn, const Message& any) {
                       const auto& request = static_cast<const v1::ActionRequest&>(any);
                       return Serialized(core::CancelOperation(
                           txn, core::Key::For(kind, request.project(), request.name())));
                     })
        .At("POST", Item() + ":cancel", "*");
  }

  MethodTable& table_;
  core::Cloud& cloud_;
  const Type* kind_;
  const v1::ResourceOptions& options_;
};

}  // namespace

void AddStandardMethods(MethodTable& table, const Type* kind) {
  const auto* service = kind->file()->FindServiceByName(kind->name() + "Service");
  if (service == nullptr) Die(kind->full_name() + " has no service");
  StandardMethods methods(table, kind);
  for (int index = 0; index < service->method_count(); ++index) methods.Add(*service->method(index));
}

}  // namespace tutti::api
