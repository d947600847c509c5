#include "design/scaling.hpp"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>

#include "design/kernels.hpp"

namespace mlopt {
namespace {

constexpr Index median_rows = 15;

/// The columns that are stored in at least three quarters of the sampled rows.
std::vector<Index> mostly_full_columns(const Table& table) {
  const Index count = std::min(median_rows, table.rows);
  std::vector<std::uint8_t> stored(table.columns, table.sparse() ? 0 : count);
  for (Index turn = 0; table.sparse() && turn < count; ++turn) {
    const Index* start = table.row_starts + table.stored_row(sampled_row(turn, count, table.rows));
    for (Index entry = start[0]; entry < start[1]; ++entry) ++stored[table.column_indices[entry]];
  }
  std::vector<Index> columns;
  for (Index column = 0; column < table.columns; ++column) {
    if (4 * stored[column] >= 3 * count) columns.push_back(column);
  }
  return columns;
}

double with_coarse_reciprocal(double scale) {
  const auto bits = std::bit_cast<std::uint64_t>(1 / scale) + (1ULL << 47U);
  return 1 / std::bit_cast<double>(bits >> 48U << 48U);
}

}  // namespace

Index sampled_row(Index turn, Index count, Index rows) {
  const double position = static_cast<double>(turn) * std::numbers::phi;
  const double share = position - std::floor(position);
  return count < rows ? static_cast<Index>(share * static_cast<double>(rows)) : turn;
}

Scaling Scaling::none(Index columns) {
  return {.centres = Values(columns), .scales = Values(columns, 1.0)};
}

Scaling Scaling::at_medians(const Table& table) {
  const std::vector<Index> columns = mostly_full_columns(table);
  Matrix cells = design_kernels().sampled_columns(table, columns, median_rows);
  Scaling scaling = none(table.columns);
  for (Index i = 0; i < cells.rows(); ++i) {
    double* const end = cells[i] + cells.columns();
    double* const middle = cells[i] + (cells.columns() / 2);
    // The first pass names such cells. They cannot be sorted.
    std::replace_if(cells[i], end, [](double cell) { return !std::isfinite(cell); }, 0.0);
    std::nth_element(cells[i], middle, end);
    const auto near = std::count_if(cells[i], end, [median = *middle](double cell) {
      return 8 * std::abs(cell - median) < std::abs(median);
    });
    if (!table.sparse() || 4 * near >= 3 * cells.columns()) scaling.centres[columns[i]] = *middle;
  }
  return scaling;
}

Scaling Scaling::balanced(const ColumnMoments& moments, bool sparse, bool centred, double floor) {
  Scaling scaling = none(std::ssize(moments.means));
  for (Index column = 0; column < std::ssize(moments.means); ++column) {
    const double mean = moments.means[column];
    const double variance = moments.variances[column];
    const double centre = centred && (!sparse || mean * mean > 2 * variance) ? mean : 0;
    const double square = variance + ((mean - centre) * (mean - centre));
    const bool varies = square > 1e-30 * mean * mean;  // By more than its rounding.
    scaling.centres[column] = centre;
    scaling.scales[column] = with_coarse_reciprocal(
        varies ? std::sqrt(square + floor) : std::max(std::abs(centre), 1.0) + std::sqrt(floor));
  }
  return scaling;
}

void Scaling::enlarge(Index column, double factor) {
  scales[column] = with_coarse_reciprocal(factor * scales[column]);
}

void Scaling::inwards(double* model) const {
  const Index columns = std::ssize(centres);
  model[columns] += std::inner_product(centres.begin(), centres.end(), model, 0.0);
  for (Index column = 0; column < columns; ++column) model[column] *= scales[column];
}

void Scaling::outwards(double* model) const {
  const Index columns = std::ssize(centres);
  for (Index column = 0; column < columns; ++column) model[column] /= scales[column];
  model[columns] -= std::inner_product(centres.begin(), centres.end(), model, 0.0);
}

}  // namespace mlopt
