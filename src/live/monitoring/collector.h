// Measures this host's running machines in rounds, keeps the samples, and has the alarms judged. While
// nothing runs and nothing changes, a round does not even read the store.
#pragma once

#include <atomic>
#include <condition_variable>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "base/thread_pool.h"
#include "cloud/core/findings.h"
#include "cloud/monitoring/alarm_judge.h"
#include "live/monitoring/probe.h"
#include "live/monitoring/sample_file.h"

namespace tutti::live {

// Thread-safe, once the probes are added.
class Collector final : public monitoring::MetricSource {
 public:
  Collector(core::Cloud& cloud, SampleFile& file, Duration interval);
  ~Collector() override { Stop(); }

  // Each kind has threads of its own, so that servers that are slow to answer do not hold up the rest.
  void AddProbe(std::string_view kind, Probe probe, size_t threads);

  // To be called once an interval, by one thread. It waits a little for the probes; a late one's sample is
  // kept by the next round, and its machine is not asked again meanwhile.
  void RunRound();
  // Waits for the probes that are at work.
  void Stop();

  StatusOr<monitoring::Tables> Answer(const monitoring::Machine& machine,
                                      const monitoring::Query& query) override;
  std::shared_ptr<const monitoring::Sample> Latest(const monitoring::Machine& machine) override;

  // For `tutti doctor`.
  void Check(core::Findings& findings);

 private:
  struct Prober {
    Prober(Probe measure, size_t threads) : probe(std::move(measure)), pool("probe", threads) {}

    Probe probe;
    ThreadPool pool;
  };
  // A machine that runs here.
  struct Watched {
    core::Key key;
    std::string run;
    std::shared_ptr<const monitoring::Sample> latest;
    int failures = 0;  // In a row.
    Status failure;
  };

  Status Reload();
  void MeasureAll();
  void Measure(const Probe& probe, const core::Key& key, const std::string& uid);
  Status KeepSamples();

  core::Cloud& cloud_;
  SampleFile& file_;
  const Duration interval_;

  // The round's own.
  std::vector<monitoring::Machine> machines_;
  std::vector<v1::Alarm> alarms_;
  monitoring::AlarmJudge judge_{cloud_, *this};

  std::mutex mutex_;                        // Guards the four below.
  std::map<std::string, Watched> watched_;  // By uid.
  std::set<std::string> being_measured_;
  std::vector<std::pair<std::string, std::shared_ptr<const monitoring::Sample>>> unsaved_;
  Status last_round_;
  std::condition_variable all_measured_;

  std::atomic<bool> store_changed_ = true;
  core::Changes::Subscription subscription_;
  std::map<std::string, Prober, std::less<>> probers_;  // By kind.
};

}  // namespace tutti::live
