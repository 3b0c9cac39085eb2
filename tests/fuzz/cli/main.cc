// The parsers of command lines and of the files that people write. No command is run.
#include <algorithm>
#include <cmath>
#include <sstream>
#include <utility>

#include "cli/client/contexts.h"
#include "cli/client/endpoint.h"
#include "cli/commands/backup.h"
#include "cli/commands/billing.h"
#include "cli/commands/commands.h"
#include "cli/commands/completion.h"
#include "cli/commands/node_inventory.h"
#include "cli/commands/roster.h"
#include "cli/frame/command_line.h"
#include "cli/frame/dispatch.h"
#include "cli/schema/document.h"
#include "cli/schema/messages.h"
#include "cli/schema/parse_value.h"
#include "cli/schema/render.h"
#include "cli/text/delimited.h"
#include "daemon/settings/flags.h"
#include "daemon/settings/values.h"
#include "parsers/parsers.h"

namespace tutti::fuzz {
namespace {

// As a program gets them, so none has a NUL.
std::vector<std::string> ArgumentsIn(const std::string& input) {
  return Split(input.substr(0, input.find('\0')), '\n');
}

bool CheckCommandLine(const std::string& input) {
  static const std::vector<cli::Entry> kEntries = cli::AllEntries();
  std::vector<std::string> words = ArgumentsIn(input);
  const std::string noun = cli::TakeCommandWord(words).value_or("");
  const std::string verb = cli::TakeCommandWord(words).value_or("");
  const auto entry = std::ranges::find_if(
      kEntries, [&](const cli::Entry& each) { return each.noun == noun && each.verb == verb; });
  if (entry == kEntries.end()) return false;
  const StatusOr<cli::Arguments> arguments = cli::ParseArguments(entry->make(), words);
  if (!Accepted(arguments)) return false;
  for (const auto& [flag, values] : arguments->flags) Require(!values.empty(), "a given flag has a value");
  return true;
}

// The program with no saved login and no way to any daemon. What it prints is kept.
struct Offline {
  std::ostringstream printed;
  const cli::Surroundings surroundings{
      .out = printed,
      .err = printed,
      .variables = {{"TUTTI_CONFIG_DIR", (Scratch() / "absent").native()}},
      .dial = [](const cli::Target& /*target*/) -> StatusOr<std::unique_ptr<cli::Channel>> {
        return Unavailable("there is no daemon");
      }};
};

std::vector<cli::Entry> EntriesThatDoNothing() {
  std::vector<cli::Entry> entries = cli::AllEntries();
  for (cli::Entry& entry : entries) {
    cli::Command command = entry.make();
    command.run = [](cli::Session& /*session*/, const cli::Arguments& /*arguments*/) { return OkStatus(); };
    command.needs_daemon = false;
    entry.make = [command] { return command; };
  }
  return entries;
}

// The choice of the command, with its help and its hints.
bool CheckDispatch(const std::string& input) {
  static const std::vector<cli::Entry> kEntries = EntriesThatDoNothing();
  Offline program;
  const int exit_status = cli::Dispatch(kEntries, ArgumentsIn(input), program.surroundings);
  const std::string printed = ReplaceAll(program.printed.str(), "\n", " ");
  Require(Printable(printed) == printed, "help and hints are printable");
  Require(exit_status == 0 || (exit_status == 2 && !printed.empty()), "a line is understood, or answered");
  return exit_status == 0;
}

bool CheckCompletion(const std::string& input) {
  if (input.find("--ca-file") != std::string::npos) return false;  // It would open the file that it names.
  Offline program;
  const cli::Arguments arguments{.operands = ArgumentsIn(input)};
  cli::Session session(program.surroundings, arguments, cli::Format::kTable);
  Must(cli::SuggestCommand().run(session, arguments));
  const std::string typed = arguments.operands.empty() ? "" : arguments.operands.back();
  const std::vector<std::string> choices = Split(Trim(program.printed.str()), '\n');
  for (const std::string& choice : choices) {
    Require(choice == ":files" || choice.starts_with(typed), "a choice goes on from what was typed");
    Require(Printable(choice) == choice && Words(choice).size() == 1, "a choice is one word");
  }
  return !choices.empty();
}

bool CheckAuthority(const std::string& input) {
  Offline program;
  cli::Arguments arguments;
  arguments.flags["ca-file"].push_back(ScratchFile("ca.crt", input).native());
  const StatusOr<std::string> pem =
      cli::Session(program.surroundings, arguments, cli::Format::kTable).ReadAuthority();
  if (!Accepted(pem)) return false;
  Require(pem->ends_with('\n') && pem->find("\n ") == std::string::npos, "a certificate has no indents");
  Require(pem->find("PRIVATE KEY") == std::string::npos, "no private key is kept");
  return true;
}

// What `get -o yaml` prints, `apply` must read as the same.
void RequireReadAsPrinted(const google::protobuf::Message& resource) {
  const std::string yaml = cli::ToYaml(resource);
  const cli::MessagePtr again = cli::NewMessage(*resource.GetDescriptor());
  Must(cli::ReadDocument(yaml, *again));
  Require(cli::Part(*again, "spec").DebugString() == cli::Part(resource, "spec").DebugString(),
          "a resource is read as it is printed");
}

// The input is a kind, a field of its spec and the value of that field's flag.
bool CheckFlagValue(const std::string& input) {
  const std::vector<std::string> parts = Parts(input, 3);
  const auto noun = std::ranges::find(cli::Nouns(), parts[0], &cli::Noun::name);
  if (noun == cli::Nouns().end() || noun->kind == nullptr) return false;
  const cli::MessagePtr resource = cli::NewMessage(*noun->kind);
  google::protobuf::Message& spec = cli::MutablePart(*resource, "spec");
  const StatusOr<const cli::Field*> field = cli::LookUpField(*spec.GetDescriptor(), parts[1]);
  if (!Accepted(field) || !Accepted(cli::AssignValue(spec, **field, parts[2]))) return false;
  Require(cli::NewMessage(*noun->kind)->ParseFromString(resource->SerializeAsString()),
          "the daemon can read it");
  return true;
}

bool CheckDocuments(const std::string& input) {
  const StatusOr<std::string> text = DecodeText(input);  // As for every file.
  if (!text.ok()) return false;
  bool all_taken = true;
  for (const StatusOr<cli::FiledResource>& filed : cli::ReadResources(*text)) {
    all_taken &= Accepted(filed);
    if (filed.ok()) RequireReadAsPrinted(*filed->resource);
  }
  return all_taken;
}

bool CheckRecords(const std::string& input) {
  const std::vector<cli::Record> records = cli::SplitRecords(input, ',');
  int line = 0;
  for (const cli::Record& record : records) {
    Require(record.line > std::exchange(line, record.line), "each record starts on a later line");
    Require(!record.unclosed || &record == &records.back(), "an open quote takes the rest");
  }
  Require(line <= std::ranges::count(input, '\n') + 1, "a record's line is in the file");
  return !records.empty();
}

// Each row of the sheet must come out, with what was read or with its problem.
template <class Read>
bool CheckSheet(const std::string& input, const std::vector<cli::SheetColumn>& columns, Read read) {
  const StatusOr<cli::Sheet> sheet = cli::ReadSheet(input, columns);
  if (!Accepted(sheet)) return false;
  const auto rows = read(*sheet);
  if (!Accepted(rows)) return false;
  Require(!rows->empty() && rows->size() == sheet->rows.size(), "no row is dropped");
  return std::ranges::count_if(*rows, [](const auto& row) { return !Accepted(row.problem); }) == 0;
}

bool CheckRoster(const std::string& input) {
  return CheckSheet(input, cli::RosterColumns(),
                    [&](const cli::Sheet& sheet) { return cli::ReadRoster(sheet, input.size() % 2 == 0); });
}

bool CheckInventory(const std::string& input) {
  return CheckSheet(input, cli::InventoryColumns(),
                    [](const cli::Sheet& sheet) { return cli::ReadInventory(sheet, {}); });
}

bool CheckContexts(const std::string& input) {
  const StatusOr<cli::Contexts> contexts =
      cli::Contexts::Load(ScratchFile("contexts.toml", input).parent_path());
  if (!Accepted(contexts)) return false;
  for (const auto& [name, context] : contexts->named)
    Require(!context.target.endpoint.empty(), "a context has an endpoint");
  return true;
}

// With one flag of each type.
bool ParseDaemonFlags(std::vector<std::string> words) {
  std::string text;
  bool on = false;
  int64_t count = 0;
  int64_t size = 0;
  double ratio = 0;
  Duration time{};
  std::vector<std::string> list;
  daemon::Flags flags;
  flags.Add("text", text, "");
  flags.Add("is-on", on, "");
  flags.Add("count", count, "");
  flags.AddSize("size", size, "");
  flags.Add("ratio", ratio, "");
  flags.Add("time", time, "");
  flags.Add("list", list, "");
  words.insert(words.begin(), "tuttid");
  std::vector<char*> argv;
  for (std::string& word : words) argv.push_back(word.data());
  const bool taken = Accepted(flags.Parse(static_cast<int>(argv.size()), argv.data()));
  Require(size >= 0 && time >= 0s && std::isfinite(ratio), "a setting is a usable number");
  return taken;
}

bool CheckDaemonFlags(const std::string& input) {
  // These would open a file that the input names, or print.
  for (const char* flag : {"--config", "--version", "-h"}) {
    if (input.find(flag) != std::string::npos) return false;
  }
  return ParseDaemonFlags(ArgumentsIn(input));
}

bool CheckDaemonSettings(const std::string& input) {
  return ParseDaemonFlags({"--config", ScratchFile("tuttid.toml", input)});
}

// As for --default-quota.
bool CheckLimits(const std::string& input) {
  const auto limits = daemon::ParseLimits(ArgumentsIn(input));
  if (!Accepted(limits)) return false;
  std::vector<std::string> written;
  for (const auto& [name, limit] : *limits) written.push_back(fmt::format("{}={}", name, limit));
  Require(Must(daemon::ParseLimits(written)) == *limits, "limits are read as they are written");
  return true;
}

// As for --backup-destination.
bool CheckNamedFolders(const std::string& input) {
  const std::vector<std::string> settings = ArgumentsIn(input);
  const auto folders = daemon::ParseNamedFolders(settings);
  if (!Accepted(folders)) return false;
  Require(folders->size() == settings.size(), "no folder is dropped");
  for (const auto& [name, folder] : *folders)
    Require(!name.empty() && folder.is_absolute(), "a folder has a name and an absolute path");
  return true;
}

bool CheckNamedFile(const std::string& input) {
  const auto named = daemon::ParseNamedFile(input);
  if (!Accepted(named)) return false;
  Require(ToLower(input) == named->first + "=" + ToLower(named->second.native()), "nothing is dropped");
  return true;
}

bool CheckIpv4Range(const std::string& input) {
  const StatusOr<Cidr> range = daemon::ParseIpv4Range(input, 8, 30);
  if (!Accepted(range)) return false;
  Require(range->first().is_v4() && range->prefix() >= 8 && range->prefix() <= 30,
          "a range keeps its limits");
  return true;
}

// As for --peer-address.
bool CheckOwnAddress(const std::string& input) {
  const StatusOr<daemon::OwnAddress> own = daemon::OwnAddress::Parse(input, 1);
  if (!Accepted(own)) return false;
  const Endpoint written{own->ip.ToString(), own->port};
  const daemon::OwnAddress again = Must(daemon::OwnAddress::Parse(written.ToString(), 2));
  Require(again.ip == own->ip && again.port == own->port, "an address is read as it is written");
  return true;
}

bool CheckSubstitutes(const std::string& input) {
  const std::vector<std::string> values = ArgumentsIn(input);
  cli::Arguments arguments;
  arguments.flags["pool"] = values;
  google::protobuf::Map<std::string, std::string> substitutes;
  if (!Accepted(cli::ReadSubstitutes(arguments, "pool", substitutes))) return false;
  for (const auto& pair : substitutes)
    Require(std::ranges::count(values, pair.first + "=" + pair.second) > 0,
            "a substitute is as it was given");
  return !substitutes.empty();
}

bool CheckItemPrices(const std::string& input) {
  cli::Arguments arguments;
  arguments.operands = ArgumentsIn(input);
  google::protobuf::Map<std::string, std::string> prices;
  if (!Accepted(cli::ReadPrices(arguments, prices))) return false;
  Require(prices.size() == arguments.operands.size(), "no price is dropped");
  for (const auto& pair : prices)
    Require(!Trim(pair.second).empty(), "no price is blank, which would unset it");
  return !prices.empty();
}

}  // namespace

std::vector<Parser> Parsers() {
  google::protobuf::SetLogHandler(nullptr);  // It would print a line for each string that is not UTF-8.
  return {
      {"command-line",
       CheckCommandLine,
       {"-p\nlab\nvolume\ncreate\na\n--size=1G\n--label\nb=c\n-ojson\n--no-wait", "vm\nssh\na\n--\nls\n-l"}},
      {"dispatch",
       CheckDispatch,
       {"admin\netcd\nadd\nbeta\n-q", "help\nvm\nlaunch", "--version", "vm\ncreate\na\n--no-tpm=yes"}},
      {"completion",
       CheckCompletion,
       {"vo", "-p\nlab\nvm\nst", "vm\ncreate\n--firmware=u", "apply\n-f\n./", "vm\nlist\n--"}},
      {"authority",
       CheckAuthority,
       {"  -----BEGIN CERTIFICATE-----\r\n  QUI=\r\n  -----END CERTIFICATE-----"}},
      {"flag-value",
       CheckFlagValue,
       {"vm\nmemory\n1.5G", "vm\nbootOrder\ncd", "vm\nstop-timeout\n2m", "project\nquota\nmemory=4G",
        "project\nmembers\naccount=ada,role=editor"}},
      {"documents",
       CheckDocuments,
       {"kind: vm\nmetadata: &m\n  name: no\n  labels: {a: '1'}\nspec:\n  memory: 1G\n  hostname: \"a b\"\n"
        "  volumes: [a, b]\n  user_data: |\n    #!/bin/sh\n---\n- kind: volume\n  metadata: {name: b}\n",
        R"([{"kind": "project", "metadata": {"name": "a", "createTime": "2030-01-31T12:00:00Z"},)"
        R"( "spec": {"quota": {"vms": 3}, "members": [{"account": "\ud83d\ude00"}]}}])"}},
      {"records", CheckRecords, {"# a\n\"b\"\"\nc\", =\"007\",,\n```\nd"}},
      {"roster",
       CheckRoster,
       {"sep=;\r\nLogin;E-Mail;First name;Last name\r\nada;Ada <ada@x.org>;Ada;L\xF6w\r\n",
        "| name | email |\n|---|---|\n| ada | mailto:ada@x.org |\n"}},
      {"inventory",
       CheckInventory,
       {"Rack 7\n\nHost name\tProtocol\tBMC IP\tLogin\tPassword\tPXE MAC\tCPUs\tRAM (TB)\tSpeed\tBoot mode\n"
        "n-1.lab\tIPMI\t192.0.2.1/24\troot\t\"p;w\"\t3C-EC-EF-10-20-30\t32,0\t1,5\t2.5GbE\tUEFI\n"}},
      {"endpoint",
       CheckRoundTrip<cli::DaemonAddress>,
       {"unix:///a", "https://Cloud.example/", "http://[::1]"}},
      {"contexts", CheckContexts, {"current = \"a\"\n[contexts.a]\nendpoint = \"h:1\"\ntoken = 't'\n"}},
      {"daemon-flags",
       CheckDaemonFlags,
       {"--text\na\n--is-on\n--count=-3\n--size=1G\n--ratio=1.5\n--time=1h\n--list=a\n--list=b"}},
      {"daemon-settings",
       CheckDaemonSettings,
       {"text = 'a'\nis_on = true\ncount = 3\nsize = \"1G\"\nratio = 1.5\ntime = 90\nlist = [\"a\", 2]\n"}},
      {"limits", CheckLimits, {"cores=16, ssd-bytes = 1.5G\nnetworks=-1"}},
      {"named-folders", CheckNamedFolders, {"nas=/mnt/nas\nusb-1=/media/a=b"}},
      {"named-file", CheckNamedFile, {"Flannel=/etc/tutti/flannel.yaml"}},
      {"ipv4-range", CheckIpv4Range, {"10.0.0.0/16"}},
      {"own-address", CheckOwnAddress, {"192.0.2.11", "[2001:db8::1]:20181"}},
      {"substitutes", CheckSubstitutes, {"old=new\nfast=lab/a=b"}},
      {"item-prices", CheckItemPrices, {"core=100\ntraffic=0.25"}},
  };
}

}  // namespace tutti::fuzz
