// `Values` and `Matrix` cross the boundary as float64 NumPy arrays, by copy.
#pragma once

#include <pybind11/numpy.h>
#include <pybind11/stl.h>

#include "core/matrix.hpp"
#include "core/vectors.hpp"

namespace mlopt {

namespace py = pybind11;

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

Matrix to_matrix(const Array<double>& array);
Array<double> to_array(Matrix matrix);
Array<double> to_array(const Values& values);
Values to_vector(const Array<double>& array);

}  // namespace mlopt

namespace pybind11::detail {

/// pybind11's own would report an argument that there is no memory to copy as one of a wrong type.
template <class Value>
struct pyobject_caster<mlopt::Array<Value>> {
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

template <>
struct type_caster<mlopt::Values> {
  PYBIND11_TYPE_CASTER(mlopt::Values, const_name("numpy.ndarray"));

  bool load(handle source, bool /*convert*/) {
    const auto array = mlopt::converted<double>(source);
    if (array) value = mlopt::to_vector(array);
    return static_cast<bool>(array);
  }

  static handle cast(const mlopt::Values& values, return_value_policy /*policy*/,
                     handle /*parent*/) {
    return mlopt::to_array(values).release();
  }
};

template <>
struct type_caster<mlopt::Matrix> {
  PYBIND11_TYPE_CASTER(mlopt::Matrix, const_name("numpy.ndarray"));

  bool load(handle source, bool /*convert*/) {
    const auto array = mlopt::converted<double>(source);
    const bool fits = array && array.ndim() == 2;
    if (fits) value = mlopt::to_matrix(array);
    return fits;
  }

  static handle cast(mlopt::Matrix matrix, return_value_policy /*policy*/, handle /*parent*/) {
    return mlopt::to_array(std::move(matrix)).release();
  }
};

}  // namespace pybind11::detail
