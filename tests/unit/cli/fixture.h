// Runs the whole program, from the command line to the output, against a daemon that each test scripts.
#pragma once

#include <google/protobuf/text_format.h>

#include <deque>
#include <map>
#include <string>
#include <vector>

#include "base/files.h"
#include "cli/client/channel.h"
#include "cli/schema/schema.h"
#include "testing/status.h"

namespace tutti::cli {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Not;

// One call's answer: replies in protobuf's text format, and how the call ends.
struct Answer {
  Answer(const char* reply) : replies{reply} {}
  Answer(const std::string& reply) : replies{reply} {}
  Answer(Status failure) : status(std::move(failure)) {}
  explicit Answer(std::vector<std::string> all, Status end = OkStatus())
      : replies(std::move(all)), status(std::move(end)) {}

  std::vector<std::string> replies;
  Status status;
};

struct FakeDaemon {
  // By method name, in order. The last one is repeated.
  std::map<std::string, std::deque<Answer>> answers;
  // By method name, every message that arrived.
  std::map<std::string, std::vector<std::string>> received;
  std::vector<std::string> calls;
  std::vector<Target> dialled;
  // So many attempts to connect fail first.
  int absences = 0;
};

class CliTest : public ::testing::Test {
 protected:
  // Returns the exit status.
  int Tutti(const std::vector<std::string>& words);
  int TuttiLine(std::string_view line) { return Tutti(Words(line)); }

  void On(const std::string& method, std::deque<Answer> answers) {
    daemon_.answers[method] = std::move(answers);
  }

  // The message of that index that a method got, in text format on one line, without its request id.
  std::string Sent(const std::string& method, size_t index = 0);
  std::string SentRequestId(const std::string& method, size_t index);

  // Writes a file and returns its path.
  std::string File(const std::string& name, std::string_view contents);

  const TemporaryDirectory folder_ = Must(TemporaryDirectory::Make());
  std::map<std::string, std::string> variables_ = {{"HOME", folder_.path()}};
  bool shows_progress_ = false;
  FakeDaemon daemon_;
  std::string out_;
  std::string err_;

 private:
  MessagePtr Received(const std::string& method, size_t index);
};

// The text format of a resource at generation 2. `spec` and `status` are more fields for those.
std::string ResourceText(std::string_view name, std::string_view phase, std::string_view spec = "",
                         std::string_view status = "");

// A watch event that carries ResourceText in the field `kind`.
std::string EventText(std::string_view type, std::string_view kind, std::string_view resource);

inline constexpr std::string_view kPublicKey =
    "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g";

}  // namespace tutti::cli
