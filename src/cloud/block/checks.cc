#include "cloud/block/checks.h"

#include <algorithm>
#include <bit>
#include <cctype>

#include "base/crypto.h"
#include "base/strings.h"
#include "base/units.h"

namespace tutti::block {
namespace {

constexpr int64_t kSmallestBlock = 512;
constexpr int64_t kLargestBlock = 64 * kKiB;
constexpr int64_t kLargestDevice = 1024 * kTiB;
constexpr size_t kLongestNqn = 223;
constexpr size_t kLongestAlias = 128;
constexpr std::string_view kUuidNqnPrefix = "nqn.2014-08.org.nvmexpress:uuid:";

bool IsDigits(std::string_view text) {
  return std::ranges::all_of(text, [](unsigned char c) { return std::isdigit(c) != 0; });
}

// "nqn.2024-01.com.example", and then perhaps a colon and anything.
bool HasDatedNqnForm(std::string_view nqn) {
  constexpr size_t kDomainStart = 12;
  if (nqn.size() <= kDomainStart || !nqn.starts_with("nqn.") || nqn[8] != '-' || nqn[11] != '.') return false;
  const std::string_view month = nqn.substr(9, 2);
  if (!IsDigits(nqn.substr(4, 4)) || !IsDigits(month) || month < "01" || month > "12") return false;
  const std::string_view domain = nqn.substr(kDomainStart, nqn.find(':') - kDomainStart);
  const auto is_label = [](const std::string& label) { return core::CheckName(label, "").ok(); };
  return !domain.empty() && std::ranges::all_of(Split(domain, '.'), is_label);
}

}  // namespace

Status CheckBlockSize(int64_t block_size, std::string_view field) {
  const bool in_range = block_size >= kSmallestBlock && block_size <= kLargestBlock;
  if (block_size == 0 || (in_range && std::has_single_bit(static_cast<uint64_t>(block_size))))
    return OkStatus();
  return InvalidArgument("{} is {}; it must be a power of two from {} to {}", field, block_size,
                         kSmallestBlock, kLargestBlock);
}

Status CheckSize(int64_t size_bytes, std::string_view field) {
  if (size_bytes >= 0 && size_bytes <= kLargestDevice) return OkStatus();
  return InvalidArgument("{} asks for {} bytes; the most is {}", field, size_bytes,
                         FormatSize(kLargestDevice));
}

Status CheckRange(int64_t value, int64_t least, int64_t most, std::string_view field) {
  if (value >= least && value <= most) return OkStatus();
  return InvalidArgument("{} is {}; it must be from {} to {}", field, value, least, most);
}

Status CheckNqn(std::string_view nqn, std::string_view field) {
  if (nqn.empty()) return InvalidArgument("{} is missing", field);
  if (nqn.size() > kLongestNqn)
    return InvalidArgument("{} has {} bytes, and the limit is {}", field, nqn.size(), kLongestNqn);
  if (nqn == "nqn.2014-08.org.nvmexpress.discovery")
    return InvalidArgument("{} is that of the discovery service; name a subsystem", field);
  const bool formed =
      nqn.starts_with(kUuidNqnPrefix) ? IsUuid(nqn.substr(kUuidNqnPrefix.size())) : HasDatedNqnForm(nqn);
  if (formed && Printable(nqn) == nqn && Trim(nqn) == nqn) return OkStatus();
  return InvalidArgument("{} {} is no NVMe qualified name; write it like nqn.2024-01.com.example:data", field,
                         Quote(nqn));
}

Status CompleteAlias(const v1::Metadata& metadata, std::string& alias) {
  if (alias.empty()) alias = metadata.name();
  if (alias.size() <= kLongestAlias && Printable(alias) == alias) return OkStatus();
  return InvalidArgument("the id {} must be up to {} bytes of printable text", Quote(alias), kLongestAlias);
}

Status CheckOnlyFields(const core::Message& spec, std::string_view allowed, std::string_view what) {
  const std::vector<std::string> names = Words(fmt::format("type alias {}", allowed));
  std::vector<const google::protobuf::FieldDescriptor*> given;
  spec.GetReflection()->ListFields(spec, &given);
  for (const auto* field : given) {
    if (std::ranges::count(names, field->name()) == 0)
      return InvalidArgument("spec.{} does not apply to {}", field->name(), what);
  }
  return OkStatus();
}

Status CheckClaims(core::Reader& reader, const core::Key& claimant, const std::vector<core::Index>& indexes) {
  for (const core::Index& index : indexes) {
    if (index.conflict.ok()) continue;
    ASSIGN_OR_RETURN(const std::optional<core::Key> holder, reader.FindClaim(index.name, index.value));
    if (holder && *holder != claimant)
      return {index.conflict.code(), fmt::format("{} by {}", MessageOf(index.conflict), holder->ToString())};
  }
  return OkStatus();
}

}  // namespace tutti::block
