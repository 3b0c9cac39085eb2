// `vm console`, `vm logs`, `vm tunnel` and `server tunnel`: a guest's bytes on the standard input and output.
#include <poll.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <thread>

#include "base/units.h"
#include "cli/commands/commands.h"
#include "cli/frame/field_flags.h"
#include "cli/frame/session.h"
#include "tutti/v1/compute.pb.h"
#include "tutti/v1/server.pb.h"

namespace tutti::cli {
namespace {

constexpr char kLeaveKey = '\x1d';  // Ctrl-]
constexpr Duration kRedialPause = 50ms;

// Joins a connected stream to the standard input and output, until the guest's side ends.
template <class Request>
class Relay {
 public:
  Relay(Stream& stream, bool has_leave_key) : stream_(stream), has_leave_key_(has_leave_key) {}

  Status Run(Printer& printer) {
    ASSIGN_OR_RETURN(Pipe ended, MakePipe());
    std::thread sender([&] { SendInput(ended.read.get()); });
    Status written;
    v1::VmData message;
    for (std::string bytes; written.ok() && stream_.Read(bytes) && message.ParseFromString(bytes);) {
      written = printer.Text(message.data());
    }
    if (!written.ok()) stream_.Cancel();
    ended.write.Close();
    sender.join();
    RETURN_IF_ERROR(written);
    const Status status = stream_.Finish();
    return left_ ? OkStatus() : status;
  }

 private:
  void SendInput(int ended_fd) {
    std::array<pollfd, 2> waits = {{{STDIN_FILENO, POLLIN}, {ended_fd, POLLIN}}};
    std::string buffer(64 * kKiB, '\0');
    Request request;
    while (true) {
      if (poll(waits.data(), waits.size(), -1) < 0) continue;
      if (waits[1].revents != 0) return;
      const ssize_t count = read(STDIN_FILENO, buffer.data(), buffer.size());
      if (count < 0 && (errno == EINTR || errno == EAGAIN)) continue;
      if (count <= 0) return stream_.EndWrites();
      const std::string_view input(buffer.data(), count);
      const size_t leave_at = has_leave_key_ ? input.find(kLeaveKey) : std::string_view::npos;
      request.set_data(std::string(input.substr(0, leave_at)));
      if (!stream_.Write(request.SerializeAsString())) return;
      left_ = leave_at != std::string_view::npos;
      if (left_) return stream_.Cancel();
    }
  }

  Stream& stream_;
  const bool has_leave_key_;
  std::atomic<bool> left_ = false;
};

// Opens a console or a tunnel, and waits for the empty message that says it is connected.
StatusOr<std::unique_ptr<Stream>> ConnectToGuest(Client& client, std::string_view method,
                                                 const pb::Message& first) {
  ASSIGN_OR_RETURN(std::unique_ptr<Stream> stream, client.Open(MethodNamed(method), first));
  if (std::string greeting; stream->Read(greeting)) return stream;
  RETURN_IF_ERROR(stream->Finish());
  return Unavailable("the guest closed the connection");
}

Status RunConsole(Session& session, const Arguments& arguments) {
  const auto request = session.Naming<v1::ConsoleVmRequest>(arguments.Operand(0));
  ASSIGN_OR_RETURN(const std::unique_ptr<Stream> stream,
                   ConnectToGuest(session.client(), "ConsoleVm", request));
  Relay<v1::ConsoleVmRequest> relay(*stream, /*has_leave_key=*/true);
  if (isatty(STDIN_FILENO) != 1) return relay.Run(session.printer());
  session.Note(
      fmt::format("Connected to {}. Press Enter for a prompt, and Ctrl-] to leave.", request.name()));
  const TerminalMode raw(TerminalMode::kRaw);
  Status status = relay.Run(session.printer());
  session.screen() << "\r\n";
  return status;
}

// How the tunnels of two nouns differ.
struct TunnelWords {
  std::string_view noun;
  std::string_view method;
  std::string_view verb_that_explains;
};

template <class Request>
StatusOr<std::unique_ptr<Stream>> DialPatiently(Session& session, const TunnelWords& words,
                                                const Request& request, Duration patience) {
  const auto start = std::chrono::steady_clock::now();
  ProgressLine progress = session.Progress();
  while (true) {
    StatusOr<std::unique_ptr<Stream>> stream = ConnectToGuest(session.client(), words.method, request);
    const StatusCode code = stream.status().code();
    if (code != StatusCode::kUnavailable && code != StatusCode::kDeadlineExceeded) return stream;
    const Duration waited = std::chrono::steady_clock::now() - start;
    if (waited >= patience) {
      return Unavailable("{}; `tutti {} {} {}` shows what the guest is doing", MessageOf(stream.status()),
                         words.noun, words.verb_that_explains, request.name());
    }
    if (waited > 1s)
      progress.Show(fmt::format("{} {}: waiting for port {}", words.noun, request.name(), request.port()));
    std::this_thread::sleep_for(waited < 10s ? kRedialPause : 5 * kRedialPause);
  }
}

template <class Request>
Status RunTunnel(Session& session, const Arguments& arguments, const TunnelWords& words, Request request) {
  const int64_t port = ParseInt(arguments.Operand(1)).value_or(0);
  if (port < 1 || port > UINT16_MAX) return InvalidArgument("the port must be a number from 1 to 65535");
  ASSIGN_OR_RETURN(const Duration patience,
                   Annotate(ParseDuration(arguments.Value("timeout", "0")), "--timeout"));
  request.set_port(static_cast<int32_t>(port));
  ASSIGN_OR_RETURN(const std::unique_ptr<Stream> stream, DialPatiently(session, words, request, patience));
  return Relay<Request>(*stream, /*has_leave_key=*/false).Run(session.printer());
}

Status RunVmTunnel(Session& session, const Arguments& arguments) {
  return RunTunnel(session, arguments, {"vm", "TunnelVm", "logs"},
                   session.Naming<v1::TunnelVmRequest>(arguments.Operand(0)));
}

Status RunServerTunnel(Session& session, const Arguments& arguments) {
  auto request = session.Naming<v1::TunnelServerRequest>(arguments.Operand(0));
  request.set_node(arguments.Value("node"));
  return RunTunnel(session, arguments, {"server", "TunnelServer", "get"}, std::move(request));
}

}  // namespace

Command VmConsoleCommand() {
  return {.summary = CommentOf(MethodNamed("ConsoleVm")) + " Ctrl-] leaves it.",
          .operands = {"NAME"},
          .run = RunConsole};
}

Command VmTunnelCommand() {
  return {
      .summary =
          "Joins a TCP port of a virtual machine to the standard input and output. It needs no route "
          "to the guest.",
      .operands = {"NAME", "PORT"},
      .flags = {{"timeout", "DURATION", "Keep trying for this long while the port is closed."}},
      .examples =
          {"scp -o ProxyCommand='tutti vm tunnel %h %p' -i ~/.config/tutti/ssh/id_ed25519 file root@web:"},
      .run = RunVmTunnel};
}

Command ServerTunnelCommand() {
  Command command = VmTunnelCommand();
  command.summary = "Joins a TCP port of a server's node to the standard input and output.";
  command.flags.push_back({"node", "NAME", "The node. Default: the leader."});
  command.examples = {"scp -o ProxyCommand='tutti server tunnel %h %p' file root@big:"};
  command.run = RunServerTunnel;
  return command;
}

Command VmLogsCommand() {
  const Method& method = MethodNamed("ReadVmLog");
  const FieldFlags flags = FieldFlags::ForRequest(*method.input_type());
  Command command{.summary = CommentOf(method), .operands = {"NAME"}};
  flags.AddTo(command);
  for (Flag& flag : command.flags) {
    if (flag.name == "follow") flag.letter = 'f';
  }
  command.run = [flags, &method](Session& session, const Arguments& arguments) -> Status {
    auto request = session.Naming<v1::ReadVmLogRequest>(arguments.Operand(0));
    RETURN_IF_ERROR(flags.Fill(arguments, request));
    v1::VmData message;
    return session.client().Receive(method, request, message, [&]() -> StatusOr<bool> {
      RETURN_IF_ERROR(session.printer().Text(message.data()));
      return true;
    });
  };
  return command;
}

}  // namespace tutti::cli
