#include "cluster/descent.hpp"

#include "cluster/lloyd.hpp"

namespace mlopt {
namespace {

/// A goal is out of reach when this many steps like the last would not get there.
constexpr double steps_to_goal = 8;

/// Nesterov's extrapolation of successive means.
class Momentum {
 public:
  void restart() { steps_ = 0; }

  /// Whether the last centres lay beyond the means.
  [[nodiscard]] bool pushed() const { return steps_ > 1; }

  Matrix next_centres(const Matrix& means) {
    Matrix centres = means;
    if (steps_ > 0) {
      const double share = std::min(steps_ / (steps_ + 3), 0.9);
      for (Index i = 0; i < means.rows() * means.columns(); ++i) {
        centres[0][i] += share * (means[0][i] - previous_[0][i]);
      }
    }
    previous_ = means;
    ++steps_;
    return centres;
  }

 private:
  Matrix previous_;
  double steps_ = 0;
};

/// A row pulls its own centre towards it by more, the fewer rows and the more columns there are.
bool single_rows_matter(const Passes& passes, Index clusters) {
  return passes.rows() / clusters < 50 * passes.columns();
}

bool stalled(const DescentOptions& options, double gain, double total_gain) {
  return gain <= std::max(options.tolerance, options.relative_tolerance * total_gain);
}

bool hopeless(const DescentOptions& options, double gain, double inertia) {
  return inertia - options.goal > steps_to_goal * gain;
}

}  // namespace

const Summary& descend(Passes& passes, Matrix centres, const DescentOptions& options,
                       Budget& budget) {
  SingleRowMoves* const singly =
      single_rows_matter(passes, centres.rows()) ? passes.single_row_moves() : nullptr;
  Momentum momentum;
  if (options.jump) passes.expect_jump();
  const Summary* clusters = &passes.assign(centres);
  budget.left -= pass_work(passes, *clusters, options.jump);
  const double start = clusters->inertia();
  for (Index iteration = 1; iteration < options.max_iter && budget.left > 0; ++iteration) {
    const double before = clusters->inertia();
    if (clusters->occupied() < centres.rows()) {
      if (reseed_empty_clusters(passes, *clusters, centres) == 0) break;
      momentum.restart();
      clusters = &passes.assign(centres);
    } else if (singly != nullptr) {
      clusters = &singly->move_single_rows();
    } else {
      centres = momentum.next_centres(clusters->means);
      clusters = &passes.assign(centres);
    }
    budget.left -= pass_work(passes, *clusters, false);

    const double inertia = clusters->inertia();
    if (momentum.pushed() && inertia > before + clusters->uncertainty) {
      momentum.restart();
    } else if (stalled(options, before - inertia, start - inertia) ||
               hopeless(options, before - inertia, inertia)) {
      break;
    }
  }
  return *clusters;
}

}  // namespace mlopt
