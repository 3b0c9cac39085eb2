// A command as a plain value: what it takes, and a function that does it. Parsing and help work from this.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/status.h"

namespace tutti::cli {

class Session;

struct Flag {
  // Without the hyphens. Arguments has the values under this name.
  std::string name;
  // What help calls the value, such as "SIZE". Blank for a switch, whose value is "true" or "false".
  std::string value_name;
  std::string help;
  char letter = 0;
  bool repeats = false;
  // A switch that also has the form --no-NAME.
  bool negatable = false;
  // Other spellings, which help does not show.
  std::vector<std::string> aliases;
};

// What was typed after the name of a command.
struct Arguments {
  bool Has(const std::string& flag) const { return flags.contains(flag); }
  bool IsOn(const std::string& flag) const { return Value(flag) == "true"; }
  std::string Value(const std::string& flag, const std::string& fallback = "") const {
    return Has(flag) ? flags.at(flag).back() : fallback;
  }
  std::vector<std::string> Values(const std::string& flag) const {
    return Has(flag) ? flags.at(flag) : std::vector<std::string>();
  }
  // Blank if there are not that many.
  std::string Operand(size_t index) const { return index < operands.size() ? operands[index] : ""; }

  std::vector<std::string> operands;
  std::map<std::string, std::vector<std::string>> flags;
};

struct Command {
  // One or two sentences; lists of commands show the first.
  std::string summary;
  // As help shows them, which also says how many there may be: "NAME", "[NAME]", "NAME...".
  std::vector<std::string> operands;
  std::vector<Flag> flags;
  std::vector<std::string> examples;
  std::function<Status(Session&, const Arguments&)> run;
  // False for the commands that make and mend contexts, which must work without a valid one.
  bool needs_daemon = true;
};

// A command's place on the command line. Only the command that is used is ever made.
struct Entry {
  std::string noun;
  // Blank for a command of one word, and for what a noun does without a verb.
  std::string verb;
  std::function<Command()> make;
};

}  // namespace tutti::cli
