#include "api/rest/body_reader.h"

#include <algorithm>

#include "base/strings.h"
#include "base/units.h"

namespace tutti::rest {

void BodyReader::Next(Done done) {
  const std::optional<uint64_t> announced = exchange_->request().content_length;
  if (framing_ == Framing::kWhole && announced > limit_) return done(TooLarge());
  if (announced == 0) body_ended_ = true;

  std::optional<std::string> text = TakeText();
  if ((text ? text->size() : pending_.size()) > limit_) return done(TooLarge());
  if (!text && !body_ended_) return ReadMore(std::move(done));
  gave_first_ = true;
  done(std::move(text));
}

std::optional<std::string> BodyReader::TakeText() {
  while (framing_ == Framing::kLines) {
    const size_t end = pending_.find('\n', searched_);
    searched_ = end == std::string::npos ? pending_.size() : 0;
    if (end == std::string::npos) break;
    std::string line = pending_.substr(0, end);
    pending_.erase(0, end + 1);
    if (!Trim(line).empty()) return line;
  }
  if (!body_ended_ || (gave_first_ && Trim(pending_).empty())) return std::nullopt;
  return std::exchange(pending_, {});
}

void BodyReader::ReadMore(Done done) {
  constexpr uint64_t kLargestPiece = 64 * kKiB;
  piece_.resize(std::min(exchange_->request().content_length.value_or(kLargestPiece), kLargestPiece));
  const auto mode = framing_ == Framing::kWhole ? http::ReadMode::kFill : http::ReadMode::kSome;
  exchange_->Read(piece_, mode,
                  [self = shared_from_this(), done = std::move(done)](const StatusOr<size_t>& got) {
                    if (!got.ok()) return done(got.status());
                    self->pending_.append(self->piece_, 0, *got);
                    self->body_ended_ = *got == 0;
                    self->Next(done);
                  });
}

Status BodyReader::TooLarge() const {
  return ResourceExhausted("the request is larger than the limit of {}",
                           FormatSize(static_cast<int64_t>(limit_)));
}

}  // namespace tutti::rest
