// Names as the command line spells them, and help with the ones that are misspelt.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace tutti::cli {

// "FloatingIp", "floating_ip" and "FLOATING_IP" all give "floating-ip".
std::string Hyphenated(std::string_view name);

// "volumes" gives "volume" and "addresses" gives "address"; "ingress" stays.
std::string Singular(std::string_view word);

// "; did you mean X?" for the choice that is nearest to `typed`, or nothing if none is near.
std::string Suggestion(std::string_view typed, const std::vector<std::string>& choices);

// The suggestion if there is one, and else "; choose from A, B, C".
std::string SuggestionOrChoices(std::string_view typed, const std::vector<std::string>& choices);

// One word for a POSIX shell, whatever the text holds.
std::string ShellWord(std::string_view text);

}  // namespace tutti::cli
