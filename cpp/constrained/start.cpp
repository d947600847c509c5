#include "constrained/start.hpp"

#include <stdexcept>

namespace mlopt::smooth {

Values first_scales(const Problem& problem, const Values& x, const Values& given) {
  if (!given.empty()) return given;
  Values scales(x.size());
  for (Index i = 0; i < problem.variables(); ++i) {
    const double width = problem.bounds().upper[i] - problem.bounds().lower[i];
    scales[i] = std::max(1e-9 * std::abs(x[i]), 1.0);
    if (width > 0) scales[i] = std::min(scales[i], width);
  }
  return scales;
}

/// One round of geometric scaling of the Jacobian's rows and then its columns: Curtis and Reid, IMA
/// J. Appl. Math. 10 (1972).
Values balanced_scales(const Problem& problem, const Point& point, Values scales) {
  Values sums(scales.size());
  Values squares(scales.size());
  Values counts(scales.size());
  for (Index row = 0; row < problem.rows(); ++row) {
    const std::span<const Entry> entries = point.derivatives[row];
    const auto size_of = [&](const Entry& entry) {
      return std::log(std::abs(entry.value) * scales[entry.column]);
    };
    if (entries.size() < 2) continue;
    double mean = 0;
    for (const Entry& entry : entries) mean += size_of(entry) / static_cast<double>(entries.size());
    for (const Entry& entry : entries) {
      sums[entry.column] += size_of(entry) - mean;
      squares[entry.column] += std::pow(size_of(entry) - mean, 2);
      ++counts[entry.column];
    }
  }
  for (Index i = 0; i < problem.variables(); ++i) {
    if (counts[i] < 3) continue;
    // Only the part of the mean beyond three standard errors counts. A few entries that agree may
    // do so by chance, so their variance is padded.
    const double mean = sums[i] / counts[i];
    const double variance = std::max((squares[i] / counts[i]) - (mean * mean), 0.0);
    const double doubt = 3 * std::sqrt((variance + 2) / counts[i]);
    scales[i] *= std::exp(std::clamp(mean, -doubt, doubt) - mean);
  }
  return scales;
}

Point starting_point(Problem& problem, const Values& x, const Values& scales, double inset,
                     const char* complaint) {
  const auto complete = [&](Point& point) {
    if (all_finite(point.values) && !problem.has_jacobians()) problem.measure_noise(point, scales);
    return problem.differentiate(point, scales);
  };
  Point point = problem.at(x);
  if (complete(point)) return point;
  const Box& bounds = problem.bounds();
  Values inside = point.x;
  for (Index i = 0; i < problem.variables(); ++i) {
    if (inside[i] == bounds.lower[i] || inside[i] == bounds.upper[i])
      inside[i] += bounds.inward(i, inside[i], 2 * inset * scales[i]) / 2;
  }
  if (inside != point.x) {
    point = problem.at(inside);
    if (complete(point)) return point;
  }
  throw std::invalid_argument(complaint);
}

}  // namespace mlopt::smooth
