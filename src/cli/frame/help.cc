#include "cli/frame/help.h"

#include <algorithm>

#include "base/strings.h"
#include "cli/frame/command_line.h"
#include "cli/schema/schema.h"

namespace tutti::cli {
namespace {

constexpr size_t kHelpWidth = 100;
constexpr size_t kLongestTerm = 32;

using Definitions = std::vector<std::pair<std::string, std::string>>;

// Breaks text into lines, for a place that is `indent` columns in.
std::string Wrap(const std::string& text, size_t indent) {
  std::string wrapped;
  size_t column = indent;
  for (const std::string& word : Words(text)) {
    if (column > indent && column + 1 + word.size() > kHelpWidth) {
      wrapped += "\n" + std::string(indent, ' ');
      column = indent;
    }
    const std::string spaced = column > indent ? " " + word : word;
    wrapped += spaced;
    column += spaced.size();
  }
  return wrapped + "\n";
}

std::string Section(std::string_view title, const Definitions& definitions) {
  if (definitions.empty()) return "";
  size_t width = 0;
  for (const auto& [term, meaning] : definitions) {
    if (term.size() <= kLongestTerm) width = std::max(width, term.size());
  }
  std::string text = fmt::format("\n{}:\n", title);
  for (const auto& [term, meaning] : definitions) {
    const std::string gap =
        term.size() > width ? "\n" + std::string(width + 5, ' ') : std::string(width + 3 - term.size(), ' ');
    text += fmt::format("  {}{}{}", term, gap, Wrap(meaning, width + 5));
  }
  return text;
}

std::string FlagSection(std::string_view title, const std::vector<Flag>& flags) {
  Definitions definitions;
  for (const Flag& flag : flags) {
    std::string term = flag.letter == 0 ? "    " : fmt::format("-{}, ", flag.letter);
    term += (flag.negatable ? "--[no-]" : "--") + flag.name;
    if (!flag.value_name.empty()) term += " " + flag.value_name + (flag.repeats ? "..." : "");
    definitions.emplace_back(term, flag.help);
  }
  return Section(title, definitions);
}

std::string FirstSentence(const std::string& text) {
  const size_t end = text.find(". ");
  return end == std::string::npos ? text : text.substr(0, end + 1);
}

// The comment of the noun's service, or else the summary of its first command.
std::string SummaryOfNoun(const Entry& first) {
  for (const Noun& noun : Nouns()) {
    if (noun.name == first.noun) return CommentOf(*noun.service);
  }
  return first.make().summary;
}

}  // namespace

std::string ProgramHelp(const std::vector<Entry>& entries) {
  std::map<std::string, const Entry*> first_of_noun;
  for (const Entry& entry : entries) first_of_noun.emplace(entry.noun, &entry);
  Definitions nouns;
  Definitions commands;
  for (const auto& [noun, first] : first_of_noun) {
    (first->verb.empty() ? commands : nouns).emplace_back(noun, FirstSentence(SummaryOfNoun(*first)));
  }
  return "Usage: tutti NOUN VERB [NAME] [FLAGS]\n\nManages a Tutti cloud.\n" + Section("Nouns", nouns) +
         Section("Commands", commands) + FlagSection("Global flags", GlobalFlags()) +
         "\nTo begin:\n  tutti vm launch web --image debian:12\n  tutti vm ssh web\n"
         "\n`tutti NOUN --help` lists a noun's verbs.\n";
}

std::string NounHelp(const std::vector<Entry>& entries) {
  Definitions verbs;
  for (const Entry& entry : entries) {
    if (!entry.verb.empty()) verbs.emplace_back(entry.verb, FirstSentence(entry.make().summary));
  }
  std::sort(verbs.begin(), verbs.end());
  const Entry& first = entries.front();
  return fmt::format(
      "Usage: tutti {0} {1} [FLAGS]\n\n{2}{3}\n`tutti {0} VERB --help` lists a verb's flags.\n", first.noun,
      first.verb.empty() ? "[VERB]" : "VERB", Wrap(SummaryOfNoun(first), 0), Section("Verbs", verbs));
}

std::string CommandHelp(const Entry& entry, const Command& command) {
  std::vector<std::string> usage = command.operands;
  const bool ends_with_literal = !usage.empty() && usage.back().starts_with("[--");
  usage.insert(usage.end() - (ends_with_literal ? 1 : 0), "[FLAGS]");
  std::string text =
      fmt::format("Usage: {} {}\n\n{}", NameOf(entry), Join(usage, " "), Wrap(command.summary, 0));
  text += FlagSection("Flags", command.flags) + FlagSection("Global flags", GlobalFlags());
  if (!command.examples.empty()) text += "\nExamples:\n  " + Join(command.examples, "\n  ") + "\n";
  return text;
}

std::string NameOf(const Entry& entry) {
  return "tutti " + entry.noun + (entry.verb.empty() ? "" : " " + entry.verb);
}

}  // namespace tutti::cli
