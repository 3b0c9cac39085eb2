#include "cloud/storage/catalog.h"

#include "base/strings.h"
#include "cloud/storage/locations.h"

namespace tutti::storage {
namespace {

constexpr char kAliasIndex[] = "catalog-entry.alias";

Status PrepareEntry(core::Change<v1::CatalogEntry>& change) {
  v1::CatalogEntrySpec& spec = *change.after.mutable_spec();
  spec.set_alias(ToLower(Trim(spec.alias())));
  const std::string& alias = spec.alias();
  // The colon is what tells an alias from the name of an image.
  const std::vector<std::string> parts = Split(alias, ':');
  if (parts.size() != 2 || parts[0].empty() || parts[1].empty() || alias.size() > 63 ||
      alias.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-_:") != std::string::npos) {
    return InvalidArgument("alias {} must be SYSTEM:VERSION, such as debian:12", Quote(alias));
  }
  RETURN_IF_ERROR(NormaliseLocation(spec));
  if (spec.url().empty()) return InvalidArgument("a catalogue entry needs a url");
  if (spec.checksum().empty() && spec.checksum_url().empty()) {
    return InvalidArgument("a catalogue entry needs a checksum_url or a checksum");
  }
  return OkStatus();
}

std::vector<core::Index> IndexEntry(const v1::CatalogEntry& entry, const core::PrivatePart& /*unused*/) {
  const std::string& alias = entry.spec().alias();
  return {{kAliasIndex, alias, AlreadyExists("the catalogue has {} already; update that entry", alias)}};
}

}  // namespace

core::KindRules<v1::CatalogEntry> CatalogRules() {
  return {.public_read = true, .prepare = PrepareEntry, .indexes = IndexEntry};
}

StatusOr<v1::CatalogEntry> FindInCatalog(core::Reader& reader, std::string_view alias) {
  ASSIGN_OR_RETURN(const std::optional<core::Key> key, reader.FindClaim(kAliasIndex, ToLower(Trim(alias))));
  if (key) return reader.Get<v1::CatalogEntry>(*key);
  ASSIGN_OR_RETURN(const std::vector<std::string> aliases, reader.ClaimedValues(kAliasIndex, ""));
  return NotFound("the catalogue has no {}; it has {}", Quote(alias),
                  aliases.empty() ? "no entries" : Abbreviate(Join(aliases, ", "), 500));
}

Status SeedCatalog(core::Transaction& txn) {
  struct Shipped {
    std::string name, alias, folder, image, checksums;
  };
  const Shipped shipped[] = {
      {"debian-12", "debian:12", "https://cloud.debian.org/images/cloud/bookworm/latest/",
       "debian-12-generic-amd64.qcow2", "SHA512SUMS"},
      {"ubuntu-24-04", "ubuntu:24.04", "https://cloud-images.ubuntu.com/releases/noble/release/",
       "ubuntu-24.04-server-cloudimg-amd64.img", "SHA256SUMS"},
  };
  for (const Shipped& item : shipped) {
    const std::string marker = "storage/seeded/" + item.name;
    ASSIGN_OR_RETURN(const auto seeded, txn.Read(marker));
    if (seeded) continue;
    txn.Put(marker, "");
    ASSIGN_OR_RETURN(const auto same_name, txn.Find<v1::CatalogEntry>("", item.name));
    ASSIGN_OR_RETURN(const auto same_alias, txn.FindClaim(kAliasIndex, item.alias));
    if (same_name || same_alias) continue;
    v1::CatalogEntry entry;
    entry.mutable_metadata()->set_name(item.name);
    entry.mutable_spec()->set_alias(item.alias);
    entry.mutable_spec()->set_url(item.folder + item.image);
    entry.mutable_spec()->set_checksum_url(item.folder + item.checksums);
    RETURN_IF_ERROR(txn.Create(entry));
  }
  return OkStatus();
}

}  // namespace tutti::storage
