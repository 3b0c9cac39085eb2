#include "cloud/compute/screen_link.h"

#include "base/strings.h"
#include "cloud/compute/vm_spec.h"
#include "cloud/core/cloud.h"
#include "cloud/core/timestamps.h"

namespace tutti::compute {
namespace {

constexpr std::string_view kScreenPurpose = "vm-screen";
constexpr Duration kScreenLinkLife = 15min;

}  // namespace

StatusOr<v1::VmScreenLink> MakeScreenLink(core::Reader& reader, const v1::GetRequest& request) {
  ASSIGN_OR_RETURN(const auto vm, reader.Get<v1::Vm>(request.project(), request.name(), v1::EDITOR));
  if (const Status runs = CheckGuestRuns(vm); !absl::IsUnavailable(runs)) RETURN_IF_ERROR(runs);
  const core::Links& links = reader.cloud().links();
  if (links.base_url().empty())
    return FailedPrecondition("the daemon serves no pages; give it --http-listen");
  const Time expiry = reader.now() + kScreenLinkLife;
  const std::string payload =
      fmt::format("{} {} {}", vm.metadata().project(), vm.metadata().name(), vm.metadata().uid());
  v1::VmScreenLink link;
  link.set_url(
      fmt::format("{}{}{}", links.base_url(), kScreenPath, links.Sign(kScreenPurpose, payload, expiry)));
  *link.mutable_expire_time() = core::ToTimestamp(expiry);
  return link;
}

StatusOr<v1::Vm> VmOfScreenTicket(core::Reader& reader, std::string_view ticket) {
  ASSIGN_OR_RETURN(const std::string payload, reader.cloud().links().Check(kScreenPurpose, ticket));
  const std::vector<std::string> words = Words(payload);
  if (words.size() != 3) return PermissionDenied("the link is not one of this release; get a new one");
  ASSIGN_OR_RETURN(auto vm, reader.AsSystem([&] { return reader.Get<v1::Vm>(words[0], words[1]); }));
  if (vm.metadata().uid() != words[2]) return NotFound("the machine that this link is for has been deleted");
  return vm;
}

Status CheckGuestRuns(const v1::Vm& vm) {
  const std::string& name = vm.metadata().name();
  if (HasOutsideOperator(vm))
    return FailedPrecondition("vm {} is run by an outside operator; ask there", name);
  if (IsPowered(vm)) return OkStatus();
  if (vm.status().phase() == v1::FAILED)
    return FailedPrecondition("vm {} has failed: {}", name, vm.status().reason());
  if (vm.spec().power() == v1::Vm::RUNNING && !core::IsDeleting(vm))
    return Unavailable("vm {} is starting", name);
  return FailedPrecondition("vm {} is stopped; start it first", name);
}

}  // namespace tutti::compute
