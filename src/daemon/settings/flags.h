// The daemon's settings. Each is a flag, and a key of the same name in the --config file; the flag wins.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "base/clock.h"
#include "base/status.h"

namespace tutti::daemon {

class Flags {
 public:
  // `name` has no dashes in front. What a target holds now is shown as the default.
  void Add(std::string name, std::string& target, std::string help);
  void Add(std::string name, bool& target, std::string help);
  void Add(std::string name, int64_t& target, std::string help);
  void Add(std::string name, double& target, std::string help);
  void Add(std::string name, Duration& target, std::string help);
  // May be repeated; an array in the file.
  void Add(std::string name, std::vector<std::string>& target, std::string help);
  // Takes "10G".
  void AddSize(std::string name, int64_t& target, std::string help);

  // Sets the targets. False if the program has nothing more to do, as after --help.
  StatusOr<bool> Parse(int argc, char** argv) const;

 private:
  struct Flag {
    std::string name;
    std::string help;
    std::string value_name;  // Blank for a switch.
    std::string shown_default;
    std::function<Status(const std::vector<std::string>&)> set;
    bool repeated = false;
  };

  template <class T, class Parser>
  void AddScalar(Flag flag, T& target, Parser parse);

  std::vector<Flag> flags_;
};

}  // namespace tutti::daemon
