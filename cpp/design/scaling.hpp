// The units in which solvers see the columns. They change no objective, only its coordinates.
#pragma once

#include "core/vectors.hpp"

namespace mlopt {

/// Weighted means and variances, one for each column.
struct ColumnMoments {
  Values means;
  Values variances;
};

/// Solvers see (x - centres) / scales. A model here is its coefficients and then its intercept.
///
/// Centring fills a sparse column, so that is done only to one that lies far from 0 for its spread.
/// Such a column is mostly full already.
struct Scaling {
  Values centres;
  /// Their reciprocals have five significant bits, so that a table of them fits the cache.
  Values scales;

  static Scaling none(Index columns);

  /// For Newton's method, to which only the origin matters: the medians of a few rows. Outliers
  /// cannot drag those, they take no pass, and they are exact for a constant column.
  static Scaling at_medians(const Table& table);

  /// For gradient steps: equal curvature along every column. `floor` is the variance at which the
  /// penalty's curvature equals the loss's.
  static Scaling balanced(const ColumnMoments& moments, bool sparse, bool centred, double floor);

  void enlarge(Index column, double factor);

  /// From the user's units to these, and back, in place.
  void inwards(double* model) const;
  void outwards(double* model) const;
};

/// Row `turn` of a sample of `count` rows, or of all if there are no more. They are spread by the
/// golden ratio, so that no period in the table's order aligns with them.
Index sampled_row(Index turn, Index count, Index rows);

}  // namespace mlopt
