// Local search: perturb, descend, accept or not, and keep the best point seen.
#pragma once

#include <cstdint>
#include <functional>

#include "core/progress.hpp"
#include "search/coordinate_descent.hpp"

namespace mlopt {

enum class Strategy : std::uint8_t { iterated, restarts, annealing, markov_chain };

struct SearchOptions {
  Strategy strategy = Strategy::iterated;
  Index perturbations = 0;
  CoordinateOptions descent;
};

struct SearchReport {
  Location best;
  /// The value after the first descent.
  double first_value = 0;
  Index perturbations = 0;
  /// Of those, the ones that led to a new best point.
  Index improvements = 0;
  Status status = Status::converged;
};

/// Takes the landscape's walker down from where it is, and returns the best point on the way.
using Descent = std::function<Location()>;

/// Starts from the landscape's walker. `progress` gets the best value after each descent. The
/// default descent is along the coordinates.
SearchReport search_locally(Landscape& landscape, const SearchOptions& options, Random& random,
                            Progress& progress, const Descent& descent = {});

}  // namespace mlopt
