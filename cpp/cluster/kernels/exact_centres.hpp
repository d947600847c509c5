// Centres as the exact float64 arithmetic needs them.
#pragma once

#include <cstdint>
#include <vector>

#include "core/matrix.hpp"
#include "core/rows.hpp"
#include "core/threads.hpp"

MLOPT_KERNELS_BEGIN

class ExactCentres {
 public:
  /// The matrix must outlive this object.
  ExactCentres(const Matrix& centres, const Table& rows) : centres_(centres) {
    if (!rows.sparse()) return;
    squared_norms_.resize(centres.rows());
    parallel_ranges(centres.rows(), centres.columns() / 2, [&](Index first, Index end) {
      for (Index centre = first; centre < end; ++centre) {
        squared_norms_[centre] = squared_norm(centres[centre], centres.columns());
      }
    });
  }

  MLOPT_INLINE Point operator[](Index centre) const {
    return {.values = centres_[centre],
            .squared_norm = squared_norms_.empty() ? 0 : squared_norms_[centre]};
  }

 private:
  const Matrix& centres_;
  std::vector<double> squared_norms_;
};

/// Writes the squared distances from `count` rows to the centres that their labels name.
[[gnu::noinline]] inline void measure_labelled(const Table& table, const ExactCentres& centres,
                                               const std::int32_t* labels, Index first, Index count,
                                               double* distances) {
  with_unrolled_reader(table, [=, &centres](auto& reader) {
    for (Index i = 0; i < count; ++i)
      distances[i] = reader[first + i].squared_distance(centres[labels[first + i]]);
  });
}

MLOPT_KERNELS_END
