// What every family's bindings share. Python has validated all arguments by the time they get here.
#pragma once

#include <pybind11/native_enum.h>
#include <pybind11/pybind11.h>

#include <optional>
#include <utility>
#include <vector>

#include "bindings/arrays.hpp"
#include "core/interrupt.hpp"
#include "core/progress.hpp"

namespace mlopt {

void bind_core(py::module_& module);
void bind_cluster(py::module_& module);
void bind_mini_batch(py::module_& module);
void bind_linear(py::module_& module);
void bind_search(py::module_& module);
void bind_design(py::module_& module);
void bind_convex(py::module_& module);
void bind_network(py::module_& module);
void bind_svm(py::module_& module);
void bind_constrained(py::module_& module);

/// A table and its weights, with the arrays that they point into.
struct Rows {
  Table table;
  Weights weights;
  std::vector<py::object> owners;
};

const char* to_text(Status status);

/// The named values of a message to or from a provider, which is a dictionary that Dask can pickle.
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
Observer to_observer(const py::object& observer);
Progress to_progress(const py::object& observer);

void raise_pending_signal();

/// Runs `compute` without the GIL, but still answering Ctrl-C.
template <class Compute>
auto without_gil(const Compute& compute) {
  const py::gil_scoped_release release;
  const InterruptScope scope(raise_pending_signal);
  return compute();
}

/// A solver's report, with the objective after each of its steps.
template <class Report>
struct Recorded : Report {
  Values history;
};

/// Runs `solve(progress)` without the GIL, and shows its steps to `observer`.
template <class Solve>
auto recorded(const py::object& observer, const Solve& solve) {
  Progress progress = to_progress(observer);
  auto report = without_gil([&] { return solve(progress); });
  return Recorded<decltype(report)>{std::move(report), progress.take_history()};
}

}  // namespace mlopt
