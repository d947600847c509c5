// The k-means passes across the language border, in both directions.
#pragma once

#include <memory>

#include "bindings/bindings.hpp"
#include "cluster/passes.hpp"

namespace mlopt {

py::dict to_dict(Summary summary);
Summary to_summary(const py::dict& state);

/// Passes that a Python object answers: see `ClusterProvider` in _mlopt_core.pyi. The object must
/// outlive them. Call this with the GIL, and the passes with or without.
std::unique_ptr<Passes> provided_passes(py::handle provider);

/// Lets such an object run the passes on each of its blocks.
void bind_cluster_passes(py::module_& module);

}  // namespace mlopt
