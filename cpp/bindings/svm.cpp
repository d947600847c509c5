#include "bindings/bindings.hpp"
#include "bindings/checks.hpp"
#include "svm/decomposition.hpp"
#include "svm/kernels.hpp"

namespace mlopt {
namespace {

using namespace py::literals;

SupportProblem to_problem(const Fields& given, Index rows) {
  return {.targets = to_vector(shaped(given, "targets", {rows})),
          .limits = to_vector(shaped(given, "limits", {rows})),
          .epsilon = given.number("epsilon"),
          .tolerance = given.number("tolerance"),
          .max_iterations = given.whole("max_iterations")};
}

Kernel to_kernel(const Fields& given) {
  return {.kind = numbered(given.whole("kind"), Kernel::Kind::precomputed),
          .gamma = given.number("gamma"),
          .offset = given.number("offset"),
          .degree = given.whole("degree")};
}

py::dict to_dict(const SupportReport& report, Progress& progress) {
  return py::dict("coefficients"_a = to_array(report.coefficients),
                  "intercept"_a = report.intercept, "objective"_a = report.objective,
                  "gap"_a = report.gap, "iterations"_a = report.iterations,
                  "status"_a = to_text(report.status), "method"_a = report.method,
                  "history"_a = to_array(progress.take_history()));
}

py::dict fit_kernel(const Rows& rows, const py::object& observer, const py::kwargs& arguments) {
  const Fields given(arguments);
  const SupportProblem problem = to_problem(given, rows.table.rows);
  const Kernel kernel = to_kernel(given);
  require(kernel.kind != Kernel::Kind::precomputed || rows.table.rows == rows.table.columns,
          "A precomputed kernel must be square.");
  const Index cache_bytes = given.whole("cache_bytes");
  const double violation = given.number("violation");
  Progress progress = to_progress(observer);
  const SupportReport report = without_gil([&] {
    return solve_by_decomposition(problem, violation,
                                  *support_kernels().kernel_passes(rows.table, kernel, cache_bytes),
                                  progress);
  });
  return to_dict(report, progress);
}

Array<double> predict_kernel(const Rows& rows, const Rows& vectors,
                             const Array<double>& coefficients, const py::kwargs& arguments) {
  require(coefficients.size() == vectors.table.rows && vectors.table.columns == rows.table.columns,
          "support_vectors_ must have X's columns, and a row for each of dual_coef_.");
  const Kernel kernel = to_kernel(Fields(arguments));
  require(kernel.kind != Kernel::Kind::precomputed && vectors.table.sparse() == rows.table.sparse(),
          "Kernel sums need a kernel function, and tables that are both dense or both sparse.");
  const Values amounts = to_vector(coefficients);
  Values output(rows.table.rows);
  without_gil([&] {
    support_kernels().predict(rows.table, vectors.table, amounts, kernel, output.data());
  });
  return to_array(output);
}

}  // namespace

void bind_svm(py::module_& module) {
  module.def("fit_kernel_svr", fit_kernel);
  module.def("predict_kernel", predict_kernel);
}

}  // namespace mlopt
