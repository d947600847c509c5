#include "constrained/noise.hpp"

#include <array>
#include <numbers>

namespace mlopt::smooth {
namespace {

constexpr Index table_size = 8;
using DifferenceTable = std::array<double, table_size>;

/// The noise, or 0 if the differences do not level off, since the points are too far apart.
double noise_in(DifferenceTable table) {
  if (!all_finite({table.begin(), table.end()})) return 0;
  DifferenceTable levels{};
  std::array<bool, table_size> alternates{};
  double variance = 1;
  for (Index order = 1; order < table_size - 1; ++order) {
    const Index count = table_size - order;
    variance *= 2 * static_cast<double>((2 * order) - 1) / static_cast<double>(order);
    for (Index i = 0; i < count; ++i) {
      table[i] = table[i + 1] - table[i];
      levels[order] = std::hypot(levels[order], table[i]);
      alternates[order] |= i > 0 && (table[i] > 0) != (table[0] > 0);
    }
    levels[order] /= std::sqrt(variance * static_cast<double>(count));
  }
  for (Index order = 1; order + 2 < table_size - 1; ++order) {
    const auto [least, most] = std::minmax({levels[order], levels[order + 1], levels[order + 2]});
    if (alternates[order] && most <= 4 * least) return levels[order];
  }
  return 0;
}

/// Whether the points are too close for the function to tell them apart.
bool mostly_repeats(const DifferenceTable& table) {
  Index repeats = 0;
  for (Index i = 1; i < table_size; ++i) repeats += static_cast<Index>(table[i] == table[i - 1]);
  return 2 * repeats >= table_size;
}

/// Each variable moves by an irregular multiple of its length that float64 holds exactly.
Values table_step(const Values& x, const Box& bounds, const Values& lengths, double spacing) {
  Values step(x.size());
  for (Index i = 0; i < std::ssize(x); ++i) {
    const double irregular = 0.5 + std::fmod(static_cast<double>(i + 1) * std::numbers::phi, 1.0);
    const double length = std::max(spacing * lengths[i], 16 * rounding * std::abs(x[i]));
    const double whole = bounds.inward(i, x[i], table_size * irregular * length);
    step[i] = (x[i] + (whole / table_size)) - x[i];
  }
  return step;
}

/// A table for each of the function's values, along a line from x.
std::vector<DifferenceTable> tables_along(const Function& function, const Values& x,
                                          const Values& values, const Box& bounds,
                                          const Values& step) {
  std::vector<DifferenceTable> tables(function.size);
  for (Index k = 0; k < table_size; ++k) {
    const Values found =
        k == 0 ? values : function.values(bounds.clipped(moved(x, static_cast<double>(k), step)));
    for (Index row = 0; row < function.size; ++row) tables[row][k] = found[row];
  }
  return tables;
}

}  // namespace

Values measure_noise(const Function& function, const Values& x, const Values& values,
                     const Box& bounds, const Values& lengths) {
  const auto tables_at = [&](double spacing) {
    return tables_along(function, x, values, bounds, table_step(x, bounds, lengths, spacing));
  };
  Values noise(function.size);
  for (const double spacing : {1e-7, 1e-5, 1e-3, 1e-1}) {
    const std::vector<DifferenceTable> tables = tables_at(spacing);
    for (Index row = 0; row < function.size; ++row) {
      if (noise[row] == 0) noise[row] = noise_in(tables[row]);
    }
    if (!std::ranges::all_of(tables, mostly_repeats)) break;
  }
  // A function that turns between the points also looks like noise, until they are closer.
  for (const double spacing : {1e-11, 1e-15}) {
    std::vector<DifferenceTable> tables;
    for (Index row = 0; row < function.size; ++row) {
      if (noise[row] <= 1e-5 * std::abs(values[row])) continue;
      if (tables.empty()) tables = tables_at(spacing);
      const double closer = noise_in(tables[row]);
      if (closer > 0 && closer < 1e-6 * noise[row] && !mostly_repeats(tables[row]))
        noise[row] = closer;
    }
  }
  return noise;
}

}  // namespace mlopt::smooth
