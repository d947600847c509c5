// Descent by covariance matrix adaptation, which needs only the order of a function's values.
#pragma once

#include "search/function_landscape.hpp"

namespace mlopt {

struct CovarianceOptions {
  /// The first standard deviation, in the landscape's scales.
  double spread;
  /// The points in each generation. More of them average over more local minima.
  Index population;
  /// The descent gives up once it clearly cannot get below this.
  double rival;
};

/// The usual population for this many variables.
Index least_population(Index variables);

/// Leaves the landscape's walker on the best point, and gives it the covariance that was learnt.
void descend_by_covariance(FunctionLandscape& landscape, CovarianceOptions options, Random& random);

}  // namespace mlopt
