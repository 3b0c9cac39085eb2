#include "cloud/core/reader.h"

#include "base/log.h"
#include "base/strings.h"
#include "cloud/core/cloud.h"
#include "cloud/core/fields.h"
#include "cloud/core/labels.h"
#include "cloud/core/layout.h"

namespace tutti::core {
namespace {

constexpr size_t kScanChunk = 256;
// A page ends, however short, after this many records have been looked at.
constexpr size_t kMostScannedForPage = 10'000;

StatusOr<std::vector<Key>> KeysUnder(Reader& reader, const std::string& prefix, std::string_view kind) {
  ASSIGN_OR_RETURN(const auto entries,
                   reader.ScanPrefix(kind.empty() ? prefix : fmt::format("{}{}/", prefix, kind)));
  std::vector<Key> keys;
  for (const store::Entry& entry : entries) {
    if (auto key = Key::FromPath(std::string_view(entry.key).substr(prefix.size())))
      keys.push_back(*std::move(key));
  }
  return keys;
}

// The records that a list looks at.
StatusOr<store::Range> ListedRange(Reader& reader, const Kind& kind, const ListOptions& options) {
  std::string prefix = fmt::format("{}{}/", layout::kResources, kind.name());
  if (!kind.global() && !options.all_projects) {
    const std::string project = options.project.empty() ? std::string(kDefaultProject) : options.project;
    RETURN_IF_ERROR(reader.caller().Require(v1::VIEWER, project));
    ASSIGN_OR_RETURN(const auto exists, reader.Read(layout::Record(KeyFor<v1::Project>("", project))));
    if (!exists) return NoSuchProject(project);
    prefix += project + "/";
  }
  store::Range range = store::Range::Prefix(prefix);
  if (options.page_token.empty()) return range;
  const std::string sealed = Base64Decode(options.page_token, Base64::kUrlSafe).value_or("");
  const StatusOr<std::string> resume = reader.cloud().sealer().Unseal(sealed, range.end);
  if (!resume.ok()) return InvalidArgument("page_token does not come from this list; start again without it");
  range.begin = *resume;
  return range;
}

}  // namespace

Reader::Reader(Cloud& cloud, Caller caller)
    : cloud_(cloud), caller_(std::move(caller)), now_(cloud.clock().Now()) {}

v1::Role Reader::RoleOn(const Resource& resource) const {
  if (caller_.administrator) return v1::OWNER;
  if (caller_.anonymous()) return v1::ROLE_UNSPECIFIED;
  const KindRules<Message>& rules = resource.kind().rules;
  v1::Role role = v1::ROLE_UNSPECIFIED;
  if (!resource.kind().global()) role = caller_.RoleIn(resource.metadata().project());
  if (rules.role) role = rules.role(caller_, resource.message());
  const bool open = rules.public_read || (rules.shared && rules.shared(resource.message()));
  return open ? std::max(role, v1::VIEWER) : role;
}

StatusOr<Resource> Reader::GetAny(const Key& key, v1::Role role) {
  if (key.name.empty()) return InvalidArgument("the name of the {} is missing", key.kind);
  StatusOr<std::optional<Resource>> loaded = Load(key);
  // That a record is unreadable would tell a stranger that it exists.
  if (absl::IsDataLoss(loaded.status()) && !caller_.administrator && caller_.RoleIn(key.project) < v1::VIEWER)
    loaded = std::optional<Resource>();
  ASSIGN_OR_RETURN(std::optional<Resource> resource, std::move(loaded));
  const v1::Role held = resource ? RoleOn(*resource) : v1::ROLE_UNSPECIFIED;
  if (!resource || held == v1::ROLE_UNSPECIFIED) return NotFound("{} does not exist", key.ToString());
  if (held >= role) return *std::move(resource);
  if (!key.project.empty() && caller_.roles.contains(key.project))
    RETURN_IF_ERROR(caller_.Require(role, key.project));
  return PermissionDenied("{} may see {} but not change it", caller_.name, key.ToString());
}

StatusOr<Page> Reader::ListAny(const google::protobuf::Descriptor* type, const ListOptions& options) {
  const Kind& kind = cloud_.kinds().Of(type);
  ASSIGN_OR_RETURN(const store::Range range, ListedRange(*this, kind, options));
  ASSIGN_OR_RETURN(const Selector selector, Selector::Parse(options.label_selector));
  Page page;
  size_t scanned = 0;
  const auto take = [&](const store::Entry& entry) -> StatusOr<bool> {
    if (options.page_size > 0 &&
        (page.items.size() == options.page_size || ++scanned > kMostScannedForPage)) {
      // Sealed, as it may name another tenant's resource.
      page.next_page_token = Base64Encode(cloud_.sealer().Seal(entry.key, range.end), Base64::kUrlSafe);
      return false;
    }
    StatusOr<Resource> resource = Resource::Decode(kind, entry.value);
    LogIfError(resource.status(), entry.key);
    if (resource.ok() && RoleOn(*resource) >= v1::VIEWER && selector.Matches(resource->metadata())) {
      page.items.push_back(*std::move(resource));
    }
    return true;
  };
  RETURN_IF_ERROR(ScanInPages(range, kScanChunk, take));
  return page;
}

StatusOr<std::optional<Resource>> Reader::Load(const Key& key) {
  const Kind* const kind = cloud_.kinds().Find(key.kind);
  if (kind == nullptr) return std::nullopt;
  ASSIGN_OR_RETURN(const std::optional<std::string> stored, Read(layout::Record(key)));
  if (!stored) return std::nullopt;
  ASSIGN_OR_RETURN(Resource resource, Annotate(Resource::Decode(*kind, *stored), key.ToString()));
  return resource;
}

StatusOr<Page> Reader::LoadAll(const StatusOr<std::vector<Key>>& keys) {
  RETURN_IF_ERROR(keys);
  Page page;
  for (const Key& key : *keys) {
    // Scanned rather than read, so that a large set does not use up a transaction's comparisons.
    ASSIGN_OR_RETURN(const auto entries, Scan({layout::Record(key), layout::Record(key) + '\0'}));
    if (entries.empty()) continue;
    StatusOr<Resource> resource = Resource::Decode(*cloud_.kinds().Find(key.kind), entries[0].value);
    if (resource.ok()) page.items.push_back(*std::move(resource));
  }
  return page;
}

StatusOr<std::optional<Key>> Reader::FindClaim(std::string_view index, std::string_view value) {
  ASSIGN_OR_RETURN(const std::optional<std::string> path, Read(layout::Claim(index, value)));
  return path ? Key::FromPath(*path) : std::nullopt;
}

StatusOr<std::vector<Key>> Reader::FindIndexed(std::string_view index, std::string_view value) {
  return KeysUnder(*this, layout::Indexed(index, value), {});
}

StatusOr<std::vector<std::string>> Reader::ClaimedValues(std::string_view index, std::string_view prefix) {
  ASSIGN_OR_RETURN(const auto entries, ScanPrefix(layout::Claim(index, prefix)));
  const size_t start = layout::Claim(index, "").size();
  std::vector<std::string> values;
  values.reserve(entries.size());
  for (const store::Entry& entry : entries) values.push_back(entry.key.substr(start));
  return values;
}

StatusOr<std::vector<Key>> Reader::HolderKeys(const Key& target, std::string_view kind) {
  return KeysUnder(*this, layout::HoldersOf(target), kind);
}

StatusOr<std::vector<Key>> Reader::ChildKeys(const Key& owner) {
  return KeysUnder(*this, layout::ChildrenOf(owner), {});
}

StatusOr<std::optional<std::string>> Reader::Read(const std::string& key) {
  ASSIGN_OR_RETURN(std::optional<store::Entry> entry, cloud_.store().Get(key));
  if (!entry) return std::nullopt;
  return std::move(entry->value);
}

StatusOr<std::vector<store::Entry>> Reader::Scan(const store::Range& range) {
  return cloud_.store().Scan(range);
}

StatusOr<std::vector<store::Entry>> Reader::ScanPrefix(std::string_view prefix, size_t limit) {
  store::Range range = store::Range::Prefix(prefix);
  range.limit = limit;
  return Scan(range);
}

Status Reader::ScanInPages(store::Range range, size_t page_size,
                           const std::function<StatusOr<bool>(const store::Entry&)>& visit) {
  range.limit = page_size;
  while (true) {
    ASSIGN_OR_RETURN(const std::vector<store::Entry> entries, Scan(range));
    for (const store::Entry& entry : entries) {
      ASSIGN_OR_RETURN(const bool go_on, visit(entry));
      if (!go_on) return OkStatus();
    }
    if (entries.empty() || entries.size() < page_size) return OkStatus();
    range.begin = entries.back().key + '\0';
  }
}

Status Reader::Unseal(Resource& resource) const { return UnsealSecrets(cloud_.sealer(), resource); }

}  // namespace tutti::core
