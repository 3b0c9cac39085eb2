#include "daemon/settings/values.h"

#include "base/strings.h"
#include "base/units.h"
#include "cloud/core/key.h"

namespace tutti::daemon {

StatusOr<std::map<std::string, int64_t>> ParseLimits(const std::vector<std::string>& settings) {
  std::map<std::string, int64_t> limits;
  for (const std::string& setting : Split(Join(settings, ","), ',')) {
    const std::vector<std::string> parts = Split(setting, '=');
    if (parts.size() != 2) return InvalidArgument("write {} as NAME=LIMIT, such as cores=16", Quote(setting));
    const std::string name = ReplaceAll(Trim(parts[0]), "-", "_");
    const std::optional<int64_t> number = ParseInt(Trim(parts[1]));
    if (!number && !name.ends_with("_bytes"))
      return InvalidArgument("the limit in {} is not a number", Quote(setting));
    ASSIGN_OR_RETURN(limits[name], number ? *number : ParseSize(parts[1]));
  }
  return limits;
}

StatusOr<std::map<std::string, Path>> ParseNamedFolders(const std::vector<std::string>& settings) {
  std::map<std::string, Path> folders;
  for (const std::string& setting : settings) {
    const size_t equals = setting.find("=/");
    if (equals == std::string::npos) {
      return InvalidArgument("write {} as NAME=FOLDER with an absolute path, such as nas=/mnt/nas",
                             Quote(setting));
    }
    const std::string name = setting.substr(0, equals);
    RETURN_IF_ERROR(core::CheckName(name, "the name"));
    if (!folders.emplace(name, setting.substr(equals + 1)).second)
      return InvalidArgument("{} is given twice", name);
  }
  return folders;
}

StatusOr<std::pair<std::string, Path>> ParseNamedFile(const std::string& setting) {
  const size_t equals = setting.find('=');
  if (equals == std::string::npos) return InvalidArgument("give NAME=FILE");
  const std::string name = ToLower(setting.substr(0, equals));
  RETURN_IF_ERROR(core::CheckName(name, "the name"));
  return std::pair(name, Path(setting.substr(equals + 1)));
}

StatusOr<Cidr> ParseIpv4Range(std::string_view text, int shortest, int longest) {
  ASSIGN_OR_RETURN(const Cidr range, Cidr::Parse(text));
  if (range.first().is_v4() && shortest <= range.prefix() && range.prefix() <= longest) return range;
  if (shortest == longest) return InvalidArgument("it must be an IPv4 /{}", shortest);
  return InvalidArgument("it must be an IPv4 range from /{} to /{}", shortest, longest);
}

StatusOr<OwnAddress> OwnAddress::Parse(std::string_view text, uint16_t usual_port) {
  const StatusOr<Endpoint> endpoint = Endpoint::Parse(text);
  const bool has_port = !IpAddress::Parse(text).ok() && endpoint.ok();
  const StatusOr<IpAddress> ip = IpAddress::Parse(has_port ? endpoint->host : text);
  if (!ip.ok() || ip->IsUnspecified()) {
    return InvalidArgument("{} must be one of this host's IP addresses, such as 192.0.2.11 or 192.0.2.11:{}",
                           Quote(text), usual_port);
  }
  return OwnAddress{*ip, has_port ? endpoint->port : usual_port};
}

}  // namespace tutti::daemon
