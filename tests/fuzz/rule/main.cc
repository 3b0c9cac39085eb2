// The parsers of the domains in src/cloud.
#include <algorithm>
#include <functional>

#include "base/ssh_wire.h"
#include "base/units.h"
#include "cloud/backup/runs.h"
#include "cloud/backup/timetable.h"
#include "cloud/billing/prices.h"
#include "cloud/billing/span.h"
#include "cloud/block/checks.h"
#include "cloud/block/devices.h"
#include "cloud/block/keys.h"
#include "cloud/compute/screen_link.h"
#include "cloud/compute/vm_spec.h"
#include "cloud/hosting/templates.h"
#include "cloud/hosts/invitations.h"
#include "cloud/iam/accounts.h"
#include "cloud/iam/tokens.h"
#include "cloud/iscsi/targets.h"
#include "cloud/kube/aws_spec.h"
#include "cloud/kube/node_images.h"
#include "cloud/monitoring/server_log.h"
#include "cloud/network/kinds.h"
#include "cloud/network/policy.h"
#include "cloud/servers/key_pair.h"
#include "cloud/storage/catalog.h"
#include "cloud/storage/ceph_spec.h"
#include "cloud/storage/locations.h"
#include "cloud/storage/transfers.h"
#include "drivers/procfs/counters.h"
#include "live/monitoring/probes.h"
#include "live/monitoring/sample_encoding.h"
#include "parsers/cloud.h"

namespace tutti::fuzz {
namespace {

using namespace std::string_literals;

// For a function that checks a value and rewrites it in its stored form, which an update then sends again.
template <class Value, class Normalise, class Show>
bool CheckStoredForm(Value value, Normalise normalise, Show show) {
  if (!Accepted(normalise(value))) return false;
  const std::string stored = show(value);
  Must(normalise(value));
  Require(show(value) == stored, "a stored form stays as it is");
  return true;
}

std::string BytesOf(const core::Message& message) { return message.SerializeAsString(); }

// For the parsers that lie inside a kind's `prepare`, where that reads no other resource.
template <class R>
bool CheckPrepared(const core::KindRules<R>& rules, R resource) {
  resource.mutable_metadata()->set_name("a");
  resource.mutable_metadata()->set_uid("11111111-2222-4333-8444-555555555555");
  const auto prepare = [&rules](R& value) -> Status {
    return TheCloud().Commit(core::Caller::LocalAdministrator(), [&](core::Transaction& txn) -> Status {
      core::PrivatePart private_part;
      core::Change<R> change{txn, nullptr, value, private_part};
      return rules.prepare(change);
    });
  };
  return CheckStoredForm(std::move(resource), prepare, BytesOf);
}

bool CheckEmail(const std::string& input) {
  v1::Account account;
  account.mutable_spec()->set_email(input);
  return CheckPrepared(iam::AccountRules(), std::move(account));
}

bool CheckCatalogAlias(const std::string& input) {
  v1::CatalogEntry entry;
  entry.mutable_spec()->set_alias(input);
  entry.mutable_spec()->set_url("file:///srv/a");
  entry.mutable_spec()->set_checksum(std::string(64, '0'));
  return CheckPrepared(storage::CatalogRules(), std::move(entry));
}

bool CheckDataFolder(const std::string& input) {
  v1::ServerTemplate recipe;
  v1::ServerTemplateSpec& spec = *recipe.mutable_spec();
  spec.set_image("a");
  spec.set_start_script("#!/bin/sh\n");
  spec.set_data_folder(input);
  spec.add_ports()->set_number(1);
  v1::ServerSize& size = *spec.add_sizes();
  size.set_instance_size(1);
  size.set_cores(1);
  size.set_memory_bytes(kGiB);
  size.set_disk_bytes(kGiB);
  return CheckPrepared(hosting::TemplateRules(), std::move(recipe));
}

bool CheckNetwork(const std::string& input) {
  static const network::Policy kPolicy{};
  const std::vector<std::string> parts = Parts(input, 6);
  v1::Network wanted;
  v1::NetworkSpec& spec = *wanted.mutable_spec();
  spec.set_ipv4_cidr(parts[0]);
  spec.set_ipv4_gateway(parts[1]);
  spec.set_ipv6_cidr(parts[2]);
  spec.set_ipv6_gateway(parts[3]);
  spec.set_dns_server(parts[4]);
  spec.set_dns_domain(parts[5]);
  return CheckPrepared(network::NetworkRules(kPolicy), std::move(wanted));
}

// The input is a cipher's number and the key.
bool CheckCipherKey(const std::string& input) {
  const std::vector<std::string> parts = Parts(input, 2);
  v1::BlockDeviceSpec spec;
  spec.set_cipher(static_cast<v1::BlockDeviceSpec::Cipher>(ParseInt(parts[0]).value_or(0) % 8));
  spec.set_key(parts[1]);
  return CheckStoredForm(spec, block::NormaliseKey, BytesOf);
}

bool CheckAddressPool(const std::string& input) {
  const StatusOr<std::vector<IpAddress>> pool = network::ParseAddressPool(Split(input, ','));
  if (!Accepted(pool)) return false;
  Require(std::ranges::all_of(*pool, &IpAddress::is_v4) && std::ranges::is_sorted(*pool),
          "a pool is sorted IPv4");
  return true;
}

bool CheckUrl(const std::string& input) {
  const auto normalise = [](std::string& url) { return storage::NormaliseUrl(url, "url"); };
  return CheckStoredForm(input, normalise, std::identity());
}

bool CheckChecksum(const std::string& input) {
  return CheckStoredForm(input, storage::NormaliseChecksum, std::identity());
}

bool CheckCephPool(const std::string& input) {
  const std::vector<std::string> parts = Parts(input, 4);
  v1::PoolSpec spec;
  spec.set_type(v1::Pool::CEPH);
  spec.add_ceph_monitors(parts[0]);
  spec.set_ceph_pool(parts[1]);
  spec.set_ceph_user(parts[2]);
  spec.set_ceph_key(parts[3]);
  return CheckStoredForm(spec, storage::NormaliseCephSpec, BytesOf);
}

bool CheckAwsCluster(const std::string& input) {
  const std::vector<std::string> parts = Parts(input, 5);
  v1::ClusterSpec spec;
  spec.set_kubernetes_version(parts[0]);
  v1::AwsSpec& aws = *spec.mutable_aws();
  aws.set_access_key_id("id");
  aws.set_secret_access_key("secret");
  aws.set_region(parts[1]);
  aws.set_iam_role_arn(parts[2]);
  v1::AwsSpec::InstanceGroup& group = *aws.add_instance_groups();
  group.set_type(parts[3]);
  group.set_min(1);
  group.set_max(1);
  for (const std::string& zone : Words(parts[4])) aws.add_availability_zones(zone);
  return CheckStoredForm(spec, kube::CheckAwsSpec, BytesOf);
}

bool CheckPrivateKey(const std::string& input) {
  const StatusOr<servers::KeyPair> pair = servers::ReadKeyPair(input);
  if (!Accepted(pair)) return false;
  Require(Must(servers::ReadKeyPair(pair->private_key)).public_key == pair->public_key,
          "a stored key is the same");
  return true;
}

// Only its public half is read.
std::string OpenSshPrivateKey() {
  const std::string blob = SshString("ssh-ed25519") + SshString(std::string(32, 'p'));
  return fmt::format("-----BEGIN {0}-----\n{1}\n-----END {0}-----\n", "OPENSSH PRIVATE KEY",
                     Base64Encode("openssh-key-v1\0"s + SshString("none") + SshString("none") +
                                  SshString("") + SshUint32(1) + SshString(blob) + SshString("private")));
}

bool CheckJoinToken(const std::string& input) {
  const StatusOr<records::JoinToken> token = hosts::ParseJoinToken(input);
  Require(!token.ok() || !token->secret().empty(), "a join token has a secret");
  return Accepted(token);
}

bool CheckApiToken(const std::string& input) {
  core::Reader reader(TheCloud(), core::Caller::System());
  Require(!Accepted(iam::Authenticate(reader, input)), "no token is good before one is issued");
  return false;
}

bool CheckTimeOfDay(const std::string& input) {
  if (!Accepted(backup::ParseTimeOfDay(input))) return false;
  v1::BackupSchedule schedule;
  schedule.mutable_spec()->set_at(input);
  schedule.mutable_spec()->set_every_seconds(24h / 1s);
  const Time now = FromUnixSeconds(1'800'000'000);
  const Time next = backup::NextRunAfter(schedule, Calendar(), now);
  Require(next > now && next <= now + 24h, "a daily schedule runs within a day");
  return true;
}

bool CheckRunNames(const std::string& input) {
  v1::BackupSchedule schedule;
  schedule.mutable_status()->set_series("daily");
  schedule.mutable_spec()->set_keep_weekly(1);
  const std::vector<backup::Made> runs = backup::RunsAmong(Split(input, '\n'), schedule);
  if (runs.empty()) return false;
  Require(std::ranges::count(backup::Expired(schedule.spec(), Calendar(), runs), runs[0].name) == 0,
          "the newest run is kept");
  return true;
}

bool CheckSpan(const std::string& input) {
  const std::vector<std::string> ends = Parts(input, 2);
  const StatusOr<billing::Span> span = billing::Span::Parse(ends[0], ends[1]);
  Require(!span.ok() || span->first <= span->last, "a span is not inverted");
  return Accepted(span);
}

bool CheckPrice(const std::string& input) {
  const std::vector<std::string> parts = Parts(input, 2);
  const auto set_price = [&](core::Transaction& txn, const std::string& text) -> StatusOr<std::string> {
    v1::SetPricesRequest request;
    request.set_defaults(true);
    (*request.mutable_prices())[parts[0]] = text;
    ASSIGN_OR_RETURN(const v1::Prices prices, billing::SetPrices(txn, request));
    const auto price = std::ranges::find(prices.prices(), parts[0], &v1::Price::item);
    return price == prices.prices().end() ? "" : price->price();
  };
  Status undo = Cancelled("the store stays as it is");
  const Status outcome =
      TheCloud().Commit(core::Caller::LocalAdministrator(), [&](core::Transaction& txn) -> Status {
        ASSIGN_OR_RETURN(const std::string shown, set_price(txn, parts[1]));
        Require(Must(set_price(txn, shown)) == shown, "a price is read as it is shown");
        return undo;
      });
  return outcome == undo || Accepted(outcome);
}

bool CheckQualifiedName(const std::string& input) {
  if (!Accepted(block::CheckNqn(input, "nqn"))) return false;
  Require(input.size() <= 223 && input.find('\0') == std::string::npos, "an NQN fits its field");
  return true;
}

bool CheckRemoteName(const std::string& input) {
  const std::optional<block::RemoteName> name = block::RemoteName::Parse(input);
  if (!name) return false;
  Require(block::RemoteName::Parse(name->ToString()).value().ToString() == name->ToString(),
          "a remote name is read as it was written");
  return true;
}

bool CheckEventText(const std::string& input) {
  const std::string secret(64, 'e');
  if (input.find(secret) != std::string::npos) return false;  // There it need not be part of a token.
  const std::string text = monitoring::EventText({input + " tutti_login_" + secret});
  Require(text.find("_login_" + secret) == std::string::npos && Printable(text) == text,
          "no token is logged");
  return true;
}

bool CheckSample(const std::string& input) {
  const monitoring::Sample sample = live::DecodeSample(0, input);
  const std::string stored = live::EncodeSample(sample);
  Require(live::EncodeSample(live::DecodeSample(0, stored)) == stored, "a sample is read as it was written");
  return !sample.readings.empty();
}

// Only a daemon can sign a ticket, but it may be of another release.
std::string TicketFor(std::string_view purpose, const std::string& payload) {
  return TheCloud().links().Sign(purpose, payload, FromUnixSeconds(4'000'000'000));
}

bool CheckTransferTicket(const std::string& input) {
  const StatusOr<storage::Grant> grant =
      storage::GrantOfTicket(TheCloud(), storage::kUploadPath, TicketFor(storage::kUploadPath, input));
  if (!Accepted(grant)) return false;
  Require(Trim(input).starts_with(grant->key.Path()) && !grant->uid.empty() && grant->expiry > Time(),
          "a grant is for what its ticket names");
  return true;
}

// There is no machine, so a payload counts as taken once one has been looked for.
bool CheckScreenTicket(const std::string& input) {
  core::Reader reader(TheCloud(), core::Caller::System());
  const Status status = compute::VmOfScreenTicket(reader, TicketFor("vm-screen", input)).status();
  Require(!Accepted(status), "no ticket leads to a machine that does not exist");
  return absl::IsNotFound(status);
}

bool CheckInitiator(const std::string& input) {
  if (!Accepted(iscsi::CheckInitiatorIqn(input))) return false;
  Require(input.size() <= 223 && Printable(input) == input && input.find_first_of(" ,=") == std::string::npos,
          "an IQN is one value for tgtadm");
  return true;
}

bool CheckMachineUuid(const std::string& input) {
  v1::Metadata metadata;
  metadata.set_name("a");
  metadata.set_uid("11111111-2222-4333-8444-555555555555");
  v1::VmSpec spec;
  spec.set_smbios_uuid(input);
  if (!Accepted(compute::CompleteSpec(metadata, spec))) return false;
  const std::string& uuid = spec.smbios_uuid();
  Require(uuid.size() == 36 && uuid.find_first_not_of("0123456789abcdef-") == std::string::npos,
          "a UUID adds no option to QEMU's");
  return true;
}

bool CheckKubernetesVersion(const std::string& input) {
  const std::string bare = kube::BareVersion(input);
  Require(kube::BareVersion(" V" + bare + "\n") == bare, "a version may have a v in front");
  const std::vector<int64_t> numbers = kube::VersionNumbers(bare);
  std::vector<std::string> parts;
  for (const int64_t number : numbers) parts.push_back(std::to_string(number));
  Require(kube::VersionNumbers(Join(parts, ".")) == numbers, "a version is read as it was written");
  return !numbers.empty();
}

monitoring::Sample SampleOfStat(const std::string& text, int64_t seconds) {
  guest::Counters counters;
  guest::CountProcessor(ScratchFile("stat", text), counters);
  monitoring::Sample sample = live::SampleOf(counters);
  sample.time = FromUnixSeconds(seconds);
  return sample;
}

// The input is /proc/stat at two times, with a bar between them.
bool CheckProcessorTimes(const std::string& input) {
  std::vector<std::string> texts = Split(input, '|');
  texts.resize(2);
  monitoring::Sample sample = SampleOfStat(texts[1], 10);
  monitoring::AddRates(SampleOfStat(texts[0], 0), sample);
  for (const monitoring::Reading& reading : sample.readings) {
    const bool share = reading.metric->shape == monitoring::Shape::kCpuShare;
    Require(reading.value() >= 0 && (!share || reading.value() <= 100),
            "no figure is negative, and no share above all");
  }
  return sample.Total("cpu.usage_active").has_value();
}

}  // namespace

std::vector<Parser> Parsers() {
  google::protobuf::SetLogHandler(nullptr);  // It would print a line for each string that is not UTF-8.
  TheCloud().kinds().Add<v1::Token>({});
  TheCloud().kinds().Add<v1::Vm>({});
  TheCloud().kinds().Add<v1::ServerTemplate>({});
  const std::string ceph_key = Base64Encode(std::string(28, 'c'));
  return {
      {"ports", CheckRoundTrip<network::PortRange>, {"22", "8000-8100"}},
      {"address-pool", CheckAddressPool, {"192.0.2.1-192.0.2.9,192.0.2.16/30,192.0.2.77"}},
      {"url", CheckUrl, {"HTTPS://images.example/a b?c#d", "file:///srv/a"}},
      {"checksum", CheckChecksum, {"SHA-256: " + std::string(64, 'A'), std::string(128, '0') + "  a.img"}},
      {"ceph-pool",
       CheckCephPool,
       {"v2:192.0.2.1:3300/0\nrbd\nclient.lab\n[client.lab]\n\tkey = " + ceph_key,
        "[2001:db8::1]:6789\np\nclient.client\n" + ceph_key}},
      {"aws-cluster",
       CheckAwsCluster,
       {"v1.33.2\nus-east-1\narn:aws:iam::123456789012:role/a\nm5.large\nus-east-1a us-east-1b"}},
      {"private-key", CheckPrivateKey, {Must(servers::MakeKeyPair()).private_key, OpenSshPrivateKey()}},
      {"join-token", CheckJoinToken, {"tutti-join-" + Base64Encode("\n\3h:1\x1a\1s", Base64::kUrlSafe)}},
      {"api-token", CheckApiToken, {}},
      {"time-of-day", CheckTimeOfDay, {"2:30", "23:59"}},
      {"run-names", CheckRunNames, {"daily-20260131-120000-7\ndaily-19700101-000000-1\nother"}},
      {"span", CheckSpan, {"2026\n2027-02", "2026-01-31\n2026-01-31"}},
      {"price", CheckPrice, {"core\n100", "traffic\n0.25"}},
      {"nqn",
       CheckQualifiedName,
       {"nqn.2024-01.com.example:a", "nqn.2014-08.org.nvmexpress:uuid:11111111-2222-4333-8444-555555555555"}},
      {"remote-name", CheckRemoteName, {"OpiNvme8n1"}},
      {"event-text", CheckEventText, {"tutti_guest failed"}},
      {"sample", CheckSample, {"\n\7\x08\1\x12\1d\x20\2"}},
      {"email", CheckEmail, {" ada@example.org"}},
      {"catalog-alias", CheckCatalogAlias, {"Ubuntu:24.04"}},
      {"data-folder", CheckDataFolder, {"/srv/game-1/"}},
      {"network", CheckNetwork, {"10.0.0.0/24\n10.0.0.9\nfd00::/64\nfd00::9\n192.0.2.53\nLab.example."}},
      {"cipher-key",
       CheckCipherKey,
       {"0\n" + std::string(32, 'a'), "4\n" + std::string(32, '0') + "\r\n" + std::string(32, 'F')}},
      {"transfer-ticket",
       CheckTransferTicket,
       {"volume/lab/a u 7 4000000000", "image/lab/a u -1 9223372036854775807"}},
      {"screen-ticket", CheckScreenTicket, {"lab a u"}},
      {"iqn", CheckInitiator, {"iqn.2024-08.com.example:node1"}},
      {"machine-uuid", CheckMachineUuid, {"0011AAbb-2233-4455-8677-8899aabbccdd"}},
      {"kubernetes-version", CheckKubernetesVersion, {"1.34.3", " V1.35.0-rc.1"}},
      {"processor-times",
       CheckProcessorTimes,
       {"cpu 1 2 3 4 5 6 7 8\ncpu0 1\nctxt 9|cpu 90 2 30 800 5 6 7 9\ncpu0 90\nctxt 99\nprocs_running 1"}},
  };
}

}  // namespace tutti::fuzz
