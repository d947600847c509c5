// An order of elimination that keeps a sparse factorisation sparse.
#pragma once

#include "constrained/sparse_rows.hpp"

namespace mlopt::smooth {

struct Ordering {
  std::vector<Index> nodes;
  /// The nodes after this many are so well connected that they are best treated as dense. They
  /// keep their own order.
  Index sparse_count = 0;
};

/// The minimum degree rule on the graph of a symmetric matrix. George and Liu, "The evolution of
/// the minimum degree ordering algorithm", SIAM Review 31 (1989).
Ordering minimum_degree(const SparseRows& matrix);

}  // namespace mlopt::smooth
