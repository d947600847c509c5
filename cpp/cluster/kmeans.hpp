// The whole k-means fit: seed, run Lloyd's algorithm, keep the best start, refine.
#pragma once

#include <cstdint>
#include <vector>

#include "cluster/lloyd.hpp"

namespace mlopt {

enum class Seeding : std::uint8_t { greedy, random };
enum class Refinement : std::uint8_t { none, brief, budgeted, thorough };

struct KMeansOptions {
  Index clusters = 8;
  /// Given starts, stacked. If there are none, each of the `starts` is seeded by `seeding`.
  Matrix given;
  Seeding seeding = Seeding::greedy;
  Index starts = 1;
  LloydOptions lloyd;
  Refinement refinement = Refinement::budgeted;
  /// Round the centres to float32 before the final labelling.
  bool single_precision = false;
  std::uint64_t seed = 0;
};

struct Clustering {
  Matrix centres;
  double inertia = 0;
  /// Clusters that hold a row.
  Index occupied = 0;
};

struct KMeansReport {
  Clustering clustering;
  Status status = Status::converged;
  /// Of the best start's Lloyd run.
  Index iterations = 0;
  /// The inertia after each of those iterations, then after each step of refinement.
  std::vector<double> history;
};

void round_to_single_precision(Matrix& centres);

/// Labels the rows with the centres exactly as they will be returned, and measures the inertia.
Clustering conclude(Passes& passes, Matrix centres, bool single_precision);

/// Leaves `passes` with the labels of the returned centres.
KMeansReport fit_kmeans(Passes& passes, const KMeansOptions& options, Progress& progress);

}  // namespace mlopt
