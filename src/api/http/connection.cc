// A connection lives as long as a step of its wire or its exchange holds it. All state here belongs to the
// event loop; the exchange's public methods only hop onto it.
#include "api/http/connection.h"

#include <utility>

#include "api/http/response_head.h"
#include "base/strings.h"

namespace tutti::http {
namespace {

// One IPv6 host can use a whole /64.
std::string ClientOf(const IpAddress& peer) { return Cidr(peer, std::min(peer.bits(), 64)).ToString(); }

class Connection : public std::enable_shared_from_this<Connection> {
 public:
  Connection(std::shared_ptr<ServerState> server, std::unique_ptr<Wire> wire, IpAddress peer)
      : server_(std::move(server)), wire_(std::move(wire)), peer_(peer) {}
  Connection(const Connection&) = delete;
  Connection& operator=(const Connection&) = delete;
  ~Connection() { server_->table.Remove(id_); }

  void Start() {
    const auto id = server_->table.Admit(ClientOf(peer_), [weak = weak_from_this()] {
      if (const auto self = weak.lock()) self->wire_->Close();
    });
    if (!id) return;
    id_ = *id;
    wire_->Handshake([self = shared_from_this()](const Status& status) {
      if (status.ok()) self->ReadRequest();
    });
  }

  void ReadRequest();

  void Write(std::string_view bytes, Done done) {
    SetWaiting(true);
    wire_->Write(bytes, [self = shared_from_this(), done = std::move(done)](const Status& status) {
      self->SetWaiting(false);
      done(status);
    });
  }

  void WriteCopy(std::string bytes, Done done) {
    const auto kept = std::make_shared<std::string>(std::move(bytes));
    Write(*kept, [kept, done = std::move(done)](const Status& status) { done(status); });
  }

  void HangUp() {
    SetWaiting(true);
    wire_->Linger([self = shared_from_this()](const Status&) { self->wire_->Close(); });
  }

  void SetWaiting(bool waiting) { server_->table.SetWaiting(id_, waiting); }
  Wire& wire() { return *wire_; }
  EventLoop& loop() { return server_->loop; }

 private:
  const std::shared_ptr<ServerState> server_;
  const std::unique_ptr<Wire> wire_;
  const IpAddress peer_;
  ConnectionTable::Id id_ = 0;
};

class WireExchange final : public Exchange, public std::enable_shared_from_this<WireExchange> {
 public:
  WireExchange(std::shared_ptr<Connection> connection, RequestHead head)
      : connection_(std::move(connection)),
        head_(std::move(head)),
        owes_continue_(ToLower(request().Header("expect")) == "100-continue") {}

  const Request& request() const override { return head_.request; }

  void Read(std::span<char> buffer, ReadMode mode, ReadDone done) override {
    OnLoop([=, this, done = std::move(done)]() mutable { ReadNow(buffer, mode, std::move(done)); });
  }

  void OnDisconnect(std::function<void()> gone) override {
    OnLoop([this, gone = std::move(gone)] {
      if (ended_) return;
      head_.keep_alive = false;
      connection_->wire().AwaitHangup([self = shared_from_this(), gone](const Status&) {
        if (!self->ended_) gone();
      });
    });
  }

  void Respond(Response response) override {
    OnLoop([this, response = std::move(response)]() mutable {
      std::string bytes = FormatHead(response.status, std::move(response.headers), response.body.size());
      if (request().method != "HEAD") bytes += response.body;
      WriteLast(std::move(bytes));
    });
  }

  void BeginResponse(int status, Fields headers, std::optional<uint64_t> length, Done done) override {
    OnLoop([=, this, headers = std::move(headers), done = std::move(done)]() mutable {
      connection_->WriteCopy(FormatHead(status, std::move(headers), length), std::move(done));
    });
  }

  void Write(std::string_view piece, Done done) override {
    OnLoop([this, piece, done = std::move(done)]() mutable {
      // An empty chunk would end the response.
      if (!chunked_ || piece.empty()) return connection_->Write(piece, std::move(done));
      connection_->WriteCopy(fmt::format("{:x}\r\n{}\r\n", piece.size(), piece), std::move(done));
    });
  }

  void EndResponse() override {
    OnLoop([this] { WriteLast(chunked_ ? "0\r\n\r\n" : ""); });
  }

  void Bridge(Fd socket) override {
    OnLoop([this, socket = std::make_shared<Fd>(std::move(socket))] {
      connection_->wire().Bridge(request(), std::move(*socket),
                                 [connection = connection_](const Status&) { connection->wire().Close(); });
    });
  }

  void Abort() override {
    OnLoop([this] { connection_->wire().Close(); });
  }

 private:
  void OnLoop(std::function<void()> step) {
    connection_->loop().Post([self = shared_from_this(), step = std::move(step)] { step(); });
  }

  void ReadNow(std::span<char> buffer, ReadMode mode, ReadDone done) {
    if (ended_) return done(Cancelled("the response has ended"));
    const auto self = shared_from_this();
    if (std::exchange(owes_continue_, false)) {
      // If this write fails, so does the read that follows.
      return connection_->Write("HTTP/1.1 100 Continue\r\n\r\n",
                                [=](const Status&) { self->ReadNow(buffer, mode, done); });
    }
    connection_->SetWaiting(true);
    connection_->wire().ReadBody(buffer, mode, [self, done = std::move(done)](StatusOr<size_t> got) {
      if (!self->ended_) self->connection_->SetWaiting(false);
      done(std::move(got));
    });
  }

  std::string FormatHead(int status, Fields headers, std::optional<uint64_t> length) {
    owes_continue_ = false;
    chunked_ = !length && head_.takes_chunks;
    // What is left of an unread body would be taken for the next request.
    if (!connection_->wire().body_ended() || !head_.takes_chunks) head_.keep_alive = false;
    if (length) headers.emplace_back("Content-Length", std::to_string(*length));
    if (chunked_) headers.emplace_back("Transfer-Encoding", "chunked");
    if (!head_.keep_alive) headers.emplace_back("Connection", "close");
    return FormatResponseHead(status, headers);
  }

  void WriteLast(std::string bytes) {
    ended_ = true;
    connection_->WriteCopy(std::move(bytes),
                           [connection = connection_, again = head_.keep_alive](const Status& sent) {
                             if (!sent.ok()) return connection->wire().Close();
                             again ? connection->ReadRequest() : connection->HangUp();
                           });
  }

  const std::shared_ptr<Connection> connection_;
  RequestHead head_;
  bool owes_continue_;
  bool chunked_ = false;
  bool ended_ = false;
};

void Connection::ReadRequest() {
  SetWaiting(true);
  wire_->ReadHead([self = shared_from_this()](StatusOr<RequestHead> head) {
    if (absl::IsInvalidArgument(head.status())) {
      return std::make_shared<WireExchange>(self, RequestHead{})->Respond(ErrorResponse(head.status()));
    }
    if (!head.ok() || !self->server_->dispatch) return;
    self->SetWaiting(false);
    head->request.peer = self->peer_.ToString();
    self->server_->dispatch(std::make_shared<WireExchange>(self, *std::move(head)));
  });
}

}  // namespace

void ServeConnection(std::shared_ptr<ServerState> server, std::unique_ptr<Wire> wire, IpAddress peer) {
  std::make_shared<Connection>(std::move(server), std::move(wire), peer)->Start();
}

}  // namespace tutti::http
