// ChooseNodes. Finding a set with given sums is a knapsack problem, but a fleet has few different machines:
// so equal ones are one shape, and a branch-and-bound search decides how many to take of each.
#include <algorithm>
#include <limits>
#include <map>
#include <numeric>

#include "cloud/metal/scheduler.h"

namespace tutti::metal {
namespace {

// Each search takes a few milliseconds at most, as it runs inside a transaction.
constexpr int kMostSearchSteps = 250'000;
constexpr double kSameSize = 1e-12;
// What is not asked for still decides between sets that are otherwise equal.
constexpr double kWeightOfUnasked = 1e-9;

struct Sums {
  int64_t cores = 0;
  int64_t gib = 0;

  auto operator<=>(const Sums&) const = default;  // NOLINT(modernize-use-nullptr)
};

int64_t RoundUp(int64_t amount, int64_t step) { return (amount + step - 1) / step * step; }
Sums SumsOf(const Candidate& candidate) { return {candidate.cores, WholeGiB(candidate.memory_bytes)}; }

// What the shapes from one position on can add.
struct Reach {
  Sums total;
  Sums largest;
  Sums step;  // Every sum is a multiple of this.
  double least_gib_per_core = std::numeric_limits<double>::max();
  double least_cores_per_gib = std::numeric_limits<double>::max();
};

struct Shape {
  Sums each;
  std::vector<size_t> positions;
  Reach reach;
};

class FitSearch {
 public:
  FitSearch(const std::vector<Candidate>& candidates, const Sums& wanted, int64_t most_nodes)
      : wanted_(wanted), most_nodes_(most_nodes) {
    std::map<Sums, std::vector<size_t>> groups;
    for (size_t at = 0; at < candidates.size(); ++at) {
      if (const Sums each = SumsOf(candidates[at]); each.cores > 0 && each.gib > 0)
        groups[each].push_back(at);
    }
    for (auto& [each, positions] : groups) shapes_.push_back({each, std::move(positions)});
    // Large ones first, so that the first sets to be found have few nodes.
    std::ranges::stable_sort(shapes_, std::greater(), [&](const Shape& shape) { return Size(shape.each); });
    Reach reach;
    for (auto shape = shapes_.rbegin(); shape != shapes_.rend(); ++shape)
      shape->reach = reach = Extend(reach, *shape);
  }

  // With `exact`, only sets that have just what is wanted count.
  std::optional<std::vector<size_t>> Run(bool exact) {
    exact_ = exact;
    steps_ = 0;
    Descend(0, {}, 0);
    if (best_.empty()) return std::nullopt;
    std::vector<size_t> chosen;
    for (const Pick& pick : best_) {
      std::copy_n(shapes_[pick.shape].positions.begin(), pick.count, std::back_inserter(chosen));
    }
    std::ranges::sort(chosen);
    return chosen;
  }

 private:
  struct Pick {
    size_t shape;
    int64_t count;
  };

  static Reach Extend(const Reach& rest, const Shape& shape) {
    const Sums& each = shape.each;
    const int64_t count = std::ssize(shape.positions);
    const double ratio = static_cast<double>(each.gib) / static_cast<double>(each.cores);
    return {{rest.total.cores + count * each.cores, rest.total.gib + count * each.gib},
            {std::max(rest.largest.cores, each.cores), std::max(rest.largest.gib, each.gib)},
            {std::gcd(rest.step.cores, each.cores), std::gcd(rest.step.gib, each.gib)},
            std::min(rest.least_gib_per_core, ratio),
            std::min(rest.least_cores_per_gib, 1 / ratio)};
  }

  double Size(const Sums& sums) const {
    const auto share = [](int64_t amount, int64_t of) {
      return static_cast<double>(amount) * (of > 0 ? 1 / static_cast<double>(of) : kWeightOfUnasked);
    };
    return share(sums.cores, wanted_.cores) + share(sums.gib, wanted_.gib);
  }

  Sums Lacking(const Sums& have) const {
    return {std::max<int64_t>(0, wanted_.cores - have.cores), std::max<int64_t>(0, wanted_.gib - have.gib)};
  }

  static int64_t NodesFor(const Sums& lacking, const Sums& each) {
    return std::max(RoundUp(lacking.cores, each.cores) / each.cores,
                    RoundUp(lacking.gib, each.gib) / each.gib);
  }

  bool Improves(const Sums& sums, int64_t nodes) const {
    const bool over =
        (wanted_.cores > 0 && sums.cores > wanted_.cores) || (wanted_.gib > 0 && sums.gib > wanted_.gib);
    if (nodes > most_nodes_ || (exact_ && over)) return false;
    const double growth = Size(sums) - best_size_;
    return best_.empty() || growth < -kSameSize || (growth <= kSameSize && nodes < best_nodes_);
  }

  // Whether the best that `reach` could possibly add would improve on the best set so far.
  bool IsPromising(const Reach& reach, const Sums& have, int64_t nodes) const {
    const Sums lacking = Lacking(have);
    if (lacking.cores > reach.total.cores || lacking.gib > reach.total.gib) return false;
    // Cores come with memory, and memory with cores.
    const auto with = [](int64_t other, double ratio) {
      return static_cast<int64_t>(static_cast<double>(other) * ratio);
    };
    const int64_t cores = std::max(lacking.cores, with(lacking.gib, reach.least_cores_per_gib));
    const int64_t gib = std::max(lacking.gib, with(lacking.cores, reach.least_gib_per_core));
    return Improves({have.cores + RoundUp(cores, reach.step.cores), have.gib + RoundUp(gib, reach.step.gib)},
                    nodes + NodesFor(lacking, reach.largest));
  }

  void Descend(size_t first, const Sums& have, int64_t nodes) {
    const Sums lacking = Lacking(have);
    if (lacking == Sums()) {
      best_ = picks_;
      best_size_ = Size(have);
      best_nodes_ = nodes;
      return;
    }
    // Later shapes reach no further, so the first that promises nothing ends the loop.
    for (size_t at = first; at < shapes_.size() && IsPromising(shapes_[at].reach, have, nodes); ++at) {
      const Shape& shape = shapes_[at];
      const int64_t most =
          std::min({NodesFor(lacking, shape.each), most_nodes_ - nodes, std::ssize(shape.positions)});
      for (int64_t count = most; count > 0; --count) {
        if (++steps_ > kMostSearchSteps) return;
        const Sums more{have.cores + count * shape.each.cores, have.gib + count * shape.each.gib};
        if (!Improves(more, nodes + count)) continue;
        picks_.push_back({at, count});
        Descend(at + 1, more, nodes + count);
        picks_.pop_back();
      }
    }
  }

  const Sums wanted_;
  const int64_t most_nodes_;
  std::vector<Shape> shapes_;
  bool exact_ = false;
  int steps_ = 0;
  std::vector<Pick> picks_;
  std::vector<Pick> best_;
  double best_size_ = 0;
  int64_t best_nodes_ = 0;
};

std::optional<std::vector<size_t>> SmallestNodes(const std::vector<Candidate>& candidates, int count) {
  if (count <= 0 || count > std::ssize(candidates)) return std::nullopt;
  std::vector<size_t> positions(candidates.size());
  std::iota(positions.begin(), positions.end(), 0);
  std::ranges::stable_sort(positions, {}, [&](size_t at) { return SumsOf(candidates[at]); });
  positions.resize(static_cast<size_t>(count));
  std::ranges::sort(positions);
  return positions;
}

}  // namespace

std::optional<std::vector<size_t>> ChooseNodes(const std::vector<Candidate>& candidates,
                                               const Demand& demand) {
  if (demand.cores <= 0 && demand.memory_bytes <= 0) return SmallestNodes(candidates, demand.count);
  FitSearch search(candidates, {demand.cores, WholeGiB(demand.memory_bytes)},
                   demand.count > 0 ? demand.count : std::ssize(candidates));
  // A search of its own for an exact fit can rule out far more, so it finds one where the other would give
  // up.
  std::optional<std::vector<size_t>> exact = search.Run(true);
  return exact ? exact : search.Run(false);
}

}  // namespace tutti::metal
