#include "cloud/hosting/templates.h"

#include <set>

#include "base/strings.h"
#include "base/units.h"
#include "cloud/compute/vm_spec.h"

namespace tutti::hosting {
namespace {

// A server is made in one transaction of the store, which has room for no more forwards.
constexpr int kMostGamePorts = 4;
constexpr int kMostSizes = 32;
constexpr int64_t kLongestStartScript = 64 * kKiB;
// A smaller ext4 has little room beside its journal.
constexpr int64_t kSmallestDataVolume = 8 * kMiB;

Status PrepareStartScript(std::string& script) {
  ASSIGN_OR_RETURN(const std::string text, Annotate(DecodeText(script), "spec.start_script"));
  if (Trim(text).empty())
    return InvalidArgument("spec.start_script is required: a script that runs the game");
  if (Trim(text).starts_with("#cloud-config")) {
    return InvalidArgument("spec.start_script is cloud-config; give a script that runs the game instead");
  }
  if (std::ssize(text) > kLongestStartScript) {
    return InvalidArgument("spec.start_script is longer than {}; put large files into the image",
                           FormatSize(kLongestStartScript));
  }
  script = text;
  return OkStatus();
}

// The folder goes into a shell script and is looked for in /proc/mounts, so it must be plain and canonical.
Status PrepareDataFolder(std::string& folder) {
  if (folder.empty()) folder = "/srv/data";
  if (folder.size() > 1 && folder.ends_with('/')) folder.pop_back();
  const auto is_plain = [](const std::string& name) {
    return !name.empty() && name != "." && name != ".." && std::ranges::all_of(name, [](unsigned char c) {
      return std::isalnum(c) != 0 || c == '-' || c == '_' || c == '.';
    });
  };
  if (folder.starts_with('/') && folder.size() > 1 && folder.size() < 256 &&
      std::ranges::all_of(Split(folder.substr(1), '/'), is_plain)) {
    return OkStatus();
  }
  return InvalidArgument(
      "spec.data_folder is {}; give an absolute path of letters, digits and \"-_.\", such as /srv/data",
      Quote(folder));
}

Status PrepareGamePorts(v1::ServerTemplateSpec& spec) {
  if (spec.ports().empty() || spec.ports_size() > kMostGamePorts) {
    return InvalidArgument("spec.ports has {} ports, and needs 1 to {}", spec.ports_size(), kMostGamePorts);
  }
  std::set<int> numbers;
  for (v1::GamePort& port : *spec.mutable_ports()) {
    if (port.number() < 1 || port.number() > UINT16_MAX) {
      return InvalidArgument("spec.ports has the number {}; it must be from 1 to 65535", port.number());
    }
    if (!numbers.insert(port.number()).second) {
      return InvalidArgument("spec.ports has {} twice; list it once, as TCP_AND_UDP", port.number());
    }
    if (port.protocol() == v1::PortForwardSpec::PROTOCOL_UNSPECIFIED)
      port.set_protocol(v1::PortForwardSpec::TCP);
  }
  return OkStatus();
}

Status PrepareServerSize(const v1::Metadata& metadata, v1::ServerSize& size) {
  if (size.instance_size() < 1) return InvalidArgument("instance_size must be 1 or more");
  if (size.cores() == 0 || size.memory_bytes() == 0)
    return InvalidArgument("it needs cores and memory_bytes");
  if (size.disk_bytes() < kSmallestDataVolume) {
    return InvalidArgument("disk_bytes is {} bytes; it must be at least {} (give a unit, as in 2G)",
                           size.disk_bytes(), FormatSize(kSmallestDataVolume));
  }
  v1::VmSpec machine;
  machine.set_cores(size.cores());
  machine.set_memory_bytes(size.memory_bytes());
  RETURN_IF_ERROR(compute::CompleteSpec(metadata, machine));
  size.set_memory_bytes(machine.memory_bytes());
  return OkStatus();
}

Status PrepareServerSizes(v1::ServerTemplate& recipe) {
  auto& sizes = *recipe.mutable_spec()->mutable_sizes();
  if (sizes.empty() || sizes.size() > kMostSizes) {
    return InvalidArgument("spec.sizes has {} sizes, and needs 1 to {}", sizes.size(), kMostSizes);
  }
  std::set<int> numbers;
  for (v1::ServerSize& size : sizes) {
    const int number = size.instance_size();
    RETURN_IF_ERROR(Annotate(PrepareServerSize(recipe.metadata(), size), fmt::format("size {}", number)));
    if (!numbers.insert(number).second) return InvalidArgument("spec.sizes has the size {} twice", number);
  }
  return OkStatus();
}

Status PrepareTemplate(core::Change<v1::ServerTemplate>& change) {
  v1::ServerTemplateSpec& spec = *change.after.mutable_spec();
  if (spec.image().empty()) return InvalidArgument("spec.image is required; `tutti image import` makes one");
  RETURN_IF_ERROR(PrepareStartScript(*spec.mutable_start_script()));
  RETURN_IF_ERROR(PrepareDataFolder(*spec.mutable_data_folder()));
  RETURN_IF_ERROR(PrepareGamePorts(spec));
  return PrepareServerSizes(change.after);
}

}  // namespace

core::KindRules<v1::ServerTemplate> TemplateRules() {
  return {.public_read = true, .prepare = PrepareTemplate};
}

StatusOr<v1::ServerSize> FindSize(const v1::ServerTemplate& recipe, int instance_size) {
  std::vector<std::string> offers;
  for (const v1::ServerSize& size : recipe.spec().sizes()) {
    if (size.instance_size() == instance_size) return size;
    offers.push_back(fmt::format("{} ({} {}, {} of memory, {} of disk)", size.instance_size(), size.cores(),
                                 size.cores() == 1 ? "core" : "cores", FormatSize(size.memory_bytes()),
                                 FormatSize(size.disk_bytes())));
  }
  return InvalidArgument("template {} has no instance_size {}; choose one of {}", recipe.metadata().name(),
                         instance_size, Join(offers, ", "));
}

}  // namespace tutti::hosting
