// Cuts a request's body into the JSON texts of its messages: the whole body, or one for each line.
#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "api/http/exchange.h"

namespace tutti::rest {

// Keep it in a shared_ptr. One Next at a time.
class BodyReader : public std::enable_shared_from_this<BodyReader> {
 public:
  enum class Framing { kWhole, kLines };
  using Done = std::function<void(StatusOr<std::optional<std::string>>)>;

  BodyReader(std::shared_ptr<http::Exchange> exchange, Framing framing, size_t limit)
      : exchange_(std::move(exchange)), framing_(framing), limit_(limit) {}

  // Gives the next text, or nothing after the last. There is always a first, though it may be empty. A text
  // over the limit is RESOURCE_EXHAUSTED, and is not read if the head announces its size.
  void Next(Done done);

 private:
  std::optional<std::string> TakeText();
  void ReadMore(Done done);
  Status TooLarge() const;

  const std::shared_ptr<http::Exchange> exchange_;
  const Framing framing_;
  const size_t limit_;
  std::string piece_;
  std::string pending_;
  size_t searched_ = 0;  // So much of pending_ holds no line end.
  bool body_ended_ = false;
  bool gave_first_ = false;
};

}  // namespace tutti::rest
