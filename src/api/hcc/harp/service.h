// What Harp's methods share: their error codes, and a way to answer only once the host has followed.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "api/hcc/service.h"
#include "cloud/network/policy.h"

namespace tutti::api::hcc {

inline constexpr uint64_t kHarpOperationFailed = 52015;
inline constexpr uint64_t kHarpDhcpFailed = 52035;
inline constexpr uint64_t kHarpBadAddress = 52038;
inline constexpr uint64_t kHarpSubnetInUse = 52039;
inline constexpr uint64_t kHarpServerHasNoSubnet = 52040;
inline constexpr uint64_t kHarpTakenOrMissing = 52041;

// What a rule has committed, and what the reply waits for.
struct Effect {
  std::string reply;            // Serialised.
  std::vector<core::Key> keys;  // Until each is ready or gone.
  bool created = false;         // So they are deleted again if one fails.
};

class HarpService : public Service {
 public:
  HarpService(MethodTable& table, const network::Policy& policy)
      : Service(table, "RpcHarp.Harp", kHarp), cloud_(table.cloud()), policy_(policy) {}

  const network::Policy& policy() const { return policy_; }

  // `StatusOr<Effect> rule(core::Transaction&, const Request&)`, for editors. The original's clients take a
  // reply to mean that the work is done.
  template <class Request, class Body>
  void Awaited(std::string_view method, Body rule, const ErrorCodes& codes = {},
               uint64_t host_failure = kHarpOperationFailed) {
    const auto handler = [&cloud = cloud_, rule, host_failure](const std::shared_ptr<Call>& call,
                                                               const Request& request) {
      ReplyOnceInEffect(cloud, call, host_failure, cloud.Commit(call->caller(), [&](core::Transaction& txn) {
        return rule(txn, request);
      }));
    };
    Async<Request>(method, Permission::kEditor, handler, codes);
  }

 private:
  static void ReplyOnceInEffect(core::Cloud& cloud, const std::shared_ptr<Call>& call, uint64_t host_failure,
                                StatusOr<Effect> committed);

  core::Cloud& cloud_;
  const network::Policy& policy_;
};

void AddSubnetMethods(HarpService& harp);
void AddAdaptiveIpMethods(HarpService& harp);
void AddForwardingMethods(HarpService& harp);

}  // namespace tutti::api::hcc
