#include "cluster/seeding.hpp"

#include <algorithm>
#include <cmath>

namespace mlopt {
namespace {

/// A sample is spent when its potential has fallen to this share.
constexpr double spent_share = 0.25;

/// Enough rows that each of the next centres is judged on some tens of them.
Index pool_size(Index rows, Index seeds, Index clusters) {
  const Index size = std::max<Index>(4096, 32 * std::min(clusters, 2 * seeds));
  return 2 * size < rows ? size : rows;
}

/// Adds seeds from the pool until there are `limit` or its potential is down to `floor`.
Matrix choose_seeds(SeedPool& pool, Index columns, Index limit, Index trials, double floor,
                    Random& random) {
  Matrix chosen(limit, columns);
  Index count = 0;
  for (; count < limit && pool.potential() > floor; ++count) {
    const Matrix candidates = pool.draw(trials, random.next());
    if (candidates.rows() == 0) break;
    chosen.set_row(count, candidates[pool.keep_best(candidates)]);
  }
  chosen.resize(count);
  return chosen;
}

/// When every row is a seed already, the other centres can only be repeats.
Matrix filled(Matrix seeds, Index clusters) {
  const Index distinct = seeds.rows();
  seeds.resize(clusters);
  for (Index seed = distinct; seed < clusters; ++seed) seeds.set_row(seed, seeds[0]);
  return seeds;
}

/// Follows `draw_by_weight`.
Matrix continue_greedily(Passes& passes, Matrix seeds, Index clusters, Random& random) {
  const Index trials = 2 + static_cast<Index>(std::log(static_cast<double>(clusters)));
  for (Matrix added = seeds; seeds.rows() < clusters && added.rows() > 0;) {
    passes.add_seeds(added);
    const Index size = pool_size(passes.rows(), seeds.rows(), clusters);
    const bool whole = size == passes.rows();
    SeedPool& pool = passes.seed_pool(size, random.next());
    const Index limit = (whole ? clusters : std::min(clusters, size / 32)) - seeds.rows();
    added = choose_seeds(pool, passes.columns(), limit, trials,
                         whole ? 0 : spent_share * pool.potential(), random);
    seeds.append(added);
  }
  return filled(std::move(seeds), clusters);
}

}  // namespace

Matrix greedy_seeds(Passes& passes, Index clusters, Random& random) {
  return continue_greedily(passes, passes.draw_by_weight(1, random.next()), clusters, random);
}

Matrix more_greedy_seeds(Passes& passes, Matrix seeds, Index clusters, Random& random) {
  passes.draw_by_weight(0, 0);
  return continue_greedily(passes, std::move(seeds), clusters, random);
}

Matrix random_seeds(Passes& passes, Index clusters, Random& random) {
  return filled(passes.draw_by_weight(clusters, random.next()), clusters);
}

}  // namespace mlopt
