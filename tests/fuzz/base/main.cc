// The parsers of src/base.
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>

#include "base/address.h"
#include "base/bmc_address.h"
#include "base/calendar.h"
#include "base/process.h"
#include "base/process_usage.h"
#include "base/ssh_key.h"
#include "base/stamp.h"
#include "base/units.h"
#include "parsers/parsers.h"

namespace tutti::fuzz {
namespace {

using namespace std::string_literals;

bool CheckSize(const std::string& input) {
  const StatusOr<int64_t> size = ParseSize(input);
  if (!Accepted(size)) return false;
  Require(*size >= 0, "no size is negative");
  // The largest sizes are rounded up to one that is refused.
  if (*size > 8000 * 1024 * kTiB) return true;
  Require(Must(ParseSize(std::to_string(*size))) == *size, "a bare number is bytes");
  Require(std::abs(Must(ParseSize(FormatSize(*size))) - *size) <= *size / 19, "a size is shown to a tenth");
  return true;
}

bool CheckDuration(const std::string& input) {
  const StatusOr<Duration> duration = ParseDuration(input);
  if (!Accepted(duration)) return false;
  const Duration shown = Must(ParseDuration(FormatDuration(*duration)));
  Require(shown <= *duration && shown >= *duration / 2, "a duration is shown in its largest units");
  return true;
}

bool CheckRange(const std::string& input) {
  const StatusOr<Cidr> range = Cidr::ParseRangeOrAddress(input);
  if (!Accepted(range)) return false;
  Require(Must(Cidr::Parse(range->ToString())) == *range, "a range is read as it was written");
  Require(range->Contains(range->first()) && range->Contains(range->last()), "a range holds its ends");
  Require(range->prefix() == 0 || !range->Contains(range->last().Plus(1)), "a range stops at its end");
  return true;
}

bool CheckDay(const std::string& input) {
  const StatusOr<Day> day = input.size() == 6 ? ParseShortDay(input) : ParseDay(input);
  if (!Accepted(day)) return false;
  Require(ReplaceAll(FormatDay(*day), "-", "").ends_with(ReplaceAll(input, "-", "")), "a day has one form");
  return true;
}

bool CheckStamp(const std::string& input) {
  const std::optional<Time> time = ParseStamp(input);
  Require(!time || FormatStamp(*time) == input, "a stamp has one form");
  return time.has_value();
}

bool CheckText(const std::string& input) {
  const std::string shown = Printable(input);
  Require(Printable(shown) == shown && DecodeText(shown).ok(), "what is printable is text");
  Require(Join(Split(input, ','), ",") == input, "splitting loses nothing");
  const StatusOr<std::string> text = DecodeText(input);
  if (!Accepted(text)) return false;
  Require(text->find_first_of("\r\0"s) == std::string::npos, "a text has plain line ends and no NUL");
  Require(Must(DecodeText(" " + *text)) == " " + *text, "a decoded text is UTF-8");
  return true;
}

bool CheckEncodings(const std::string& input) {
  bool taken = false;
  for (const Base64 form : {Base64::kStandard, Base64::kUrlSafe}) {
    Require(Base64Decode(Base64Encode(input, form), form) == input, "base64 keeps every byte");
    taken |= Base64Decode(input, form).has_value();
  }
  Require(HexDecode(HexEncode(input)) == input, "hexadecimal keeps every byte");
  Require(UrlDecode(UrlEncode(input)) == input, "a URL keeps every byte");
  const std::optional<std::string> bytes = HexDecode(input);
  Require(!bytes || HexEncode(*bytes) == ToLower(input), "no hexadecimal digit is passed over");
  return UrlDecode(input) || bytes || taken;
}

bool CheckSshKeys(const std::string& input) {
  const StatusOr<std::vector<std::string>> keys = ParseSshPublicKeys(input);
  if (!Accepted(keys)) return false;
  for (const std::string& key : *keys) {
    Require(Printable(key) == key, "a key is one line");
    const std::string bare = Words(key).at(0) + " " + Words(key).at(1);
    Require(Must(ParseSshPublicKeys(bare)) == std::vector{bare}, "a key starts with its type and its data");
  }
  return true;
}

// The only part of /proc/PID/stat and /proc/PID/status that a process chooses is its name.
bool CheckProcessName(const std::string& input) {
  static const ProcessUsage kPlain = Must(ReadProcessUsage(getpid()));
  prctl(PR_SET_NAME, input.c_str());
  const ProcessUsage named = Must(ReadProcessUsage(getpid()));
  prctl(PR_SET_NAME, "base_fuzzer");
  Require(named.state == 'R' && named.start_seconds == kPlain.start_seconds && named.resident_bytes > kMiB,
          "a process's name shifts no field");
  return true;
}

std::string IdentityOfProcessNamed(const std::string& name) {
  return "boot\n7 (" + name + ") S 1 7 7 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 99 5 6\n";
}

// The input is tried as a process's name, and as the whole file.
bool CheckProcessIdentity(const std::string& input) {
  const std::optional<ProcessIdentity> named =
      ProcessIdentity::Parse(IdentityOfProcessNamed(input), "boot\n");
  Require(named && named->pid == 7 && named->start_time == "99", "a process's name changes no identity");
  const std::optional<ProcessIdentity> identity = ProcessIdentity::Parse(input, "boot\n");
  if (!identity) return false;
  Require(identity->pid > 0 && input.find(std::to_string(identity->pid)) != std::string::npos,
          "the process is the one in the file");
  return true;
}

bool CheckTimeZone(const std::string& input) {
  Calendar calendar;
  if (!Accepted(calendar.Follow(input))) return false;
  Require(!input.starts_with('/') && input.find("..") == std::string::npos, "a zone is no path");
  const Time now = FromUnixSeconds(1'800'000'000);
  const Day day = calendar.DayOf(now);
  Require(calendar.ZoneOn(day) == input && calendar.StartOf(day) <= now && now < calendar.EndOf(day),
          "an instant lies in its day");
  return true;
}

}  // namespace

std::vector<Parser> Parsers() {
  const std::string key = "AAAAC3NzaC1lZDI1NTE5AAAAIAECAwQFBgcICQoLDA0ODxAREhMUFRYXGBkaGxwdHh8g";
  return {
      {"size", CheckSize, {"1.5GiB", "10 kb", "9223372036854775806", "8190.999999999P"}},
      {"duration", CheckDuration, {"1h30m", "500ms", "90", "36500d"}},
      {"ip", CheckRoundTrip<IpAddress>, {"192.0.2.1", "::ffff:192.0.2.1"}},
      {"cidr", CheckRange, {"192.0.2.0/24", "2001:db8::/64", "::1"}},
      {"mac", CheckRoundTrip<MacAddress>, {"52:54:00:AB:34:56", "5254.0012.3456"}},
      {"endpoint", CheckRoundTrip<Endpoint>, {"host.example:80", "[::1]:20180"}},
      {"bmc",
       CheckRoundTrip<BmcAddress>,
       {"ipmi://bmc-1:623", "redfish://[2001:db8::5]/redfish/v1/Systems/1"}},
      {"day", CheckDay, {"2028-02-29", "260131"}},
      {"stamp", CheckStamp, {"20260131-120000", "22611231-235959"}},
      {"text", CheckText, {"\xEF\xBB\xBFZoë\r\n€", "\xFF\xFE=\xD8\0\xDE"s, "\0a\0\n"s}},
      {"encodings", CheckEncodings, {"00fF", "a%20b", "QUI=", "-_8"}},
      {"ssh-keys",
       CheckSshKeys,
       {"# mine\nssh-ed25519 " + key + " ada@home\n",
        "---- BEGIN SSH2 PUBLIC KEY ----\nComment: a\\\nb\n" + key + "\n---- END SSH2 PUBLIC KEY ----\n"}},
      {"process-name", CheckProcessName, {"a) Z 1 (b", "\nVmRSS: 0 kB"}},
      {"process-identity", CheckProcessIdentity, {IdentityOfProcessNamed("a) b")}},
      {"time-zone", CheckTimeZone, {"UTC", "Fixed/UTC+14:00:00"}},
  };
}

}  // namespace tutti::fuzz
