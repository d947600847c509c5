// The coordinates in which the low-precision filters work.
#pragma once

#include <algorithm>
#include <cmath>
#include <type_traits>
#include <vector>

#include "core/matrix.hpp"
#include "core/rows.hpp"

MLOPT_KERNELS_BEGIN

/// Squared norms beyond this, in a frame, are too close to the top of float32 for a filter.
constexpr float largest_squared_norm = 1e32F;

/// Half a unit in the last place of a float32.
constexpr float rounding = 0x1p-24F;

/// Maps x to `(x - origin) * scale`, so that typical rows are of order one. It comes from a few
/// rows, and affects only speed: the filters' error bounds hold in any frame.
struct Frame {
  /// Zero for sparse rows, which must stay sparse.
  std::vector<double> origin;
  /// A power of two.
  double scale = 1;
  /// The origin again, if it and the scale are exact in float32. Otherwise empty.
  std::vector<float> single_origin;

  /// A frame for `rows`, taken from `sampled`: those rows, or centres among them.
  Frame(const Table& sampled, const Table& rows) : origin(sampled.columns) {
    const Index count = std::min(sampled.rows, std::clamp<Index>(65536 / sampled.columns, 9, 128));
    std::vector<Index> stored(count);
    for (Index i = 0; i < count; ++i) stored[i] = sampled.stored_row(i * sampled.rows / count);
    const Table sample = sampled.select(stored.data(), count);
    if (!rows.sparse()) {
      // Starting from a row and leaving out the far ones keeps outliers from dragging the origin.
      copy_row(sample, count / 2, origin.data());
      move_to_mean_of_near_rows(sample);
    }
    std::vector<double> reaches = reaches_of(sample);
    std::erase(reaches, 0.0);
    if (reaches.empty()) return;
    if (std::ranges::max(reaches) < 1e-145) reject_underflow();
    scale = std::ldexp(1.0, -std::clamp(std::ilogb(median(reaches)), -500, 500));
    if (rows.single_precision && !rows.sparse() && std::abs(std::ilogb(scale)) < 100 &&
        squared_norm(origin.data(), rows.columns) < 1e70) {
      single_origin.assign(origin.begin(), origin.end());
      origin.assign(single_origin.begin(), single_origin.end());
    }
  }

  /// Writes a row in this frame, with one rounding for each value.
  template <class Value>
  MLOPT_INLINE void place(DenseRow<Value> row, float* target) const {
    if constexpr (std::is_same_v<Value, float>) {
      if (!single_origin.empty() && row.columns >= lanes) {
        cover<lanes>(row.columns, [&, from = single_origin.data(),
                                   by = static_cast<float>(scale)](Index column) {
          store(target + column, (load(row.values + column) - load(from + column)) * by);
        });
        return;
      }
    }
    constexpr int width = lanes_of<double>;
    if (row.columns < width) {
      row.for_each([&](Index column, double value) {
        target[column] = static_cast<float>((value - origin[column]) * scale);
      });
      return;
    }
    cover<width>(row.columns, [&, from = origin.data(), by = scale](Index column) {
      const Doubles shifted = (widen(row.values + column) - load(from + column)) * by;
      store(target + column, __builtin_convertvector(shifted, Vector<float, width>));
    });
  }

  template <class Value>
  MLOPT_INLINE void place(SparseRow<Value> row, float* target) const {
    std::fill_n(target, row.columns, 0.0F);
    row.for_each(
        [&](Index column, double value) { target[column] = static_cast<float>(value * scale); });
  }

 private:
  /// Calls `action(column)` for vectors that cover all the columns. The last may overlap.
  template <Index Width, class Action>
  MLOPT_INLINE static void cover(Index columns, const Action& action) {
    for (Index column = 0; column + Width < columns; column += Width) action(column);
    action(columns - Width);
  }

  static double median(std::vector<double> values) {
    std::ranges::nth_element(values, values.begin() + (std::ssize(values) / 2));
    return values[values.size() / 2];
  }

  /// Each row's distance from the origin.
  [[nodiscard]] std::vector<double> reaches_of(const Table& sample) const {
    std::vector<double> reaches(sample.rows);
    AnyReader reader(sample);
    std::vector<double> row;
    for (Index i = 0; i < sample.rows; ++i) {
      reaches[i] = std::sqrt(reader[i].products(origin.data(), origin.data()).squared_length);
      if (!std::isfinite(reaches[i])) require_finite(sample, 0, sample.rows);
      if (reaches[i] > 0) continue;
      row.resize(sample.columns);  // The squares may have underflowed.
      copy_row(sample, i, row.data());
      for (Index column = 0; column < sample.columns; ++column)
        reaches[i] = std::max(reaches[i], std::abs(row[column] - origin[column]));
    }
    return reaches;
  }

  void move_to_mean_of_near_rows(const Table& sample) {
    const std::vector<double> reaches = reaches_of(sample);
    const double limit = std::min(4 * median(reaches), 1e150);
    std::vector<double> offsets(origin.size());
    double count = 0;
    AnyReader reader(sample);
    for (Index i = 0; i < sample.rows; ++i) {
      if (reaches[i] > limit) continue;
      reader[i].add_to(offsets.data(), 1.0, origin.data());
      ++count;
    }
    for (Index column = 0; column < sample.columns; ++column)
      origin[column] += offsets[column] / count;
  }
};

MLOPT_KERNELS_END
