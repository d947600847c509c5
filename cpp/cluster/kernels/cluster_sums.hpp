// Per-cluster sums in float64, updated only for the rows that move.
//
// Rows are summed relative to an anchor near their cluster, so that an offset costs no digits. A
// cluster is summed again from scratch once what has passed through it dwarfs what remains.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <vector>

#include "cluster/kernels/moves.hpp"
#include "cluster/passes.hpp"
#include "core/rows.hpp"

MLOPT_KERNELS_BEGIN

class ClusterSums {
 public:
  ClusterSums(const Table& table, Weights weights)
      : table_(table),
        weights_(weights),
        row_cycles_(20 + (2 * table.values_per_row())),
        anchors_(table.sparse() ? 1 : 0, table.columns),
        sums_{.totals = {}, .offsets = Matrix(0, table.columns)} {
    summary_.means = Matrix(0, table.columns);
  }

  [[nodiscard]] const Summary& summary() const { return summary_; }

  [[nodiscard]] std::vector<Index> counts() const {
    std::vector<Index> counts(sums_.totals.size());
    std::ranges::transform(sums_.totals, counts.begin(), &Totals::count);
    return counts;
  }

  /// Accounts for rows that have left `other` for their label.
  void apply(const Moves& moves, const std::int32_t* labels, const Matrix& centres) {
    resize(centres);
    summary_.moved = moves.total();
    const Index clusters = centres.rows();
    // Stripes of rows have sums of their own, so their number must not depend on the threads.
    // Ranges of clusters share them, so theirs may.
    const Index affordable = (Index{8} << 20) / (clusters * (table_.columns + 8) * 8);
    const Index worthwhile =
        summary_.moved * row_cycles_ / (40'000 + (32 * clusters * table_.columns));
    const Index stripe_count = std::clamp<Index>(std::min(affordable, worthwhile), 1, 32);
    const Blocks stripes{.total = moves.tiles().count(),
                         .size = divide_up(moves.tiles().count(), stripe_count)};
    const Index range_count = row_cycles_ < 100 ? 1 : divide_up(thread_count(), stripes.count());
    const Blocks ranges{.total = clusters, .size = divide_up(clusters, range_count)};

    std::vector<Sums> partial(stripes.count() - 1);
    for (Sums& sums : partial)
      sums = {.totals = std::vector<Totals>(clusters), .offsets = Matrix(clusters, table_.columns)};
    const auto cycles = static_cast<double>(summary_.moved * row_cycles_);
    parallel_for(stripes.count() * ranges.count(), cycles, [&](Index task, int) {
      const Index stripe = task / ranges.count();
      const Index lowest = ranges.first(task % ranges.count());
      const Index end = ranges.end(task % ranges.count());
      Sums& sums = stripe == 0 ? sums_ : partial[stripe - 1];
      with_unrolled_reader(table_, [&](auto& reader) {
        moves.for_each(stripes.first(stripe), stripes.end(stripe), reader,
                       [&](Index row, Index from) MLOPT_INLINE_LAMBDA {
                         const Index to = labels[row];
                         const bool leaves = from >= lowest && from < end;
                         const bool joins = to >= lowest && to < end;
                         if (!leaves && !joins) return;
                         const auto values = reader[row];
                         if (leaves) remove(sums, from, values, weights_[row]);
                         if (joins) add(sums, to, values, weights_[row]);
                       });
      });
    });
    for (const Sums& sums : partial) merge(sums);
    summarise(labels);
  }

  /// Makes each proposed move that lowers the inertia, given the moves before it.
  void move_singly(const Moves& proposals, std::int32_t* labels) {
    summary_.moved = 0;
    AnyReader reader(table_);
    proposals.for_each(0, proposals.tiles().count(), reader, [&](Index row, std::int32_t to) {
      if (!try_move(reader[row], weights_[row], labels[row], to)) return;
      labels[row] = to;
      ++summary_.moved;
    });
    summarise(labels);
  }

 private:
  struct Totals {
    Index count = 0;
    double weight = 0;
    /// Weighted squared distances from the anchor.
    double squares = 0;
    /// What has been subtracted since the cluster was last summed from scratch.
    double removed_weight = 0;
    double removed_squares = 0;
    /// From the anchor to the mean, as of the last summary or single move.
    double squared_shift = 0;
    bool changed = false;
  };

  struct Sums {
    std::vector<Totals> totals;
    /// Weighted differences from the anchor.
    Matrix offsets;
  };

  [[nodiscard]] MLOPT_INLINE const double* anchor(Index cluster) const {
    return anchors_[table_.sparse() ? 0 : cluster];
  }

  template <class Row>
  MLOPT_INLINE void add(Sums& sums, Index cluster, Row row, double weight) const {
    Totals& totals = sums.totals[cluster];
    totals.squares += weight * row.add_to(sums.offsets[cluster], weight, anchor(cluster));
    totals.weight += weight;
    totals.count += 1;
    totals.changed = true;
  }

  template <class Row>
  MLOPT_INLINE void remove(Sums& sums, Index cluster, Row row, double weight) const {
    Totals& totals = sums.totals[cluster];
    const double square = weight * row.add_to(sums.offsets[cluster], -weight, anchor(cluster));
    totals.squares -= square;
    totals.removed_squares += square;
    totals.weight -= weight;
    totals.removed_weight += weight;
    totals.count -= 1;
    totals.changed = true;
  }

  bool try_move(AnyRow row, double weight, Index from, Index to) {
    Totals& source = sums_.totals[from];
    Totals& target = sums_.totals[to];
    if (source.count < 2 || target.count < 1 || source.weight - weight < 1e-6 * source.weight)
      return false;
    const Products out = row.products(sums_.offsets[from], anchor(from));
    const Products in = row.products(sums_.offsets[to], anchor(to));
    const auto to_mean = [](Products products, const Totals& totals) {
      return products.squared_length - (2 * products.dot / totals.weight) + totals.squared_shift;
    };
    const double saving = to_mean(out, source) * source.weight / (source.weight - weight);
    const double cost = to_mean(in, target) * target.weight / (target.weight + weight);
    if (!(saving - cost > 1e-11 * (out.squared_length + in.squared_length))) return false;
    const auto shift_mean = [](Totals& totals, Products products, double added) {
      const double row_share = added / (totals.weight + added);
      const double rest = 1 - row_share;
      totals.squared_shift = (rest * rest * totals.squared_shift) +
                             (2 * rest * row_share * products.dot / totals.weight) +
                             (row_share * row_share * products.squared_length);
    };
    shift_mean(source, out, -weight);
    shift_mean(target, in, weight);
    remove(sums_, from, row, weight);
    add(sums_, to, row, weight);
    return true;
  }

  /// Follows the number of centres, and anchors each empty cluster at its centre.
  void resize(const Matrix& centres) {
    const Index clusters = centres.rows();
    if (clusters > std::ssize(sums_.totals)) {
      // Dropping the means, which can be worked out again, makes room for the others to grow.
      summary_.means = Matrix(0, table_.columns);
      for (Totals& totals : sums_.totals) totals.changed = true;
    }
    sums_.totals.resize(clusters);
    sums_.offsets.resize(clusters);
    summary_.resize(clusters);
    if (!table_.sparse()) anchors_.resize(clusters);
    centres_ = &centres;
    for (Index cluster = 0; cluster < clusters; ++cluster) {
      if (sums_.totals[cluster].count == 0) clear(cluster, centres[cluster]);
    }
  }

  void clear(Index cluster, const double* new_anchor) {
    if (!table_.sparse()) anchors_.set_row(cluster, new_anchor);
    std::fill_n(sums_.offsets[cluster], table_.columns, 0.0);
    sums_.totals[cluster] = {.changed = true};
  }

  void merge(const Sums& partial) {
    for (Index cluster = 0; cluster < partial.offsets.rows(); ++cluster) {
      const Totals& part = partial.totals[cluster];
      if (!part.changed) continue;
      Totals& totals = sums_.totals[cluster];
      totals.count += part.count;
      totals.weight += part.weight;
      totals.squares += part.squares;
      totals.removed_weight += part.removed_weight;
      totals.removed_squares += part.removed_squares;
      totals.changed = true;
      double* offsets = sums_.offsets[cluster];
      for (Index column = 0; column < table_.columns; ++column) {
        offsets[column] += partial.offsets[cluster][column];
      }
    }
  }

  void summarise(const std::int32_t* labels) {
    const Index clusters = summary_.means.rows();
    std::vector<std::uint8_t> worn(clusters);
    parallel_ranges(clusters, 2 * table_.columns, [&](Index first, Index end) {
      for (Index cluster = first; cluster < end; ++cluster) {
        if (sums_.totals[cluster].changed) worn[cluster] = describe(cluster) ? 0 : 1;
      }
    });
    if (std::ranges::count(worn, 1) > 0) sum_again(worn, labels);
    summary_.uncertainty = 0;
    for (const Totals& totals : sums_.totals) {
      summary_.uncertainty += 1e-13 * (totals.squares + totals.removed_squares);
    }
    if (!std::isfinite(summary_.uncertainty + summary_.inertia())) reject_overflow();
  }

  /// Writes a cluster's summary, and returns whether its sums still have enough digits.
  bool describe(Index cluster) {
    Totals& totals = sums_.totals[cluster];
    double* mean = summary_.means[cluster];
    if (totals.count == 0) {
      totals = {};
      summary_.means.set_row(cluster, (*centres_)[cluster]);
      summary_.weights[cluster] = summary_.scatters[cluster] = 0;
      return true;
    }
    const double* offsets = sums_.offsets[cluster];
    const double* from = anchor(cluster);
    const double weight = totals.weight;
    totals.squared_shift = sum_columns(table_.columns, [&](Index column, const auto& read) {
      const auto shift = read(offsets + column) / weight;
      store(mean + column, read(from + column) + shift);
      return shift * shift;
    });
    totals.changed = false;
    const double scatter = std::max(totals.squares - (weight * totals.squared_shift), 0.0);
    summary_.weights[cluster] = weight;
    summary_.scatters[cluster] = scatter;
    // A sparse cluster cannot move its anchor, so it has nothing to gain on that side.
    const double attainable = table_.sparse() ? totals.squares : scatter;
    return std::isfinite(scatter) && totals.removed_weight <= 1e6 * weight &&
           totals.squares + totals.removed_squares <= 1e6 * attainable;
  }

  /// Each worn cluster is anchored at its first row, so that equal rows sum to exactly zero.
  void sum_again(const std::vector<std::uint8_t>& worn, const std::int32_t* labels) {
    std::vector<std::uint8_t> anchored(worn.size());
    std::vector<double> first_row(table_.columns);
    AnyReader reader(table_);
    for (Index row = 0; row < table_.rows; ++row) {
      const Index cluster = labels[row];
      if (worn[cluster] == 0) continue;
      if (anchored[cluster] == 0) {
        copy_row(table_, row, first_row.data());
        clear(cluster, first_row.data());
        anchored[cluster] = 1;
      }
      add(sums_, cluster, reader[row], weights_[row]);
      if (sums_.totals[cluster].count % 1024 == 0) check_interrupt();
    }
    for (Index cluster = 0; cluster < std::ssize(worn); ++cluster) {
      if (worn[cluster] != 0) describe(cluster);
    }
  }

  Table table_;
  Weights weights_;
  Index row_cycles_;
  /// The centres of the pass in progress.
  const Matrix* centres_ = nullptr;
  /// Sparse clusters share one anchor, the origin.
  Matrix anchors_;
  Sums sums_;
  Summary summary_;
};

MLOPT_KERNELS_END
