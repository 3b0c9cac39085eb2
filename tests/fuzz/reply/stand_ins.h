// Servers and programs that say what a fuzzer's input tells them, so that the real clients can be run on it.
#pragma once

#include <deque>
#include <functional>
#include <optional>
#include <thread>

#include "drivers/tls/connection.h"
#include "parsers/parsers.h"

namespace tutti::fuzz {

// Serves the connections to a listener one after another, for as long as it lives. It hangs up once its
// answers, one on each line of the script, have run out. Its clients must end before it does.
class StandIn {
 public:
  using Answers = std::deque<std::string>;
  using Protocol = void (*)(Fd socket, Answers& answers);

  StandIn(const Fd& listener, Protocol protocol, const std::string& script);
  ~StandIn() { stop_.write.Close(); }

 private:
  Pipe stop_ = Must(MakePipe());
  std::jthread thread_;
};

// A free port of 127.0.0.1.
struct Loopback {
  IpAddress address = Must(IpAddress::Parse("127.0.0.1"));
  uint16_t port = 0;
  Fd listener = Must(tls::ListenTcp(address, port));
};
const Loopback& TheLoopback();

// For 127.0.0.1 and "kubernetes". Its authority is ca.crt in the scratch folder.
const tls::IdentityFiles& TheIdentity();

// An answer is the result of a command. One that starts with "!" is sent as it is, with the command's id in
// place of ID, and is followed by the next.
void SpeakQmp(Fd socket, StandIn::Answers& answers);
// An answer is a body. With "?" in front its status is 404, and with "!" 400.
void SpeakHttp(Fd socket, StandIn::Answers& answers);
// An answer is all that is sent on a TLS connection, with "|" for a line end.
void SpeakTls(Fd socket, StandIn::Answers& answers);

// Makes `name` a program that prints each part of the script, between bars, on one of its runs. A part that
// starts with "!" is an error. From then on the path has no other programs, so that no real one is run.
void StandInForProgram(const std::string& name, const std::string& script);

}  // namespace tutti::fuzz
