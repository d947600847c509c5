// Local search on a function that can only be evaluated.
#pragma once

#include "search/function_landscape.hpp"
#include "search/local_search.hpp"

namespace mlopt {

struct FunctionReport {
  SearchReport search;
  double start_value = 0;
  Index evaluations = 0;
};

/// `start` is within the bounds, and so is every point that is evaluated. NaN counts as infinity.
FunctionReport search_function(const BoundedFunction& problem, const Values& start,
                               const SearchOptions& options, Random random, Progress& progress);

}  // namespace mlopt
