#include "cloud/storage/transfers.h"

#include "base/strings.h"
#include "cloud/core/cloud.h"
#include "cloud/core/timestamps.h"
#include "cloud/storage/imports.h"
#include "cloud/storage/setup.h"

namespace tutti::storage {
namespace {

std::string SignGrant(core::Cloud& cloud, std::string_view path, const Grant& grant) {
  const std::string payload =
      fmt::format("{} {} {} {}", grant.key.Path(), grant.uid, grant.id, ToUnixSeconds(grant.expiry));
  return fmt::format("{}{}{}", cloud.links().base_url(), path,
                     cloud.links().Sign(path, payload, grant.expiry));
}

}  // namespace

StatusOr<Grant> GrantToCaller(core::Reader& reader, const core::Key& key) {
  ASSIGN_OR_RETURN(const core::Resource resource, reader.GetAny(key, v1::EDITOR));
  ASSIGN_OR_RETURN(const Settings settings, LoadSettings(reader));
  return Grant{.key = key,
               .uid = resource.metadata().uid(),
               .id = reader.now().time_since_epoch() / 1us,
               .expiry = reader.now() + settings.transfer_window};
}

StatusOr<Grant> GrantOfTicket(core::Cloud& cloud, std::string_view path, std::string_view ticket) {
  ASSIGN_OR_RETURN(const std::string payload, cloud.links().Check(path, ticket));
  const std::vector<std::string> words = Words(payload);
  const std::optional<core::Key> key = words.size() == 4 ? core::Key::FromPath(words[0]) : std::nullopt;
  if (!key) return PermissionDenied("the link is not one of this release; get a new one");
  const int64_t expiry = std::clamp<int64_t>(ParseInt(words[3]).value_or(0), 0, core::kFarthestSecond);
  // A second more, as the ticket itself is good to the end of its last one.
  return Grant{*key, words[1], ParseInt(words[2]).value_or(0), FromUnixSeconds(expiry + 1)};
}

StatusOr<v1::TransferLinks> LinksOf(core::Reader& reader, const core::Key& key) {
  v1::TransferLinks links;
  const StatusOr<Grant> grant = GrantToCaller(reader, key);
  if (absl::IsPermissionDenied(grant.status())) return links;
  RETURN_IF_ERROR(grant);
  if (reader.cloud().links().base_url().empty()) return links;
  ASSIGN_OR_RETURN(const DiskState disk, LoadDisk(reader, key));
  if (CheckAwaitsUpload(disk).ok()) links.set_upload_url(SignGrant(reader.cloud(), kUploadPath, *grant));
  if (disk.is_volume && disk.has_contents())
    links.set_download_url(SignGrant(reader.cloud(), kDownloadPath, *grant));
  return links;
}

}  // namespace tutti::storage
