#include "drivers/images/fetch.h"

#include "base/strings.h"
#include "base/units.h"
#include "drivers/images/checksum.h"
#include "drivers/images/file_sink.h"
#include "drivers/images/http_get.h"

namespace tutti::images {
namespace {

constexpr int kFetchAttempts = 4;

std::string FileNameIn(std::string_view url) {
  url = url.substr(0, url.find_first_of("?#"));
  url.remove_prefix(url.rfind('/') + 1);
  return UrlDecode(url).value_or(std::string(url));
}

Status GetWithRetries(GetRequest& get, Duration pause) {
  for (int attempt = 1;; ++attempt, pause *= 2) {
    Status result = HttpGet(get);
    if (!absl::IsUnavailable(result)) return result;
    if (attempt == kFetchAttempts) return Unavailable("{} (tried {} times)", MessageOf(result), attempt);
    if (!get.cancel.SleepFor(pause)) return Cancelled("cancelled");
  }
}

StatusOr<std::string> FetchChecksum(const FetchRequest& request, GetRequest get) {
  std::string list;
  get.url = request.checksum_url;
  get.on_head = [&](const ResponseHead&) {
    list.clear();
    return OkStatus();
  };
  get.on_piece = [&](std::string_view piece) {
    list += piece;
    return list.size() <= 4 * kMiB ? OkStatus() : InvalidArgument("it is over 4 MiB; check checksum_url");
  };
  RETURN_IF_ERROR(Annotate(GetWithRetries(get, request.retry_pause), "fetching the list of checksums"));
  return FindChecksum(list, FileNameIn(request.url));
}

}  // namespace

Status FetchImage(const FetchRequest& request, const Path& path, const Work& work) {
  ASSIGN_OR_RETURN(const AddressGuard guard, AddressGuard::ForThisHost(request.allowed_ranges));
  GetRequest get{.url = request.url, .guard = request.guarded ? &guard : nullptr, .cancel = work.cancel};
  Expectation expectation = request.expectation;
  if (!request.checksum_url.empty()) {
    ASSIGN_OR_RETURN(expectation.checksum, FetchChecksum(request, get));
  }

  std::unique_ptr<ImageSink> sink;
  int64_t received = 0;
  int64_t total = 0;
  get.on_head = [&](const ResponseHead& head) -> Status {
    if (head.resumed) return OkStatus();
    if (head.length > expectation.limit) return TooLargeError(expectation);
    ASSIGN_OR_RETURN(sink, OpenFileSink(path, expectation));
    received = get.offset = 0;
    total = std::max<int64_t>(head.length, 0);
    get.validator = head.validator;
    return OkStatus();
  };
  get.on_piece = [&](std::string_view piece) {
    received += std::ssize(piece);
    // Without a validator, the rest might come from another version of the file.
    get.offset = get.validator.empty() || received == total ? 0 : received;
    work.progress(received, total);
    return sink->Write(piece);
  };
  RETURN_IF_ERROR(Annotate(GetWithRetries(get, request.retry_pause), "fetching the image"));
  return sink->Finish();
}

}  // namespace tutti::images
