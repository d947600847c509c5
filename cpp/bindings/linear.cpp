#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>

#include "bindings/bindings.hpp"
#include "bindings/checks.hpp"
#include "core/lapack.hpp"
#include "linear/highest.hpp"
#include "linear/kernels.hpp"
#include "linear/least_squares.hpp"
#include "linear/rounding.hpp"
#include "linear/sparse_ridge.hpp"

namespace mlopt {
namespace {

using namespace py::literals;

/// A capsule's name is its function's signature.
template <class Function>
void take_from_scipy(const char* name, Function& function) {
  const py::capsule capsule =
      py::module_::import("scipy.linalg.cython_lapack").attr("__pyx_capi__")[name];
  if (!std::string_view(capsule.name()).starts_with("void (char *, int *")) {
    throw py::import_error("mlopt needs a SciPy whose LAPACK uses 32-bit integers.");
  }
  function = reinterpret_cast<Function>(capsule.get_pointer());
}

py::dict to_dict(Moments moments) {
  return py::dict(
      "rows"_a = moments.rows, "precisions"_a = to_array(moments.precisions),
      "shift"_a = to_array(moments.shift), "high"_a = to_array(std::move(moments.products.high)),
      "low"_a = to_array(std::move(moments.products.low)), "errors"_a = to_array(moments.errors));
}

/// The state may have been stored and altered since, so nothing about it is trusted.
Moments to_moments(const py::dict& state) {
  const char* const rule =
      "These Moments are damaged: their arrays must be finite, and agree in shape.";
  const auto array = [&](const char* name, Index dimensions) {
    require(state.contains(name), rule);
    const auto values = converted<double>(state[name]);
    require(values && values.ndim() == dimensions, rule);
    return values;
  };
  Moments moments;
  moments.rows = static_cast<Index>(std::fmin(std::fmax(*array("rows", 0).data(), 0), 0x1p62));
  moments.precisions = to_vector(array("precisions", 1));
  moments.shift = to_vector(array("shift", 1));
  moments.products.high = to_matrix(array("high", 2));
  moments.products.low = to_matrix(array("low", 2));
  moments.errors = to_vector(array("errors", 1));
  require(moments.is_valid(), rule);
  return moments;
}

py::dict to_dict(LeastSquaresReport report) {
  return py::dict("coefficients"_a = to_array(std::move(report.coefficients)),
                  "intercepts"_a = to_array(report.intercepts),
                  "residual_squares"_a = to_array(report.residual_squares), "rank"_a = report.rank,
                  "condition"_a = report.condition, "error_estimate"_a = report.error_estimate,
                  "iterations"_a = report.refinements, "method"_a = report.method);
}

Regression to_regression(const Rows& features, const Rows& targets,
                         const Array<double>& precisions) {
  require(targets.table.rows == features.table.rows && !targets.table.sparse() &&
              precisions.size() == features.table.columns,
          "The targets must be dense, with a row for each row of the features.");
  return {.features = features.table,
          .targets = targets.table,
          .weights = features.weights,
          .precisions = to_vector(precisions),
          .shift = {}};
}

/// Passes that a Python object answers: see `LinearProvider` in _mlopt_core.pyi.
class ProvidedLinearPasses final : public LinearPasses {
 public:
  explicit ProvidedLinearPasses(py::handle provider) : provider_(provider) {}

  /// Rough moments save arithmetic by taking more passes, and passes are dear here.
  [[nodiscard]] bool worth_trying(Precision precision) const override {
    return precision != Precision::rough;
  }

  Moments moments(Precision precision) override {
    const py::gil_scoped_acquire acquire;
    Moments moments = to_moments(provider_.attr("moments")(precision == Precision::extended));
    moments.refuse_tiny_variables();
    return moments;
  }

  Residuals residuals(const Matrix& combinations, bool of_targets) override {
    const py::gil_scoped_acquire acquire;
    const Fields answer(provider_.attr("residuals")(to_array(combinations), of_targets));
    Residuals found{.gradients = to_matrix(answer.array("gradients")),
                    .squares = answer.values("squares")};
    require(found.gradients.rows() == combinations.rows() &&
                found.gradients.columns() >= combinations.columns() &&
                std::ssize(found.squares) == combinations.rows(),
            "A provider must give gradients and squares for each combination.");
    return found;
  }

 private:
  py::handle provider_;
};

/// Returns the report, and the moments or None.
py::tuple fit_passes(LinearPasses& passes, bool intercept, const Array<double>& penalties,
                     bool keep_moments) {
  const LeastSquaresOptions options{.intercept = intercept, .penalties = to_vector(penalties)};
  Moments moments;
  const py::dict report = to_dict(without_gil(
      [&] { return fit_least_squares(passes, options, keep_moments ? &moments : nullptr); }));
  return py::make_tuple(report,
                        keep_moments ? py::object(to_dict(std::move(moments))) : py::none());
}

py::tuple least_squares(const Rows& features, const Rows& targets, const Array<double>& precisions,
                        bool intercept, const Array<double>& penalties, bool keep_moments) {
  return fit_passes(*linear_kernels().local_passes(to_regression(features, targets, precisions)),
                    intercept, penalties, keep_moments);
}

py::tuple provided_least_squares(const py::object& provider, bool intercept,
                                 const Array<double>& penalties, bool keep_moments) {
  ProvidedLinearPasses passes(provider);
  return fit_passes(passes, intercept, penalties, keep_moments);
}

py::dict provided_moments(const py::object& provider) {
  return to_dict(ProvidedLinearPasses(provider).moments(Precision::extended));
}

py::dict measure(const Rows& features, const Rows& targets, const Array<double>& precisions,
                 bool extended, bool partial) {
  Regression problem = to_regression(features, targets, precisions);
  problem.partial = partial;
  return to_dict(without_gil([&] {
    const auto passes = linear_kernels().local_passes(problem);
    const bool plain = !extended && passes->worth_trying(Precision::plain);
    return passes->moments(plain ? Precision::plain : Precision::extended);
  }));
}

py::dict residuals(const Rows& features, const Rows& targets, const Array<double>& precisions,
                   const Array<double>& shift, const Array<double>& combinations, bool of_targets) {
  Regression problem = to_regression(features, targets, precisions);
  problem.shift = to_vector(shift);
  const Matrix matrix = to_matrix(combinations);
  require(shift.size() == 1 + features.table.columns + targets.table.columns &&
              matrix.columns() == 1 + features.table.columns &&
              (of_targets ? matrix.rows() == targets.table.columns : matrix.rows() > 0),
          "Every block must have the same numbers of columns of X and y.");
  const Residuals found = without_gil(
      [&] { return linear_kernels().local_passes(problem)->residuals(matrix, of_targets); });
  return py::dict("gradients"_a = to_array(found.gradients), "squares"_a = to_array(found.squares));
}

py::dict merged(const py::dict& left_state, const py::dict& right_state) {
  Moments left = to_moments(left_state);
  Moments right = to_moments(right_state);
  require(left.features() == right.features() && left.targets() == right.targets(),
          "Moments can be merged only if they have the same numbers of columns.");
  return to_dict(without_gil([&] { return merge(std::move(left), std::move(right)); }));
}

py::dict solve(const py::dict& state, bool intercept, const Array<double>& penalties) {
  Moments moments = to_moments(state);
  const LeastSquaresOptions options{.intercept = intercept, .penalties = to_vector(penalties)};
  return to_dict(without_gil([&] { return solve_moments(std::move(moments), options); }));
}

Array<double> moments_inverse_root(const py::dict& state, bool intercept, double penalty) {
  Moments moments = to_moments(state);
  return to_array(
      without_gil([&] { return inverse_root(std::move(moments), intercept, penalty); }));
}

Array<double> whole_number_sizes(const Rows& rows) {
  return to_array(without_gil([&] { return linear_kernels().largest_whole(rows.table); }));
}

Array<double> column_precisions(const Array<double>& of_types, const Array<double>& largest_whole) {
  require(of_types.size() == largest_whole.size(), "Give one value for each column.");
  std::vector<double> found = to_vector(of_types);
  std::ranges::transform(found, to_vector(largest_whole), found.begin(), column_precision);
  return to_array(found);
}

Array<double> rounding_noises(const Array<double>& precisions, const Array<double>& sizes,
                              const Array<double>& spreads) {
  require(precisions.size() == sizes.size() && sizes.size() == spreads.size(),
          "Give one value for each column.");
  std::vector<double> found = to_vector(precisions);
  const double* size = sizes.data();
  const double* spread = spreads.data();
  for (double& one : found) one = rounding_noise(one, *size++, *spread++);
  return to_array(found);
}

Array<double> centred_products(const py::dict& state) {
  Moments moments = to_moments(state);
  moments.translate(moments.steps_to_means());
  return to_array(std::move(moments.products.high));
}

void require_moderate(const Rows& rows, bool refuse_tiny) {
  without_gil([&] { linear_kernels().require_moderate(rows.table, refuse_tiny); });
}

py::tuple sparse_ridge(const Rows& rows, const Array<double>& means, const Array<double>& diagonal,
                       double penalty, const Array<double>& right_sides, Index max_iterations,
                       double longest_first) {
  const SparseRidge problem{.table = rows.table,
                            .weights = rows.weights,
                            .means = to_vector(means),
                            .diagonal = to_vector(diagonal),
                            .penalty = penalty,
                            .longest_first = longest_first};
  const Matrix sides = to_matrix(right_sides);
  SparseSolutions found =
      without_gil([&] { return solve_sparse_ridge(problem, sides, max_iterations); });
  return py::make_tuple(to_array(std::move(found.solutions)), to_array(found.iterations),
                        to_array(std::move(found.residuals)));
}

Array<double> row_products(const Rows& rows, const Rows& transposed) {
  return to_array(
      without_gil([&] { return linear_kernels().row_products(rows.table, transposed.table); }));
}

py::tuple leave_one_out(const Rows& features, const Rows& targets, const Array<double>& precisions,
                        Values shift, const RidgePath& path, bool keep) {
  Regression problem = to_regression(features, targets, precisions);
  problem.shift = std::move(shift);
  const Index kept_rows = keep ? features.table.rows : 0;
  Array<double> output({kept_rows, targets.table.columns, path.inverses.columns()});
  double* const values = kept_rows > 0 ? output.mutable_data() : nullptr;
  LeaveOneOutSums sums =
      without_gil([&] { return linear_kernels().leave_one_out(problem, path, values); });
  return py::make_tuple(to_array(std::move(sums.squares)), output, sums.unresolved);
}

py::tuple variances(const py::dict& state, bool intercept) {
  Moments moments = to_moments(state);
  const UnitVariances found =
      without_gil([&] { return unit_variances(std::move(moments), intercept); });
  return py::make_tuple(to_array(found.variances), found.rank);
}

Array<double> predict(const Rows& rows, const Array<double>& coefficients,
                      const Array<double>& intercepts) {
  require(coefficients.ndim() == 2 && coefficients.shape(1) == rows.table.columns &&
              intercepts.size() == coefficients.shape(0) && intercepts.size() > 0,
          "coef_ must have as many columns as X, and a row for each intercept_.");
  const Matrix matrix = to_matrix(coefficients);
  Array<double> output({rows.table.rows, matrix.rows()});
  double* const values = output.mutable_data();
  without_gil([&] { linear_kernels().predict(rows.table, matrix, intercepts.data(), values); });
  return output;
}

/// NumPy's argmax makes a call for each row, which costs more than the scores do.
Array<Index> highest_columns(const Array<double>& scores) {
  require(scores.ndim() == 2 && scores.shape(1) > 0, "Each row must have some scores.");
  const Index columns = scores.shape(1);
  Array<Index> output(scores.shape(0));
  Index* const best = output.mutable_data();
  const double* values = scores.data();
  without_gil([&, rows = scores.shape(0)] { find_highest(values, rows, columns, best); });
  return output;
}

}  // namespace

void bind_linear(py::module_& module) {
  take_from_scipy("dpotrf", lapack.dpotrf);
  module.def("least_squares", least_squares);
  module.def("provided_least_squares", provided_least_squares);
  module.def("provided_moments", provided_moments);
  module.def("measure_moments", measure, "features"_a, "targets"_a, "precisions"_a, py::kw_only(),
             "extended"_a = true, "partial"_a = false);
  module.def("sum_residuals", residuals);
  module.def("merge_moments", merged);
  module.def("solve_moments", solve);
  module.def("unit_variances", variances);
  module.def("centred_products", centred_products);
  module.def("sparse_ridge", sparse_ridge);
  module.def("row_products", row_products);
  py::class_<RidgePath>(module, "RidgePath")
      .def(py::init<Values, Matrix, Matrix, Matrix, double, double>(), "offsets"_a, "rotation"_a,
           "inverses"_a, "coefficients"_a, "constant_leverage"_a, "least_slack"_a);
  module.def("leave_one_out", leave_one_out);
  module.def("require_moderate", require_moderate, "rows"_a, "refuse_tiny"_a = true);
  module.def("inverse_root", moments_inverse_root);
  module.def("product_columns", product_columns);
  module.def("largest_whole", whole_number_sizes);
  module.def("column_precisions", column_precisions);
  module.def("rounding_noise", rounding_noises);
  module.def("highest_columns", highest_columns);
  module.def("predict_linear", predict);
}

}  // namespace mlopt
