#include "cloud/storage/ceph_spec.h"

#include <algorithm>
#include <cctype>

#include "base/address.h"
#include "base/strings.h"

namespace tutti::storage {
namespace {

constexpr uint16_t kMonitorPort = 3300;
constexpr int kMostMonitors = 16;
// A type, a time, a length, and 16 bytes for AES.
constexpr size_t kShortestCephKey = 28;

Status CheckCephName(const std::string& name, std::string_view field) {
  const auto allowed = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
  };
  if (name.empty()) return InvalidArgument("a Ceph pool needs {}", field);
  if (name.size() <= 100 && name[0] != '-' && std::ranges::all_of(name, allowed)) return OkStatus();
  return InvalidArgument("{} {} must be letters, digits, dots, underscores and inner hyphens", field,
                         Quote(name));
}

// The text itself if it is no keyring.
StatusOr<std::string> KeyInKeyring(const std::string& text, const std::string& user) {
  if (text.find('[') == std::string::npos) return std::string(Trim(text));
  bool in_section = false;
  for (const std::string& raw : Split(text, '\n')) {
    const std::string_view line = Trim(raw);
    if (line.starts_with('[')) in_section = line == fmt::format("[client.{}]", user);
    const size_t equals = line.find('=');
    if (in_section && equals != std::string_view::npos && Trim(line.substr(0, equals)) == "key") {
      return std::string(Trim(line.substr(equals + 1)));
    }
  }
  return InvalidArgument(
      "ceph_key is a keyring with no key for client.{0}; give what `ceph auth get client.{0}` prints", user);
}

Status NormaliseCephKey(v1::PoolSpec& spec) {
  if (spec.ceph_key().empty()) return InvalidArgument("a Ceph pool needs ceph_key");
  const StatusOr<std::string> text = DecodeText(spec.ceph_key());
  ASSIGN_OR_RETURN(const std::string key, KeyInKeyring(text.value_or(""), spec.ceph_user()));
  const std::string bytes = Base64Decode(key).value_or("");
  if (bytes.size() < kShortestCephKey) {
    return InvalidArgument("ceph_key is no cephx key; give what `ceph auth get client.{}` prints",
                           spec.ceph_user());
  }
  spec.set_ceph_key(Base64Encode(bytes));
  return OkStatus();
}

}  // namespace

StatusOr<CephMonitor> ParseMonitor(std::string_view text) {
  std::string_view bare = Trim(text);
  if (bare.starts_with("v1:") || bare.starts_with("v2:")) bare.remove_prefix(3);
  if (bare.ends_with("/0")) bare.remove_suffix(2);
  const Endpoint endpoint = IpAddress::Parse(bare).ok() ? Endpoint{std::string(bare), kMonitorPort}
                                                        : Endpoint::Parse(bare).value_or(Endpoint{});
  const StatusOr<IpAddress> address = IpAddress::Parse(endpoint.host);
  if (address.ok() && endpoint.port != 0) return CephMonitor{address->ToString(), endpoint.port};
  return InvalidArgument("ceph_monitors has {}; give an IP address and maybe a port, such as 10.0.0.1:3300",
                         Quote(text));
}

Status NormaliseCephSpec(v1::PoolSpec& spec) {
  if (spec.type() != v1::Pool::CEPH) {
    const bool none =
        spec.ceph_monitors().empty() && (spec.ceph_pool() + spec.ceph_user() + spec.ceph_key()).empty();
    return none ? OkStatus()
                : InvalidArgument("ceph_monitors, ceph_pool, ceph_user and ceph_key go only with type ceph");
  }
  if (!spec.path().empty()) return InvalidArgument("a Ceph pool has no path; name Ceph's pool in ceph_pool");
  if (spec.ceph_monitors().empty() || spec.ceph_monitors_size() > kMostMonitors) {
    return InvalidArgument("a Ceph pool needs 1 to {} ceph_monitors, as `ceph mon dump` lists them",
                           kMostMonitors);
  }
  for (std::string& text : *spec.mutable_ceph_monitors()) {
    ASSIGN_OR_RETURN(const CephMonitor monitor, ParseMonitor(text));
    text = Endpoint{monitor.address, static_cast<uint16_t>(monitor.port)}.ToString();
  }
  constexpr std::string_view kClient = "client.";
  while (spec.ceph_user().starts_with(kClient)) spec.mutable_ceph_user()->erase(0, kClient.size());
  RETURN_IF_ERROR(CheckCephName(spec.ceph_pool(), "ceph_pool"));
  RETURN_IF_ERROR(CheckCephName(spec.ceph_user(), "ceph_user"));
  return NormaliseCephKey(spec);
}

}  // namespace tutti::storage
