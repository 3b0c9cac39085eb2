#include "reply/stand_ins.h"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "base/units.h"

namespace tutti::fuzz {
namespace {

std::string TakeAnswer(StandIn::Answers& answers) {
  std::string answer = std::move(answers.front());
  answers.pop_front();
  return answer;
}

// Nothing if the client hangs up first.
std::optional<std::string> ReadUntil(const Fd& socket, std::string_view end) {
  std::string text;
  std::array<char, 4096> buffer;
  while (text.find(end) == std::string::npos) {
    const ssize_t count = TEMP_FAILURE_RETRY(read(socket.get(), buffer.data(), buffer.size()));
    if (count <= 0) return std::nullopt;
    text.append(buffer.data(), count);
  }
  return text;
}

// Closing with a request unread would reset the connection, and the answer could be lost.
void HangUp(int socket) {
  shutdown(socket, SHUT_WR);
  ReadAll(socket, kMiB).IgnoreError();
}

}  // namespace

StandIn::StandIn(const Fd& listener, Protocol protocol, const std::string& script) {
  const std::vector<std::string> lines = Split(script, '\n');
  thread_ =
      std::jthread([&listener, protocol, this, answers = Answers(lines.begin(), lines.end())]() mutable {
        std::array<pollfd, 2> waits = {{{listener.get(), POLLIN}, {stop_.read.get(), POLLIN}}};
        while (TEMP_FAILURE_RETRY(poll(waits.data(), waits.size(), -1)) > 0 && waits[0].revents != 0)
          protocol(Fd(accept4(listener.get(), nullptr, nullptr, SOCK_CLOEXEC)), answers);
      });
}

const Loopback& TheLoopback() {
  static const Loopback kLoopback;
  return kLoopback;
}

const tls::IdentityFiles& TheIdentity() {
  static const tls::IdentityFiles kIdentity =
      Must(tls::EnsureGeneratedIdentity(Scratch(), {"127.0.0.1", "kubernetes"}, SystemClock().Now()));
  return kIdentity;
}

void SpeakQmp(Fd socket, StandIn::Answers& answers) {
  while (const std::optional<std::string> command = ReadUntil(socket, "\n")) {
    const std::string id = nlohmann::json::parse(*command)["id"].dump();
    std::string reply;
    while (!answers.empty() && answers.front().starts_with('!'))
      reply += ReplaceAll(TakeAnswer(answers).substr(1), "ID", id) + "\n";
    if (answers.empty()) return;
    reply += fmt::format("{{\"return\": {}, \"id\": {}}}\n", TakeAnswer(answers), id);
    // The client passes over a line that it cannot read, and would then wait.
    reply += fmt::format("{{\"error\": {{}}, \"id\": {}}}\n", id);
    WriteAll(socket.get(), reply).IgnoreError();
  }
}

void SpeakHttp(Fd socket, StandIn::Answers& answers) {
  if (!ReadUntil(socket, "\r\n\r\n") || answers.empty()) return;
  const std::string answer = TakeAnswer(answers);
  const int status = answer.starts_with('?') ? 404 : answer.starts_with('!') ? 400 : 200;
  const std::string reply =
      fmt::format("HTTP/1.0 {} A\r\n\r\n{}", status, answer.substr(status == 200 ? 0 : 1));
  WriteAll(socket.get(), reply).IgnoreError();
  HangUp(socket.get());
}

void SpeakTls(Fd socket, StandIn::Answers& answers) {
  static const tls::Context kContext = Must(tls::MakeContext("", &TheIdentity()));
  const StatusOr<tls::Connection> connection = tls::Connection::Accept(kContext, std::move(socket), 10s);
  if (!connection.ok() || answers.empty()) return;
  const std::string answer = ReplaceAll(TakeAnswer(answers), "|", "\n");
  SSL_write(connection->session(), answer.data(), static_cast<int>(answer.size()));
  HangUp(connection->socket());
}

void StandInForProgram(const std::string& name, const std::string& script) {
  constexpr size_t kMostRuns = 4;
  std::vector<std::string> parts = Split(script, '|');
  parts.resize(kMostRuns);
  for (size_t run = 0; run < kMostRuns; ++run) {
    const bool fails = parts[run].starts_with('!');
    ScratchFile(fmt::format("programs/output{}", run), fails ? "" : parts[run]);
    ScratchFile(fmt::format("programs/errors{}", run), fails ? parts[run].substr(1) : "");
  }
  const Path folder = ScratchFile("programs/runs", "0\n").parent_path();
  const Path program = ScratchFile("programs/" + name, fmt::format(R"(#!/bin/sh
cd '{}' && read -r run < runs && echo $((run + 1)) > runs
[ ! -s "errors$run" ] || {{ /bin/cat "errors$run" >&2; exit 1; }}
exec /bin/cat "output$run"
)",
                                                                   folder.native()));
  std::filesystem::permissions(program, std::filesystem::perms::owner_all);
  setenv("PATH", folder.c_str(), 1);
}

}  // namespace tutti::fuzz
