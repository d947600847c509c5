#include "constrained/ordering.hpp"

#include <algorithm>
#include <queue>

#include "core/interrupt.hpp"

namespace mlopt::smooth {

namespace {

using Graph = std::vector<std::vector<Index>>;

/// Such a node is left for the dense part, and out of the others' degrees.
bool is_crowded(const SparseRows& matrix, Index node) {
  return static_cast<double>(matrix[node].size()) > 16 + (5 * std::sqrt(matrix.rows()));
}

Graph graph_of(const SparseRows& matrix) {
  Graph neighbours(matrix.rows());
  for (Index node = 0; node < matrix.rows(); ++node) {
    if (is_crowded(matrix, node)) continue;
    for (const Entry& entry : matrix[node]) {
      if (entry.column != node && !is_crowded(matrix, entry.column))
        neighbours[node].push_back(entry.column);
    }
  }
  return neighbours;
}

}  // namespace

Ordering minimum_degree(const SparseRows& matrix) {
  const Index size = matrix.rows();
  Graph neighbours = graph_of(matrix);
  // The negated degree and node, so that the least comes first. Entries go stale as degrees change.
  std::priority_queue<std::pair<Index, Index>> queue;
  for (Index node = 0; node < size; ++node) {
    if (!is_crowded(matrix, node)) queue.emplace(-std::ssize(neighbours[node]), -node);
  }
  Index left = std::ssize(queue);

  Ordering order;
  std::vector<char> eliminated(size);
  std::vector<Index> seen_at(size, -1);
  for (Index visit = 0; !queue.empty();) {
    const Index node = -queue.top().second;
    const Index degree = -queue.top().first;
    queue.pop();
    if (eliminated[node] != 0 || degree != std::ssize(neighbours[node])) continue;
    if (degree > 32 && 3 * degree > left) break;
    eliminated[node] = 1;
    order.nodes.push_back(node);
    --left;
    // Its neighbours become a clique.
    for (const Index other : neighbours[node]) {
      std::erase(neighbours[other], node);
      seen_at[other] = ++visit;
      for (const Index known : neighbours[other]) seen_at[known] = visit;
      for (const Index joined : neighbours[node]) {
        if (seen_at[joined] != visit) neighbours[other].push_back(joined);
      }
      queue.emplace(-std::ssize(neighbours[other]), -other);
    }
    check_interrupt();
  }
  order.sparse_count = std::ssize(order.nodes);
  for (Index node = 0; node < size; ++node) {
    if (eliminated[node] == 0) order.nodes.push_back(node);
  }
  return order;
}

}  // namespace mlopt::smooth
