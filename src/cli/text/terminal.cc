#include "cli/text/terminal.h"

#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

#include <atomic>
#include <csignal>

#include "base/strings.h"
#include "base/units.h"

namespace tutti::cli {
namespace {

constexpr std::string_view kEraseLine = "\r\x1b[K";

// What a fatal signal must undo. A signal handler can reach nothing but globals.
struct Undo {
  termios terminal{};
  std::atomic<bool> terminal_changed = false;
  std::atomic<const char*> file = nullptr;
} pending_undo;

void RestoreTerminal() {
  if (pending_undo.terminal_changed.exchange(false)) tcsetattr(STDIN_FILENO, TCSANOW, &pending_undo.terminal);
}

void RemoveScratchFile() {
  if (const char* file = pending_undo.file.exchange(nullptr)) unlink(file);
}

void UndoOnFatalSignals() {
  struct sigaction action {};
  action.sa_flags = SA_RESETHAND;
  action.sa_handler = [](int signal) {
    RestoreTerminal();
    RemoveScratchFile();
    kill(getpid(), signal);
  };
  for (const int signal : {SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGPIPE}) {
    struct sigaction before {};
    // What nohup made us ignore stays ignored.
    if (sigaction(signal, nullptr, &before) == 0 && before.sa_handler != SIG_IGN) {
      sigaction(signal, &action, nullptr);
    }
  }
}

size_t ScreenWidth() {
  winsize size{};
  return ioctl(STDERR_FILENO, TIOCGWINSZ, &size) == 0 && size.ws_col > 20 ? size.ws_col : 80;
}

}  // namespace

TerminalMode::TerminalMode(Mode mode) {
  if (tcgetattr(STDIN_FILENO, &pending_undo.terminal) != 0) return;
  termios changed = pending_undo.terminal;
  changed.c_lflag &= ~static_cast<tcflag_t>(ECHO);
  if (mode == kRaw) cfmakeraw(&changed);
  pending_undo.terminal_changed = true;
  UndoOnFatalSignals();
  tcsetattr(STDIN_FILENO, TCSANOW, &changed);
}

TerminalMode::~TerminalMode() { RestoreTerminal(); }

ScratchFile::ScratchFile(std::string path) : path_(std::move(path)) {
  pending_undo.file = path_.c_str();
  UndoOnFatalSignals();
}

ScratchFile::~ScratchFile() { RemoveScratchFile(); }

StatusOr<std::string> Ask(std::ostream& screen, std::string_view question) {
  screen << question << std::flush;
  std::string answer;
  for (char key = 0; read(STDIN_FILENO, &key, 1) == 1; answer += key) {
    if (key == '\n') return answer;
  }
  return Cancelled("no answer was given");
}

StatusOr<std::string> AskSecret(std::ostream& screen, std::string_view question) {
  const TerminalMode hidden(TerminalMode::kNoEcho);
  StatusOr<std::string> answer = Ask(screen, question);
  screen << '\n';
  return answer;
}

ProgressLine::~ProgressLine() {
  if (!activity_.empty()) *screen_ << kEraseLine << std::flush;
}

void ProgressLine::Show(std::string_view activity, int64_t done_bytes, int64_t total_bytes) {
  const auto now = std::chrono::steady_clock::now();
  if (screen_ == nullptr || (activity == activity_ && now - drawn_ < 100ms)) return;
  activity_ = activity;
  drawn_ = now;
  std::string amount;
  if (total_bytes > 0) {
    const double percent = 100.0 * static_cast<double>(done_bytes) / static_cast<double>(total_bytes);
    amount = fmt::format(" {:.0f}% of {}", percent, FormatSize(total_bytes));
  } else if (done_bytes > 0) {
    amount = " " + FormatSize(done_bytes);
  }
  // A line that wraps could not be rewritten.
  const size_t room = std::max<size_t>(ScreenWidth(), amount.size() + 20) - amount.size() - 4;
  *screen_ << kEraseLine << Abbreviate(activity, room) << amount << std::flush;
}

}  // namespace tutti::cli
