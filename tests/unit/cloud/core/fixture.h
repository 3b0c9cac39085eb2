#pragma once

#include "testing/toys.h"

namespace tutti::test {

// Toys that need no reconciler, and the projects `red` and `blue`.
class Engine : public ::testing::Test, protected TestCloud {
 protected:
  Engine() {
    RegisterToys(cloud().kinds(), false);
    AddProject("red", {{"cores", 10}});
    AddProject("blue");
    Start();
  }

  std::vector<std::string> KeysUnder(std::string_view prefix) {
    std::vector<std::string> keys;
    for (const store::Entry& entry : Must(cloud().store().Scan(store::Range::Prefix(prefix))))
      keys.push_back(entry.key);
    return keys;
  }

  core::Reader reader_{cloud(), core::Caller::LocalAdministrator()};
};

}  // namespace tutti::test
