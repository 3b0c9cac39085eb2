#include "drivers/images/http_get.h"

#include <curl/curl.h>

#include <array>
#include <memory>

#include "base/strings.h"
#include "base/units.h"

namespace tutti::images {
namespace {

class Transfer {
 public:
  explicit Transfer(const GetRequest& request) : request_(request) {}

  Status Run() {
    if (!curl_) return Internal("libcurl could not start");
    Configure();
    if (request_.guard != nullptr) ConfigureGuard();
    if (request_.offset > 0) ConfigureResume();
    const CURLcode code = curl_easy_perform(curl_.get());
    RETURN_IF_ERROR(stopped_);
    if (code != CURLE_OK) return Explain(code);
    return head_reported_ ? OkStatus() : ReportHead();
  }

 private:
  template <class T>
  void Set(CURLoption option, T value) {
    curl_easy_setopt(curl_.get(), option, value);
  }

  // NOLINTBEGIN(google-runtime-int): libcurl's options and answers are longs.
  void Configure() {
    Set(CURLOPT_URL, request_.url.c_str());
    Set(CURLOPT_PROTOCOLS_STR, request_.guard != nullptr ? "http,https" : "http,https,file");
    // Nothing that began under TLS may go on without it.
    Set(CURLOPT_REDIR_PROTOCOLS_STR, ToLower(request_.url).starts_with("https:") ? "https" : "http,https");
    Set(CURLOPT_FOLLOWLOCATION, 1L);
    Set(CURLOPT_MAXREDIRS, 10L);
    Set(CURLOPT_FAILONERROR, 1L);
    Set(CURLOPT_NOSIGNAL, 1L);
    Set(CURLOPT_USERAGENT, "tutti");
    Set(CURLOPT_CONNECTTIMEOUT, 30L);
    Set(CURLOPT_LOW_SPEED_LIMIT, long{kKiB});
    Set(CURLOPT_LOW_SPEED_TIME, 60L);
    Set(CURLOPT_BUFFERSIZE, long{512 * kKiB});
    Set(CURLOPT_ERRORBUFFER, detail_.data());
    Set(CURLOPT_WRITEFUNCTION, &OnPiece);
    Set(CURLOPT_WRITEDATA, this);
    Set(CURLOPT_XFERINFOFUNCTION, &OnTick);
    Set(CURLOPT_XFERINFODATA, this);
    Set(CURLOPT_NOPROGRESS, 0L);
  }

  int HttpCode() const {
    long code = 0;
    curl_easy_getinfo(curl_.get(), CURLINFO_RESPONSE_CODE, &code);
    return static_cast<int>(code);
  }
  // NOLINTEND(google-runtime-int)

  void ConfigureGuard() {
    Set(CURLOPT_PROXY, "");  // A proxy would dial addresses that the guard never sees.
    Set(CURLOPT_OPENSOCKETFUNCTION, &OnDial);
    Set(CURLOPT_OPENSOCKETDATA, this);
  }

  void ConfigureResume() {
    Set(CURLOPT_RANGE, fmt::format("{}-", request_.offset).c_str());
    headers_.reset(curl_slist_append(nullptr, ("If-Range: " + request_.validator).c_str()));
    Set(CURLOPT_HTTPHEADER, headers_.get());
  }

  std::string Header(const char* name) const {
    curl_header* header = nullptr;
    return curl_easy_header(curl_.get(), name, 0, CURLH_HEADER, -1, &header) == CURLHE_OK ? header->value
                                                                                          : "";
  }

  Status ReportHead() {
    head_reported_ = true;
    const int code = HttpCode();
    ResponseHead head{.resumed = code == 206, .validator = Header("ETag")};
    const bool as_asked = Header("Content-Range").starts_with(fmt::format("bytes {}-", request_.offset));
    // A file has no code.
    if (code != 0 && code != 200 && !(head.resumed && request_.offset > 0 && as_asked)) {
      return InvalidArgument("the server answered HTTP {} in place of the file; check the URL", code);
    }
    if (head.validator.empty() || head.validator.starts_with("W/")) head.validator = Header("Last-Modified");
    curl_easy_getinfo(curl_.get(), CURLINFO_CONTENT_LENGTH_DOWNLOAD_T, &head.length);
    return request_.on_head(head);
  }

  Status Explain(CURLcode code) const {
    const std::string detail = Abbreviate(detail_[0] != 0 ? detail_.data() : curl_easy_strerror(code), 300);
    switch (code) {
      case CURLE_ABORTED_BY_CALLBACK:
        return Cancelled("cancelled");
      case CURLE_HTTP_RETURNED_ERROR:
        if (HttpCode() >= 500 || HttpCode() == 408 || HttpCode() == 429) {
          return Unavailable("the server answered HTTP {}", HttpCode());
        }
        return InvalidArgument("the server answered HTTP {}; check the URL", HttpCode());
      case CURLE_FILE_COULDNT_READ_FILE:
        return NotFound("the host has no such file; check the path");
      case CURLE_UNSUPPORTED_PROTOCOL:
        return InvalidArgument("{}; only http and https are fetched, and https may lead only to https",
                               detail);
      case CURLE_COULDNT_CONNECT:
        return refused_.ok() ? Unavailable("{}", detail) : refused_;
      case CURLE_PARTIAL_FILE:
      case CURLE_RECV_ERROR:
      case CURLE_SEND_ERROR:
      case CURLE_GOT_NOTHING:
      case CURLE_HTTP2:
      case CURLE_HTTP2_STREAM:
        return Unavailable("the connection was cut: {}", detail);
      case CURLE_COULDNT_RESOLVE_HOST:
      case CURLE_OPERATION_TIMEDOUT:
      case CURLE_SSL_CONNECT_ERROR:
        return Unavailable("{}", detail);
      default:
        return InvalidArgument("{}", detail);
    }
  }

  static size_t OnPiece(char* data, size_t /*always_one*/, size_t size, void* context) {
    Transfer& self = *static_cast<Transfer*>(context);
    if (!self.head_reported_) self.stopped_ = self.ReportHead();
    if (self.stopped_.ok()) self.stopped_ = self.request_.on_piece({data, size});
    return self.stopped_.ok() ? size : CURL_WRITEFUNC_ERROR;
  }

  static int OnTick(void* context, curl_off_t /*unused*/, curl_off_t /*unused*/, curl_off_t /*unused*/,
                    curl_off_t /*unused*/) {
    return static_cast<Transfer*>(context)->request_.cancel.cancelled() ? 1 : 0;
  }

  static curl_socket_t OnDial(void* context, curlsocktype /*unused*/, curl_sockaddr* peer) {
    Transfer& self = *static_cast<Transfer*>(context);
    const std::optional<IpAddress> address = IpAddress::FromSockaddr(&peer->addr);
    const Status verdict =
        address ? self.request_.guard->Check(*address) : PermissionDenied("not an IP address");
    if (verdict.ok()) return socket(peer->family, peer->socktype | SOCK_CLOEXEC, peer->protocol);
    self.refused_ = verdict;
    return CURL_SOCKET_BAD;
  }

  const GetRequest& request_;
  std::array<char, CURL_ERROR_SIZE> detail_{};
  bool head_reported_ = false;
  Status stopped_;  // Why a callback of the request ended the transfer.
  Status refused_;  // Why the guard last refused an address. libcurl goes on to the name's other addresses.
  std::unique_ptr<curl_slist, void (*)(curl_slist*)> headers_{nullptr, curl_slist_free_all};
  std::unique_ptr<CURL, void (*)(CURL*)> curl_{curl_easy_init(), curl_easy_cleanup};
};

}  // namespace

Status HttpGet(const GetRequest& request) {
  static const CURLcode kStarted = curl_global_init(CURL_GLOBAL_DEFAULT);
  if (kStarted != CURLE_OK) return Internal("libcurl could not start: {}", curl_easy_strerror(kStarted));
  return Transfer(request).Run();
}

}  // namespace tutti::images
