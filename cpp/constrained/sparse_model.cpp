// The model for many variables: the given Hessians as they are, and limited-memory BFGS for the
// rest of the curvature.
#include <deque>
#include <utility>

#include "constrained/model.hpp"
#include "constrained/sparse_subproblem.hpp"
#include "core/random.hpp"

namespace mlopt::smooth {
namespace {

/// Makes a singular Hessian definite, and is too small to slow Newton's method.
constexpr double least_shift = 1e-10;
constexpr Index remembered_moves = 6;
/// The length of the search for negative curvature from a random gradient.
constexpr Index random_steps = 20;

class SparseModel final : public Model {
 public:
  SparseModel(const SparseModel&) = delete;
  SparseModel& operator=(const SparseModel&) = delete;
  SparseModel() = default;
  ~SparseModel() override = default;

  void reset(const Values& diagonal) override {
    hessian_ = {.given = {}, .diagonal = diagonal, .shift = 1, .corrections = {}};
    first_diagonal_ = diagonal;
    moves_.clear();
  }

  [[nodiscard]] Values diagonal() const override {
    return hessian_.given.rows() > 0 ? given_diagonal_ : hessian_.diagonal;
  }

  Step solve(const Subproblem& subproblem, const States& guess) override {
    return solve_sparse(subproblem, system_, guess);
  }

  void update(Move move) override {
    if (hessian_.given.rows() == 0) {
      const Values modelled = hessian_.times(move.step);
      if (!(inner(move.step, modelled) > 0)) return;
      if (inner(move.step, move.change) < 1e-3 * inner(move.step, modelled))
        damp(move.change, move.step, modelled);
      update_diagonal(move.step, move.change);
    } else if (inner(move.change_without_hessians, move.change_without_hessians) == 0) {
      return;
    }
    moves_.push_back(std::move(move));
    if (std::ssize(moves_) > remembered_moves) moves_.pop_front();
    if (hessian_.given.rows() == 0) replay_moves();
  }

  void follow_hessians(Curvature& curvature, const Subproblem& /*subproblem*/,
                       const States& /*held*/) override {
    hessian_.given = curvature.take_given();
    const Index variables = hessian_.given.rows();
    given_diagonal_.assign(variables, 0);
    double mean = 0;
    for (Index i = 0; i < variables; ++i) {
      for (const auto [column, value] : hessian_.given[i]) {
        if (column == i) given_diagonal_[i] += std::abs(value);
      }
      mean += given_diagonal_[i] / first_diagonal_[i] / static_cast<double>(variables);
    }
    // The diagonal now only sets the size of shifts. A variable with no curvature gets a typical
    // one.
    for (Index i = 0; i < variables; ++i) {
      const double own = given_diagonal_[i];
      hessian_.diagonal[i] = own > 0 ? std::max(own, 1e-8 * mean * first_diagonal_[i])
                                     : (mean > 0 ? mean : 1) * first_diagonal_[i];
    }
    hessian_.shift = least_shift;
    replay_moves();
  }

  /// Conjugate gradients on the held constraints find the Newton step, which B then learns. A
  /// second run, from a random gradient, looks for negative curvature that the first cannot meet.
  Measurement measure(Curvature& curvature, const Subproblem& subproblem,
                      const States& held) override {
    Measurement found;
    found.lasting = false;
    if (curvature.has_some_hessian()) {
      Curvature copy = curvature;
      follow_hessians(copy, subproblem, held);
    }
    system_.prepare(subproblem);
    found.complete = system_.factorise(holding(held));
    // The inertia has proved that the true Hessian is positive semidefinite along the constraints.
    if (!found.complete || (curvature.has_all_hessians() && hessian_.shift == least_shift))
      return found;

    Values random_gradient = hessian_.diagonal;
    Random random(0);
    for (double& entry : random_gradient) entry = std::sqrt(entry) * random.normal();
    Move unused;
    conjugate_gradients(curvature, subproblem, random_gradient, random_steps, found, unused);
    Move newton;
    found.complete = conjugate_gradients(curvature, subproblem, subproblem.gradient,
                                         subproblem.variables(), found, newton);
    if (inner(newton.step, newton.change) > 0) {
      replay_moves();
      apply_bfgs(newton.step, newton.change);
    }
    return found;
  }

 private:
  /// Scales the diagonal to the secant, and gives it the diagonal of its BFGS update. Gilbert and
  /// Lemaréchal, Math. Programming 45 (1989), formula 4.9.
  void update_diagonal(const Values& step, const Values& change) {
    Values& diagonal = hessian_.diagonal;
    const double curvature = inner(step, change);
    double inverse_form = 0;
    double form = 0;
    for (Index i = 0; i < std::ssize(step); ++i) {
      inverse_form += change[i] * change[i] / diagonal[i];
      form += diagonal[i] * step[i] * step[i];
    }
    const double factor = inverse_form / curvature;
    for (Index i = 0; i < std::ssize(step); ++i) {
      const double kept = std::max(1 - (diagonal[i] * step[i] * step[i] / form), 1e-4);
      const double updated = (factor * diagonal[i] * kept) + (change[i] * change[i] / curvature);
      if (std::isnormal(updated)) diagonal[i] = updated;
    }
  }

  void replay_moves() {
    hessian_.corrections.clear();
    for (const Move& move : moves_) {
      Values change = move.change;
      if (hessian_.given.rows() > 0) {
        change = moved(move.change_without_hessians, 1,
                       hessian_.given.combination(move.step, std::ssize(move.step)));
      }
      apply_bfgs(move.step, std::move(change));
    }
  }

  void apply_bfgs(const Values& step, Values change) {
    Values modelled = hessian_.times(step);
    const double predicted = inner(step, modelled);
    const double curvature = inner(step, change);
    const bool stays_definite = predicted > 0 && curvature > 1e-12 * predicted;
    if (!stays_definite) return;
    hessian_.corrections.push_back(scaled(std::move(change), 1 / std::sqrt(curvature)));
    hessian_.corrections.push_back(scaled(std::move(modelled), 1 / std::sqrt(predicted)));
  }

  /// Preconditioned by the factorised system, which also keeps the steps on the constraints: Gould,
  /// Hribar and Nocedal, SIAM J. Sci. Comput. 23 (2001). Returns whether the residual became small,
  /// or the curvature ceased to be positive.
  bool conjugate_gradients(Curvature& curvature, const Subproblem& subproblem, Values residual,
                           Index most_steps, Measurement& found, Move& newton) const {
    const Values no_gaps(subproblem.constraints());
    const auto descent = [&] {
      KktSystem::Solution solution = system_.solve(scaled(residual, -1), no_gaps, 3);
      for (Index j = 0; j < subproblem.constraints(); ++j)
        subproblem.add_normal(residual, -solution.multipliers[j], j);
      return std::move(solution.d);
    };
    newton.step = newton.change = Values(residual.size());
    descent();  // Takes the constraints' large forces out of the residual, with their rounding.
    Values direction = descent();
    double size = -inner(residual, direction);
    const double enough = size * (curvature.has_gradients() ? 1e-6 : 1e-3);
    for (Index count = 0; count < most_steps; ++count) {
      if (!(size > std::max(enough, 0.0))) return true;
      const Probe probe = curvature.from_gradients(direction);
      if (!std::isfinite(probe.curvature)) return false;
      found.note(direction, probe.curvature, probe.noise, curvature.lengths());
      const double length = size / std::max({std::abs(probe.curvature), probe.noise, 1e-10 * size});
      add_multiple(newton.step, length, direction);
      if (probe.curvature <= std::max(probe.noise, 1e-10 * size)) {
        add_multiple(newton.change, -1, residual);
        return true;
      }
      add_multiple(newton.change, length, probe.product);
      add_multiple(residual, length, probe.product);
      const Values steepest = descent();
      const double next = -inner(residual, steepest);
      direction = moved(steepest, next / size, direction);
      size = next;
    }
    return false;
  }

  StructuredHessian hessian_;
  KktSystem system_{hessian_};
  Values first_diagonal_;
  Values given_diagonal_;
  std::deque<Move> moves_;
};

}  // namespace

std::unique_ptr<Model> sparse_model() { return std::make_unique<SparseModel>(); }

}  // namespace mlopt::smooth
