// Escapes the local optimum that Lloyd's algorithm stops at.
#pragma once

#include "cluster/descent.hpp"
#include "core/progress.hpp"
#include "core/random.hpp"

namespace mlopt {

struct RefinementOptions {
  /// Rounds of relocation in a row that may find nothing.
  Index patience = 15;
  /// For each descent.
  Index max_iter = 300;
};

/// The steps of refinement on one set of rows. Each trial is a step of `progress`, and replaces
/// `best` only if its inertia on all of these rows is lower.
class Refiner {
 public:
  Refiner(Passes& passes, Summary& best, RefinementOptions options, Random& random,
          Progress& progress)
      : passes_(passes), best_(best), options_(options), random_(random), progress_(progress) {}

  /// Explores on a sample if the table is large, relocates, and polishes.
  void refine(Budget budget);

  /// Rounds of adding centres where the error is greatest, and taking as many away where they
  /// help least. After a round that fails, fewer move and the choice is more random.
  void relocate(Budget& budget);

  /// Goes up to `clusters` centres, at most twice as many, and never raises the inertia.
  void grow(Index clusters);

 private:
  /// Returns whether the sample has an optimum that is clearly better.
  bool explore(Index sample_size, Budget& budget);
  void polish(Budget& budget);
  /// Splits `added` clusters, then merges `removed` pairs. Returns whether that gained much.
  bool breathe(const Summary& from, Index added, Index removed, double noise, Budget& budget);
  void offer(const Summary& trial);

  Passes& passes_;
  Summary& best_;
  RefinementOptions options_;
  Random& random_;
  Progress& progress_;
  /// Whether the last pass was on a trial that failed.
  bool strayed_ = false;
};

/// Settles the plan's centres on the sample, and then relocates them.
Discovery explore_sample(Passes& sample, const Exploration& plan);

}  // namespace mlopt
