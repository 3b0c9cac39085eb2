#include "blockd/remote_table.h"

#include <set>

#include "blockd/nvme_fields.h"

namespace tutti::blockd {
namespace {

void ReadTimeout(uint32_t milliseconds, Duration& timeout) {
  if (milliseconds != 0) timeout = std::chrono::milliseconds(milliseconds);
}

StatusOr<nvme::PathSpec> ToPathSpec(const RemoteConfig& remote, const PathConfig& path) {
  nvme::PathSpec spec{.subsystem_nqn = remote.subsystem_nqn(),
                      .host_nqn = remote.host_nqn(),
                      .digests = {path.header_digest(), path.data_digest()},
                      .resets = path.resets()};
  RETURN_IF_ERROR(ReadId("a host id", remote.host_id(), spec.host_id));
  ASSIGN_OR_RETURN(spec.address, TcpAddress::Parse(path.address()));
  ASSIGN_OR_RETURN(spec.io_queues,
                   NumberWithin("the number of queues", path.io_queues(), 1, kMaxIoQueues, spec.io_queues));
  ASSIGN_OR_RETURN(spec.queue_entries, NumberWithin("the queue size", path.queue_size(), 2, kMaxQueueEntries,
                                                    spec.queue_entries));
  ReadTimeout(path.keep_alive_timeout_ms(), spec.keep_alive_timeout);
  ReadTimeout(path.connect_timeout_ms(), spec.connect_timeout);
  return spec;
}

StatusOr<nvme::Remote::Spec> ToRemoteSpec(const RemoteConfig& config) {
  RETURN_IF_ERROR(CheckNqn("subsystem's", config.subsystem_nqn()));
  RETURN_IF_ERROR(CheckNqn("host's", config.host_nqn()));
  nvme::Remote::Spec spec{.round_robin = config.policy() == RemoteConfig::ROUND_ROBIN};
  ReadTimeout(config.path_loss_timeout_ms(), spec.path_loss_timeout);
  std::set<std::string> names;
  for (const PathConfig& path : config.paths()) {
    if (!names.insert(path.name()).second)
      return InvalidArgument("two paths are named {}", Quote(path.name()));
    ASSIGN_OR_RETURN(nvme::PathSpec path_spec, Annotate(ToPathSpec(config, path), "path " + path.name()));
    spec.paths.emplace_back(path.name(), std::move(path_spec));
  }
  return spec;
}

PathState DescribePath(nvme::RemotePath& path, Detail detail) {
  PathState state;
  const nvme::RemotePath::History& history = path.history();
  ReportProblem(history.problem, state);
  if (!history.last_problem.ok()) *state.mutable_last_problem() = ToProblem(history.last_problem);
  state.set_resets(path.spec().resets);
  state.set_connects(history.connects);
  state.set_digest_errors(history.digest_errors);
  ReportCounters(path.meter(), detail, state);
  if (path.live() == nullptr) return state;
  const nvme::ControllerFacts& controller = path.live()->controller();
  state.set_live(true);
  state.set_controller_id(controller.id);
  state.set_io_queues(controller.io_queues);
  state.set_queue_size(controller.queue_entries);
  state.set_serial_number(controller.serial_number);
  state.set_model_number(controller.model_number);
  return state;
}

RemoteNamespaceState DescribeNamespace(const nvme::NamespaceFacts& facts) {
  RemoteNamespaceState state;
  ReportProblem(facts.problem, state);
  ReportGeometry(facts.geometry, state);
  state.set_nguid(WriteId(facts.ids.nguid));
  state.set_eui64(WriteId(facts.ids.eui64));
  state.set_uuid(WriteId(facts.ids.uuid));
  return state;
}

}  // namespace

void RemoteTable::Apply(const ByName<RemoteConfig>& wanted) {
  std::erase_if(entries_, [&](const auto& item) {
    if (wanted.contains(item.first) && wanted.at(item.first).subsystem_nqn() == item.second.subsystem_nqn) {
      return false;
    }
    item.second.remote->Configure({});
    return true;
  });
  for (const auto& [name, config] : wanted) {
    Entry& entry = entries_[name];
    if (!entry.remote) entry = {config.subsystem_nqn(), std::make_shared<nvme::Remote>(loop_, on_change_)};
    StatusOr<nvme::Remote::Spec> spec = ToRemoteSpec(config);
    entry.problem = spec.status();
    if (spec.ok()) entry.remote->Configure(*std::move(spec));
  }
}

StatusOr<std::shared_ptr<nvme::Remote>> RemoteTable::Find(const std::string& name) const {
  if (!entries_.contains(name)) return NotFound("there is no remote {}", Quote(name));
  return entries_.at(name).remote;
}

void RemoteTable::Report(Detail detail, State& state) const {
  for (const auto& [name, entry] : entries_) {
    RemoteState& reported = (*state.mutable_remotes())[name];
    ReportProblem(entry.problem, reported);
    for (const nvme::Remote::NamedPath& named : entry.remote->paths()) {
      (*reported.mutable_paths())[named.name] = DescribePath(*named.path, detail);
    }
    for (const auto& [nsid, facts] : entry.remote->namespaces()) {
      (*reported.mutable_namespaces())[nsid] = DescribeNamespace(facts);
    }
  }
}

}  // namespace tutti::blockd
