// A convex linear model: a loss, a penalty, and the rows.
#pragma once

#include "convex/loss.hpp"
#include "convex/penalty.hpp"
#include "design/layout.hpp"

namespace mlopt {

/// Minimise  sum_i c_i loss(x_i . w + b + offset, y_i) + sum_j penalty(w_j),  where c_i is
/// `loss_factor` times row i's weight. The intercept b is not penalised.
struct Objective {
  Loss loss;
  Penalty penalty;
  double loss_factor = 1;
  bool intercept = true;
  double offset = 0;
  /// More than 1 only for the softmax, which has a w and a b for each class.
  Index outputs = 1;
  /// For one class against the rest: the class whose target is 1 while the others' is -1, and a
  /// factor on its rows' weights.
  double positive_class = -1;
  double positive_weight = 1;

  [[nodiscard]] bool against_rest() const { return positive_class >= 0; }
  /// The groups of rows whose slopes must balance at the best intercept: see `LossSummary::flows`.
  [[nodiscard]] Index sides() const { return std::max<Index>(outputs, 2); }
  /// The logistic losses never reach their infimum, so only a penalty ensures an optimum.
  [[nodiscard]] bool may_lack_optimum() const { return !loss.piecewise() && penalty.none(); }
};

/// Rows in memory. It owns nothing.
struct Examples {
  Table table;
  Weights weights;
  /// Numbers, or class numbers.
  const double* targets = nullptr;
  const Layout* layout = nullptr;
};

/// What solvers are chosen by.
struct DataShape {
  Index rows = 0;
  Index columns = 0;
  /// Stored in a typical row.
  Index entries = 0;
  bool sparse = false;
  /// Whether each pass is a round trip to other processes.
  bool remote = false;

  static DataShape of(const Table& table) {
    return {.rows = table.rows,
            .columns = table.columns,
            .entries = table.values_per_row(),
            .sparse = table.sparse()};
  }
};

/// Calls `visit(position)` for each penalised position of a model, which holds for each output the
/// coefficients of the columns and then the intercept.
template <class Visit>
void for_each_coefficient(Index outputs, Index columns, const Visit& visit) {
  for (Index first = 0; first < outputs * (columns + 1); first += columns + 1) {
    for (Index position = first; position < first + columns; ++position) visit(position);
  }
}

}  // namespace mlopt
