#include "blockd/export_table.h"

namespace tutti::blockd {

bool ExportTable::IsCurrent(const Entry& entry, const NbdExportConfig& wanted) const {
  return entry.server.ok() && SameConfig(entry.config, wanted) &&
         (*entry.server)->window().device() == devices_.Find(wanted.device()).value_or(nullptr);
}

bool ExportTable::Converge(const ByName<NbdExportConfig>& wanted) {
  std::erase_if(entries_, [&](const auto& item) {
    return !wanted.contains(item.first) || !IsCurrent(item.second, wanted.at(item.first));
  });
  for (const auto& [name, config] : wanted) entries_[name].config = config;
  bool all_ready = true;
  for (auto& [name, entry] : entries_) {
    if (!entry.server.ok()) entry.server = Serve(entry.config);
    all_ready = all_ready && entry.server.ok();
  }
  return all_ready;
}

StatusOr<std::unique_ptr<nbd::Server>> ExportTable::Serve(const NbdExportConfig& config) {
  for (const auto& [name, entry] : entries_) {
    if (entry.server.ok() && entry.config.socket_path() == config.socket_path()) {
      return AlreadyExists("export {} already has the socket {}", name, config.socket_path());
    }
  }
  if (!Path(config.socket_path()).is_absolute()) return InvalidArgument("the socket's path must be absolute");
  ASSIGN_OR_RETURN(std::shared_ptr<Device> device, devices_.Find(config.device()));
  ASSIGN_OR_RETURN(
      std::shared_ptr<Window> window,
      Window::Open(std::move(device), {config.block_size(), config.size_bytes()}, config.read_only()));
  const mode_t mode = config.socket_mode() == 0 ? 0600 : config.socket_mode();
  return nbd::Server::Listen(loop_, config.socket_path(), mode, std::move(window), on_change_);
}

void ExportTable::Report(Detail detail, State& state) const {
  for (const auto& [name, entry] : entries_) {
    NbdExportState& reported = (*state.mutable_exports())[name];
    ReportProblem(entry.server.status(), reported);
    if (!entry.server.ok()) continue;
    const nbd::Server& server = **entry.server;
    ReportGeometry(server.window().geometry(), reported);
    ReportCounters(server.window().meter(), detail, reported);
    reported.set_connections(server.connections());
  }
}

}  // namespace tutti::blockd
