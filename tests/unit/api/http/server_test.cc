// The real server over loopback.
#include "api/http/server.h"

#include <fcntl.h>
#include <unistd.h>

#include <future>

#include "api/http/tls_client.h"
#include "base/crypto.h"
#include "drivers/tls/identity.h"
#include "testing/status.h"

namespace tutti::http {
namespace {

using testing::AllOf;
using testing::EndsWith;
using testing::HasSubstr;
using testing::StartsWith;

// Reports what it was given when it is destroyed.
class RecordingSink final : public BodySink {
 public:
  explicit RecordingSink(std::promise<std::string>& report) : report_(report) {}
  ~RecordingSink() override { report_.set_value(finished_ ? received_ : "(cut)"); }

  Status Write(std::string_view piece) override {
    if (piece.starts_with("full")) return ResourceExhausted("the disk is full");
    received_ += piece;
    return OkStatus();
  }

  Response Finish() override {
    finished_ = true;
    return {.status = 201, .headers = {}, .body = "stored"};
  }

 private:
  std::promise<std::string>& report_;
  std::string received_;
  bool finished_ = false;
};

class ServerTest : public testing::Test {
 protected:
  ServerTest() {
    routes_.Add("PUT", "/upload",
                [this](const Request&) { return Upload{std::make_unique<RecordingSink>(upload_)}; });
    routes_.Add("PUT", "/upload/refused", [](const Request&) { return PermissionDenied("no"); });
    routes_.Add("GET", "/download", [this](const Request&) {
      return Download{{{"ETag", "\"1\""}}, Must(FileSource(Must(MakeMemoryFile(payload_))))};
    });
    routes_.Add("GET", "/socket", [this](const Request&) { return WebSocketBridge{std::move(bridged_)}; });
    routes_.Add("GET", "/static/", StaticFiles("/static/", folder_.path() / "www"));
  }

  StatusOr<std::unique_ptr<Server>> TryStart() {
    const tls::IdentityFiles files = Certify("first.example");
    options_.certificate = files.certificate;
    options_.key = files.key;
    return Server::Start(loop_, options_, routes_, [](const std::shared_ptr<Exchange>& exchange) {
      exchange->Respond({.status = 200, .headers = {}, .body = "hello " + exchange->request().peer});
    });
  }

  TlsClient Connect() {
    if (!server_) server_ = Must(TryStart());
    return TlsClient(server_->port());
  }

  std::string Get(const std::string& path, const std::string& headers = "") {
    TlsClient client = Connect();
    client.Send("GET " + path + " HTTP/1.1\r\n" + headers + "\r\n");
    return client.ReceiveResponse();
  }

  tls::IdentityFiles Certify(const std::string& name) {
    return Must(tls::EnsureGeneratedIdentity(folder_.path(), {name}, SystemClock().Now()));
  }

  TemporaryDirectory folder_ = Must(TemporaryDirectory::Make());
  const std::string payload_ = "0123456789" + RandomBytes(size_t{3} << 20U);
  std::promise<std::string> upload_;
  Fd bridged_;
  EventLoop loop_;
  Routes routes_;
  ServerOptions options_{.listen = {"127.0.0.1", 0}, .certificate = {}, .key = {}};
  std::unique_ptr<Server> server_;
};

TEST_F(ServerTest, AnswersPipelinedRequestsInOrder) {
  TlsClient client = Connect();
  client.Send("HEAD /download HTTP/1.1\r\n\r\nGET /download HTTP/1.1\r\n\r\nGET / HTTP/1.0\r\n\r\n");
  EXPECT_THAT(client.ReceiveHead(), HasSubstr(fmt::format("Content-Length: {}\r\n", payload_.size())));
  EXPECT_TRUE(client.ReceiveResponse().ends_with("\r\n\r\n" + payload_));
  EXPECT_THAT(client.ReceiveToEnd(), EndsWith("hello 127.0.0.1"));
}

TEST_F(ServerTest, ServesRanges) {
  EXPECT_THAT(Get("/download", "Range: bytes=2-4\r\nIf-Range: \"1\"\r\n"),
              AllOf(StartsWith("HTTP/1.1 206"), HasSubstr("Content-Range: bytes 2-4/"), EndsWith("\r\n234")));
  EXPECT_TRUE(Get("/download", "Range: bytes=2-4\r\nIf-Range: \"0\"\r\n").ends_with(payload_));
  EXPECT_THAT(Get("/download", "Range: bytes=99999999-\r\n"), StartsWith("HTTP/1.1 416"));
}

TEST_F(ServerTest, AsksForTheBodyOnlyOnceItIsAccepted) {
  const std::string rest =
      fmt::format(" HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: {}\r\n\r\n", payload_.size());
  TlsClient refused = Connect();
  refused.Send("PUT /upload/refused" + rest);
  EXPECT_THAT(refused.ReceiveToEnd(), StartsWith("HTTP/1.1 403"));

  TlsClient client = Connect();
  client.Send("PUT /upload" + rest);
  ASSERT_THAT(client.ReceiveHead(), StartsWith("HTTP/1.1 100"));
  client.Send(payload_);
  EXPECT_THAT(client.ReceiveResponse(), StartsWith("HTTP/1.1 201"));
  EXPECT_TRUE(upload_.get_future().get() == payload_);
}

TEST_F(ServerTest, TakesChunkedUploads) {
  TlsClient client = Connect();
  client.Send(fmt::format(
      "PUT /upload HTTP/1.1\r\nTransfer-Encoding: chunked\r\n\r\n2\r\nab\r\n{:x}\r\n{}\r\n0\r\n\r\n",
      payload_.size(), payload_));
  EXPECT_THAT(client.ReceiveResponse(), StartsWith("HTTP/1.1 201"));
  EXPECT_TRUE(upload_.get_future().get() == "ab" + payload_);
}

TEST_F(ServerTest, ASinksErrorReachesAClientThatIsStillSending) {
  TlsClient client = Connect();
  client.Send("PUT /upload HTTP/1.1\r\nContent-Length: 99999999\r\n\r\nfull" + payload_);
  EXPECT_THAT(client.ReceiveResponse(), AllOf(StartsWith("HTTP/1.1 429"), HasSubstr("the disk is full")));
}

TEST_F(ServerTest, ACutUploadIsNeverFinished) {
  {
    TlsClient client = Connect();
    client.Send("PUT /upload HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: 10\r\n\r\n");
    ASSERT_THAT(client.ReceiveHead(), StartsWith("HTTP/1.1 100"));
    client.Send("12345");
  }
  EXPECT_EQ(upload_.get_future().get(), "(cut)");
}

TEST_F(ServerTest, StalledClientsTimeOut) {
  options_.timeout = 2s;
  TlsClient idle = Connect();
  TlsClient in_head = Connect();
  in_head.Send("GET / HTTP/1.1\r\nHost:");
  TlsClient in_body = Connect();
  in_body.Send("PUT /upload HTTP/1.1\r\nContent-Length: 10\r\n\r\n12345");
  const Fd before_handshake = ConnectToPort(server_->port());

  for (TlsClient* client : {&idle, &in_head, &in_body}) EXPECT_EQ(client->ReceiveToEnd(), "");
  EXPECT_EQ(Must(ReadAll(before_handshake.get(), 100)), "");
  EXPECT_EQ(upload_.get_future().get(), "(cut)");
}

TEST_F(ServerTest, IdleConnectionsCannotShutOthersOut) {
  options_.max_connections = 4;
  options_.timeout = 1h;
  TlsClient oldest = Connect();
  std::vector<Fd> flood(20);
  for (Fd& connection : flood) connection = ConnectToPort(server_->port());
  EXPECT_THAT(Get("/"), StartsWith("HTTP/1.1 200"));
  EXPECT_EQ(oldest.ReceiveToEnd(), "");
}

TEST_F(ServerTest, ExplainsMalformedRequests) {
  EXPECT_THAT(Get("/", "X: " + std::string(20000, 'x') + "\r\n"), HasSubstr("limit of 16384 bytes"));
  EXPECT_THAT(Get("/", "Content-Length: x\r\n"), AllOf(StartsWith("HTTP/1.1 400"), HasSubstr("malformed")));
  const Fd plain = ConnectToPort(server_->port());
  ASSERT_OK(WriteAll(plain.get(), "GET / HTTP/1.1\r\n\r\n"));
  EXPECT_THAT(Must(ReadAll(plain.get(), 1000)), HasSubstr("use https://"));
}

TEST_F(ServerTest, StaticFilesStayInTheirFolder) {
  ASSERT_OK(MakeDirectories(folder_.path() / "www"));
  ASSERT_OK(WriteFile(folder_.path() / "www/app.js", "run()"));
  EXPECT_THAT(Get("/static/app.js"), AllOf(HasSubstr("text/javascript"), EndsWith("run()")));
  for (const char* path :
       {"/static/../server.key", "/static/%2e%2e%2fserver.key", "/static/", "/static/no"}) {
    EXPECT_THAT(Get(path), StartsWith("HTTP/1.1 404")) << path;
  }
}

TEST_F(ServerTest, BridgesAWebSocket) {
  std::array<int, 2> ends{};
  ASSERT_EQ(socketpair(AF_UNIX, SOCK_STREAM, 0, ends.data()), 0);
  bridged_ = Fd(ends[0]);
  Fd local(ends[1]);
  TlsClient client = Connect();
  client.Send(
      "GET /socket HTTP/1.1\r\nHost: x\r\nUpgrade: websocket\r\nConnection: Upgrade\r\n"
      "Sec-WebSocket-Key: AAAAAAAAAAAAAAAAAAAAAA==\r\nSec-WebSocket-Version: 13\r\n"
      "Sec-WebSocket-Protocol: binary\r\n\r\n");
  ASSERT_THAT(client.ReceiveHead(), AllOf(StartsWith("HTTP/1.1 101"), HasSubstr("Protocol: binary")));

  // A final binary frame of two bytes, under a mask of zeros.
  client.Send(std::string_view("\x82\x82\0\0\0\0hi", 8));
  std::string received(2, '\0');
  ASSERT_EQ(recv(local.get(), received.data(), received.size(), MSG_WAITALL), 2);
  EXPECT_EQ(received, "hi");

  ASSERT_OK(WriteAll(local.get(), "ho"));
  local.Close();
  EXPECT_EQ(client.Receive(5), "\x82\x02ho\x88");  // The message, and the start of a close frame.
}

TEST_F(ServerTest, PicksUpARenewedCertificate) {
  EXPECT_TRUE(Connect().CertificateNames("first.example"));
  Certify("second.example");
  EXPECT_TRUE(Connect().CertificateNames("second.example"));
}

TEST_F(ServerTest, APortInUseIsAnError) {
  server_ = Must(TryStart());
  options_.listen.port = server_->port();
  EXPECT_THAT(MessageOf(TryStart().status()), HasSubstr("Address already in use"));
}

}  // namespace
}  // namespace tutti::http
