// The parsers of what the kernel and the host's programs say, of the drivers' settings, and of tutti-guest.
#include <linux/neighbour.h>
#include <linux/netfilter/nfnetlink.h>
#include <linux/netlink.h>
#include <linux/rtnetlink.h>
#include <openssl/evp.h>

#include <algorithm>

#include "base/agent_contract.h"
#include "base/crypto.h"
#include "drivers/blockd/frames.h"
#include "drivers/iscsi/tgtd.h"
#include "drivers/mysql/session.h"
#include "drivers/net/dnsmasq.h"
#include "drivers/net/edge.h"
#include "drivers/net/flows.h"
#include "drivers/net/host.h"
#include "drivers/net/host_checks.h"
#include "drivers/net/host_network.h"
#include "drivers/net/layout.h"
#include "drivers/net/links.h"
#include "drivers/net/netlink.h"
#include "drivers/net/nft.h"
#include "drivers/net/rules.h"
#include "drivers/procfs/counters.h"
#include "drivers/qemu/cgroups.h"
#include "drivers/qemu/guest_watcher.h"
#include "drivers/qemu/host_facts.h"
#include "drivers/tls/rsa_oaep.h"
#include "guest/actions.h"
#include "guest/boot_facts.h"
#include "guest/hardware.h"
#include "guest/tasks.h"
#include "parsers/parsers.h"
#include "tutti/blockd/control.pb.h"

namespace tutti::fuzz {
namespace {

using namespace std::string_literals;

// Returns how many attributes of the first few types there are, at any of the depths that we look into.
int CountAttributes(net::Bytes within, int depth) {
  const net::Attributes attributes(within);
  int count = 0;
  for (int type = 0; type < 8; ++type) {
    const net::Bytes value = attributes[type];
    if (value.empty()) continue;
    Require(value.begin() > within.begin() && value.end() <= within.end(),
            "an attribute lies within its message");
    Require(attributes.Text(type).size() <= value.size(), "a text lies within its attribute");
    IpAddress::FromBytes(value).ToString();
    count += 1 + (depth > 0 ? CountAttributes(value, depth - 1) : 0);
  }
  return count;
}

bool CheckNetlink(const std::string& input) {
  const std::vector<uint8_t> message(input.begin(), input.end());
  return CountAttributes(message, 3) > 0;
}

// libmnl writes the requests, so the sanitizer would not see one outgrow its buffer.
bool CheckImportedFlow(const std::string& input) {
  constexpr uint32_t kHeaderBytes = sizeof(nlmsghdr) + 4;
  const std::vector<uint8_t> flow(input.begin(), input.end());
  StatusOr<net::FlowImport> requests = net::PrepareFlowImport(flow);
  if (!Accepted(requests)) return false;
  Require(requests->creation.message()->nlmsg_len <= 1024, "a request fits its buffer");
  Require(requests->deletion.message()->nlmsg_len > kHeaderBytes,
          "a deletion names a flow, or it would mean all");
  return true;
}

// For IPv4: a tuple of one address for each direction, a timeout, and TCP's state.
std::string ExportedFlow() {
  const std::string addresses = "\x0c\0\1\x80\x08\0\1\0\xc0\0\2\1"s;
  return "\2\0\0\0"s + "\x10\0\1\x80"s + addresses + "\x10\0\2\x80"s + addresses + "\x08\0\7\0\0\0\0\x3c"s +
         "\x10\0\4\x80\x0c\0\1\x80\5\0\1\0\3\0\0\0"s;
}

bool CheckNftListing(const std::string& input) {
  const StatusOr<std::vector<net::nft::ListedTable>> tables = net::nft::ParseListing(input);
  if (!Accepted(tables)) return false;
  for (const net::Check& blocker : net::FindForwardingBlockers(*tables, "tt*"))
    Require(!blocker.cure.empty(), "a firewall in the way has a cure");
  return !tables->empty();
}

bool CheckLegacyRules(const std::string& input) {
  const bool blocks = !net::FindLegacyForwardingBlockers(input, "tt*").empty();
  Require(!blocks || input.find("FORWARD") != std::string::npos, "only that chain is in the way");
  return blocks;
}

bool CheckResolvers(const std::string& input) {
  const std::vector<IpAddress> resolvers = net::ParseResolvers(input);
  Require(std::ranges::none_of(resolvers, &IpAddress::IsLoopback), "a router can reach each resolver");
  return !resolvers.empty();
}

bool CheckUplink(const std::string& input) {
  const std::vector<std::string> parts = Parts(input, 3);
  const StatusOr<net::Uplink> uplink =
      net::Uplink::Parse(parts[0], Split(parts[1], ','), Split(parts[2], ','));
  if (!Accepted(uplink)) return false;
  for (const IpAddress& gateway : uplink->gateways) {
    const auto reaches = [&](const net::InterfaceAddress& own) { return own.subnet().Contains(gateway); };
    Require(
        Must(Cidr::Parse("fe80::/10")).Contains(gateway) || std::ranges::any_of(uplink->addresses, reaches),
        "a gateway is on the link");
  }
  return true;
}

bool CheckLinkName(const std::string& input) {
  const net::Settings settings{.instance = "abcde"};
  const std::optional<net::NetworkId> network = net::NetworkOfEdgeLink(settings, input);
  if (!network) return false;
  Require(net::NetworkOfEdgeLink(settings, net::EdgeLinkName(settings, *network)) == network,
          "a link's name is read as it was written");
  return true;
}

bool CheckTargetListing(const std::string& input) {
  const iscsi::TargetListing listing = iscsi::TargetListing::Parse(input);
  for (const auto& [lun, file] : listing.lun_files)
    Require(lun != 0 && file.find('/') == std::string::npos, "a LUN's file is in the folder");
  return !listing.lun_files.empty();
}

bool CheckTargetConnections(const std::string& input) {
  const std::vector<iscsi::ListedConnection> connections = iscsi::ParseConnections(input);
  for (const iscsi::ListedConnection& connection : connections)
    Require(ParseInt(connection.session) && ParseInt(connection.id), "only numbers go back to tgtadm");
  return !connections.empty();
}

bool CheckControlFrames(const std::string& input) {
  const Fd socket = SocketThatSays(input);
  int frames = 0;
  for (blockd::Request request; Accepted(blockd::ReadFrame(socket.get(), request));) ++frames;
  Require(frames <= std::ssize(input) / 4, "each frame has a length");
  return frames > 0;
}

bool CheckDatabaseAddress(const std::string& input) {
  const StatusOr<mysql::Address> address = mysql::Address::Parse(input);
  if (!Accepted(address)) return false;
  Require(address->host.empty() || Must(IpAddress::Parse(address->host)).IsLoopback(),
          "a database is on this host");
  return true;
}

bool CheckRsaKey(const std::string& input) {
  const StatusOr<tls::Key> key = tls::ParseRsaPublicKey(input);
  if (!Accepted(key)) return false;
  Require(EVP_PKEY_get_bits(key->get()) >= 3072, "no short key is taken");
  return true;
}

// In PKCS #1: a modulus of 3072 bits, and the exponent 65537.
std::string RsaPublicKey() {
  const std::string der = "\x30\x82\x01\x8a\x02\x82\x01\x81\0"s + std::string(384, '\xf1') + "\2\3\1\0\1"s;
  return "-----BEGIN RSA PUBLIC KEY-----\n" + Base64Encode(der) + "\n-----END RSA PUBLIC KEY-----\n";
}

// No kernel counts so far that bytes would not fit 63 bits.
bool HasHugeNumber(std::string_view text) {
  size_t digits = 0;
  return std::ranges::any_of(
      text, [&](unsigned char c) { return (digits = std::isxdigit(c) != 0 ? digits + 1 : 0) > 15; });
}

// The input is the contents of these files, with a bar between them.
bool CheckKernelFiles(const std::string& input) {
  if (HasHugeNumber(input)) return false;
  const std::vector<std::string> files = {"proc/cpuinfo",
                                          "proc/meminfo",
                                          "proc/7/stat",
                                          "sys/block/a/stat",
                                          "sys/firmware/memmap/0/type",
                                          "sys/firmware/memmap/0/start",
                                          "sys/firmware/memmap/0/end"};
  std::vector<std::string> contents = Split(input, '|');
  contents.resize(files.size());
  for (size_t at = 0; at < files.size(); ++at) ScratchFile(files[at], contents[at]);
  ScratchFile("sys/block/a/device", "");
  Require(Must(guest::ReadCounters(Scratch())).disks_size() == 1, "a disk is counted whatever it says");
  const std::optional<guest::Task> task = guest::ReadStat(Scratch() / "proc/7", 7);
  Require(!task || Printable(task->command) == task->command, "a command is printable");
  const StatusOr<guest::Hardware> hardware = guest::ReadHardware(Scratch());
  if (!Accepted(hardware)) return false;
  Require(guest::Hardware().ParseFromString(hardware->SerializeAsString()), "the daemon can read it");
  return task.has_value();
}

// The controllers that the root has, those that it passes on, and then /proc/self/cgroup.
bool CheckCgroups(const std::string& input) {
  const std::vector<std::string> parts = Parts(input, 3);
  ScratchFile("cgroup/cgroup.controllers", parts[0]);
  ScratchFile("cgroup/cgroup.subtree_control", parts[1]);
  for (const char* file : {"cgroup/cgroup.type", "cgroup/cpu/tasks", "cgroup/memory/box/tasks"})
    ScratchFile(file, "");
  const qemu::CgroupLayout layout = qemu::CgroupLayout::Detect(Scratch() / "cgroup", parts[2]);
  Require(layout.unified.empty() || (layout.cpu.empty() && layout.memory.empty()), "one version is used");
  return layout.limits_both();
}

bool CheckUserNames(const std::string& input) {
  const std::map<int64_t, std::string> names = guest::ParseUserNames(input);
  for (const auto& [uid, name] : names) Require(Printable(name) == name, "a user's name is printable");
  return !names.empty();
}

bool CheckBootTable(const std::string& input) {
  const std::vector<std::string> parts = Parts(input, 3);
  ScratchFile("sys/firmware/ibft/initiator/initiator-name", parts[0]);
  ScratchFile("sys/firmware/ibft/ethernet0/ip-addr", parts[1]);
  ScratchFile("sys/firmware/ibft/target0/ip-addr", parts[1]);
  ScratchFile("sys/firmware/ibft/target0/lun", parts[2]);
  const StatusOr<guest::BootFacts> facts = guest::ReadBootFacts(Scratch());
  Require(!facts.ok() || facts->initiator.ends_with(facts->token_digest),
          "the digest ends the initiator's name");
  return Accepted(facts);
}

bool CheckActionScope(const std::string& input) {
  guest::NodeConfig config;
  for (int index = 1; index <= 3; ++index) {
    guest::Peer& peer = *config.add_peers();
    peer.set_index(index);
    peer.set_address(fmt::format("192.0.2.{}", index));
  }
  const std::vector<std::string> parts = Parts(input, 2);
  MsgType::HccAction action;
  action.set_action_scope(parts[0]);
  action.set_iprange(parts[1]);
  const StatusOr<std::vector<guest::Peer>> peers = guest::SelectPeers(config, action);
  Require(!peers.ok() || (!peers->empty() && peers->size() <= 3),
          "an action is for some of the server's nodes");
  return Accepted(peers);
}

// The input is the size of the pieces, and then what QEMU sends.
bool CheckGuestEvents(const std::string& input) {
  const std::vector<std::string> parts = Parts(input, 2);
  const auto size = static_cast<size_t>(std::clamp<int64_t>(ParseInt(parts[0]).value_or(1), 1, 4096));
  const std::string_view sent = parts[1];
  qemu::EventScanner scanner;
  bool woke = false;
  for (size_t at = 0; at < sent.size(); at += size) woke |= scanner.Wakes(sent.substr(at, size));
  // The start of a longer line may be dropped.
  Require(sent.size() > 4096 || woke == qemu::EventScanner().Wakes(sent), "no cut hides or makes an event");
  scanner.Wakes("\n");
  Require(!scanner.Wakes("{\"event\": \"RTC_CHANGE\"}\n"), "a line that has ended wakes no more");
  return woke;
}

bool CheckCpuFlags(const std::string& input) {
  const std::set<std::string> flags = qemu::ParseCpuFlags(input);
  Require(qemu::ParseCpuFlags("flags\t: " + Join(flags, " ")) == flags,
          "flags are read as they were written");
  return !flags.empty();
}

// One entry of a dump: its fixed part, and attributes that all have this value.
template <class Header>
std::string DumpEntry(const Header& header, std::initializer_list<int> types, const std::string& value) {
  const std::vector<uint8_t> bytes(value.begin(), value.end());
  net::NetlinkRequest request(0, 0, header);
  for (const int type : types) request.Put(type, net::Bytes(bytes));
  const nlmsghdr* const message = request.message();
  return std::string(reinterpret_cast<const char*>(message), message->nlmsg_len).substr(sizeof(nlmsghdr));
}

bool CheckDumpedLink(const std::string& input) {
  const std::vector<uint8_t> reply(input.begin(), input.end());
  const net::Link link = net::ParseLink(reply);
  for (const std::string& text : {link.name, link.kind})
    Require(input.find(text) != std::string::npos && text.find('\0') == std::string::npos,
            "a name is in its entry");
  return !link.name.empty();
}

bool CheckDumpedAddress(const std::string& input) {
  const std::vector<uint8_t> reply(input.begin(), input.end());
  const std::optional<net::LinkAddress> own = net::ParseLinkAddress(reply);
  Require(!own || reply.size() >= sizeof(ifaddrmsg), "an entry that is cut short is no address");
  return own.has_value();
}

bool CheckDumpedRoute(const std::string& input) {
  const std::vector<uint8_t> reply(input.begin(), input.end());
  const std::optional<net::Route> route = net::ParseIpv4Route(reply);
  if (!route) return false;
  Require(route->destination.prefix() <= 32 && route->destination.Contains(route->destination.last()),
          "a route leads to a range");
  return true;
}

bool CheckDumpedTunnelRoute(const std::string& input) {
  const std::vector<uint8_t> reply(input.begin(), input.end());
  const bool taken = net::ParseTunnelRoute(reply, 7).has_value();
  Require(!taken || !net::ParseTunnelRoute(reply, 8), "an entry is of one tunnel");
  return taken;
}

bool CheckDumpedFlow(const std::string& input) {
  const std::vector<uint8_t> reply(input.begin(), input.end());
  const net::Attributes entry = net::AttributesAfter<nfgenmsg>(reply);
  const IpAddress source = net::ParseFlow(entry).original.source;
  net::PortPlan port;
  port.addresses.push_back(source);
  const bool involved = net::FlowInvolves(entry, port);
  Require(involved || source == IpAddress(), "a flow moves with the port that opened it");
  return involved;
}

bool CheckCounterName(const std::string& input) {
  net::nft::ListedTable table;
  table.counters[input].bytes = 1;
  net::Observed observed;
  net::NoteCounters(table, "epoch", observed);
  std::vector<std::string> names;
  for (const auto& [id, traffic] : observed.traffic) {
    if (traffic.received_bytes != 0) names.push_back(net::ReceivedCounterName(id));
    if (traffic.sent_bytes != 0) names.push_back(net::SentCounterName(id));
  }
  for (const auto& [id, traffic] : observed.port_traffic) {
    if (traffic.received_bytes != 0) names.push_back(net::PortReceivedCounterName(id));
    if (traffic.sent_bytes != 0) names.push_back(net::PortSentCounterName(id));
    if (traffic.boot_bytes != 0) names.push_back(net::PortBootCounterName(id));
  }
  if (names.empty()) return false;
  Require(names.size() == 1 && names[0] == input, "bytes are counted once, for what the counter names");
  return true;
}

// An element of the map on each line.
bool CheckForwards(const std::string& input) {
  net::nft::ListedTable::Elements elements;
  for (const std::string& line : Split(input, '\n')) elements.push_back(Words(line));
  const StatusOr<net::ServiceRoutes> forwards = net::ParseForwards(elements);
  if (!Accepted(forwards)) return false;
  elements.clear();
  for (const auto& [service, router] : *forwards) {
    const std::string protocol = service.first == net::Protocol::kTcp ? "tcp" : "udp";
    elements.push_back({protocol, std::to_string(service.second), router.ToString()});
  }
  Require(Must(net::ParseForwards(elements)) == *forwards, "forwards are read as they were written");
  return !forwards->empty();
}

bool CheckBootUuid(const std::string& input) {
  const std::vector<std::string> values = net::UuidOptionValues(input);
  Require(!IsUuid(input) || values.size() == 2, "a machine is known in both byte orders");
  for (const std::string& value : values) {
    Require(value.size() == 50 && value.find_first_not_of("0123456789abcdef:") == std::string::npos,
            "only 17 bytes in hexadecimal reach dnsmasq");
  }
  return !values.empty();
}

}  // namespace

std::vector<Parser> Parsers() {
  google::protobuf::SetLogHandler(nullptr);  // It would print a line for each string that is not UTF-8.
  const std::string address = "\xc0\0\2\1"s;
  return {
      {"netlink", CheckNetlink, {"\x0c\0\1\x80\x08\0\2\0\xc0\0\2\1\7\0\3\0lo\0\0"s}},
      {"imported-flow", CheckImportedFlow, {ExportedFlow()}},
      {"nft-listing",
       CheckNftListing,
       {R"({"nftables": [{"table": {"family": "inet", "name": "t", "handle": 1}},)"
        R"({"chain": {"name": "c", "hook": "forward"}}, {"counter": {"name": "n", "bytes": 2}},)"
        R"({"map": {"name": "m", "elem": [[{"concat": ["tcp", 22]}, "192.0.2.1"]]}},)"
        R"({"rule": {"chain": "c", "expr": [{"match": {"left": {"meta": {"key": "iifname"}},)"
        R"("right": {"set": ["a"]}}}, {"xt": {"name": "REJECT"}}, {"drop": null}]}}]})"}},
      {"legacy-rules", CheckLegacyRules, {"*filter\n:FORWARD DROP [0:0]\n-A FORWARD -i tt+ -j ACCEPT\n"}},
      {"resolvers", CheckResolvers, {"search a\nnameserver 127.0.0.53\nnameserver 2001:db8::1\n"}},
      {"uplink", CheckUplink, {"nat", "bridge:br0\n192.0.2.10/24,2001:db8::2/64\n192.0.2.1,2001:db8::1"}},
      {"link-name", CheckLinkName, {"ttabcde1f"}},
      {"tgt-listing",
       CheckTargetListing,
       {"Target 1: a\n LUN: 1\n  Backing store path: /a/b\n ACL information:\n  iqn.2024-01.example:c\n"}},
      {"tgt-connections",
       CheckTargetConnections,
       {"Session: 2\n    Connection: 0\n        Initiator: iqn.2024-01.example:c\n        IP Address: "
        "192.0.2.1\n"}},
      {"blockd-frames", CheckControlFrames, {"\2\0\0\0\n\0\0\0\0\0"s}},
      {"database-address", CheckDatabaseAddress, {"/run/mysqld.sock", "[::1]:3306"}},
      {"rsa-key", CheckRsaKey, {RsaPublicKey()}},
      {"kernel-files",
       CheckKernelFiles,
       {"processor: 0\nmodel name: A\nphysical id: 0\ncore id: 1|MemTotal: 9 kB|7 (a) b) S 1 0 0 0 0 0 0 0 0 "
        "0 "
        "5 6 0 0 20 0|1 0 8 0 2 0 16|System RAM|0x1000|0xfffff"}},
      {"cgroups",
       CheckCgroups,
       {"cpu io memory\nmemory\n0::/\n", "\n\n4:memory:/box\n2:cpu,cpuacct:/hidden\n"}},
      {"user-names", CheckUserNames, {"root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534::/:\n"}},
      {"boot-table", CheckBootTable, {fmt::format("{}:n:ab\n192.0.2.1\n01a000000", agent::kIqnPrefix)}},
      {"action-scope", CheckActionScope, {"2:3\n192.0.2.1 192.0.2.2", "0"}},
      {"guest-events",
       CheckGuestEvents,
       {"3\n{\"event\": \"RESET\"}\r\n{\"event\": \"STOP\"}\r\n", "64\n{\"return\": {}}\r\n"}},
      {"cpu-flags", CheckCpuFlags, {"processor\t: 0\nflags\t\t: fpu vmx\nvmx flags\t: ept\n"}},
      {"dumped-link",
       CheckDumpedLink,
       {DumpEntry(ifinfomsg{.ifi_index = 7}, {IFLA_IFNAME, IFLA_ADDRESS, IFLA_MTU}, "bridge"),
        DumpEntry(ifinfomsg{}, {IFLA_IFNAME, IFLA_LINKINFO}, "\x08\0\1\0veth"s)}},
      {"dumped-address",
       CheckDumpedAddress,
       {DumpEntry(ifaddrmsg{.ifa_family = AF_INET, .ifa_prefixlen = 24}, {IFA_ADDRESS, IFA_LOCAL}, address)}},
      {"dumped-route",
       CheckDumpedRoute,
       {DumpEntry(rtmsg{.rtm_dst_len = 24, .rtm_table = RT_TABLE_MAIN}, {RTA_DST, RTA_OIF, RTA_GATEWAY},
                  address)}},
      {"dumped-tunnel-route",
       CheckDumpedTunnelRoute,
       {DumpEntry(ndmsg{.ndm_ifindex = 7, .ndm_state = NUD_PERMANENT}, {NDA_DST, NDA_LLADDR}, address)}},
      {"dumped-flow", CheckDumpedFlow, {ExportedFlow()}},
      {"counter-name",
       CheckCounterName,
       {"received-1", "sent-20", "port-received-3", "port-sent-4", "port-boot-5"}},
      {"forwards", CheckForwards, {"tcp 22 192.0.2.1\n17 53 192.0.2.2\n6 80 192.0.2.1"}},
      {"boot-uuid", CheckBootUuid, {"0011AAbb-2233-4455-8677-8899aabbccdd"}},
  };
}

}  // namespace tutti::fuzz
