#include "live/monitoring/collector.h"

#include "base/log.h"

namespace tutti::live {
namespace {

constexpr Duration kLongestWaitForProbes = 2s;
// A sample stands for the present for this many intervals, and then for what a slow probe may take.
constexpr int kIntervalsOfFreshness = 3;
constexpr Duration kSlowProbe = 5s;
constexpr int kFailuresWorthTelling = 3;

}  // namespace

Collector::Collector(core::Cloud& cloud, SampleFile& file, Duration interval)
    : cloud_(cloud), file_(file), interval_(interval) {
  subscription_ = cloud.changes().Subscribe([this](const core::ChangeNotice& notice) {
    const std::string& kind = notice.key.kind;
    if (kind == monitoring::kVmKind || kind == monitoring::kServerKind ||
        kind == core::OptionsOf(v1::Alarm::descriptor()).kind()) {
      store_changed_ = true;
    }
  });
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): try_emplace moves it, which the linter does not see.
void Collector::AddProbe(std::string_view kind, Probe probe, size_t threads) {
  probers_.try_emplace(std::string(kind), std::move(probe), threads);
}

void Collector::RunRound() {
  Status status = store_changed_.exchange(false) ? Reload() : OkStatus();
  if (!status.ok()) store_changed_ = true;
  MeasureAll();
  // A full disk must not silence the alarms, so every step runs.
  status.Update(KeepSamples());
  status.Update(judge_.Judge(alarms_, machines_));
  status.Update(file_.Age(cloud_.clock().Now()));
  const std::lock_guard lock(mutex_);
  if (status != last_round_) LogIfError(status, "collecting metrics");
  last_round_ = status;
}

void Collector::Stop() {
  for (auto& [kind, prober] : probers_) prober.pool.Stop();
}

Status Collector::Reload() {
  core::Reader reader(cloud_, core::Caller::System());
  ASSIGN_OR_RETURN(machines_, monitoring::ListMachines(reader, {.all_projects = true}));
  ASSIGN_OR_RETURN(alarms_, reader.ListAll<v1::Alarm>());
  std::set<std::string> existing;
  {
    const std::lock_guard lock(mutex_);
    std::map<std::string, Watched> before = std::exchange(watched_, {});
    for (const monitoring::Machine& machine : machines_) {
      existing.insert(machine.uid);
      if (!machine.running || machine.host != cloud_.host_name()) continue;
      (watched_[machine.uid] = std::move(before[machine.uid])).key = machine.key;
    }
    std::erase_if(unsaved_, [&](const auto& entry) { return !existing.contains(entry.first); });
  }
  return file_.KeepOnly(existing);
}

void Collector::MeasureAll() {
  std::unique_lock lock(mutex_);
  for (const auto& entry : watched_) {
    const auto prober = probers_.find(entry.second.key.kind);
    if (prober == probers_.end() || !being_measured_.insert(entry.first).second) continue;
    prober->second.pool.Post([this, &probe = prober->second.probe, key = entry.second.key,
                              uid = entry.first] { Measure(probe, key, uid); });
  }
  all_measured_.wait_for(lock, std::min(interval_ / 2, kLongestWaitForProbes),
                         [&] { return being_measured_.empty(); });
}

void Collector::Measure(const Probe& probe, const core::Key& key, const std::string& uid) {
  core::Reader reader(cloud_, core::Caller::System());
  StatusOr<Measurement> measured = probe(reader, key);

  const std::lock_guard lock(mutex_);
  being_measured_.erase(uid);
  if (being_measured_.empty()) all_measured_.notify_all();
  const auto found = watched_.find(uid);
  if (found == watched_.end()) return;
  Watched& machine = found->second;
  machine.failure = measured.status();
  machine.failures = measured.ok() ? 0 : machine.failures + 1;
  if (!measured.ok()) return;

  // Whole milliseconds, so that a client can ask for what came after the last time that it was given.
  measured->sample.time = std::chrono::floor<std::chrono::milliseconds>(reader.now());
  if (machine.latest && machine.run == measured->run) monitoring::AddRates(*machine.latest, measured->sample);
  machine.run = measured->run;
  machine.latest = std::make_shared<const monitoring::Sample>(std::move(measured->sample));
  unsaved_.emplace_back(uid, machine.latest);
}

Status Collector::KeepSamples() {
  std::unique_lock lock(mutex_);
  const auto samples = std::exchange(unsaved_, {});
  lock.unlock();
  for (const auto& [uid, sample] : samples) RETURN_IF_ERROR(file_.Append(uid, *sample));
  return OkStatus();
}

StatusOr<monitoring::Tables> Collector::Answer(const monitoring::Machine& machine,
                                               const monitoring::Query& query) {
  monitoring::Evaluation evaluation(query);
  RETURN_IF_ERROR(file_.Scan(machine.uid, query.after, query.until,
                             [&](const monitoring::Sample& sample) { return evaluation.Add(sample); }));
  return evaluation.Finish();
}

std::shared_ptr<const monitoring::Sample> Collector::Latest(const monitoring::Machine& machine) {
  const Time oldest = cloud_.clock().Now() - kIntervalsOfFreshness * interval_ - kSlowProbe;
  const std::lock_guard lock(mutex_);
  const auto found = watched_.find(machine.uid);
  const bool fresh = found != watched_.end() && found->second.latest && found->second.latest->time >= oldest;
  return fresh ? found->second.latest : nullptr;
}

void Collector::Check(core::Findings& findings) {
  const std::lock_guard lock(mutex_);
  if (last_round_.ok()) {
    findings.Pass("metrics", fmt::format("samples take {} of at most {}", FormatSize(file_.bytes_on_disk()),
                                         FormatSize(file_.limit_bytes())));
  } else {
    findings.Warning("metrics", "the last round failed: " + MessageOf(last_round_));
  }
  for (const auto& [uid, machine] : watched_) {
    if (machine.failures < kFailuresWorthTelling) continue;
    findings.Warning(machine.key.ToString(), "it cannot be measured: " + MessageOf(machine.failure));
  }
}

}  // namespace tutti::live
