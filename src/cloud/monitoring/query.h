// A question about one machine's samples, as a value. No caller's text is in it, let alone run.
#pragma once

#include <map>
#include <optional>
#include <string>
#include <vector>

#include "cloud/monitoring/sample.h"

namespace tutti::monitoring {

// Of samples that have been folded, kFirst, kMedian and kDeviation see only Reading::value.
enum class Aggregate { kNone, kMean, kMin, kMax, kSum, kCount, kFirst, kLast, kSpread, kMedian, kDeviation };

struct Query {
  struct Column {
    const Metric* metric;
    Aggregate aggregate;  // kNone in every column or in none.
  };

  std::vector<Column> columns;
  Time after;  // Not included.
  Time until;  // Included.
  // With aggregates, a row for each step; if it is zero, one row for everything.
  Duration step{};
  // A table for each device; otherwise one for all.
  bool by_device = false;
  // The most rows in a table.
  size_t limit = SIZE_MAX;
};

struct Row {
  // Of the sample or the start of the step. A row for everything has Query::after, or, if its one column
  // picks a single sample, that sample's.
  Time time;
  std::vector<std::optional<double>> cells;  // Not all are empty.
};

// By device, and newest first.
using Tables = std::map<std::string, std::vector<Row>>;

// Answers a query from the samples in its range, which it gets newest first.
class Evaluation {
 public:
  explicit Evaluation(const Query& query) : query_(query) {}

  // False once earlier samples cannot matter.
  bool Add(const Sample& sample);
  // OUT_OF_RANGE if the answer is too large for one reply.
  StatusOr<Tables> Finish();

 private:
  // What one column has seen in one step.
  struct Tally {
    void Add(Time time, const Reading& reading, Aggregate aggregate);
    std::optional<double> Result(Aggregate aggregate);

    Summary summary;
    std::vector<double> values;
    std::optional<Time> picked;
  };
  struct OpenRow {
    Time time;
    std::vector<Tally> tallies;
  };

  void AddPlainRows(const Sample& sample);
  void AddToOpenRows(const Sample& sample);
  void Close(const std::string& table, OpenRow& open);
  void Emit(const std::string& table, Row row);

  const Query& query_;
  std::map<std::string, OpenRow> open_;
  Tables tables_;
  size_t cells_ = 0;
};

}  // namespace tutti::monitoring
