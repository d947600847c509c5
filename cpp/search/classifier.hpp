// A linear classifier by local search, from a start that far-off rows cannot drag.
#pragma once

#include "search/local_search.hpp"
#include "search/passes.hpp"

namespace mlopt {

struct ClassifierOptions {
  MarginLoss loss;
  double penalty = 0;
  /// Negative perturbations mean as many as the size of the data affords.
  SearchOptions search;
};

struct ClassifierReport {
  /// One plane for two classes, and otherwise one for each, in the user's units.
  Matrix planes;
  Matrix start;
  /// Its best point is left empty.
  SearchReport search;
  Index evaluations = 0;
};

/// The values in `progress` and the report are in the units of the rows' weights.
ClassifierReport fit_classifier(MarginPasses& passes, Index classes,
                                const ClassifierOptions& options, Random random,
                                Progress& progress);

}  // namespace mlopt
