#include "cluster/refinement.hpp"

#include <algorithm>
#include <cmath>
#include <cstdlib>
#include <cstdio>

#include "cluster/relocation.hpp"

namespace mlopt {
namespace {

double knob(const char* name, double value) { return getenv(name) ? atof(getenv(name)) : value; }

class Refiner {
 public:
  Refiner(Passes& passes, const RefinementOptions& options) : passes_(passes), options_(options) {}

  double work = 0;
  double omega = knob("OMEGA", 1);
  double hart = knob("HART", 1e9);

  Summary descend(Matrix centres, double tolerance, double target, double patience) {
    passes_.expect_jump();
    Summary clusters = passes_.assign(centres);
    work += 1;
    const bool singly = passes_.rows() < hart * centres.rows();
    for (Index iteration = 1; iteration < options_.max_iter; ++iteration) {
      const double before = clusters.inertia();
      const bool reseeded = reseed_empty_clusters(passes_, centres, clusters);
      if (singly && !reseeded) {
        clusters = passes_.move_single_rows();
      } else {
        const double w = reseeded || iteration == 1 ? 1 : omega;
        for (Index c = 0; c < centres.rows(); ++c)
          for (Index j = 0; j < centres.columns(); ++j) centres[c][j] += w * (clusters.means[c][j] - centres[c][j]);
        clusters = passes_.assign(centres);
      }
      work += pass_work(passes_, clusters);
      const double gain = before - clusters.inertia();
      if (gain <= tolerance) break;
      if (target > 0 && clusters.inertia() - target > patience * gain) break;
    }
    return clusters;
  }

 private:
  Passes& passes_;
  RefinementOptions options_;
};

}  // namespace

Index refine(Passes& passes, Summary& best, const RefinementOptions& options, Random& random,
             Progress& progress) {
  Refiner refiner(passes, options);
  const Index k = best.means.rows();
  if (k == 1 || best.inertia() <= best.uncertainty) return 0;
  const auto keep = [&](Summary trial) {
    const bool better = trial.inertia() < best.inertia() - trial.uncertainty - best.uncertainty;
    if (better) best = std::move(trial);
    progress.step("refine", best.inertia());
    return better;
  };
  const double tin = knob("TIN", 1e-2), tout = knob("TOUT", 1e-3), pat = knob("PAT", 20), noise = knob("NOISE", 1);
  const Index most = std::clamp<Index>(knob("M0", 2) + knob("M1", 0.1) * k, 1, k);
  Index m = most, rounds = 0, failures = 0;
  while (refiner.work < options.budget && !progress.stopped() && failures < knob("FAIL", 30)) {
    const double unit = best.inertia() / k * m;
    const double before = best.inertia();
    Summary wide = refiner.descend(split_clusters(best, m, failures ? noise * std::min<double>(failures, knob("NCAP", 1)) : knob("N0", 0), random), tin * unit, 0, 0);
    keep(refiner.descend(merge_clusters(wide, m), tout * unit, best.inertia(), pat));
    ++rounds;
    if (best.inertia() < before - knob("SIG", 1e-3) * unit) {
      failures = 0;
    } else {
      ++failures;
      m = m > knob("MMIN", 1) ? m * knob("DEC", 0.7) : most;
      m = std::max<Index>(m, 1);
    }
  }
  refiner.hart = knob("HARTEND", 1e9);
  keep(refiner.descend(best.means, knob("TEND", 1e-6) * best.inertia(), 0, 0));
  if (getenv("TRACE")) printf("work %.1f budget %.1f rounds %ld\n", refiner.work, options.budget, rounds);
  return rounds + 1;
}

}  // namespace mlopt
