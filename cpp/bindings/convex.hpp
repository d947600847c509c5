// What the bindings of the convex linear models share.
#pragma once

#include <memory>
#include <vector>

#include "bindings/bindings.hpp"
#include "convex/provider.hpp"

namespace mlopt {

/// Checks that the targets suit the rows and the objective. The arguments must outlive the result.
Examples to_examples(const Rows& rows, const Array<double>& targets, const Objective& objective);

/// Checks that there is a model of this many columns for each output of each objective.
void require_models(const Matrix& models, const std::vector<Objective>& objectives, Index columns);

/// Its passes are questions that `ask` puts to each block of rows, and whose answers it merges. It
/// and the centres must outlive the provider.
std::unique_ptr<ConvexProvider> remote_provider(const DataShape& shape, const Values& centres,
                                                py::handle ask);

void bind_convex_questions(py::module_& module);
void bind_stochastic(py::module_& module);

}  // namespace mlopt
