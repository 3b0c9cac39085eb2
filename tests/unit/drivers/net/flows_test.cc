#include "drivers/net/flows.h"

#include "drivers/net/helpers.h"

namespace tutti::net {
namespace {

class RouterFlowsTest : public ::testing::Test {
 protected:
  bool StaleInbound(const IpAddress& called, uint16_t port, const IpAddress& reached,
                    uint16_t reached_port) const {
    return IsStaleInRouter(
        {Protocol::kUdp, {client_, called, 4000, port}, {reached, client_, reached_port, 4000}}, nat_,
        outer_);
  }

  bool StaleOutbound(const IpAddress& guest, const IpAddress& seen_as) const {
    return IsStaleInRouter({Protocol::kUdp, {guest, client_, 4000, 53}, {client_, seen_as, 53, 4000}}, nat_,
                           outer_);
  }

  const IpAddress client_ = Ip("192.0.2.2");
  const IpAddress outer_ = Ip("198.19.0.2");
  const IpAddress floating_ = Ip("192.0.2.100");
  const IpAddress web_ = Ip("10.0.0.2");
  const IpAddress game_ = Ip("10.0.0.3");
  NatPlan nat_{.floating_ips = {{1, floating_, web_}},
               .forwards = {{std::nullopt, Protocol::kUdp, 21000, game_, 30000},
                            {floating_, Protocol::kUdp, 7, game_, 8}}};
};

TEST_F(RouterFlowsTest, KeepsWhatTheRulesWouldStillDo) {
  EXPECT_FALSE(StaleInbound(floating_, 80, web_, 80));
  EXPECT_FALSE(StaleInbound(outer_, 21000, game_, 30000));
  EXPECT_FALSE(StaleInbound(floating_, 7, game_, 8));
  EXPECT_FALSE(StaleOutbound(web_, floating_));
  EXPECT_FALSE(StaleOutbound(web_, outer_));
  EXPECT_FALSE(StaleOutbound(web_, web_));  // Not translated at all, like a DNS query to the router.
}

TEST_F(RouterFlowsTest, ForgetsFlowsOfAFloatingIpThatMoved) {
  nat_.floating_ips[0].target = game_;
  EXPECT_TRUE(StaleInbound(floating_, 80, web_, 80));
  EXPECT_TRUE(StaleOutbound(web_, floating_));
}

TEST_F(RouterFlowsTest, ForgetsFlowsOfAForwardThatCameChangedOrWent) {
  EXPECT_TRUE(StaleInbound(floating_, 7, web_, 7));
  EXPECT_TRUE(StaleInbound(outer_, 21000, game_, 30001));
  nat_.forwards.clear();
  EXPECT_TRUE(StaleInbound(outer_, 21000, game_, 30000));
}

}  // namespace
}  // namespace tutti::net
