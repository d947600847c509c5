#include "constrained/problem.hpp"

#include <utility>

#include "constrained/noise.hpp"
#include "core/interrupt.hpp"

namespace mlopt::smooth {

Problem::Problem(std::vector<Function> functions, Box limits, Box bounds, Budget budget)
    : limits_(std::move(limits)),
      bounds_(std::move(bounds)),
      budget_(budget),
      terms_(rows()),
      measured_noise_(rows()),
      measured_size_(rows()) {
  Function& objective = functions[0];
  objective.values = [this, values = std::move(objective.values)](const Values& x) {
    if (evaluations_ >= budget_.evaluations) throw BudgetSpent(Ending::max_evaluations);
    if (evaluations_++ > 0) check_clock();
    if (parts_[0].function.paired) last_called_ = x;
    return values(x);
  };
  Index first_row = 0;
  for (Function& function : functions) {
    parts_.push_back({.function = std::move(function), .first_row = first_row, .differences = {}});
    first_row += parts_.back().function.size;
  }
}

bool Problem::has_jacobians() const {
  return std::ranges::all_of(parts_, [](const Part& part) { return !!part.function.jacobian; });
}

bool Problem::has_some_hessian() const {
  return std::ranges::any_of(parts_, [](const Part& part) { return !!part.function.hessian; });
}

bool Problem::has_all_hessians() const {
  return std::ranges::all_of(
      parts_, [](const Part& part) { return part.function.hessian || part.function.linear; });
}

void Problem::check_clock() const {
  check_interrupt();
  const std::chrono::duration<double> spent = std::chrono::steady_clock::now() - started_;
  if (spent.count() > budget_.seconds) throw BudgetSpent(Ending::time_limit);
}

Point Problem::at(const Values& x) {
  Point point{
      .x = bounds_.clipped(x), .values = {}, .objective = 0, .derivatives = {}, .noise = {}};
  for (const Part& part : parts_) {
    const Values values = part.function.values(point.x);
    point.values.insert(point.values.end(), values.begin(), values.end());
  }
  point.objective = point.values[0];
  if (restoring_ && std::isfinite(point.objective)) point.values[0] = 0;
  if (first_point_.x.empty()) first_point_ = point;
  return point;
}

void Problem::set_restoring(bool restoring, Point& point, const Values& lengths) {
  if (std::exchange(restoring_, restoring) == restoring) return;
  point.values[0] = restoring ? 0 : point.objective;
  differentiate(point, lengths);
}

bool Problem::differentiate(Point& point, const Values& lengths) {
  if (!all_finite(point.values)) return false;
  SparseRows derivatives;
  for (Part& part : parts_)
    add_jacobian(part, point.x, part.share_of(point.values), lengths, derivatives);
  const auto finite = [](const Entry& entry) { return std::isfinite(entry.value); };
  if (!std::ranges::all_of(derivatives.entries(), finite)) return false;
  point.derivatives = std::move(derivatives);
  set_noise(point);
  return true;
}

/// `values` are needed only for differences.
void Problem::add_jacobian(Part& part, const Values& x, const Values& values, const Values& lengths,
                           SparseRows& rows) {
  const Function& function = part.function;
  check_clock();
  if (is_ignored(part)) {
    rows.end_row();
    return;
  }
  if (function.jacobian) {
    if (function.paired && x != last_called_) function.values(x);
    if (part.first_row == 0 && !function.paired) ++gradients_;
    function.jacobian(x, rows);
    return;
  }
  Values noise(function.size);
  for (Index i = 0; i < function.size; ++i) noise[i] = noise_of(part.first_row + i, values[i]);
  rows.append(part.differences.jacobian({.function = function,
                                         .bounds = bounds_,
                                         .lengths = lengths,
                                         .x = x,
                                         .values = values,
                                         .noise = noise},
                                        central_));
}

bool Problem::sharpen_differences() { return !std::exchange(central_, true) && !has_jacobians(); }

void Problem::measure_noise(Point& point, const Values& lengths) {
  for (const Part& part : parts_) {
    if (part.function.linear || is_ignored(part)) continue;
    const Values noise = smooth::measure_noise(part.function, point.x, part.share_of(point.values),
                                               bounds_, lengths);
    std::ranges::copy(noise, measured_noise_.begin() + part.first_row);
  }
  for (Index row = 0; row < rows(); ++row)
    measured_size_[row] = std::abs(point.values[row]) + terms_[row];
  if (point.derivatives.rows() == 0) return;
  set_noise(point);
  sharpen_differences();
  if (!has_jacobians()) differentiate(point, lengths);
}

/// Measured noise shrinks with the terms that a value is made of.
double Problem::noise_of(Index row, double value) const {
  const double size = std::abs(value) + terms_[row];
  const double share = size < measured_size_[row] ? size / measured_size_[row] : 1;
  return std::max(rounding * std::abs(value), 2 * share * measured_noise_[row]);
}

void Problem::set_noise(Point& point) {
  point.noise.resize(rows());
  for (Index row = 0; row < rows(); ++row) {
    terms_[row] = point.derivatives.inner_of_sizes(row, point.x);
    point.noise[row] = noise_of(row, point.values[row]) + (rounding * terms_[row]);
  }
}

SparseRows Problem::given_hessian(const Values& x, const Values& weights) {
  SparseRows sum;
  for (const Part& part : parts_) {
    if (!part.function.hessian) continue;
    SparseRows term;
    if (!is_ignored(part)) term = part.function.hessian(x, part.share_of(weights));
    while (term.rows() < variables()) term.end_row();
    sum = sum.rows() == 0 ? std::move(term) : sum.plus(term, variables());
  }
  return sum;
}

Values Problem::without_hessian(Values weights) const {
  for (const Part& part : parts_) {
    if (part.function.hessian || part.function.linear)
      std::fill_n(weights.begin() + part.first_row, part.function.size, 0);
  }
  return weights;
}

Values Problem::gradient_without_hessian(const Values& x, const Values& weights,
                                         const Values& lengths) {
  const Values wanted = without_hessian(weights);
  Values sum(variables());
  for (Part& part : parts_) {
    const Values own = part.share_of(wanted);
    if (std::ranges::all_of(own, [](double weight) { return weight == 0; })) continue;
    SparseRows rows;
    add_jacobian(part, x, part.function.jacobian ? Values() : part.function.values(x), lengths,
                 rows);
    add_multiple(sum, 1, rows.combination(own, variables()));
  }
  return sum;
}

}  // namespace mlopt::smooth
