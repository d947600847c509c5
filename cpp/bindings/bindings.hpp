// What every family's bindings share. Python has validated all arguments by the time they get here.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/pybind11.h>
#include <pybind11/stl.h>

#include <optional>
#include <utility>
#include <vector>

#include "core/interrupt.hpp"
#include "core/matrix.hpp"
#include "core/progress.hpp"

namespace mlopt {

namespace py = pybind11;

void bind_core(py::module_& module);
void bind_cluster(py::module_& module);
void bind_mini_batch(py::module_& module);
void bind_linear(py::module_& module);
void bind_search(py::module_& module);
void bind_descent(py::module_& module);
void bind_network(py::module_& module);
void bind_svm(py::module_& module);
void bind_constrained(py::module_& module);

template <class Value>
using Array = py::array_t<Value, py::array::c_style | py::array::forcecast>;

/// The array, or a null one if `source` cannot be converted. Unlike `Array::ensure`, this lets a
/// `MemoryError` through.
template <class Value>
Array<Value> converted(py::handle source) {
  try {
    return py::reinterpret_borrow<py::object>(source);
  } catch (const py::error_already_set& error) {
    if (error.matches(PyExc_MemoryError)) throw;
    return py::reinterpret_steal<Array<Value>>(py::handle());
  }
}

}  // namespace mlopt

/// pybind11's own would report an argument that there is no memory to copy as one of a wrong type.
template <class Value>
struct pybind11::detail::pyobject_caster<mlopt::Array<Value>> {
  bool load(handle source, bool convert) {
    if (!convert && !mlopt::Array<Value>::check_(source)) return false;
    value = mlopt::converted<Value>(source);
    return static_cast<bool>(value);
  }

  static handle cast(handle source, return_value_policy /*policy*/, handle /*parent*/) {
    return source.inc_ref();
  }

  PYBIND11_TYPE_CASTER(mlopt::Array<Value>, handle_type_name<mlopt::Array<Value>>::name);
};

namespace mlopt {

/// A table and its weights, with the arrays that they point into.
struct Rows {
  Table table;
  Weights weights;
  std::vector<py::object> owners;
};

Matrix to_matrix(const Array<double>& array);
Array<double> to_array(Matrix matrix);
Array<double> to_array(const std::vector<double>& values);
std::vector<double> to_vector(const Array<double>& array);
const char* to_text(Status status);

/// Named values: a provider's answer, or the arguments of a solver that takes many.
class Fields {
 public:
  explicit Fields(py::dict arguments) : arguments_(std::move(arguments)) {}

  [[nodiscard]] double number(const char* name) const { return arguments_[name].cast<double>(); }
  [[nodiscard]] Index whole(const char* name) const { return arguments_[name].cast<Index>(); }
  [[nodiscard]] bool flag(const char* name) const { return arguments_[name].cast<bool>(); }
  [[nodiscard]] Array<double> array(const char* name) const {
    return arguments_[name].cast<Array<double>>();
  }
  [[nodiscard]] std::vector<double> values(const char* name) const {
    return to_vector(array(name));
  }

 private:
  py::dict arguments_;
};

/// Calls `observer(stage, steps, objective)` with the GIL held, unless it is None.
Progress to_progress(const py::object& observer);

void raise_pending_signal();

/// Runs `compute` without the GIL, but still answering Ctrl-C.
template <class Compute>
auto without_gil(const Compute& compute) {
  const py::gil_scoped_release release;
  const InterruptScope scope(raise_pending_signal);
  return compute();
}

}  // namespace mlopt
