#include "api/rest/json_syntax.h"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <set>

#include "base/strings.h"

namespace tutti::rest {
namespace {

// Goes through a text without building anything, and stops at the first fault.
class SyntaxChecker final : public nlohmann::json::json_sax_t {
 public:
  explicit SyntaxChecker(std::string_view text) : text_(text) {}

  const Status& fault() const { return fault_; }

  bool null() override { return true; }
  bool boolean(bool /*value*/) override { return true; }
  bool number_integer(int64_t /*value*/) override { return true; }
  bool number_unsigned(uint64_t /*value*/) override { return true; }
  bool number_float(double /*value*/, const std::string& /*text*/) override { return true; }
  bool string(std::string& /*value*/) override { return true; }
  bool binary(binary_t& /*value*/) override { return true; }
  bool start_object(size_t /*size*/) override { return Enter(); }
  bool start_array(size_t /*size*/) override { return Enter(); }
  bool end_object() override { return Leave(); }
  bool end_array() override { return Leave(); }

  bool key(std::string& name) override {
    if (!keys_.back().insert(name).second)
      fault_ = InvalidArgument("the JSON has the key {} twice", Quote(name));
    return fault_.ok();
  }

  bool parse_error(size_t position, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    const std::string_view before = text_.substr(0, std::max<size_t>(position, 1) - 1);
    const size_t line_start = before.rfind('\n') + 1;  // Wraps to 0 on the first line.
    fault_ = InvalidArgument("malformed JSON at line {}, column {}: {}", std::ranges::count(before, '\n') + 1,
                             before.size() - line_start + 1, Reason(error.what()));
    return false;
  }

 private:
  // The library's message is "PLACE - REASON", perhaps followed by "; last read: TEXT".
  static std::string_view Reason(std::string_view message) {
    const size_t dash = message.find(" - ");
    if (dash == std::string_view::npos) return "the number is too large";
    message.remove_prefix(dash + 3);
    return message.substr(0, message.find("; last read"));
  }

  bool Enter() {
    keys_.emplace_back();
    if (keys_.size() > kMaxJsonDepth) {
      fault_ = InvalidArgument("the JSON is nested deeper than the limit of {} levels", kMaxJsonDepth);
    }
    return fault_.ok();
  }

  bool Leave() {
    keys_.pop_back();
    return true;
  }

  std::string_view text_;
  std::vector<std::set<std::string>> keys_;  // Of each open object or array.
  Status fault_;
};

}  // namespace

StatusOr<nlohmann::json> ParseJson(std::string_view bytes) {
  ASSIGN_OR_RETURN(const std::string text, Annotate(DecodeText(bytes), "malformed JSON"));
  SyntaxChecker checker(text);
  if (!nlohmann::json::sax_parse(text, &checker)) return checker.fault();
  return StatusOr<nlohmann::json>(absl::in_place,
                                  nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false));
}

}  // namespace tutti::rest
