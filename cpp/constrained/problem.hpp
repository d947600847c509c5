// A nonlinear program: minimise f(x) subject to lower <= c(x) <= upper and to bounds on x.
//
// The functions' values are stacked as rows. Row 0 is the objective, whose limits are infinite.
// Where rows and bounds are treated alike, the bound on x[i] is constraint number `rows() + i`.
#pragma once

#include <chrono>
#include <cstdint>
#include <exception>

#include "constrained/differences.hpp"

namespace mlopt::smooth {

enum class Ending : std::uint8_t {
  converged,
  not_optimal,
  infeasible,
  unbounded,
  diverged,
  stalled,
  stopped,
  max_iter,
  max_evaluations,
  time_limit
};

struct Budget {
  /// Calls of the objective.
  Index evaluations = std::numeric_limits<Index>::max();
  double seconds = HUGE_VAL;
};

/// Thrown in place of a call that the budget does not allow.
struct BudgetSpent : std::exception {
  explicit BudgetSpent(Ending cause) : ending(cause) {}
  Ending ending;
};

struct Point {
  Values x;
  Values values;
  /// The same as row 0, except while feasibility is being restored.
  double objective = 0;
  /// These two are empty until the point has been differentiated.
  SparseRows derivatives;
  /// How far rounding may have moved each value, that of x included.
  Values noise;

  [[nodiscard]] Values gradient() const {
    Values result(x.size());
    derivatives.add_multiple(result, 1, 0);
    return result;
  }
};

class Problem {
 public:
  /// The first function is the objective. `limits` has an entry for each row.
  Problem(std::vector<Function> functions, Box limits, Box bounds, Budget budget);
  Problem(const Problem&) = delete;
  Problem& operator=(const Problem&) = delete;

  [[nodiscard]] Index variables() const { return std::ssize(bounds_.lower); }
  [[nodiscard]] Index rows() const { return std::ssize(limits_.lower); }
  [[nodiscard]] const Box& bounds() const { return bounds_; }
  [[nodiscard]] const Box& limits() const { return limits_; }
  [[nodiscard]] Index evaluations() const { return evaluations_; }
  [[nodiscard]] Index gradients() const { return gradients_; }
  [[nodiscard]] bool has_jacobians() const;
  /// Whether some function, or every one that is not linear, comes with its Hessian.
  [[nodiscard]] bool has_some_hessian() const;
  [[nodiscard]] bool has_all_hessians() const;

  /// While feasibility is being restored, row 0 is 0 everywhere.
  [[nodiscard]] bool restoring() const { return restoring_; }
  void set_restoring(bool restoring) { restoring_ = restoring; }
  /// The same, and brings a differentiated point into line.
  void set_restoring(bool restoring, Point& point, const Values& lengths);
  /// The first point that was evaluated.
  [[nodiscard]] const Point& first_point() const { return first_point_; }

  /// The values at x, which is first moved into the bounds.
  Point at(const Values& x);
  /// Returns whether the values and the derivatives are finite.
  bool differentiate(Point& point, const Values& lengths);
  /// Makes later differences central, and returns whether that is a change.
  bool sharpen_differences();
  /// Measures it at a point. If that has derivatives from differences, they are taken again.
  void measure_noise(Point& point, const Values& lengths);

  /// The weighted sum of the given Hessians, or no rows if there are none.
  SparseRows given_hessian(const Values& x, const Values& weights);
  /// The weighted sum of the gradients of the rows whose Hessian is neither given nor zero.
  Values gradient_without_hessian(const Values& x, const Values& weights, const Values& lengths);
  /// `weights`, with those of all other rows set to 0.
  [[nodiscard]] Values without_hessian(Values weights) const;

  /// Throws `BudgetSpent` if the time is up, and answers Ctrl-C.
  void check_clock() const;

 private:
  struct Part {
    Function function;
    Index first_row;
    Differences differences;

    [[nodiscard]] Values share_of(const Values& rows) const {
      return {rows.begin() + first_row, rows.begin() + first_row + function.size};
    }
  };

  [[nodiscard]] bool is_ignored(const Part& part) const {
    return restoring_ && part.first_row == 0;
  }
  void add_jacobian(Part& part, const Values& x, const Values& values, const Values& lengths,
                    SparseRows& rows);
  [[nodiscard]] double noise_of(Index row, double value) const;
  void set_noise(Point& point);

  std::vector<Part> parts_;
  Box limits_;
  Box bounds_;
  Budget budget_;
  std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
  Index evaluations_ = 0;
  Index gradients_ = 0;
  /// Where a paired objective was last called.
  Values last_called_;
  bool central_ = false;
  bool restoring_ = false;
  Point first_point_;
  /// For each row: sum |derivative * x| at the last point, the measured noise, and the size of the
  /// value and of that sum where it was measured.
  Values terms_;
  Values measured_noise_;
  Values measured_size_;
};

}  // namespace mlopt::smooth
