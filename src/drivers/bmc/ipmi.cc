#include "drivers/bmc/ipmi.h"

#include <array>

#include "base/address.h"
#include "base/crypto.h"
#include "base/process.h"
#include "base/strings.h"

namespace tutti::bmc {
namespace {

// Both authenticate and encrypt: 17 with SHA-256, and 3, which every BMC has, with SHA-1.
constexpr int kStrongSuite = 17;
constexpr int kCommonSuite = 3;
constexpr size_t kLongestIpmiUser = 16;
constexpr size_t kLongestIpmiPassword = 20;

bool Mentions(std::string_view text, std::string_view words) {
  return text.find(words) != std::string_view::npos;
}

// The value in a line "Label   : value".
std::string LabelledValue(const std::string& output, std::string_view label) {
  for (const std::string& line : Split(output, '\n')) {
    const size_t colon = line.find(':');
    if (colon != std::string::npos && Trim(line.substr(0, colon)) == label)
      return std::string(Trim(line.substr(colon + 1)));
  }
  return "";
}

// Bits 5 to 2 of the second byte of the boot flags.
int BootSelector(v1::Node::BootDevice device) {
  switch (device) {
    case v1::Node::NETWORK:
      return 1;
    case v1::Node::DISK:
      return 2;
    case v1::Node::CDROM:
      return 5;
    case v1::Node::SETUP:
      return 6;
    default:
      return 0;
  }
}

// The password goes in the environment, which only root can read.
Command IpmitoolCommand(const Access& access, int cipher_suite, const std::vector<std::string>& request) {
  const BmcAddress& address = access.address;
  // A BMC that has answered before gets more time; with a new one, somebody is waiting to hear of a typo.
  const char* const seconds = access.known.cipher_suite() != 0 ? "2" : "1";
  // Without -C, ipmitool asks for the suites, which
  // stalls for ten seconds on some BMCs.
  Command command{.argv = {"ipmitool", "-v", "-I", "lanplus", "-H", address.host, "-p",
                           std::to_string(address.port != 0 ? address.port : 623), "-U", access.user, "-E",
                           "-C", std::to_string(cipher_suite), "-N", seconds, "-R", "2"},
                  .environment = {"IPMI_PASSWORD=" + access.password}};
  command.argv.insert(command.argv.end(), request.begin(), request.end());
  return command;
}

class Ipmi final : public Bmc {
 public:
  Ipmi(Access access, CancelToken cancel) : access_(std::move(access)), cancel_(std::move(cancel)) {}

  StatusOr<bool> IsOn() override {
    ASSIGN_OR_RETURN(const std::string output, Ask({"chassis", "power", "status"}));
    if (Trim(output).ends_with("is on")) return true;
    if (Trim(output).ends_with("is off")) return false;
    return Internal("the BMC {} gave the power state {}", Name(), Quote(output));
  }

  Status Press(Switch which) override {
    constexpr std::array<const char*, 4> kWords = {"on", "soft", "off", "reset"};
    return Ask({"chassis", "power", kWords.at(static_cast<size_t>(which))}).status();
  }

  // Set System Boot Options, raw: `chassis bootdev` of ipmitool 1.8.18 drops one option if it is given two.
  Status SetBootDevice(v1::Node::BootDevice device, bool uefi) override {
    // Otherwise the flags lapse unless the machine restarts within a minute. Not every BMC has this
    // parameter.
    const Status kept = Ask({"raw", "0", "8", "3", "0x08"}).status();
    if (!absl::IsInternal(kept)) RETURN_IF_ERROR(kept);
    const char* const valid_and_persistent = uefi ? "0xe0" : "0xc0";
    return Ask({"raw", "0", "8", "5", valid_and_persistent, std::to_string(4 * BootSelector(device)), "0",
                "0", "0"})
        .status();
  }

  StatusOr<std::optional<v1::Hardware>> Survey() override {
    // Both commands are optional in the specification.
    const std::string uuid = LabelledValue(Ask({"mc", "guid"}).value_or(""), "System GUID");
    if (IsUuid(uuid) && uuid.find_first_not_of("0-") != std::string::npos)
      access_.known.set_system_uuid(ToLower(uuid));
    const auto mac = MacAddress::Parse(LabelledValue(Ask({"lan", "print"}).value_or(""), "MAC Address"));
    if (mac.ok() && mac->IsUnicast()) access_.known.set_mac_address(mac->ToString());
    return std::nullopt;
  }

  const Knowledge& knowledge() const override { return access_.known; }

 private:
  std::string Name() const { return access_.address.Authority(); }

  StatusOr<std::string> Ask(const std::vector<std::string>& request) {
    RETURN_IF_ERROR(FindProgram("ipmitool", "ipmitool"));
    if (access_.user.size() > kLongestIpmiUser || access_.password.size() > kLongestIpmiPassword) {
      return FailedPrecondition("IPMI takes a user of at most {} bytes and a password of at most {}",
                                kLongestIpmiUser, kLongestIpmiPassword);
    }
    // The other suite is tried even when one is known, as new firmware may have dropped that.
    const bool common_first = access_.known.cipher_suite() == kCommonSuite;
    for (const int suite :
         {common_first ? kCommonSuite : kStrongSuite, common_first ? kStrongSuite : kCommonSuite}) {
      ASSIGN_OR_RETURN(RunResult result, Run(IpmitoolCommand(access_, suite, request), {.cancel = cancel_}));
      if (Mentions(result.errors, "Unable to establish")) {
        RETURN_IF_ERROR(FaultOtherThanSuite(result.errors));
        continue;
      }
      access_.known.set_cipher_suite(suite);
      access_.known.set_url(access_.address.ToString());
      if (result.exit_code == 0) return std::move(result.output);
      const std::vector<std::string> lines = Split(Trim(result.errors), '\n');
      return Internal("the BMC {} refused `{}`: {}", Name(), Join(request, " "),
                      Abbreviate(lines.empty() ? "" : lines.back(), 200));
    }
    return FailedPrecondition(
        "the BMC {} opens a session with neither cipher suite 17 nor 3; enable one, and make "
        "{} an administrator there",
        Name(), Quote(access_.user));
  }

  // Why no session came about, from what ipmitool says when it is verbose.
  Status FaultOtherThanSuite(const std::string& errors) const {
    if (Mentions(errors, "Get Auth Capabilities error") || Mentions(errors, "Address lookup") ||
        Mentions(errors, "Could not open socket")) {
      return Unavailable(
          "the BMC {} is unreachable: it does not answer IPMI; check its address and its network", Name());
    }
    if (Mentions(errors, "HMAC is invalid")) {
      return FailedPrecondition("the BMC {} refused the password of the user {}", Name(),
                                Quote(access_.user));
    }
    if (Mentions(errors, "unauthorized name"))
      return FailedPrecondition("the BMC {} has no user {}", Name(), Quote(access_.user));
    if (Mentions(errors, "insufficient resources"))
      return Unavailable("the BMC {} has no session free", Name());
    return OkStatus();
  }

  Access access_;
  const CancelToken cancel_;
};

}  // namespace

std::unique_ptr<Bmc> MakeIpmi(Access access, CancelToken cancel) {
  return std::make_unique<Ipmi>(std::move(access), std::move(cancel));
}

}  // namespace tutti::bmc
