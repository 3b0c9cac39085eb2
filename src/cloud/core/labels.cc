#include "cloud/core/labels.h"

#include <algorithm>

#include "base/strings.h"
#include "base/units.h"

namespace tutti::core {
namespace {

constexpr size_t kMostLabels = 64;
constexpr size_t kLongestText = 256;
constexpr size_t kMostAnnotationBytes = 256 * kKiB;

// These characters mean something in a selector.
bool IsLabelKey(std::string_view key) {
  return !key.empty() && key.size() <= kLongestText && key.find_first_of(" ,=!") == std::string_view::npos &&
         Printable(key) == key;
}

}  // namespace

Status CheckUserMetadata(const v1::Metadata& metadata) {
  if (metadata.display_name().size() > kLongestText) {
    return InvalidArgument("display_name has {} bytes, and the limit is {}", metadata.display_name().size(),
                           kLongestText);
  }
  if (metadata.labels().size() > kMostLabels) {
    return InvalidArgument("there are {} labels, and the limit is {}", metadata.labels().size(), kMostLabels);
  }
  for (const auto& [key, value] : metadata.labels()) {
    if (!IsLabelKey(key)) {
      return InvalidArgument(
          "the label key {} is not valid; use 1 to {} bytes without spaces, commas, = or !", Quote(key),
          kLongestText);
    }
    if (value.size() > kLongestText) {
      return InvalidArgument("the label {} has {} bytes, and the limit is {}; use an annotation", key,
                             value.size(), kLongestText);
    }
  }
  size_t bytes = 0;
  for (const auto& [key, value] : metadata.annotations()) bytes += key.size() + value.size();
  if (bytes > kMostAnnotationBytes) {
    return InvalidArgument("the annotations have {} bytes, and the limit is {}", bytes,
                           FormatSize(kMostAnnotationBytes));
  }
  return OkStatus();
}

void CopyUserMetadata(const v1::Metadata& from, v1::Metadata& to) {
  to.set_display_name(from.display_name());
  *to.mutable_labels() = from.labels();
  *to.mutable_annotations() = from.annotations();
}

StatusOr<Selector> Selector::Parse(std::string_view text) {
  Selector selector;
  for (const std::string& piece : Split(Trim(text), ',')) {
    Term term;
    std::string_view key = Trim(piece);
    if (const size_t equals = key.find('='); equals != std::string_view::npos) {
      term.value = Trim(key.substr(key.substr(equals).starts_with("==") ? equals + 2 : equals + 1));
      term.negated = key.substr(0, equals).ends_with('!');
      key = key.substr(0, term.negated ? equals - 1 : equals);
    } else if (key.starts_with('!')) {
      term.negated = true;
      key.remove_prefix(1);
    }
    term.key = Trim(key);
    if (!IsLabelKey(term.key)) {
      return InvalidArgument("the selector term {} is not valid; write key=value, key!=value, key or !key",
                             Quote(piece));
    }
    selector.terms_.push_back(std::move(term));
  }
  return selector;
}

bool Selector::Matches(const v1::Metadata& metadata) const {
  return std::ranges::all_of(terms_, [&](const Term& term) {
    const auto label = metadata.labels().find(term.key);
    return (label != metadata.labels().end() && (!term.value || label->second == *term.value)) !=
           term.negated;
  });
}

}  // namespace tutti::core
