#include "cloud/monitoring/query.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace tutti::monitoring {
namespace {

// As JSON this is within the 4 MiB that gRPC clients take by default.
constexpr size_t kMostCells = 150'000;

double MedianOf(std::vector<double>& values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

std::optional<double> DeviationOf(const std::vector<double>& values) {
  if (values.size() < 2) return std::nullopt;
  const auto count = static_cast<double>(values.size());
  const double mean = std::accumulate(values.begin(), values.end(), 0.0) / count;
  double squares = 0;
  for (const double value : values) squares += (value - mean) * (value - mean);
  return std::sqrt(squares / (count - 1));
}

}  // namespace

void Evaluation::Tally::Add(Time time, const Reading& reading, Aggregate aggregate) {
  const bool newest = summary.count == 0;
  const bool picks = aggregate == Aggregate::kFirst || (aggregate == Aggregate::kLast && newest) ||
                     (aggregate == Aggregate::kMin && (newest || reading.values.min <= summary.min)) ||
                     (aggregate == Aggregate::kMax && (newest || reading.values.max >= summary.max));
  if (picks) picked = time;
  summary.AddEarlier(reading.values);
  if (aggregate != Aggregate::kMedian && aggregate != Aggregate::kDeviation) values.clear();
  values.push_back(reading.value());
}

std::optional<double> Evaluation::Tally::Result(Aggregate aggregate) {
  if (summary.count == 0) return std::nullopt;
  switch (aggregate) {
    case Aggregate::kMean:
      return summary.mean();
    case Aggregate::kMin:
      return summary.min;
    case Aggregate::kMax:
      return summary.max;
    case Aggregate::kSum:
      return summary.sum;
    case Aggregate::kCount:
      return static_cast<double>(summary.count);
    case Aggregate::kFirst:
      return values.back();
    case Aggregate::kSpread:
      return summary.max - summary.min;
    case Aggregate::kMedian:
      return MedianOf(values);
    case Aggregate::kDeviation:
      return DeviationOf(values);
    case Aggregate::kLast:
    case Aggregate::kNone:
      break;
  }
  return summary.last;
}

bool Evaluation::Add(const Sample& sample) {
  query_.columns.front().aggregate == Aggregate::kNone ? AddPlainRows(sample) : AddToOpenRows(sample);
  // Another device may turn up in any earlier sample.
  const bool full = !query_.by_device && !tables_.empty() && tables_.begin()->second.size() >= query_.limit;
  return !full && cells_ <= kMostCells;
}

StatusOr<Tables> Evaluation::Finish() {
  for (auto& [table, open] : open_) Close(table, open);
  if (cells_ <= kMostCells) return std::move(tables_);
  return OutOfRange("the answer has more than {} values; ask for a shorter time, fewer rows or fewer metrics",
                    kMostCells);
}

void Evaluation::AddPlainRows(const Sample& sample) {
  std::map<std::string, Row> rows;
  for (const Reading& reading : sample.readings) {
    for (size_t column = 0; column < query_.columns.size(); ++column) {
      if (query_.columns[column].metric != reading.metric) continue;
      Row& row = rows[reading.device];
      row.time = sample.time;
      row.cells.resize(query_.columns.size());
      row.cells[column] = reading.value();
    }
  }
  for (auto& [device, row] : rows) Emit(query_.by_device ? device : "", std::move(row));
}

void Evaluation::AddToOpenRows(const Sample& sample) {
  const Time start = query_.step == 0s ? query_.after : StartOfStep(sample.time, query_.step);
  for (const Reading& reading : sample.readings) {
    for (size_t column = 0; column < query_.columns.size(); ++column) {
      if (query_.columns[column].metric != reading.metric) continue;
      const std::string table = query_.by_device ? reading.device : "";
      OpenRow& open = open_[table];
      if (open.time != start) Close(table, open);
      open.time = start;
      open.tallies.resize(query_.columns.size());
      open.tallies[column].Add(sample.time, reading, query_.columns[column].aggregate);
    }
  }
}

void Evaluation::Close(const std::string& table, OpenRow& open) {
  Row row{.time = open.time};
  for (size_t column = 0; column < open.tallies.size(); ++column) {
    row.cells.push_back(open.tallies[column].Result(query_.columns[column].aggregate));
  }
  if (query_.step == 0s && open.tallies.size() == 1) row.time = open.tallies[0].picked.value_or(row.time);
  open.tallies.clear();
  if (std::ranges::any_of(row.cells, [](const auto& cell) { return cell.has_value(); }))
    Emit(table, std::move(row));
}

void Evaluation::Emit(const std::string& table, Row row) {
  std::vector<Row>& rows = tables_[table];
  if (rows.size() >= query_.limit) return;
  cells_ += row.cells.size() + 1;
  rows.push_back(std::move(row));
}

}  // namespace tutti::monitoring
