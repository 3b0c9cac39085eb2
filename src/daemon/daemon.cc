#include "daemon/daemon.h"

#include <malloc.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <csignal>

#include "api/transport/grpc_listener.h"
#include "base/crypto.h"
#include "base/log.h"
#include "base/strings.h"
#include "base/version.h"
#include "daemon/access_part.h"
#include "daemon/backup_part.h"
#include "daemon/billing_part.h"
#include "daemon/block_part.h"
#include "daemon/call_log.h"
#include "daemon/cello_part.h"
#include "daemon/clock_hook.h"
#include "daemon/compute_part.h"
#include "daemon/core_part.h"
#include "daemon/etcd_part.h"
#include "daemon/fleet_part.h"
#include "daemon/hosting_part.h"
#include "daemon/iscsi_part.h"
#include "daemon/kube_part.h"
#include "daemon/metal_part.h"
#include "daemon/migration_part.h"
#include "daemon/monitoring_part.h"
#include "daemon/n0stack_part.h"
#include "daemon/network_part.h"
#include "daemon/restore_command.h"
#include "daemon/servers_part.h"
#include "daemon/service_manager.h"
#include "daemon/step_hooks.h"
#include "daemon/storage_part.h"
#include "daemon/store_startup.h"

namespace tutti::daemon {
namespace {

struct DaemonSettings {
  void Declare(Flags& flags) {
    flags.Add("data-dir", data_dir, "The folder for all state. It is made if it is missing.");
    store.DeclareFlags(flags);
    restore.DeclareFlags(flags);
    flags.Add("host-name", host_name,
              "This host's name in the cloud. By default, the machine's name at the first start.");
    flags.Add("public-address", public_address,
              "The name or address that others reach this cloud by. By default, the uplink's address.");
    flags.Add("log-level", log_level, "debug, info, warning or error.");
  }

  std::string data_dir;
  StoreChoice store;
  RestoreCommand restore;
  std::string host_name;
  std::string public_address;
  std::string log_level = "info";
};

// In the order in which they are wired and started. Access opens the listeners, so the parts after it
// have nothing to start.
struct Parts {
  std::vector<Part*> all() {
    return {&core,   &fleet,   &etcd,      &network, &storage, &compute,    &block,
            &iscsi,  &metal,   &migration, &n0stack, &billing, &monitoring, &backup,
            &access, &hosting, &servers,   &kube,    &cello};
  }

  CorePart core;
  NetworkPart network;
  StoragePart storage;
  ComputePart compute{network};
  FleetPart fleet{compute};
  EtcdPart etcd;
  BlockPart block{compute, network};
  IscsiPart iscsi{network};
  MetalPart metal{iscsi};
  MigrationPart migration{compute, network, storage};
  N0stackPart n0stack;
  BillingPart billing{network};
  MonitoringPart monitoring{network, iscsi};
  BackupPart backup{storage};
  AccessPart access;
  HostingPart hosting{access};
  ServersPart servers{network, iscsi, access};
  KubePart kube{network};
  CelloPart cello{storage, iscsi};
};

// Returns the signals that stop the daemon, blocked. Runs before any thread exists.
sigset_t PrepareProcess() {
  umask(077);
  signal(SIGPIPE, SIG_IGN);
  if (rlimit files{}; getrlimit(RLIMIT_NOFILE, &files) == 0) {
    files.rlim_cur = files.rlim_max;
    setrlimit(RLIMIT_NOFILE, &files);
  }
  sigset_t stop;
  sigemptyset(&stop);
  for (const int number : {SIGTERM, SIGINT, kRestartSignal}) sigaddset(&stop, number);
  pthread_sigmask(SIG_BLOCK, &stop, nullptr);
  return stop;
}

Status CheckSettings(const DaemonSettings& settings) {
  RETURN_IF_ERROR(Annotate(SetLogLevel(settings.log_level), "--log-level"));
  if (settings.data_dir.empty())
    return InvalidArgument("--data-dir is missing; name a folder, such as /var/lib/tutti");
  RETURN_IF_ERROR(settings.store.Check());
  if (!settings.host_name.empty()) RETURN_IF_ERROR(core::CheckName(settings.host_name, "--host-name"));
  if (geteuid() != 0) {
    return PermissionDenied(
        "tuttid needs root, to make networks and to give each guest a user of its own; run it with sudo");
  }
  return OkStatus();
}

StatusOr<Fd> LockDataFolder(const Path& folder) {
  StatusOr<Fd> lock = LockFile(folder / "lock");
  if (!absl::IsUnavailable(lock.status())) return lock;
  return FailedPrecondition("another tuttid is using {}; stop it, or give this one another --data-dir",
                            folder.native());
}

// Resources name their host, so the name is kept: renaming the machine must not orphan them.
StatusOr<std::string> SettleHostName(const Path& folder, const std::string& wanted) {
  const Path file = folder / "host-name";
  if (PathExists(file)) {
    ASSIGN_OR_RETURN(const std::string text, ReadFile(file));
    if (wanted.empty() || wanted == Trim(text)) return std::string(Trim(text));
    return FailedPrecondition("{} belongs to the host {}; leave --host-name out, or give that name",
                              folder.native(), Trim(text));
  }
  std::array<char, 256> machine{};
  gethostname(machine.data(), machine.size() - 1);
  std::string name = wanted.empty() ? ReplaceAll(machine.data(), "_", "-") : wanted;
  name = name.substr(0, name.find('.'));
  if (!core::CheckName(name, "").ok()) name = "host";
  RETURN_IF_ERROR(WriteFileAtomically(file, name + "\n"));
  return name;
}

// Returns the signal that has ended it.
StatusOr<int> StartAndServe(Parts& parts, Wiring& wiring, const sigset_t& stop,
                            std::unique_ptr<api::GrpcListener>& socket) {
  for (Part* part : parts.all()) RETURN_IF_ERROR(part->Wire(wiring));
  for (Part* part : parts.all()) RETURN_IF_ERROR(part->Start(wiring));
  RETURN_IF_ERROR(wiring.reconcilers.Start());
  const std::string address = "unix:" + (wiring.data_dir / "api.sock").native();
  ASSIGN_OR_RETURN(socket,
                   api::GrpcListener::Start(wiring.dispatcher, {.address = address, .trusted = true}));
  LogInfo("tuttid {} is ready on {}", Version(), address);
  LogIfError(AnnounceReadiness(), "telling the service manager that tuttid is ready");
  int received = 0;
  sigwait(&stop, &received);
  LogInfo("stopping; guests keep running");
  return received;
}

StatusOr<int> ServeFolder(const Path& folder, const DaemonSettings& settings, std::unique_ptr<Parts> parts,
                          const sigset_t& stop) {
  ASSIGN_OR_RETURN(core::Footprint default_quota, parts->core.DefaultQuota());
  ASSIGN_OR_RETURN(std::string host_name, SettleHostName(folder, settings.host_name));
  RETURN_IF_ERROR(parts->fleet.Prepare(folder, host_name));
  ASSIGN_OR_RETURN(const StartedStore records, StartStore(folder, settings.store, stop));
  const std::unique_ptr<Clock> clock = ClockFromEnvironment();
  ASSIGN_OR_RETURN(
      const std::unique_ptr<core::Cloud> cloud,
      core::Cloud::Open(*records.store, *clock, records.sealer, {host_name, std::move(default_quota)}));
  RETURN_IF_ERROR(settings.store.Remember(folder));
  parts->etcd.Use(settings.store, records);
  EventLoop loop;
  // The allocator would keep for good what an upload or a burst of calls has once needed.
  const EventLoop::Handle trimming = loop.Every(1min, [] { malloc_trim(0); });
  store::EtcdStore* const etcd = records.etcd();
  RETURN_IF_ERROR(parts->fleet.Open(*cloud, loop, etcd != nullptr,
                                    etcd != nullptr ? etcd->settings().url.endpoints[0].host : ""));
  reconcile::Runner runner(
      *cloud, loop, {.on_step = StepHookFromEnvironment(), .shares_store = parts->fleet.fleet().is_shared()});
  api::MethodTable methods(*cloud);
  api::Dispatcher dispatcher(methods, loop, parts->core.OpenRefusalLog(folder, *clock));
  dispatcher.set_tap(CallLogFromEnvironment());
  http::Routes routes;
  const std::string instance_id = HexEncode(Sha256(cloud->id() + host_name)).substr(0, 8);
  Wiring wiring{
      folder, instance_id,          settings.public_address, loop, *cloud, runner, methods, dispatcher,
      routes, parts->fleet.fleet(), parts->fleet.peers()};

  std::unique_ptr<api::GrpcListener> socket;
  StatusOr<int> served = StartAndServe(*parts, wiring, stop, socket);

  dispatcher.Stop();
  socket.reset();
  parts->fleet.Stop();  // Early, as its handlers and rescuers use the other parts.
  runner.Stop();
  const std::vector<Part*> started = parts->all();
  std::for_each(started.rbegin(), started.rend(), [](Part* part) { part->Stop(); });
  cloud->Stop();
  loop.Stop();
  parts.reset();  // They hold handles on the loop.
  return served;
}

// Under the same process id, so that a service manager notices nothing.
Status RunAgain(char** argv) {
  std::error_code ignored;
  const Path program = std::filesystem::read_symlink("/proc/self/exe", ignored);
  execv(PathExists(program) ? program.c_str() : "/proc/self/exe", argv);
  return ErrnoError(errno, "restarting");
}

}  // namespace

Status RunDaemon(int argc, char** argv) {
  const sigset_t stop = PrepareProcess();
  DaemonSettings settings;
  auto parts = std::make_unique<Parts>();
  Flags flags;
  settings.Declare(flags);
  for (Part* part : parts->all()) part->DeclareFlags(flags);
  ASSIGN_OR_RETURN(const bool go_on, flags.Parse(argc, argv));
  if (!go_on) return OkStatus();
  RETURN_IF_ERROR(CheckSettings(settings));

  RETURN_IF_ERROR(MakeDirectories(settings.data_dir));
  std::error_code error;
  const Path folder = std::filesystem::canonical(settings.data_dir, error);
  if (error) return ErrnoError(error.value(), settings.data_dir);
  ASSIGN_OR_RETURN(const Fd lock, LockDataFolder(folder));
  RETURN_IF_ERROR(RestoreCommand::SettleEarlierRun(folder));
  if (settings.restore.wanted()) return settings.restore.Run(folder, settings.store);
  const StatusOr<int> ended = ServeFolder(folder, settings, std::move(parts), stop);
  if (absl::IsCancelled(ended.status())) return OkStatus();  // It was asked to stop before it could serve.
  return ended.value_or(0) == kRestartSignal ? RunAgain(argv) : ended.status();
}

}  // namespace tutti::daemon
