#include "api/opi/exchange.h"

#include "api/opi/fields.h"
#include "api/opi/pages.h"
#include "api/transport/method_table.h"
#include "api/transport/read_only.h"
#include "base/strings.h"
#include "cloud/block/exports.h"
#include "cloud/block/remotes.h"

namespace tutti::api::opi {
namespace {

using Keys = std::vector<core::Key>;

bool IsSteadyOrGone(const core::Resource* resource) {
  return resource == nullptr ||
         (!core::IsUnsteady(resource->status().phase()) &&
          resource->status().observed_generation() == resource->metadata().generation());
}

// A namespace that QEMU cannot unplug stays, as DELETING, for as long as its guest runs.
bool IsKeptByGuest(const core::Resource& resource) {
  const auto* const item = dynamic_cast<const v1::Export*>(&resource.message());
  return item != nullptr &&
         std::ranges::any_of(item->status().guests(), [&](const block::ExportGuest& guest) {
           return guest.state() == block::ExportGuest::PLUGGED &&
                  guest.observed_generation() == item->metadata().generation();
         });
}

// The NVMe objects have a `status`, which no request sets.
Status CheckStatusAgrees(const Message& sent, const Message& present) {
  const auto* const field = sent.GetDescriptor()->FindFieldByName("status");
  if (field == nullptr) return OkStatus();
  const auto& access = *sent.GetReflection();
  const Message& status = access.GetMessage(sent, field);
  // A client that sends back a namespace cannot know whether a guest has enabled its controller meanwhile.
  const auto* const state = status.GetDescriptor()->FindFieldByName("pci_state");
  std::vector<std::string_view> may_be_stale;
  if (state != nullptr && status.GetReflection()->HasField(status, state)) may_be_stale = {"pci_oper_state"};
  return Annotate(CheckReadOnlyExcept(status, access.GetMessage(present, field), may_be_stale), "status");
}

}  // namespace

Exchange::Exchange(const Services& services, const Translator& translator,
                   const google::protobuf::MethodDescriptor& rpc, std::shared_ptr<Call> call,
                   std::shared_ptr<const Message> request)
    : services_(services),
      translator_(translator),
      call_(std::move(call)),
      request_(std::move(request)),
      response_(NewMessage(rpc.output_type())) {}

Status Exchange::Create() {
  RETURN_IF_ERROR(CheckStatusAgrees(Object(), *NewMessage(translator_.shown())));
  ASSIGN_OR_RETURN(const core::Key key, services_.cloud.Commit(call_->caller(), [&](core::Transaction& txn) {
    return translator_.Create(txn, Object());
  }));
  AnswerWhenReady({key}, [this, key](core::Transaction& txn) { return translator_.Delete(txn, key); });
  return OkStatus();
}

Status Exchange::Update() {
  const std::shared_ptr<Message> before = NewMessage(translator_.kind());
  ASSIGN_OR_RETURN(
      const core::Resource updated,
      services_.cloud.Commit(call_->caller(), [&](core::Transaction& txn) -> StatusOr<core::Resource> {
        ASSIGN_OR_RETURN(const core::Key key, translator_.Find(txn, Object()));
        return txn.UpdateAny(key, [&](core::Resource& native) -> Status {
          before->CopyFrom(native.message());
          const std::unique_ptr<Message> present = NewMessage(translator_.shown());
          RETURN_IF_ERROR(translator_.Show(txn, *before, *present));
          RETURN_IF_ERROR(CheckStatusAgrees(Object(), *present));
          return translator_.Fill(txn, Object(), native.message());
        });
      }));
  const auto undo = [before, key = updated.key(),
                     version = updated.metadata().version()](core::Transaction& txn) -> StatusOr<Keys> {
    const auto restore = [&](core::Resource& native) {
      const auto* const spec = before->GetDescriptor()->FindFieldByName("spec");
      const auto& access = *before->GetReflection();
      access.MutableMessage(&native.message(), spec)->CopyFrom(access.GetMessage(*before, spec));
      return OkStatus();
    };
    RETURN_IF_ERROR(txn.UpdateAny(key, restore, {.version = version}));
    return Keys{key};
  };
  AnswerWhenReady({updated.key()}, undo);
  return OkStatus();
}

Status Exchange::Reset() {
  ASSIGN_OR_RETURN(const Keys paths,
                   services_.cloud.Commit(call_->caller(), [&](core::Transaction& txn) -> StatusOr<Keys> {
                     ASSIGN_OR_RETURN(Keys keys, translator_.FindAll(txn, *request_));
                     for (const core::Key& key : keys) {
                       v1::ActionRequest reset;
                       reset.set_name(key.name);
                       RETURN_IF_ERROR(block::ResetRemote(txn, reset));
                     }
                     return keys;
                   }));
  AnswerWhenReady(paths, [](core::Transaction& /*txn*/) { return Keys(); });
  return OkStatus();
}

Status Exchange::Delete() {
  ASSIGN_OR_RETURN(const Keys going,
                   services_.cloud.Commit(call_->caller(), [&](core::Transaction& txn) -> StatusOr<Keys> {
                     ASSIGN_OR_RETURN(const Keys named, translator_.FindAll(txn, *request_));
                     Keys all;
                     for (const core::Key& key : named) {
                       ASSIGN_OR_RETURN(const Keys more, translator_.Delete(txn, key));
                       all.insert(all.end(), more.begin(), more.end());
                     }
                     return all;
                   }));
  // What is under a namespace that a guest keeps, stays too.
  const auto kept = std::make_shared<std::atomic<bool>>(false);
  const auto is_done = [kept](const core::Resource* resource) {
    if (resource != nullptr && IsKeptByGuest(*resource)) *kept = true;
    return resource == nullptr || *kept;
  };
  services_.waiters.Await(call_, going, is_done, [self = shared_from_this()](const Status& waited) {
    waited.ok() ? self->call_->Reply(*self->response_) : self->FailIf(waited);
  });
  return OkStatus();
}

Status Exchange::Get() {
  core::Reader reader(services_.cloud, call_->caller());
  ASSIGN_OR_RETURN(const core::Key key, translator_.Find(reader, *request_));
  ASSIGN_OR_RETURN(const core::Resource resource, reader.GetAny(key));
  return AnswerWith(resource);
}

Status Exchange::List() {
  core::Reader reader(services_.cloud, call_->caller());
  const core::Sealer& sealer = services_.cloud.sealer();
  ASSIGN_OR_RETURN(const PageRequest page, PageAskedFor(sealer, *request_));
  ASSIGN_OR_RETURN(std::vector<core::Resource> items, translator_.List(reader, *request_));
  std::erase_if(items,
                [&](const core::Resource& item) { return item.metadata().number() <= page.after_number; });
  const auto& type = *response_->GetDescriptor();
  const auto& access = *response_->GetReflection();
  for (size_t index = 0; index < std::min(items.size(), page.size); ++index) {
    const Status shown =
        translator_.Show(reader, items[index].message(), *access.AddMessage(response_.get(), type.field(0)));
    if (absl::IsNotFound(shown)) {
      access.RemoveLast(response_.get(), type.field(0));  // It has gone since the list was read.
    } else {
      RETURN_IF_ERROR(shown);
    }
  }
  if (items.size() > page.size) {
    access.SetString(response_.get(), type.FindFieldByName("next_page_token"),
                     NextPageToken(sealer, *request_, items[page.size - 1].metadata().number()));
  }
  call_->Reply(*response_);
  return OkStatus();
}

Status Exchange::Stats() {
  core::Reader reader(services_.cloud, call_->caller());
  ASSIGN_OR_RETURN(const Keys keys, translator_.FindAll(reader, *request_));
  ASSIGN_OR_RETURN(const v1::BlockStats sum, services_.meters.Measure(reader, keys));
  const auto& type = *response_->GetDescriptor();
  const auto& access = *response_->GetReflection();
  access.SetString(response_.get(), type.FindFieldByName("stats"), StatsJson(sum));

  // All but a subsystem's reply start with the object's id.
  ASSIGN_OR_RETURN(const core::Resource resource, reader.GetAny(keys.front()));
  const std::unique_ptr<Message> object = NewMessage(translator_.shown());
  RETURN_IF_ERROR(translator_.Show(reader, resource.message(), *object));
  const auto* const id = type.field(0);
  if (id->message_type() != nullptr) {
    static_cast<ObjectKey&>(*access.MutableMessage(response_.get(), id)).set_value(IdIn(*object));
  } else if (id->name() == "id") {
    access.SetInt64(response_.get(), id, ParseInt(IdIn(*object)).value_or(0));
  }
  call_->Reply(*response_);
  return OkStatus();
}

void Exchange::FailIf(const Status& error) {
  if (!error.ok()) call_->Finish(translator_.Reword(error));
}

const Message& Exchange::Object() const {
  return request_->GetReflection()->GetMessage(*request_, request_->GetDescriptor()->field(0));
}

void Exchange::AnswerWhenReady(const std::vector<core::Key>& keys, Undo undo) {
  services_.waiters.Await(call_, keys, IsSteadyOrGone,
                          [self = shared_from_this(), keys, undo = std::move(undo)](const Status& waited) {
                            self->FailIf(waited.ok() ? self->AnswerOrUndo(keys, undo) : waited);
                          });
}

Status Exchange::AnswerOrUndo(const std::vector<core::Key>& keys, const Undo& undo) {
  core::Reader reader(services_.cloud, call_->caller());
  for (const core::Key& key : keys) {
    ASSIGN_OR_RETURN(const core::Resource resource, reader.GetAny(key));
    if (resource.status().phase() != v1::FAILED) continue;
    const std::string cause = resource.status().reason();
    const StatusOr<Keys> undone = services_.cloud.Commit(call_->caller(), undo);
    if (!undone.ok())
      return FailedPrecondition("{}; it stays as failed: {}", cause, MessageOf(undone.status()));
    // What goes with the undoing is still in use, and so ready, until its user has gone.
    const auto is_undone = [key](const core::Resource* other) {
      return other == nullptr || (other->key() == key && IsSteadyOrGone(other));
    };
    services_.waiters.Await(call_, *undone, is_undone,
                            [self = shared_from_this(), cause](const Status& /*waited*/) {
                              self->FailIf(FailedPrecondition("{}", cause));
                            });
    return OkStatus();
  }
  ASSIGN_OR_RETURN(const core::Resource first, reader.GetAny(keys.front()));
  return AnswerWith(first);
}

// A reply is the object, or holds it, or is empty.
Status Exchange::AnswerWith(const core::Resource& resource) {
  core::Reader reader(services_.cloud, call_->caller());
  const auto& type = *response_->GetDescriptor();
  if (type.field_count() > 0) {
    Message& object = &type == translator_.shown()
                          ? *response_
                          : *response_->GetReflection()->MutableMessage(response_.get(), type.field(0));
    RETURN_IF_ERROR(translator_.Show(reader, resource.message(), object));
  }
  call_->Reply(*response_);
  return OkStatus();
}

}  // namespace tutti::api::opi
