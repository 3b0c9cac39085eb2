#include "cli/text/words.h"

#include <algorithm>
#include <cctype>
#include <numeric>

#include "base/strings.h"

namespace tutti::cli {
namespace {

// The fewest insertions, deletions, replacements and swaps of neighbours that turn one into the other.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<std::vector<size_t>> cost(a.size() + 1, std::vector<size_t>(b.size() + 1));
  std::iota(cost[0].begin(), cost[0].end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    cost[i][0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t replace = cost[i - 1][j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      cost[i][j] = std::min({cost[i - 1][j] + 1, cost[i][j - 1] + 1, replace});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        cost[i][j] = std::min(cost[i][j], cost[i - 2][j - 2] + 1);
      }
    }
  }
  return cost[a.size()][b.size()];
}

}  // namespace

std::string Hyphenated(std::string_view name) {
  std::string result;
  bool after_small_letter = false;
  for (const unsigned char letter : name) {
    if (after_small_letter && std::isupper(letter) != 0) result += '-';
    result += letter == '_' ? '-' : static_cast<char>(std::tolower(letter));
    if (std::isdigit(letter) == 0) after_small_letter = std::islower(letter) != 0;
  }
  return result;
}

std::string Singular(std::string_view word) {
  if (word.ends_with("ies")) return std::string(word.substr(0, word.size() - 3)) + "y";
  if (word.ends_with("sses")) return std::string(word.substr(0, word.size() - 2));
  if (word.ends_with('s') && !word.ends_with("ss")) word.remove_suffix(1);
  return std::string(word);
}

std::string Suggestion(std::string_view typed, const std::vector<std::string>& choices) {
  const std::string word = ToLower(typed.substr(0, 64));
  size_t nearest = word.size() < 6 ? 2 : 3;
  const std::string* best = nullptr;
  for (const std::string& choice : choices) {
    const bool begins = word.size() >= 4 && choice.starts_with(word);
    const size_t distance = begins ? 1 : EditDistance(word, choice);
    if (distance >= nearest) continue;
    nearest = distance;
    best = &choice;
  }
  return best == nullptr ? "" : fmt::format("; did you mean {}?", Quote(*best));
}

std::string SuggestionOrChoices(std::string_view typed, const std::vector<std::string>& choices) {
  const std::string suggestion = Suggestion(typed, choices);
  return suggestion.empty() ? "; choose from " + Join(choices, ", ") : suggestion;
}

std::string ShellWord(std::string_view text) {
  const bool plain = !text.empty() && std::all_of(text.begin(), text.end(), [](char letter) {
    return std::isalnum(static_cast<unsigned char>(letter)) != 0 ||
           std::string_view("_-+=./:,@").find(letter) != std::string_view::npos;
  });
  return plain ? std::string(text) : "'" + ReplaceAll(text, "'", "'\\''") + "'";
}

}  // namespace tutti::cli
