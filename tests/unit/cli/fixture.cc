#include "cli/fixture.h"

#include <sstream>

#include "cli/commands/commands.h"
#include "cli/frame/dispatch.h"
#include "cli/schema/messages.h"

namespace tutti::cli {
namespace {

class FakeStream final : public Stream {
 public:
  FakeStream(FakeDaemon& daemon, const Method& method, Answer answer)
      : daemon_(daemon), method_(method), answer_(std::move(answer)) {}

  bool Write(std::string message) override {
    daemon_.received[method_.name()].push_back(std::move(message));
    return true;
  }

  bool Read(std::string& message) override {
    if (next_ == answer_.replies.size()) return false;
    const MessagePtr reply = NewMessage(*method_.output_type());
    EXPECT_TRUE(pb::TextFormat::ParseFromString(answer_.replies[next_++], reply.get()));
    message = reply->SerializeAsString();
    return true;
  }

  void EndWrites() override {}
  void Cancel() override {}
  Status Finish() override { return answer_.status; }

 private:
  FakeDaemon& daemon_;
  const Method& method_;
  const Answer answer_;
  size_t next_ = 0;
};

class FakeChannel final : public Channel {
 public:
  explicit FakeChannel(FakeDaemon& daemon) : daemon_(daemon) {}

  StatusOr<std::unique_ptr<Stream>> Open(const std::string& path,
                                         std::optional<Duration> /*timeout*/) override {
    const std::string name = Split(path, '/').back();
    daemon_.calls.push_back(name);
    std::deque<Answer>& answers = daemon_.answers[name];
    if (answers.empty()) return Internal("the test has no answer for {}", name);
    std::unique_ptr<Stream> stream =
        std::make_unique<FakeStream>(daemon_, MethodNamed(name), answers.front());
    if (answers.size() > 1) answers.pop_front();
    return stream;
  }

 private:
  FakeDaemon& daemon_;
};

}  // namespace

int CliTest::Tutti(const std::vector<std::string>& words) {
  const Dialer dial = [&](const Target& target) -> StatusOr<std::unique_ptr<Channel>> {
    daemon_.dialled.push_back(target);
    if (daemon_.absences-- > 0) return Unavailable("no daemon is listening");
    return std::unique_ptr<Channel>(std::make_unique<FakeChannel>(daemon_));
  };
  std::ostringstream out;
  std::ostringstream err;
  const int status = Dispatch(AllEntries(), words,
                              {.out = out,
                               .err = err,
                               .variables = variables_,
                               .errors_go_to_terminal = shows_progress_,
                               .dial = dial});
  out_ = out.str();
  err_ = err.str();
  return status;
}

MessagePtr CliTest::Received(const std::string& method, size_t index) {
  MessagePtr message = NewMessage(*MethodNamed(method).input_type());
  message->ParseFromString(daemon_.received[method].at(index));
  return message;
}

std::string CliTest::Sent(const std::string& method, size_t index) {
  const MessagePtr message = Received(method, index);
  SetText(*message, "request_id", "");
  pb::TextFormat::Printer printer;
  printer.SetSingleLineMode(true);
  printer.SetUseUtf8StringEscaping(true);
  std::string text;
  printer.PrintToString(*message, &text);
  return ReplaceAll(Trim(text), "\"", "'");
}

std::string CliTest::SentRequestId(const std::string& method, size_t index) {
  return GetText(*Received(method, index), "request_id");
}

std::string CliTest::File(const std::string& name, std::string_view contents) {
  const Path path = folder_.path() / name;
  EXPECT_OK(MakeDirectories(path.parent_path()));
  EXPECT_OK(WriteFile(path, contents));
  return path;
}

std::string ResourceText(std::string_view name, std::string_view phase, std::string_view spec,
                         std::string_view status) {
  const bool steady = phase == "READY" || phase == "FAILED";
  return fmt::format(
      "metadata {{ name: '{0}' uid: 'uid-{0}' generation: 2 version: 7 }} spec {{ {1} }} "
      "status {{ phase: {2} observed_generation: {3} {4} }}",
      name, spec, phase, steady ? 2 : 1, status);
}

std::string EventText(std::string_view type, std::string_view kind, std::string_view resource) {
  return fmt::format("type: {} {} {{ {} }}", type, kind, resource);
}

}  // namespace tutti::cli
