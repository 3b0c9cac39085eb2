// The kind Toy of kinds/toys.proto. Link toy_kinds.
#pragma once

#include <google/protobuf/text_format.h>

#include "testing/test_cloud.h"
#include "toys.pb.h"

namespace tutti::test {

inline void RegisterToys(core::Registry& kinds, bool reconciled) {
  kinds.Add<Toy>({
      .reconciled = reconciled,
      .indexes =
          [](const Toy& toy, const core::PrivatePart& /*part*/) {
            std::vector<core::Index> indexes = {{"toy.colour", toy.spec().colour()}};
            const std::string& serial = toy.spec().serial();
            if (!serial.empty())
              indexes.push_back({"toy.serial", serial, AlreadyExists("serial {} is taken", serial)});
            return indexes;
          },
      .footprint =
          [](const Toy& toy, const core::PrivatePart& /*part*/) {
            return core::Footprint{{"cores", toy.spec().cores()}};
          },
      .shared = [](const Toy& toy) { return toy.spec().shared(); },
  });
}

// `spec` is in protobuf's text format.
inline Toy MakeToy(const std::string& name, const std::string& spec = "", const std::string& project = "") {
  Toy toy = Named<Toy>(name, project);
  EXPECT_TRUE(google::protobuf::TextFormat::ParseFromString(spec, toy.mutable_spec()));
  return toy;
}

inline core::Key ToyKey(const std::string& name, const std::string& project = "") {
  return core::KeyFor<Toy>(project, name);
}

}  // namespace tutti::test
