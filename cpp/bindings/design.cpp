#include "bindings/bindings.hpp"
#include "bindings/checks.hpp"
#include "design/kernels.hpp"
#include "design/scaling.hpp"

namespace mlopt {
namespace {

Matrix column_statistics(const Rows& rows) {
  return without_gil([&] { return design_kernels().column_statistics(rows.table, rows.weights); });
}

Matrix sampled_columns(const Rows& rows, const Array<Index>& wanted, Index count) {
  require(std::all_of(wanted.data(), wanted.data() + wanted.size(),
                      [&](Index column) { return column >= 0 && column < rows.table.columns; }),
          "The columns to sample must be X's.");
  return design_kernels().sampled_columns(rows.table,
                                          {wanted.data(), wanted.data() + wanted.size()}, count);
}

}  // namespace

void bind_design(py::module_& module) {
  module.def("column_statistics", column_statistics);
  module.def("sampled_columns", sampled_columns);
  module.def("median_centres",
             [](const Rows& rows) { return Scaling::at_medians(rows.table).centres; });
}

}  // namespace mlopt
