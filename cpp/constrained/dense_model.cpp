// The full BFGS matrix, kept as a triangular factor so that rounding cannot make it indefinite.
#include <utility>

#include "constrained/dense.hpp"
#include "constrained/dual_active_set.hpp"
#include "constrained/model.hpp"

namespace mlopt::smooth {
namespace {

using Vectors = std::vector<Values>;

/// One step may show only the stiffest direction, or only the softest.
constexpr double sizing_range = 100;

Values combination_of(const Vectors& vectors, const double* weights) {
  Values sum(vectors[0].size());
  for (Index k = 0; k < std::ssize(vectors); ++k) add_multiple(sum, weights[k], vectors[k]);
  return sum;
}

/// S'HS for some directions S. Row i of the matrix is uncertain by about `errors[i] * errors[j]`.
struct ReducedHessian {
  Matrix matrix;
  Values errors;
  std::vector<Probe> probes;
};

ReducedHessian reduced_hessian(Curvature& curvature, const Vectors& directions) {
  const Index count = std::ssize(directions);
  ReducedHessian found{.matrix = Matrix(count, count), .errors = Values(count), .probes = {}};
  for (Index i = 0; i < count; ++i) {
    const Values& own = directions[i];
    const Probe& probe = found.probes.emplace_back(
        curvature.has_gradients() ? curvature.from_gradients(own) : curvature.from_values(own));
    found.matrix[i][i] = probe.curvature;
    found.errors[i] = std::sqrt(probe.noise);
    for (Index j = 0; j < i; ++j) {
      const Probe& other = found.probes[j];
      double entry = 0;
      if (curvature.has_gradients()) {
        entry = (inner(probe.product, directions[j]) + inner(other.product, own)) / 2;
      } else {
        entry = curvature.coupling(own, probe, directions[j], other);
      }
      found.matrix[i][j] = found.matrix[j][i] = entry;
    }
  }
  return found;
}

/// B = U'U.
class DenseModel final : public Model {
 public:
  void reset(const Values& diagonal) override {
    size_ = std::ssize(diagonal);
    upper_ = Matrix(size_, size_);
    for (Index i = 0; i < size_; ++i) upper_[i][i] = std::sqrt(diagonal[i]);
    basis_ = {};
    sized_ = false;
  }

  [[nodiscard]] Values diagonal() const override {
    Values result(size_);
    for (Index i = 0; i < size_; ++i) {
      for (Index j = i; j < size_; ++j) result[j] += upper_[i][j] * upper_[i][j];
    }
    return result;
  }

  Step solve(const Subproblem& subproblem, const States& guess) override {
    return solve_by_dual_active_set(subproblem, basis(), guess);
  }

  void follow_hessians(Curvature& curvature, const Subproblem& subproblem,
                       const States& held) override {
    measure(curvature, subproblem, held);
  }

  void update(Move move) override {
    const Values& step = move.step;
    Values& change = move.change;
    Values modelled = times(step);
    const double ratio = inner(step, change) / inner(step, modelled);
    if (!std::isfinite(ratio)) return;
    // BFGS is slow to correct a curvature that is wrong by orders of magnitude. So the whole matrix
    // is rescaled until a step finds about what it predicts (Shanno and Phua).
    double factor = 1;
    if (!sized_) {
      const double size = std::abs(ratio);
      // Each direction that is left too soft costs a step, so a larger matrix leaves less.
      const double left = std::max(1.0, sizing_range / static_cast<double>(size_));
      factor = std::clamp(size, 1 / sizing_range, std::max(1.0, size / left));
      sized_ = size == 0 || size >= 1 / sizing_range;
    }
    multiply_by(factor);
    rescale(modelled, factor);
    damp(change, step, modelled);
    apply_bfgs(step, change);
  }

  Measurement measure(Curvature& curvature, const Subproblem& subproblem,
                      const States& held) override {
    WorkingSet set(subproblem, basis());
    for (Index j = subproblem.constraints() - 1; j >= 0; --j) {
      if (at_limit(held[j])) set.add_if_independent(j);
    }
    Vectors directions;
    for (Index k = set.size(); k < size_; ++k) {
      Values& direction = directions.emplace_back(set.basis()[k], set.basis()[k] + size_);
      for (Index i = 0; i < size_; ++i) {
        if (at_limit(held[subproblem.rows() + i])) direction[i] = 0;
      }
    }
    Measurement found;
    sized_ = true;
    for (int round = 0; round < 3 && found.complete && !directions.empty(); ++round)
      directions = adopt_curvature(curvature, std::move(directions), found);
    return found;
  }

 private:
  void multiply_by(double factor) {
    if (factor == 1) return;
    for (Index i = 0; i < size_; ++i) {
      for (Index j = i; j < size_; ++j) upper_[i][j] *= std::sqrt(factor);
    }
    basis_ = {};
  }

  [[nodiscard]] Values times(const Values& vector) const {
    return transposed_factor_times(factor_times(vector));
  }

  [[nodiscard]] Values factor_times(const Values& vector) const {
    Values result(size_);
    for (Index i = 0; i < size_; ++i) result[i] = dot(&upper_[i][i], &vector[i], size_ - i);
    return result;
  }

  [[nodiscard]] Values transposed_factor_times(const Values& vector) const {
    Values result(size_);
    for (Index i = 0; i < size_; ++i) axpy(&result[i], vector[i], &upper_[i][i], size_ - i);
    return result;
  }

  /// The columns of U's inverse, as rows.
  const Matrix& basis() {
    if (basis_.rows() > 0) return basis_;
    basis_ = Matrix(size_, size_);
    for (Index k = 0; k < size_; ++k) {
      basis_[k][k] += 1;
      for (Index i = 0; i <= k; ++i) basis_[k][i] /= upper_[k][k];
      for (Index later = k + 1; later < size_; ++later)
        axpy(basis_[later], -upper_[k][later], basis_[k], k + 1);
    }
    return basis_;
  }

  /// With w = U s / |U s|, the new factor is U + w (y / sqrt(s'y) - U'w)'. Rotations turn w into
  /// the first axis, so that only the first row is replaced, and then restore the triangle.
  void apply_bfgs(const Values& step, const Values& change) {
    const double curvature = inner(step, change);
    if (!(curvature > 0) || !std::isfinite(curvature)) return;
    Values image = factor_times(step);
    for (Index i = size_ - 2; i >= 0; --i) {
      const Rotation rotation = Rotation::zeroing(image[i], image[i + 1]);
      rotation.apply(&image[i], &image[i + 1]);
      rotation.apply(&upper_[i][i], &upper_[i + 1][i], size_ - i);
    }
    upper_.set_row(0, scaled(change, 1 / std::sqrt(curvature)).data());
    for (Index i = 0; i + 1 < size_; ++i) {
      Rotation::zeroing(upper_[i][i], upper_[i + 1][i])
          .apply(&upper_[i][i], &upper_[i + 1][i], size_ - i);
      upper_[i + 1][i] = 0;
    }
    const Values squares = diagonal();
    for (Index i = 0; i < size_; ++i) {
      const double least = std::max(rounding * std::sqrt(squares[i]), 1e-140);
      if (std::abs(upper_[i][i]) < least) upper_[i][i] = least;
    }
    basis_ = {};
  }

  /// Gives B the measured curvature on the span of `directions`, which are orthonormal under it.
  /// The eigenvectors are conjugate under both matrices, so one BFGS update for each leaves the
  /// others' intact. Returns those whose curvature is a small difference of large terms, and so
  /// needs a probe of its own.
  Vectors adopt_curvature(Curvature& curvature, Vectors directions, Measurement& found) {
    const Index count = std::ssize(directions);
    ReducedHessian reduced = reduced_hessian(curvature, directions);
    found.complete = all_finite(Values(reduced.matrix[0], reduced.matrix[0] + (count * count)));
    if (!found.complete) return {};

    // The factor cannot hold curvatures that are many orders below those across the constraints.
    double largest = 0;
    for (Index i = 0; i < count; ++i) {
      if (curvature.matters(reduced.probes[i], directions[i]))
        largest = std::max(largest, std::abs(reduced.probes[i].curvature));
    }
    if (std::isnormal(largest) && largest < 1e-10) {
      multiply_by(largest);
      for (Values& direction : directions) rescale(direction, 1 / std::sqrt(largest));
      return directions;
    }

    Vectors images;
    Vectors couplings;  // What H does to each direction outside the span.
    for (const Values& direction : directions) images.push_back(times(direction));
    for (Index i = 0; i < count; ++i) {
      const Probe& probe = reduced.probes[i];
      Values& coupling = couplings.emplace_back(probe.product);
      for (Index j = 0; j < count && curvature.has_gradients(); ++j)
        add_multiple(coupling, -inner(probe.product, directions[j]), images[j]);
      if (probe.slope_error == 0) continue;
      found.gradient_correction.resize(size_);
      add_multiple(found.gradient_correction, probe.slope_error, images[i]);
    }

    const Matrix eigenvectors = diagonalise(reduced.matrix);
    Vectors unresolved;
    for (Index k = 0; k < count; ++k) {
      double error = 0;
      double gross = 0;
      for (Index i = 0; i < count; ++i) {
        const double share = eigenvectors[k][i] * eigenvectors[k][i];
        error += share * reduced.errors[i] * reduced.errors[i];
        gross += share * std::abs(reduced.probes[i].curvature);
      }
      const double eigenvalue = reduced.matrix[k][k];
      const double adopted = std::max({std::abs(eigenvalue), error, 1e-12});
      Values direction = combination_of(directions, eigenvectors[k]);
      Values change = scaled(combination_of(images, eigenvectors[k]), adopted);
      const bool resolved = adopted > 1e-3 * gross;
      if (curvature.has_gradients() && resolved && eigenvalue > 10 * error && eigenvalue == adopted)
        add_multiple(change, 1, combination_of(couplings, eigenvectors[k]));
      apply_bfgs(direction, change);
      if (!resolved) unresolved.push_back(scaled(direction, 1 / std::sqrt(adopted)));
      if (resolved) found.note(direction, eigenvalue, error, curvature.lengths());
    }
    return unresolved;
  }

  Index size_ = 0;
  Matrix upper_;
  /// Empty until it is asked for.
  Matrix basis_;
  bool sized_ = false;
};

}  // namespace

std::unique_ptr<Model> dense_model() { return std::make_unique<DenseModel>(); }

}  // namespace mlopt::smooth
