// The functions are Python's, so the GIL stays held.
#include <pybind11/native_enum.h>

#include "bindings/bindings.hpp"
#include "bindings/checks.hpp"
#include "constrained/check.hpp"
#include "constrained/gradient_descent.hpp"
#include "constrained/sqp.hpp"

namespace mlopt {
namespace {

using smooth::SparseRows;

/// A Python function with its derivatives, any of which may be None. Usual results are read
/// directly. All others go through `reader`, whose methods convert them or raise the error.
struct PythonFunction {
  py::object values;
  py::object jacobian;
  py::object hessian;
  py::object reader;
  Index size;
  bool paired;
};

SparseRows compressed_rows(const Array<double>& values, const Array<Index>& columns,
                           const Array<Index>& starts, Index width) {
  SparseRows rows;
  const Index count = std::min(values.size(), columns.size());
  for (Index row = 0; row + 1 < starts.size(); ++row) {
    for (Index k = starts.data()[row]; k < starts.data()[row + 1]; ++k) {
      require(k >= 0 && k < count && columns.data()[k] >= 0 && columns.data()[k] < width,
              "A sparse matrix's indices lie outside its shape.");
      rows.add(columns.data()[k], values.data()[k]);
    }
    rows.end_row();
  }
  return rows;
}

/// The numbers of a contiguous float64 array of this shape, or of a single such row.
const double* plain_numbers(const py::object& result, Index rows, Index columns) {
  if (!py::isinstance<py::array_t<double, py::array::c_style>>(result)) return nullptr;
  const auto array = py::reinterpret_borrow<py::array>(result);
  const bool fits = array.size() == rows * columns && array.ndim() >= 1 && array.ndim() <= 2 &&
                    array.shape(array.ndim() - 1) == columns;
  return fits ? static_cast<const double*>(array.data()) : nullptr;
}

Values read_values(const PythonFunction& given, py::object result) {
  if (given.size == 1 && PyFloat_Check(result.ptr())) return {PyFloat_AsDouble(result.ptr())};
  if (plain_numbers(result, 1, given.size) == nullptr) result = given.reader.attr("values")(result);
  const double* numbers = plain_numbers(result, 1, given.size);
  require(numbers != nullptr, "A function returned the wrong number of values.");
  return {numbers, numbers + given.size};
}

void read_rows(const PythonFunction& given, const char* kind, py::object result, Index count,
               Index columns, SparseRows& rows) {
  if (plain_numbers(result, count, columns) == nullptr) result = given.reader.attr(kind)(result);
  if (const double* numbers = plain_numbers(result, count, columns)) {
    for (Index row = 0; row < count; ++row)
      rows.add_row(std::span(numbers + (row * columns), columns));
  } else {
    rows.append(result.cast<const SparseRows&>());
  }
}

smooth::Function from_python(const py::object& values, const py::object& jacobian,
                             const py::object& hessian, const py::object& reader, Index size,
                             bool paired) {
  const auto given =
      std::make_shared<PythonFunction>(values, jacobian, hessian, reader, size, paired);
  smooth::Function function;
  function.size = size;
  function.paired = paired;
  function.values = [given](const Values& x) {
    return read_values(*given, given->values(to_array(x)));
  };
  if (!jacobian.is_none()) {
    function.jacobian = [given](const Values& x, SparseRows& rows) {
      read_rows(*given, "jacobian", given->jacobian(to_array(x)), given->size, std::ssize(x), rows);
    };
  }
  if (!hessian.is_none()) {
    function.hessian = [given](const Values& x, const Values& weights) {
      SparseRows rows;
      const py::object result = given->hessian(to_array(x), to_array(weights));
      read_rows(*given, "hessian", result, std::ssize(x), std::ssize(x), rows);
      return rows;
    };
  }
  return function;
}

smooth::Function from_dense_matrix(const Array<double>& matrix) {
  SparseRows rows;
  for (Index row = 0; row < matrix.shape(0); ++row)
    rows.add_row(std::span(matrix.data(row), matrix.shape(1)));
  return smooth::linear_function(std::move(rows));
}

smooth::Box to_box(const Array<double>& lower, const Array<double>& upper) {
  require_shape(upper, {lower.size()}, "The upper limits");
  return {.lower = to_vector(lower), .upper = to_vector(upper)};
}

std::unique_ptr<smooth::Problem> to_problem(const py::list& functions, const smooth::Box& limits,
                                            const smooth::Box& bounds, Index max_evaluations,
                                            double seconds) {
  std::vector<smooth::Function> parts;
  for (const py::handle function : functions) parts.push_back(function.cast<smooth::Function>());
  const smooth::Budget budget{.evaluations = max_evaluations, .seconds = seconds};
  return std::make_unique<smooth::Problem>(std::move(parts), limits, bounds, budget);
}

smooth::Options to_smooth_options(double tol, Index max_iter, const Array<double>& scales,
                                  const py::object& observer) {
  smooth::Options options{
      .tol = tol, .max_iter = max_iter, .scales = to_vector(scales), .observer = {}};
  if (!observer.is_none()) {
    options.observer = [shared = std::make_shared<py::object>(observer)](
                           Index steps, double objective, const Values& x) {
      return (*shared)(steps, objective, to_array(x)).cast<bool>();
    };
  }
  return options;
}

template <auto solver>
smooth::Report run_smooth(smooth::Problem& problem, const Array<double>& x,
                          const smooth::Options& options) {
  require_shape(x, {problem.variables()}, "The point");
  const InterruptScope scope(raise_pending_signal);
  return solver(problem, to_vector(x), options);
}

smooth::DescentReport run_descent(smooth::Problem& problem, const Array<double>& x, double step,
                                  double momentum, const smooth::Options& options) {
  require_shape(x, {problem.variables()}, "The point");
  const InterruptScope scope(raise_pending_signal);
  return descend_gradient(problem, to_vector(x), {.step = step, .momentum = momentum}, options);
}

py::array flags_of(const std::vector<bool>& flags) {
  py::array_t<bool> array(std::ssize(flags));
  std::ranges::copy(flags, array.mutable_data());
  return array;
}

void bind_smooth_reports(py::module_& module) {
  using smooth::Certificate;
  using smooth::DescentReport;
  using smooth::Ending;
  using smooth::Report;
  py::native_enum<Ending>(module, "Ending", "enum.Enum")
      .value("converged", Ending::converged)
      .value("not_optimal", Ending::not_optimal)
      .value("infeasible", Ending::infeasible)
      .value("unbounded", Ending::unbounded)
      .value("diverged", Ending::diverged)
      .value("stalled", Ending::stalled)
      .value("stopped", Ending::stopped)
      .value("max_iter", Ending::max_iter)
      .value("max_evaluations", Ending::max_evaluations)
      .value("time_limit", Ending::time_limit)
      .finalize();
  py::class_<Certificate>(module, "Certificate")
      .def_property_readonly("multipliers",
                             [](const Certificate& own) { return to_array(own.multipliers); })
      .def_property_readonly("active", [](const Certificate& own) { return flags_of(own.active); })
      .def_property_readonly("conflicting",
                             [](const Certificate& own) { return flags_of(own.conflicting); })
      .def_readonly("stationarity", &Certificate::stationarity)
      .def_readonly("feasibility", &Certificate::feasibility)
      .def_readonly("multiplier_signs", &Certificate::multiplier_signs)
      .def_readonly("complementarity", &Certificate::complementarity)
      .def_readonly("predicted_decrease", &Certificate::predicted_decrease);
  py::class_<Report>(module, "SmoothReport")
      .def_readonly("ending", &Report::ending)
      .def_property_readonly("x", [](const Report& own) { return to_array(own.x); })
      .def_readonly("objective", &Report::objective)
      .def_property_readonly("history", [](const Report& own) { return to_array(own.history); })
      .def_readonly("certificate", &Report::certificate)
      .def_readonly("dense", &Report::dense);
  py::class_<DescentReport>(module, "GradientDescentReport")
      .def_readonly("report", &DescentReport::report)
      .def_readonly("gradient_norm", &DescentReport::gradient_norm)
      .def_property_readonly("path", [](const DescentReport& own) { return to_array(own.path); });
}

}  // namespace

void bind_constrained(py::module_& module) {
  using namespace py::literals;
  bind_smooth_reports(module);
  py::class_<SparseRows>(module, "SparseRows")
      .def(py::init(&compressed_rows), "values"_a, "columns"_a, "starts"_a, "width"_a);
  py::class_<smooth::Box>(module, "Box").def(py::init(&to_box), "lower"_a, "upper"_a);
  py::class_<smooth::Function>(module, "SmoothFunction")
      .def(py::init(&from_python), "values"_a, "jacobian"_a, "hessian"_a, "reader"_a, "size"_a,
           "paired"_a)
      .def(py::init(&smooth::linear_function))
      .def(py::init(&from_dense_matrix));
  py::class_<smooth::Problem>(module, "SmoothProblem")
      .def(py::init(&to_problem), "functions"_a, "limits"_a, "bounds"_a, "max_evaluations"_a,
           "seconds"_a)
      .def_property_readonly("evaluations", &smooth::Problem::evaluations)
      .def_property_readonly("gradients", &smooth::Problem::gradients);
  py::class_<smooth::Options>(module, "SmoothOptions")
      .def(py::init(&to_smooth_options), "tol"_a, "max_iter"_a, "scales"_a, "observer"_a);
  module.def("minimise", run_smooth<smooth::minimise>);
  module.def("check_point", run_smooth<smooth::check_point>);
  module.def("descend_gradient", run_descent, "problem"_a, "x"_a, "step"_a, "momentum"_a,
             "options"_a);
}

}  // namespace mlopt
