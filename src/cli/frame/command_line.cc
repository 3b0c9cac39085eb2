// The one file that includes CLI11.
#include "cli/frame/command_line.h"

#include <CLI/App.hpp>
#include <CLI/Config.hpp>
#include <CLI/Formatter.hpp>
#include <algorithm>
#include <stdexcept>

#include "base/strings.h"
#include "cli/schema/parse_value.h"
#include "cli/text/words.h"

namespace tutti::cli {
namespace {

bool LooksLikeFlag(const std::string& word) { return word.size() > 1 && word[0] == '-'; }

// How many words a global flag takes up, with its value. Zero if the word is no global flag.
size_t GlobalFlagLength(const std::string& word) {
  for (const Flag& flag : GlobalFlags()) {
    const std::string long_form = "--" + flag.name;
    const std::string short_form = {'-', flag.letter};
    if (word == long_form || word == short_form) return flag.value_name.empty() ? 1 : 2;
    if (word.starts_with(long_form + "=") || word.starts_with(short_form)) return 1;
  }
  return 0;
}

CLI::Option* Declare(CLI::App& app, const Flag& flag) {
  std::string names = "--" + flag.name;
  for (const std::string& alias : flag.aliases) names += ",--" + alias;
  if (flag.letter != 0) names += {',', '-', flag.letter};
  if (flag.negatable) names += ",!--no-" + flag.name;
  CLI::Option* option = flag.value_name.empty() ? app.add_flag(names) : app.add_option(names);
  return option->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

// CLI11 wants the words in reverse, and would give "--name=" the next word as its value.
std::vector<std::string> ForCli11(const std::vector<std::string>& words) {
  std::vector<std::string> prepared;
  for (const std::string& word : words) {
    const bool blank_value = word.starts_with("--") && word.find('=') == word.size() - 1;
    prepared.push_back(blank_value ? word.substr(0, word.size() - 1) : word);
    if (blank_value) prepared.emplace_back();
  }
  std::reverse(prepared.begin(), prepared.end());
  return prepared;
}

Status UnknownFlag(const std::string& word, const Command& command, const std::vector<Flag>& flags) {
  const std::string name = word.substr(0, word.starts_with("--") ? word.find_first_of("= \n") : 2);
  if (!command.operands.empty() && command.operands.back().starts_with("[--")) {
    return InvalidArgument("unknown flag {}; put -- before a command that has flags of its own", Quote(name));
  }
  std::vector<std::string> names;
  names.reserve(flags.size());
  for (const Flag& flag : flags) names.push_back("--" + flag.name);
  return InvalidArgument("unknown flag {}{}", Quote(name), name.size() > 2 ? Suggestion(name, names) : "");
}

Status Collect(const Flag& flag, std::vector<std::string> values, Arguments& arguments) {
  if (values.empty()) return OkStatus();
  if (flag.value_name.empty()) {
    ASSIGN_OR_RETURN(const bool on, Annotate(ParseSwitch(values.back()), "--" + flag.name));
    values = {fmt::to_string(on)};
  }
  // An alias or a script may have given a global flag already; the last one counts.
  if (values.size() > 1 && !flag.repeats && GlobalFlagLength("--" + flag.name) == 0) {
    return InvalidArgument("--{} is given twice", flag.name);
  }
  arguments.flags[flag.name] = std::move(values);
  return OkStatus();
}

Status CheckOperandCount(const std::vector<std::string>& expected, size_t given) {
  if (given < expected.size() && !expected[given].starts_with('[')) {
    return InvalidArgument("{} is missing", ReplaceAll(expected[given], "...", ""));
  }
  if (given <= expected.size()) return OkStatus();
  if (expected.empty()) return InvalidArgument("this command takes only flags");
  if (expected.back().find("...") != std::string::npos) return OkStatus();
  return InvalidArgument("too many arguments; this command takes {}", Join(expected, " "));
}

}  // namespace

const std::vector<Flag>& GlobalFlags() {
  static const std::vector<Flag> kFlags = {
      {"project", "NAME", "The project to work in (TUTTI_PROJECT).", 'p'},
      {"output", "FORMAT", "table, json or yaml.", 'o'},
      {"no-wait", "", "Return as soon as the request is accepted."},
      {"quiet", "", "Show no progress and no notes.", 'q'},
      {"context", "NAME", "The saved login to use (TUTTI_CONTEXT)."},
      {"endpoint", "ADDRESS", "unix:PATH or HOST:PORT of the daemon (TUTTI_ENDPOINT)."},
      {"ca-file", "FILE", "The authority that signed the daemon's certificate (TUTTI_CA_FILE)."},
      {"help", "", "Show this help.", 'h'},
  };
  return kFlags;
}

std::optional<std::string> TakeCommandWord(std::vector<std::string>& words) {
  for (size_t at = 0; at < words.size();) {
    if (!LooksLikeFlag(words[at])) {
      std::string word = std::move(words[at]);
      words.erase(words.begin() + static_cast<ptrdiff_t>(at));
      return word;
    }
    const size_t length = GlobalFlagLength(words[at]);
    if (length == 0) break;
    at += length;
  }
  return std::nullopt;
}

bool AsksForHelp(const std::vector<std::string>& words) {
  return std::any_of(words.begin(), std::find(words.begin(), words.end(), "--"),
                     [](const std::string& word) { return word == "--help" || word == "-h"; });
}

StatusOr<Arguments> ParseArguments(const Command& command, std::vector<std::string> words) {
  const auto separator = std::find(words.begin(), words.end(), "--");
  const std::vector<std::string> literal(separator == words.end() ? separator : separator + 1, words.end());
  words.erase(separator, words.end());

  std::vector<Flag> flags = command.flags;
  flags.insert(flags.end(), GlobalFlags().begin(), GlobalFlags().end());
  CLI::App app;
  app.set_help_flag();
  app.allow_extras();
  std::vector<CLI::Option*> options;
  try {
    for (const Flag& flag : flags) options.push_back(Declare(app, flag));
    app.parse(ForCli11(words));
  } catch (const CLI::ArgumentMismatch& error) {
    const std::string what = error.what();
    return InvalidArgument("{} needs a value", what.substr(0, what.find(':')));
  } catch (const CLI::Error& error) {
    return InvalidArgument("{}", error.what());
  } catch (const std::out_of_range&) {  // CLI11 reads the value of --no-NAME=VALUE with std::stoll.
    return InvalidArgument("the value of a switch must be true or false");
  }

  Arguments arguments{.operands = app.remaining()};
  for (const std::string& word : arguments.operands) {
    if (LooksLikeFlag(word)) return UnknownFlag(word, command, flags);
  }
  for (size_t i = 0; i < flags.size(); ++i)
    RETURN_IF_ERROR(Collect(flags[i], options[i]->results(), arguments));
  arguments.operands.insert(arguments.operands.end(), literal.begin(), literal.end());
  RETURN_IF_ERROR(CheckOperandCount(command.operands, arguments.operands.size()));
  return arguments;
}

}  // namespace tutti::cli
