// The network kinds on a test cloud, with short ways to make them.
#pragma once

#include <google/protobuf/text_format.h>

#include "cloud/network/kinds.h"
#include "testing/test_cloud.h"

namespace tutti::network {

inline Policy TestPolicy() {
  return {.has_uplink = true,
          .default_range = Must(Cidr::Parse("10.77.0.0/22")),
          .reserved_ranges = {Must(Cidr::Parse("198.19.0.0/16"))},
          .floating_ips = Must(ParseAddressPool({"192.0.2.100-192.0.2.101"})),
          .forward_ports = {21000, 21002},
          .forward_host = "cloud.example"};
}

// A resource of project "red" or of "PROJECT/NAME", whose spec is given in protobuf's text format.
template <class R>
R Described(const std::string& name, const std::string& spec) {
  const core::Key key = core::ReferencedKey<R>("red", name);
  R resource = Named<R>(key.name, key.project);
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(spec, resource.mutable_spec())) << spec;
  return resource;
}

template <class R>
core::Key Red(const std::string& name) {
  return core::ReferencedKey<R>("red", name);
}

class NetworkRulesTest : public ::testing::Test {
 protected:
  NetworkRulesTest() {
    RegisterKinds(cloud_.cloud().kinds(), policy_);
    cloud_.AddProject("red");
    cloud_.AddProject("blue");
    Must(Make<v1::Network>("lab", "ipv4_cidr: '10.1.0.0/29' ipv6_cidr: 'fd00:1::/64'"));
  }

  // As a tenant of the resource's project.
  template <class R>
  StatusOr<R> Make(const std::string& name, const std::string& spec) {
    const R resource = Described<R>(name, spec);
    return cloud_.Create(resource, Tenant(resource.metadata().project()));
  }

  template <class R>
  StatusOr<R> Change(const std::string& name, const std::string& fields) {
    const auto merge = [&](R& resource) {
      google::protobuf::TextFormat::MergeFromString(fields, resource.mutable_spec());
    };
    return cloud_.Update<R>(Red<R>(name), merge, Tenant(Red<R>(name).project));
  }

  Policy policy_ = TestPolicy();
  TestCloud cloud_;
};

}  // namespace tutti::network
