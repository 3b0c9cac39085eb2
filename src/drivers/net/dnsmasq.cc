#include "drivers/net/dnsmasq.h"

#include <fcntl.h>

#include <algorithm>
#include <csignal>

#include "base/strings.h"
#include "drivers/net/boot_files.h"
#include "drivers/net/host.h"
#include "drivers/net/layout.h"

namespace tutti::net {
namespace {

constexpr const char* kConfigFile = "dnsmasq.conf";
constexpr const char* kLeasesFile = "dhcp-hosts";
constexpr const char* kNamesFile = "hosts";
constexpr const char* kResolversFile = "servers";
constexpr const char* kPidFile = "dnsmasq.pid";
constexpr const char* kIdentityFile = "dnsmasq.process";
constexpr const char* kErrorsFile = "dnsmasq.errors";

constexpr const char* kFixedOptions = R"(keep-in-foreground
bind-interfaces
except-interface=lo
no-hosts
no-resolv
domain-needed
dhcp-authoritative
dhcp-ignore-names
dhcp-ignore-clid
dhcp-lease-max=65536
leasefile-ro
no-ping
quiet-dhcp
quiet-dhcp6
quiet-ra
)";

// Firmware that is not iPXE is given iPXE, which asks again and is given the script. The numbers are the
// client architectures of RFC 4578: 0 is a PC's BIOS, and 7 and 9 are both in use for x86-64 UEFI.
constexpr const char* kBootOptions = R"(enable-tftp
tftp-unique-root=ip
dhcp-no-override
dhcp-ignore=tag:!known,tag:!by-uuid
dhcp-userclass=set:ipxe,iPXE
dhcp-match=set:bios,option:client-arch,0
dhcp-match=set:uefi,option:client-arch,7
dhcp-match=set:uefi,option:client-arch,9
)";

std::string BootOptions(const NetworkPlan& plan, const Path& dir) {
  std::string options = kBootOptions;
  options += fmt::format("tftp-root={}\n", BootRoot(dir).string());
  options += fmt::format("dhcp-boot=tag:ipxe,{}\n", kBootScriptFile);
  options += fmt::format("dhcp-boot=tag:!ipxe,tag:bios,{}\n", kBiosLoader);
  options += fmt::format("dhcp-boot=tag:!ipxe,tag:uefi,{}\n", kUefiLoader);
  // A lease cannot be fixed by UUID, so such a machine has a range of one address to itself.
  for (const PortPlan& port : plan.ports) {
    if (port.boot.uuid.empty()) continue;
    const std::string tag = TapName(port.id);
    for (const std::string& value : UuidOptionValues(port.boot.uuid))
      options += fmt::format("dhcp-match=set:{0},97,{1}\ndhcp-match=set:by-uuid,97,{1}\n", tag, value);
    options += fmt::format("dhcp-range=tag:{0},{1},{1},{2},12h\n", tag, port.addresses.front().ToString(),
                           NetmaskOf(plan.subnets.front().range).ToString());
  }
  return options;
}

std::string Ipv4Options(const NetworkPlan& plan, const Subnet& subnet) {
  const IpAddress mask = NetmaskOf(subnet.range);
  std::string options =
      fmt::format("dhcp-range={},static,{},12h\n", subnet.range.first().ToString(), mask.ToString());
  options += fmt::format("dhcp-option-force=option:mtu,{}\n", plan.mtu);
  if (plan.isolated) options += "dhcp-option=option:router\n";
  if (plan.dns_server)
    options += fmt::format("dhcp-option=option:dns-server,{}\n", plan.dns_server->ToString());
  return options;
}

// The adverts give the route and send guests to DHCPv6 for their address, because the port guard would drop
// one that they made up. The lease is short since a reinstalled guest must wait for the old one to end.
std::string Ipv6Options(const NetworkPlan& plan, const Subnet& subnet) {
  return fmt::format("enable-ra\nra-param={},mtu:{},600,{}\n", kLanLink, plan.mtu, plan.isolated ? 0 : 1800) +
         fmt::format("dhcp-range={},static,{},10m\n", subnet.range.first().ToString(),
                     subnet.range.prefix()) +
         fmt::format("dhcp-option=option6:dns-server,[{}]\n", subnet.gateway.ToString()) +
         fmt::format("dhcp-option=option6:domain-search,{}\n", plan.dns_domain);
}

std::string DnsmasqConfig(const NetworkPlan& plan, const Path& dir) {
  std::string config = kFixedOptions;
  config += fmt::format("user={}\n", kDnsmasqUser);
  config += fmt::format("interface={0}\ndomain={1}\nlocal=/{1}/\n", kLanLink, plan.dns_domain);
  config +=
      fmt::format("pid-file={0}/{1}\ndhcp-hostsfile={0}/{2}\naddn-hosts={0}/{3}\nservers-file={0}/{4}\n",
                  dir.string(), kPidFile, kLeasesFile, kNamesFile, kResolversFile);
  for (const Subnet& subnet : plan.subnets) {
    config += subnet.gateway.is_v4() ? Ipv4Options(plan, subnet) : Ipv6Options(plan, subnet);
    config += fmt::format("rev-server={}\n", subnet.range.ToString());  // Answered here, never forwarded.
  }
  return plan.provisioning ? config + BootOptions(plan, dir) : config;
}

// It reads them again after it has given up root, so they are opened up in spite of the daemon's umask.
Status WriteDnsmasqFiles(const Path& dir, const DnsmasqFiles& files) {
  for (const auto& [name, content] :
       {std::pair(kConfigFile, &files.config), std::pair(kLeasesFile, &files.leases),
        std::pair(kNamesFile, &files.names), std::pair(kResolversFile, &files.resolvers)}) {
    RETURN_IF_ERROR(WriteFileAtomically(dir / name, *content));
    RETURN_IF_ERROR(SetMode(dir / name, 0644));
  }
  return OkStatus();
}

}  // namespace

std::vector<std::string> UuidOptionValues(const std::string& uuid) {
  const std::string written = HexDecode(ReplaceAll(uuid, "-", "")).value_or("");
  if (written.size() != 16) return {};
  std::string swapped = written;
  for (const auto& [first, end] : {std::pair(0, 4), std::pair(4, 6), std::pair(6, 8)})
    std::reverse(swapped.begin() + first, swapped.begin() + end);
  std::vector<std::string> values;
  for (const std::string& bytes : {written, swapped}) {
    std::string& value = values.emplace_back("00");
    for (const char byte : bytes) value += fmt::format(":{:02x}", static_cast<uint8_t>(byte));
  }
  return values;
}

DnsmasqFiles DnsmasqFiles::For(const NetworkPlan& plan, const Path& dir,
                               const std::vector<IpAddress>& resolvers) {
  DnsmasqFiles files{.config = DnsmasqConfig(plan, dir)};
  for (const PortPlan& port : plan.ports) {
    std::string lease = port.mac.ToString();
    for (const IpAddress& address : port.addresses) {
      const std::string text = address.ToString();
      lease += address.is_v4() ? "," + text : ",[" + text + "]";
      files.names += fmt::format("{0} {1}.{2} {1}\n", text, port.dns_name, plan.dns_domain);
    }
    if (port.mac.IsUnicast()) files.leases += lease + "\n";
  }
  for (const IpAddress& resolver : resolvers)
    files.resolvers += fmt::format("server={}\n", resolver.ToString());
  return files;
}

DnsmasqFiles DnsmasqFiles::Read(const Path& dir) {
  const auto read = [&](const char* name) { return ReadFile(dir / name).value_or(""); };
  return {read(kConfigFile), read(kLeasesFile), read(kNamesFile), read(kResolversFile)};
}

bool DnsmasqFiles::NeedsRestartFrom(const DnsmasqFiles& old) const {
  // It would keep the lease of a port that has gone, and refuse that address to the next port.
  std::vector<std::string> before = Split(old.leases, '\n');
  std::vector<std::string> after = Split(leases, '\n');
  std::ranges::sort(before);
  std::ranges::sort(after);
  return config != old.config || !std::ranges::includes(after, before);
}

Status Dnsmasq::Serve(const Namespace& router, const DnsmasqFiles& files, std::function<void()> on_exit) {
  ASSIGN_OR_RETURN(const bool running, IsRunning());
  if (running && loaded_ == files) return OkStatus();
  // Until it has written its pid file, a signal could still end it.
  if (running && PathExists(dir_ / kPidFile) && !files.NeedsRestartFrom(DnsmasqFiles::Read(dir_))) {
    RETURN_IF_ERROR(WriteDnsmasqFiles(dir_, files));
    RETURN_IF_ERROR(process_->Signal(SIGHUP));
  } else {
    RETURN_IF_ERROR(Stop());
    RETURN_IF_ERROR(WriteDnsmasqFiles(dir_, files));
    RETURN_IF_ERROR(Start(router));
  }
  loaded_ = files;
  exit_watch_ = loop_.WhenReadable(process_->exit_fd(), std::move(on_exit));
  return OkStatus();
}

Status Dnsmasq::Stop() {
  exit_watch_.Cancel();
  loaded_.reset();
  ASSIGN_OR_RETURN(const bool running, IsRunning());
  if (running) RETURN_IF_ERROR(process_->Stop(2s));
  return RemovePath(dir_ / kPidFile);
}

StatusOr<bool> Dnsmasq::IsRunning() {
  if (!process_) {
    ASSIGN_OR_RETURN(process_, Process::Adopt(dir_ / kIdentityFile));
  }
  return process_ && process_->IsRunning();
}

Status Dnsmasq::Start(const Namespace& router) {
  ASSIGN_OR_RETURN(const Path program, FindProgram("dnsmasq", "dnsmasq-base"));
  ASSIGN_OR_RETURN(const Fd errors, OpenFile(dir_ / kErrorsFile, O_WRONLY | O_CREAT | O_TRUNC));
  ASSIGN_OR_RETURN(process_,
                   Process::StartDetached({.argv = {program, "--conf-file=" + (dir_ / kConfigFile).string()},
                                           .stderr_fd = errors.get(),
                                           .network_namespace_fd = router.fd(),
                                           .identity_file = dir_ / kIdentityFile}));
  // It writes its pid file once its sockets are open.
  const auto deadline = std::chrono::steady_clock::now() + 30s;
  while (!PathExists(dir_ / kPidFile)) {
    if (process_->WaitForExit(1ms)) {
      return Internal("dnsmasq did not start: {}", Trim(ReadFile(dir_ / kErrorsFile).value_or("")));
    }
    if (std::chrono::steady_clock::now() > deadline)
      return Unavailable("dnsmasq is taking too long to start");
  }
  return OkStatus();
}

}  // namespace tutti::net
