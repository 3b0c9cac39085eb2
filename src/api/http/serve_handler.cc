#include "api/http/serve_handler.h"

#include <algorithm>
#include <atomic>
#include <vector>

#include "api/http/byte_range.h"
#include "base/log.h"
#include "base/strings.h"

namespace tutti::http {
namespace {

// Large enough that changing threads twice for each costs little.
constexpr size_t kPumpBytes = size_t{1} << 20U;

// Reads a piece on the loop while a worker hands the one before it to the sink.
class UploadPump : public std::enable_shared_from_this<UploadPump> {
 public:
  UploadPump(std::shared_ptr<Exchange> exchange, Executor workers, std::unique_ptr<BodySink> sink)
      : exchange_(std::move(exchange)), workers_(std::move(workers)), sink_(std::move(sink)) {}

  void ReadPiece() {
    exchange_->Read(reading_, ReadMode::kFill, [self = shared_from_this()](const StatusOr<size_t>& got) {
      self->got_ = got;
      self->EndHalf();
    });
  }

 private:
  // Whichever of the read and the write ends last starts the next round.
  void EndHalf() {
    if (--halves_under_way_ == 0) workers_([self = shared_from_this()] { self->Deliver(); });
  }

  void Deliver() {
    if (!written_.ok()) return End(ErrorResponse(written_));
    if (!got_.ok()) return End(ErrorResponse(got_.status()));
    const size_t size = *got_;
    if (size == 0) return End(sink_->Finish());
    reading_.swap(writing_);
    halves_under_way_ = 2;
    ReadPiece();
    written_ = sink_->Write({writing_.data(), size});
    EndHalf();
  }

  void End(Response response) {
    sink_.reset();
    exchange_->Respond(std::move(response));
  }

  const std::shared_ptr<Exchange> exchange_;
  const Executor workers_;
  std::unique_ptr<BodySink> sink_;
  std::vector<char> reading_ = std::vector<char>(kPumpBytes);
  std::vector<char> writing_ = std::vector<char>(kPumpBytes);
  StatusOr<size_t> got_;
  Status written_;
  std::atomic<int> halves_under_way_ = 1;
};

class DownloadPump : public std::enable_shared_from_this<DownloadPump> {
 public:
  DownloadPump(std::shared_ptr<Exchange> exchange, Executor workers, std::unique_ptr<BodySource> source,
               ByteRange range)
      : exchange_(std::move(exchange)),
        workers_(std::move(workers)),
        source_(std::move(source)),
        left_(range),
        buffer_(std::min<uint64_t>(range.length, kPumpBytes)) {}

  Done ThenSendPiece() {
    return [self = shared_from_this()](const Status& sent) {
      self->workers_([self, sent] { sent.ok() ? self->SendPiece() : self->source_.reset(); });
    };
  }

 private:
  void SendPiece() {
    if (left_.length == 0) {
      source_.reset();
      return exchange_->EndResponse();
    }
    const std::span piece(buffer_.data(), std::min<uint64_t>(left_.length, buffer_.size()));
    if (const Status read = source_->ReadAt(left_.offset, piece); !read.ok()) {
      LogWarning("a download to {} was cut: {}", exchange_->request().peer, MessageOf(read));
      source_.reset();
      return exchange_->Abort();
    }
    left_.offset += piece.size();
    left_.length -= piece.size();
    exchange_->Write({piece.data(), piece.size()}, ThenSendPiece());
  }

  const std::shared_ptr<Exchange> exchange_;
  const Executor workers_;
  std::unique_ptr<BodySource> source_;
  ByteRange left_;
  std::vector<char> buffer_;
};

// A client that resumes a download of something that has changed since must get all of it again.
bool IsRangeCurrent(const Request& request, const Fields& response_headers) {
  const std::string_view condition = request.Header("if-range");
  return condition.empty() || std::ranges::any_of(response_headers, [&](const auto& header) {
           return ToLower(header.first) == "etag" && header.second == condition;
         });
}

void SendDownload(const std::shared_ptr<Exchange>& exchange, const Executor& workers, Download download) {
  const Request& request = exchange->request();
  const uint64_t size = download.source->size();
  ByteRange range =
      ResolveRange(IsRangeCurrent(request, download.headers) ? request.Header("range") : "", size);
  if (range.kind == ByteRange::Kind::kUnsatisfiable) {
    Response refusal = ErrorResponse(OutOfRange("the range lies past the end, at {} bytes", size), 416);
    refusal.headers.emplace_back("Content-Range", fmt::format("bytes */{}", size));
    return exchange->Respond(std::move(refusal));
  }
  const bool partial = range.kind == ByteRange::Kind::kPart;
  download.headers.emplace_back("Accept-Ranges", "bytes");
  if (partial) {
    download.headers.emplace_back(
        "Content-Range", fmt::format("bytes {}-{}/{}", range.offset, range.offset + range.length - 1, size));
  }
  const uint64_t length = range.length;
  if (request.method == "HEAD") range.length = 0;
  const auto pump = std::make_shared<DownloadPump>(exchange, workers, std::move(download.source), range);
  exchange->BeginResponse(partial ? 206 : 200, std::move(download.headers), length, pump->ThenSendPiece());
}

void CarryOut(Reply reply, const std::shared_ptr<Exchange>& exchange, const Executor& workers) {
  if (auto* response = std::get_if<Response>(&reply)) {
    exchange->Respond(std::move(*response));
  } else if (auto* upload = std::get_if<Upload>(&reply)) {
    std::make_shared<UploadPump>(exchange, workers, std::move(upload->sink))->ReadPiece();
  } else if (auto* download = std::get_if<Download>(&reply)) {
    SendDownload(exchange, workers, std::move(*download));
  } else if (exchange->request().is_websocket) {
    exchange->Bridge(std::move(std::get<WebSocketBridge>(reply).socket));
  } else {
    exchange->Respond(ErrorResponse(InvalidArgument("this address takes only a WebSocket")));
  }
}

}  // namespace

void ServeHandler(const Handler& handler, std::shared_ptr<Exchange> exchange, const Executor& workers) {
  workers([&handler, exchange = std::move(exchange), workers] {
    StatusOr<Reply> reply = handler(exchange->request());
    if (!reply.ok()) return exchange->Respond(ErrorResponse(reply.status()));
    CarryOut(*std::move(reply), exchange, workers);
  });
}

}  // namespace tutti::http
