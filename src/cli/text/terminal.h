// The user's terminal: questions, raw mode, a progress line, and tidying up after Ctrl-C.
#pragma once

#include <chrono>
#include <ostream>
#include <string>
#include <string_view>

#include "base/status.h"

namespace tutti::cli {

// Changes the terminal on the standard input until destruction or a fatal signal. One at a time.
class TerminalMode {
 public:
  enum Mode { kNoEcho, kRaw };

  explicit TerminalMode(Mode mode);
  TerminalMode(const TerminalMode&) = delete;
  TerminalMode& operator=(const TerminalMode&) = delete;
  ~TerminalMode();
};

// Removes a half-written file on destruction or a fatal signal. One at a time.
class ScratchFile {
 public:
  explicit ScratchFile(std::string path);
  ScratchFile(const ScratchFile&) = delete;
  ScratchFile& operator=(const ScratchFile&) = delete;
  ~ScratchFile();

  const std::string& path() const { return path_; }

 private:
  const std::string path_;
};

// Shows the question on `screen` and reads a line from the standard input, which must be a terminal.
StatusOr<std::string> Ask(std::ostream& screen, std::string_view question);
StatusOr<std::string> AskSecret(std::ostream& screen, std::string_view question);

// One line that is rewritten in place and erased at the end.
class ProgressLine {
 public:
  // With a null `screen` it shows nothing.
  explicit ProgressLine(std::ostream* screen) : screen_(screen) {}
  ProgressLine(const ProgressLine&) = delete;
  ProgressLine& operator=(const ProgressLine&) = delete;
  ~ProgressLine();

  // A zero `total_bytes` is unknown.
  void Show(std::string_view activity, int64_t done_bytes = 0, int64_t total_bytes = 0);

 private:
  std::ostream* screen_;
  std::string activity_;
  std::chrono::steady_clock::time_point drawn_;
};

}  // namespace tutti::cli
