#include "bindings/bindings.hpp"
#include "bindings/checks.hpp"
#include "svm/decomposition.hpp"
#include "svm/kernels.hpp"

namespace mlopt {
namespace {

using namespace py::literals;

Recorded<SupportReport> fit_kernel(const Rows& rows, const SupportProblem& problem,
                                   const Kernel& kernel, double violation, Index cache_bytes,
                                   const py::object& observer) {
  const Table& table = rows.table;
  require(std::ssize(problem.targets) == table.rows && std::ssize(problem.limits) == table.rows,
          "There must be a target and a limit for each row.");
  require(kernel.kind != Kernel::Kind::precomputed || table.rows == table.columns,
          "A precomputed kernel must be square.");
  return recorded(observer, [&](Progress& progress) {
    const auto passes = support_kernels().kernel_passes(table, kernel, cache_bytes);
    return solve_by_decomposition(problem, violation, *passes, progress);
  });
}

Array<double> predict_kernel(const Rows& rows, const Rows& vectors,
                             const Array<double>& coefficients, const Kernel& kernel) {
  require(coefficients.size() == vectors.table.rows && vectors.table.columns == rows.table.columns,
          "support_vectors_ must have X's columns, and a row for each of dual_coef_.");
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
  py::native_enum<Kernel::Kind>(module, "KernelKind", "enum.Enum")
      .value("rbf", Kernel::Kind::gaussian)
      .value("poly", Kernel::Kind::polynomial)
      .value("precomputed", Kernel::Kind::precomputed)
      .finalize();
  py::class_<Kernel>(module, "Kernel")
      .def(py::init<Kernel::Kind, double, double, Index>(), "kind"_a, "gamma"_a, "offset"_a,
           "degree"_a);
  py::class_<SupportProblem>(module, "SupportProblem")
      .def(py::init<Values, Values, double, double, Index>(), "targets"_a, "limits"_a, "epsilon"_a,
           "tolerance"_a, "max_iterations"_a);
  using Report = Recorded<SupportReport>;
  py::class_<Report>(module, "SupportReport")
      .def_readonly("coefficients", &Report::coefficients)
      .def_readonly("intercept", &Report::intercept)
      .def_readonly("objective", &Report::objective)
      .def_readonly("gap", &Report::gap)
      .def_readonly("iterations", &Report::iterations)
      .def_readonly("status", &Report::status)
      .def_readonly("method", &Report::method)
      .def_readonly("history", &Report::history);
  module.def("fit_kernel_svr", fit_kernel);
  module.def("predict_kernel", predict_kernel);
}

}  // namespace mlopt
