#include "daemon/settings/flags.h"

#include <toml++/toml.h>

#include <charconv>
#include <cmath>
#include <map>

#include "base/files.h"
#include "base/strings.h"
#include "base/units.h"
#include "base/version.h"

namespace tutti::daemon {
namespace {

using FlagValues = std::map<std::string, std::vector<std::string>>;

StatusOr<bool> ParseSwitch(std::string_view text) {
  if (text == "true" || text == "false") return text == "true";
  return InvalidArgument("{} is neither true nor false", Quote(text));
}

template <class Number>
StatusOr<Number> ParseNumber(std::string_view text) {
  Number value{};
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
  if (error == std::errc() && end == text.data() + text.size() && std::isfinite(static_cast<double>(value)))
    return value;
  return InvalidArgument("{} is not a {}number", Quote(text), std::is_integral_v<Number> ? "whole " : "");
}

StatusOr<std::string> ScalarText(const toml::node& node) {
  if (const auto* text = node.as_string()) return text->get();
  if (const auto* flag = node.as_boolean()) return flag->get() ? "true" : "false";
  if (const auto* integer = node.as_integer()) return std::to_string(integer->get());
  if (const auto* real = node.as_floating_point()) return fmt::format("{}", real->get());
  return InvalidArgument(
      "line {}: use a string, a number, true or false, or an array of them; there are no tables",
      node.source().begin.line);
}

StatusOr<FlagValues> ReadConfigFile(const Path& path) {
  ASSIGN_OR_RETURN(const std::string bytes, ReadFile(path));
  ASSIGN_OR_RETURN(const std::string text, DecodeText(bytes));
  toml::table table;
  try {
    table = toml::parse(text);
  } catch (const toml::parse_error& error) {
    return InvalidArgument("line {}: {}", error.source().begin.line, Printable(error.description()));
  }
  FlagValues values;
  for (const auto& [key, node] : table) {
    const auto [entry, first] = values.try_emplace(ReplaceAll(key.str(), "_", "-"));
    if (!first)
      return InvalidArgument("line {}: {} is set twice", node.source().begin.line, Printable(entry->first));
    const toml::array* const array = node.as_array();
    for (size_t index = 0; index < (array != nullptr ? array->size() : 1); ++index) {
      ASSIGN_OR_RETURN(entry->second.emplace_back(), ScalarText(array != nullptr ? (*array)[index] : node));
    }
  }
  return values;
}

// `switches` has every flag, and says which take no value.
StatusOr<FlagValues> ReadCommandLine(int argc, char** argv, const std::map<std::string, bool>& switches) {
  FlagValues values;
  for (int at = 1; at < argc; ++at) {
    const std::string_view word = std::string_view(argv[at]) == "-h" ? "--help" : argv[at];
    const size_t equals = word.find('=');
    const auto flag = word.starts_with("--") ? switches.find(std::string(word.substr(0, equals).substr(2)))
                                             : switches.end();
    if (flag == switches.end())
      return InvalidArgument("{} is not a flag; see `tuttid --help`", Quote(word.substr(0, equals)));
    if (equals == std::string_view::npos && !flag->second && at + 1 == argc)
      return InvalidArgument("{} needs a value", word);
    values[flag->first].emplace_back(equals != std::string_view::npos ? word.substr(equals + 1)
                                     : flag->second                   ? "true"
                                                                      : argv[++at]);
  }
  return values;
}

}  // namespace

template <class T, class Parser>
void Flags::AddScalar(Flag flag, T& target, Parser parse) {
  flag.set = [&target, parse](const std::vector<std::string>& values) -> Status {
    if (values.empty()) return InvalidArgument("it needs a value");
    ASSIGN_OR_RETURN(target, parse(values.back()));
    return OkStatus();
  };
  flags_.push_back(std::move(flag));
}

void Flags::Add(std::string name, std::string& target, std::string help) {
  AddScalar({std::move(name), std::move(help), "TEXT", target}, target,
            [](const std::string& text) -> StatusOr<std::string> { return text; });
}

void Flags::Add(std::string name, bool& target, std::string help) {
  AddScalar({std::move(name), std::move(help), "", target ? "true" : ""}, target, ParseSwitch);
}

void Flags::Add(std::string name, int64_t& target, std::string help) {
  AddScalar({std::move(name), std::move(help), "NUMBER", std::to_string(target)}, target,
            ParseNumber<int64_t>);
}

void Flags::Add(std::string name, double& target, std::string help) {
  AddScalar({std::move(name), std::move(help), "NUMBER", fmt::format("{}", target)}, target,
            ParseNumber<double>);
}

void Flags::Add(std::string name, Duration& target, std::string help) {
  AddScalar({std::move(name), std::move(help), "DURATION", FormatDuration(target)}, target, ParseDuration);
}

void Flags::AddSize(std::string name, int64_t& target, std::string help) {
  AddScalar({std::move(name), std::move(help), "SIZE", FormatSize(target)}, target, ParseSize);
}

void Flags::Add(std::string name, std::vector<std::string>& target, std::string help) {
  const auto set = [&target](const std::vector<std::string>& values) {
    target = values;
    return OkStatus();
  };
  flags_.push_back({std::move(name), std::move(help), "TEXT...", Join(target, " "), set, true});
}

StatusOr<bool> Flags::Parse(int argc, char** argv) const {
  std::map<std::string, bool> switches = {{"help", true}, {"version", true}, {"config", false}};
  for (const Flag& flag : flags_) switches[flag.name] = flag.value_name.empty();
  ASSIGN_OR_RETURN(FlagValues given, ReadCommandLine(argc, argv, switches));
  if (given.contains("version")) {
    fmt::print("tuttid {}\n", Version());
    return false;
  }
  if (given.contains("help")) {
    fmt::print(
        "Usage: tuttid --data-dir FOLDER [FLAG...]\n\nThe daemon of Tutti, a private cloud.\n\n"
        "  --config FILE\n      A TOML file with any of the flags below as keys. A flag overrides its "
        "key.\n");
    for (const Flag& flag : flags_) {
      fmt::print("  --{} {}\n      {}{}\n", flag.name, flag.value_name, flag.help,
                 flag.shown_default.empty() ? "" : fmt::format(" [default: {}]", flag.shown_default));
    }
    return false;
  }

  const std::string file = given.contains("config") ? given["config"].back() : "";
  ASSIGN_OR_RETURN(FlagValues configured,
                   file.empty() ? FlagValues() : Annotate(ReadConfigFile(file), "--config " + file));
  for (const Flag& flag : flags_) {
    if (const auto key = configured.extract(flag.name)) {
      const Status set = !flag.repeated && key.mapped().size() > 1 ? InvalidArgument("it takes one value")
                                                                   : flag.set(key.mapped());
      RETURN_IF_ERROR(Annotate(set, fmt::format("{}: {}", file, flag.name)));
    }
    if (given.contains(flag.name)) RETURN_IF_ERROR(Annotate(flag.set(given[flag.name]), "--" + flag.name));
  }
  if (configured.empty()) return true;
  return InvalidArgument("{}: {} is not a setting; see `tuttid --help`", file,
                         Quote(configured.begin()->first));
}

}  // namespace tutti::daemon
