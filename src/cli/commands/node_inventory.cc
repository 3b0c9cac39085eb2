#include "cli/commands/node_inventory.h"

#include <algorithm>
#include <cctype>
#include <cmath>
#include <set>

#include "base/address.h"
#include "base/bmc_address.h"
#include "base/strings.h"
#include "base/units.h"

namespace tutti::cli {
namespace {

// The spellings of a quantity's units, in lower case and without spaces, each with its worth.
using Units = std::map<std::string, double>;

// Memory is sold in powers of two, so GB means GiB.
const Units& MemoryUnits() {
  static const Units kUnits = {{"m", kMiB},   {"mb", kMiB}, {"mib", kMiB}, {"g", kGiB},  {"gb", kGiB},
                               {"gib", kGiB}, {"t", kTiB},  {"tb", kTiB},  {"tib", kTiB}};
  return kUnits;
}

const Units& SpeedUnits() {
  static const Units kUnits = {{"m", 1},       {"mb", 1},      {"mbps", 1},    {"mb/s", 1},
                               {"mbit", 1},    {"mbit/s", 1},  {"g", 1000},    {"gb", 1000},
                               {"gbps", 1000}, {"gb/s", 1000}, {"gbit", 1000}, {"gbit/s", 1000},
                               {"gbe", 1000},  {"ge", 1000}};
  return kUnits;
}

// What people write for a value that they do not have.
std::string KnownCell(const SheetRow& row, const std::string& key) {
  static const std::set<std::string> kNothing = {"-",    "--", "–",    "—",    "?",      "n/a",
                                                 "#n/a", "na", "null", "none", "unknown"};
  std::string cell = row.Cell(key);
  return kNothing.contains(ToLower(cell)) ? "" : cell;
}

// Takes "64", "64.0", "0,5", "10,000" and "65 536". Three digits after a mark are thousands, as nobody gives
// these quantities to three places.
std::optional<double> ParseAmount(std::string text) {
  text = ReplaceAll(text, "'", "");
  std::string fraction;
  const size_t mark = text.find_last_of(".,");
  if (mark != std::string::npos && (text.size() - mark != 4 || text.starts_with('0'))) {
    fraction = text.substr(mark + 1);
    text.resize(mark);
  }
  const std::vector<std::string> groups = Split(ReplaceAll(text, ",", "."), '.');
  if (groups.size() > 1 && std::any_of(groups.begin() + 1, groups.end(),
                                       [](const std::string& group) { return group.size() != 3; })) {
    return std::nullopt;
  }
  const std::optional<int64_t> digits = ParseInt(Join(groups, "") + fraction);
  if (!digits) return std::nullopt;
  return static_cast<double>(*digits) / std::pow(10.0, static_cast<double>(fraction.size()));
}

// The unit that a title such as "RAM (MB)" or "memory_gb" ends in; 0 if it names none.
double UnitInTitle(const std::string& title, const Units& units) {
  std::string spaced = ToLower(title);
  std::ranges::replace_if(
      spaced, [](unsigned char letter) { return std::isalnum(letter) == 0 && letter != '/'; }, ' ');
  const std::vector<std::string> words = Words(spaced);
  return words.empty() || !units.contains(words.back()) ? 0 : units.at(words.back());
}

class InventoryReader {
 public:
  InventoryReader(const Sheet& sheet, const SheetRow& row) : sheet_(sheet), row_(row) {}

  Status Fill(v1::Node& node) const {
    v1::NodeSpec& spec = *node.mutable_spec();
    RETURN_IF_ERROR(FillName(*node.mutable_metadata()));
    RETURN_IF_ERROR(FillBmc(spec));
    RETURN_IF_ERROR(FillSizes(spec));
    RETURN_IF_ERROR(FillFirmware(spec));
    if (const std::string project = KnownCell(row_, "project"); !project.empty())
      spec.set_assigned_to(project);
    if (const std::string text = row_.Cell("description"); !text.empty()) spec.set_description(text);
    if (const std::string cell = KnownCell(row_, "mac"); !cell.empty()) {
      ASSIGN_OR_RETURN(const MacAddress mac, MacAddress::Parse(cell));
      spec.set_pxe_mac(mac.ToString());
    }
    return OkStatus();
  }

 private:
  // "node01.lab.example.org" and "Node 01" keep their spelling as the display name.
  Status FillName(v1::Metadata& metadata) const {
    const std::string written = row_.Cell("name");
    if (written.empty()) return InvalidArgument("the node's name is missing");
    metadata.set_name(Join(Words(ReplaceAll(written.substr(0, written.find('.')), "_", " ")), "-"));
    if (metadata.name() != written) metadata.set_display_name(written);
    return OkStatus();
  }

  Status FillBmc(v1::NodeSpec& spec) const {
    std::string cell = KnownCell(row_, "bmc");
    if (cell.empty()) return InvalidArgument("the BMC's address is missing");
    // Lists of addresses often have the prefix length too.
    const size_t slash = cell.find('/');
    if (slash != std::string::npos && ParseInt(cell.substr(slash + 1))) cell.resize(slash);
    if (const std::string protocol = KnownCell(row_, "protocol");
        !protocol.empty() && cell.find("://") == std::string::npos) {
      cell = protocol + "://" + cell;
    }
    ASSIGN_OR_RETURN(const BmcAddress address, BmcAddress::Parse(cell));
    spec.set_bmc(address.ToString());
    if (!row_.Cell("user").empty()) spec.set_bmc_user(row_.Cell("user"));
    if (!row_.Cell("password").empty()) spec.set_bmc_password(row_.Cell("password"));
    if (spec.bmc_user().empty())
      return InvalidArgument("the BMC's user is missing; add it, or give --bmc-user");
    if (spec.bmc_password().empty())
      return InvalidArgument("the BMC's password is missing; add it, or give --bmc-password-file");
    return OkStatus();
  }

  // 0 for a blank cell. Without a unit in the cell or in the title, it is in `usual` units, as long as the
  // number lies where no other reading is likely.
  StatusOr<int64_t> Quantity(const std::string& key, const Units& units, double usual,
                             bool (*is_plain)(double)) const {
    const std::string cell = KnownCell(row_, key);
    if (cell.empty()) return 0;
    const std::string text =
        ToLower(Join(Words(ReplaceAll(ReplaceAll(cell, "\u00a0", ""), "\u202f", "")), ""));
    const size_t end = std::min(text.find_first_not_of("0123456789.,'"), text.size());
    const std::optional<double> amount = ParseAmount(text.substr(0, end));
    const std::string unit = text.substr(end);
    if (!amount || (!unit.empty() && !units.contains(unit)))
      return InvalidArgument("{} is no amount of {}", Quote(cell), key);
    double worth = unit.empty() ? UnitInTitle(sheet_.titles.at(key), units) : units.at(unit);
    if (worth == 0 && is_plain(*amount)) worth = usual;
    if (worth == 0)
      return InvalidArgument("the {} {} needs a unit, in its cell or in the column's title", key,
                             Quote(cell));
    const double value = *amount * worth;
    if (value > 1e16 || (worth == 1 && value != std::floor(value)))
      return InvalidArgument("{} is no amount of {}", Quote(cell), key);
    return std::llround(value);
  }

  Status FillSizes(v1::NodeSpec& spec) const {
    static const Units kCoreUnits = {{"c", 1}, {"core", 1}, {"cores", 1}};
    ASSIGN_OR_RETURN(const int64_t cores,
                     Quantity("cores", kCoreUnits, 1, [](double /*any*/) { return true; }));
    ASSIGN_OR_RETURN(const int64_t memory,
                     Quantity("memory", MemoryUnits(), kGiB, [](double gib) { return gib <= 1536; }));
    ASSIGN_OR_RETURN(const int64_t mbps,
                     Quantity("nic speed", SpeedUnits(), 1, [](double speed) { return speed >= 1000; }));
    if (cores != 0) spec.set_cores(static_cast<int32_t>(std::min<int64_t>(cores, INT32_MAX)));
    if (memory != 0) spec.set_memory_bytes(memory);
    if (mbps != 0) spec.set_nic_mbps(static_cast<int32_t>(std::min<int64_t>(mbps, INT32_MAX)));
    return OkStatus();
  }

  Status FillFirmware(v1::NodeSpec& spec) const {
    static const std::map<std::string, bool> kIsUefi = {
        {"uefi", true}, {"efi", true},    {"yes", true},   {"y", true},       {"true", true},
        {"1", true},    {"x", true},      {"bios", false}, {"legacy", false}, {"no", false},
        {"n", false},   {"false", false}, {"0", false}};
    const std::string cell = KnownCell(row_, "uefi");
    if (cell.empty()) return OkStatus();
    const auto found = kIsUefi.find(ToLower(cell));
    if (found == kIsUefi.end())
      return InvalidArgument("{} does not say whether it is UEFI; write uefi or bios", Quote(cell));
    spec.set_uefi(found->second);
    return OkStatus();
  }

  const Sheet& sheet_;
  const SheetRow& row_;
};

}  // namespace

const std::vector<SheetColumn>& InventoryColumns() {
  static const std::vector<SheetColumn> kColumns = {
      {"name", {"node", "node name", "host", "hostname", "server", "server name", "machine"}},
      {"bmc",
       {"bmc address", "bmc ip", "bmc ip address", "bmc host", "bmc url", "ipmi", "ipmi address", "ipmi ip",
        "ipmi host", "idrac", "idrac ip", "ilo", "ilo ip", "redfish", "redfish address", "management ip"}},
      {"protocol", {"bmc protocol", "bmc type", "driver"}},
      {"user",
       {"username", "login", "bmc user", "bmc username", "ipmi user", "ipmi username", "ipmi user id"}},
      {"password",
       {"pass", "passwd", "bmc password", "bmc pass", "ipmi password", "ipmi pass", "ipmi user password"}},
      {"mac", {"mac address", "pxe mac", "pxe mac address", "pxe mac addr", "boot mac", "nic mac"}},
      {"cores", {"cpu", "cpus", "cpu cores", "core count"}},
      {"memory",
       {"ram", "mem", "memory gb", "memory gib", "memory mb", "memory mib", "ram gb", "ram gib", "ram mb",
        "ram mib"}},
      {"nic speed", {"speed", "link speed", "nic mbps", "nic speed mbps", "nic gbps", "nic speed gbps"}},
      {"uefi", {"boot mode", "firmware type"}},
      {"project", {"assigned to", "group"}},
      {"description", {"notes", "note", "comment", "comments"}},
  };
  return kColumns;
}

StatusOr<std::vector<InventoryRow>> ReadInventory(const Sheet& sheet, const v1::NodeSpec& shared) {
  for (const char* key : {"name", "bmc"}) {
    if (!sheet.Has(key)) return InvalidArgument("there is no \"{}\" column", key);
  }
  std::vector<InventoryRow> rows;
  FirstUses uses;
  for (const SheetRow& cells : sheet.rows) {
    InventoryRow& row = rows.emplace_back();
    row.line = cells.line;
    *row.node.mutable_spec() = shared;
    row.problem = InventoryReader(sheet, cells).Fill(row.node);
    const v1::NodeSpec& spec = row.node.spec();
    row.problem.Update(uses.Claim("name", row.node.metadata().name(), row.line));
    row.problem.Update(
        uses.Claim("bmc", BmcAddress::Parse(spec.bmc()).value_or(BmcAddress()).Place(), row.line));
    row.problem.Update(uses.Claim("mac", spec.pxe_mac(), row.line));
  }
  return rows;
}

}  // namespace tutti::cli
