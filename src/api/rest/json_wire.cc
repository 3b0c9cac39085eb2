#include "api/rest/json_wire.h"

#include <google/protobuf/util/json_util.h>

#include "api/rest/body_reader.h"
#include "api/rest/request_decoder.h"
#include "api/transport/dispatcher.h"

namespace tutti::rest {
namespace {

// What needs no token is small, and a stranger should not make us hold more.
constexpr size_t kLargestAnonymousRequest = size_t{64} << 10U;

std::shared_ptr<BodyReader> ReaderFor(const std::shared_ptr<http::Exchange>& exchange,
                                      const api::Method& method) {
  return std::make_shared<BodyReader>(
      exchange,
      method.descriptor->client_streaming() ? BodyReader::Framing::kLines : BodyReader::Framing::kWhole,
      method.permission == api::Permission::kAnyone ? kLargestAnonymousRequest : api::kLargestRequest);
}

StatusOr<std::string> EncodeReply(const api::Method& method, const std::string& serialized) {
  const std::unique_ptr<api::Message> reply = api::NewMessage(method.descriptor->output_type());
  google::protobuf::util::JsonPrintOptions options;
  options.preserve_proto_field_names = !method.json.camel_case;
  options.always_print_primitive_fields = method.json.zero_values;
  std::string json;
  if (!reply->ParseFromString(serialized) ||
      !google::protobuf::util::MessageToJsonString(*reply, &json, options).ok()) {
    return Internal("the reply has no JSON form");
  }
  return method.descriptor->server_streaming() ? fmt::format("{{\"result\":{}}}\n", json) : json + "\n";
}

// A request that cannot be read is answered here, and looks to the call as if the client had gone.
class JsonWire final : public api::Wire, public std::enable_shared_from_this<JsonWire> {
 public:
  JsonWire(std::shared_ptr<http::Exchange> exchange, RouteMatch route, http::Executor workers)
      : exchange_(std::move(exchange)),
        route_(std::move(route)),
        workers_(std::move(workers)),
        body_(ReaderFor(exchange_, *route_.method)) {}

  void Read(std::function<void(std::optional<std::string>)> done) override {
    body_->Next(
        [self = shared_from_this(), done = std::move(done)](StatusOr<std::optional<std::string>> text) {
          self->workers_([self, done, text = std::move(text)] { done(self->Decode(text)); });
        });
  }

  void Write(std::string message, std::function<void(bool)> done) override {
    workers_([self = shared_from_this(), message = std::move(message), done = std::move(done)] {
      self->Send(message, done);
    });
  }

  void Finish(const Status& status, std::optional<std::string> last) override {
    {
      const std::lock_guard lock(mutex_);
      finished_ = true;
      on_cancel_ = nullptr;
    }
    if (!status.ok() || !last) return End(status);
    workers_([self = shared_from_this(), last = *std::move(last)] { self->SendLast(last); });
  }

  void OnCancel(std::function<void()> cancelled) override {
    std::unique_lock lock(mutex_);
    if (finished_) return;
    if (!gone_) return on_cancel_.swap(cancelled);
    lock.unlock();
    cancelled();
  }

 private:
  const google::protobuf::MethodDescriptor& rpc() const { return *route_.method->descriptor; }

  std::optional<std::string> Decode(const StatusOr<std::optional<std::string>>& text) {
    if (!text.ok()) return Refuse(text.status());
    const bool body_ended = !*text || !rpc().client_streaming();
    if (body_ended && rpc().server_streaming() && !std::exchange(watching_client_, true)) {
      exchange_->OnDisconnect([self = shared_from_this()] { self->Cancel(); });
    }
    if (!*text) return std::nullopt;

    RequestParts parts{.body = **text, .body_field = route_.body_field};
    if (++messages_read_ == 1) {
      parts.path_variables = route_.variables;
      parts.query = exchange_->request().query;
      parts.is_patch = exchange_->request().method == "PATCH";
    }
    const std::unique_ptr<api::Message> request = api::NewMessage(rpc().input_type());
    const Status decoded = DecodeRequest(parts, *request);
    if (decoded.ok()) return request->SerializeAsString();
    return Refuse(rpc().client_streaming() ? Annotate(decoded, fmt::format("message {}", messages_read_))
                                           : decoded);
  }

  std::nullopt_t Refuse(const Status& status) {
    End(status, absl::IsResourceExhausted(status) ? 413 : 0);
    Cancel();
    return std::nullopt;
  }

  void Cancel() {
    std::unique_lock lock(mutex_);
    gone_ = true;
    const std::function<void()> cancelled = std::exchange(on_cancel_, nullptr);
    lock.unlock();
    if (cancelled) cancelled();
  }

  // Writes one reply of a stream.
  void Send(const std::string& message, const std::function<void(bool)>& done) {
    StatusOr<std::string> line = EncodeReply(*route_.method, message);
    if (!line.ok()) Refuse(line.status());
    std::unique_lock lock(mutex_);
    if (!line.ok() || outcome_) {
      lock.unlock();
      return done(false);
    }
    writing_ = true;
    WriteLine(*std::move(line), [self = shared_from_this(), done](const Status& sent) {
      if (!sent.ok()) self->Cancel();
      done(self->AfterWrite() && sent.ok());
    });
  }

  // Carries out an End that had to wait. Returns whether the response goes on.
  bool AfterWrite() {
    const std::lock_guard lock(mutex_);
    writing_ = false;
    if (outcome_) EndStream(*outcome_);
    return !outcome_;
  }

  void SendLast(const std::string& message) {
    if (rpc().server_streaming())
      return Send(message, [self = shared_from_this()](bool) { self->End(OkStatus()); });
    StatusOr<std::string> json = EncodeReply(*route_.method, message);
    if (!json.ok()) return End(json.status());
    const std::lock_guard lock(mutex_);
    if (outcome_) return;
    outcome_ = OkStatus();
    exchange_->Respond({.headers = {{"Content-Type", "application/json"}}, .body = *std::move(json)});
  }

  // Only the first counts.
  void End(const Status& status, int http_status = 0) {
    const std::lock_guard lock(mutex_);
    if (outcome_) return;
    outcome_ = status;
    if (!stream_begun_)
      return exchange_->Respond(status.ok() ? http::Response() : http::ErrorResponse(status, http_status));
    if (!writing_) EndStream(status);
  }

  // These two need mutex_. The exchange never calls back before it returns.
  void EndStream(const Status& status) {
    if (status.ok()) return exchange_->EndResponse();
    WriteLine(fmt::format("{{\"error\":{}}}\n", http::ErrorJson(status)),
              [exchange = exchange_](const Status&) { exchange->EndResponse(); });
  }

  void WriteLine(std::string line, http::Done done) {
    const auto write = [exchange = exchange_, kept = std::make_shared<std::string>(std::move(line)),
                        done = std::move(done)](const Status& begun) {
      if (!begun.ok()) return done(begun);
      exchange->Write(*kept, [kept, done](const Status& sent) { done(sent); });
    };
    if (std::exchange(stream_begun_, true)) return write(OkStatus());
    exchange_->BeginResponse(200, {{"Content-Type", "application/x-ndjson"}}, std::nullopt, write);
  }

  const std::shared_ptr<http::Exchange> exchange_;
  const RouteMatch route_;
  const http::Executor workers_;

  // Used by the one Read that may be under way.
  const std::shared_ptr<BodyReader> body_;
  size_t messages_read_ = 0;
  bool watching_client_ = false;

  std::mutex mutex_;  // Guards everything below.
  std::function<void()> on_cancel_;
  std::optional<Status> outcome_;  // Set once the response's end is decided.
  bool gone_ = false;
  bool finished_ = false;
  bool stream_begun_ = false;
  bool writing_ = false;
};

}  // namespace

std::shared_ptr<api::Wire> MakeJsonWire(std::shared_ptr<http::Exchange> exchange, RouteMatch route,
                                        http::Executor workers) {
  return std::make_shared<JsonWire>(std::move(exchange), std::move(route), std::move(workers));
}

}  // namespace tutti::rest
