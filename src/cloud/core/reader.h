// Reading resources on behalf of a caller. Get, Find and List check the caller's rights; the look-ups that
// rules use among themselves (indexes, holders, private parts, raw keys) do not, and say so.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cloud/core/kind.h"
#include "store/store.h"

namespace tutti::core {

class Cloud;

struct ListOptions {
  std::string project;
  bool all_projects = false;
  std::string label_selector;
  size_t page_size = 0;  // 0 is everything.
  std::string page_token;
};

struct Page {
  std::vector<Resource> items;
  std::string next_page_token;
};

// Sees the committed state; a Transaction also sees its own writes. For one thread.
class Reader {
 public:
  Reader(Cloud& cloud, Caller caller);
  Reader(const Reader&) = delete;
  virtual ~Reader() = default;

  Cloud& cloud() const { return cloud_; }
  const Caller& caller() const { return caller_; }
  // One instant for the whole rule.
  Time now() const { return now_; }

  // Runs `body` with an administrator's rights, still under the caller's name: for a rule that has made its
  // own check.
  template <class Body>
  auto AsSystem(Body body) {
    const bool was = std::exchange(caller_.administrator, true);
    auto result = body();
    caller_.administrator = was;
    return result;
  }

  // NOT_FOUND also for what the caller may not see; PERMISSION_DENIED if they see it but lack `role`.
  template <class R>
  StatusOr<R> Get(const Key& key, v1::Role role = v1::VIEWER) {
    ASSIGN_OR_RETURN(Resource resource, GetAny(key, role));
    return std::move(resource.as<R>());
  }
  template <class R>
  StatusOr<R> Get(std::string_view project, std::string_view name, v1::Role role = v1::VIEWER) {
    return Get<R>(KeyFor<R>(project, name), role);
  }

  // Get, with nothing in place of NOT_FOUND.
  template <class R>
  StatusOr<std::optional<R>> Find(const Key& key) {
    StatusOr<R> found = Get<R>(key);
    if (absl::IsNotFound(found.status())) return std::optional<R>();
    RETURN_IF_ERROR(found);
    return std::optional<R>(*std::move(found));
  }
  template <class R>
  StatusOr<std::optional<R>> Find(std::string_view project, std::string_view name) {
    return Find<R>(KeyFor<R>(project, name));
  }

  // All that the caller may see, in one project or in every one.
  template <class R>
  StatusOr<std::vector<R>> List(std::string_view project) {
    return Typed<R>(ListAny(R::descriptor(), {.project = std::string(project)}));
  }
  template <class R>
  StatusOr<std::vector<R>> ListAll() {
    return Typed<R>(ListAny(R::descriptor(), {.all_projects = true}));
  }

  // The same, for code that serves every kind.
  StatusOr<Resource> GetAny(const Key& key, v1::Role role = v1::VIEWER);
  StatusOr<Page> ListAny(const google::protobuf::Descriptor* type, const ListOptions& options);
  v1::Role RoleOn(const Resource& resource) const;

  // Unchecked from here on.

  StatusOr<std::optional<Resource>> Load(const Key& key);

  template <class P>
  StatusOr<P> GetPrivate(const Key& key) {
    ASSIGN_OR_RETURN(const Resource resource, AsSystem([&] { return GetAny(key); }));
    return resource.private_part.As<P>();
  }

  // The resource with its secret fields in the clear, for a reconciler.
  template <class R>
  StatusOr<R> GetWithSecrets(const Key& key) {
    ASSIGN_OR_RETURN(Resource resource, AsSystem([&] { return GetAny(key); }));
    RETURN_IF_ERROR(Unseal(resource));
    return std::move(resource.as<R>());
  }

  // The holder of a claim, and the resources under a plain index.
  StatusOr<std::optional<Key>> FindClaim(std::string_view index, std::string_view value);
  StatusOr<std::vector<Key>> FindIndexed(std::string_view index, std::string_view value);
  // The claimed values that start with `prefix`, in order.
  StatusOr<std::vector<std::string>> ClaimedValues(std::string_view index, std::string_view prefix);

  // The resources that refer to `target`, of any kind or of one; and those that it owns.
  StatusOr<std::vector<Key>> HolderKeys(const Key& target, std::string_view kind = {});
  StatusOr<std::vector<Key>> ChildKeys(const Key& owner);
  template <class R>
  StatusOr<std::vector<R>> Holders(const Key& target) {
    return Typed<R>(LoadAll(HolderKeys(target, OptionsOf(R::descriptor()).kind())));
  }

  // Keys of a domain's own, under a prefix that names it, such as "storage/layer/". In a transaction a Read
  // is checked again at commit, but a Scan is not: a rule about a set calls Transaction::Guard.
  virtual StatusOr<std::optional<std::string>> Read(const std::string& key);
  virtual StatusOr<std::vector<store::Entry>> Scan(const store::Range& range);
  StatusOr<std::vector<store::Entry>> ScanPrefix(std::string_view prefix, size_t limit = 0);

  // Visits an ascending range of any size until `visit` gives false or an error. It holds `page_size` entries
  // at a time, and outside a transaction each page may be of a later instant.
  Status ScanInPages(store::Range range, size_t page_size,
                     const std::function<StatusOr<bool>(const store::Entry&)>& visit);
  // Read, as a message.
  template <class M>
  StatusOr<std::optional<M>> ReadMessage(const std::string& key) {
    ASSIGN_OR_RETURN(const std::optional<std::string> value, Read(key));
    std::optional<M> message;
    if (value && !message.emplace().ParseFromString(*value))
      return DataLoss("the record {} is unreadable", key);
    return message;
  }
  // ScanPrefix, as messages.
  template <class M>
  StatusOr<std::vector<M>> ScanMessages(std::string_view prefix, size_t limit = 0) {
    ASSIGN_OR_RETURN(const std::vector<store::Entry> entries, ScanPrefix(prefix, limit));
    std::vector<M> messages;
    for (const store::Entry& entry : entries) {
      if (!messages.emplace_back().ParseFromString(entry.value))
        return DataLoss("the record {} is unreadable", entry.key);
    }
    return messages;
  }

 protected:
  Status Unseal(Resource& resource) const;

 private:
  StatusOr<Page> LoadAll(const StatusOr<std::vector<Key>>& keys);

  template <class R>
  static StatusOr<std::vector<R>> Typed(StatusOr<Page> page) {
    RETURN_IF_ERROR(page);
    std::vector<R> typed;
    typed.reserve(page->items.size());
    for (Resource& item : page->items) typed.push_back(std::move(item.as<R>()));
    return typed;
  }

  Cloud& cloud_;
  Caller caller_;
  Time now_;
};

}  // namespace tutti::core
