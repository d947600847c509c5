#include <algorithm>
#include <array>
#include <span>
#include <type_traits>

#include "bindings/bindings.hpp"
#include "core/decoding.hpp"
#include "core/dispatch.hpp"
#include "core/sparse_structure.hpp"
#include "core/threads.hpp"

namespace mlopt {
namespace {

Rows dense_rows(const py::array& values, bool mapped, char name) {
  const Index size = values.itemsize();
  return {.table = {.values = values.data(),
                    .single_precision = size == 4,
                    .rows = values.shape(0),
                    .columns = values.shape(1),
                    .row_stride = values.strides(0) / size,
                    .column_stride = values.strides(1) / size,
                    .mapped = mapped,
                    .name = name},
          .weights = {},
          .owners = {values}};
}

Rows encoded_rows(const py::array& values, char name) {
  const StoredType type{.kind = values.dtype().kind(),
                        .size = values.itemsize(),
                        .swapped = !values.dtype().attr("isnative").cast<bool>()};
  return {.table = {.values = values.data(),
                    .single_precision = type.fits_single_precision(),
                    .rows = values.shape(0),
                    .columns = values.shape(1),
                    .encoding = {.decode = decoder_for(type),
                                 .row_bytes = values.strides(0),
                                 .column_bytes = values.strides(1)},
                    .mapped = true,
                    .name = name},
          .weights = {},
          .owners = {values}};
}

/// NumPy's own cast takes longer to start than a prediction for one row, and has one thread. So it
/// is left with the arrays that are strided, or of neither type.
template <class Wanted>
Array<Wanted> as_positions(const py::array& array) {
  using Other = std::conditional_t<std::is_same_v<Wanted, Index>, std::int32_t, Index>;
  if (Array<Wanted>::check_(array)) return py::reinterpret_borrow<Array<Wanted>>(array);
  if (!Array<Other>::check_(array)) return Array<Wanted>(array);
  Array<Wanted> copy(array.size());
  convert_positions(static_cast<const Other*>(array.data()), array.size(), copy.mutable_data());
  return copy;
}

/// The index arrays of a compressed sparse matrix, as SciPy holds them, and what they must fit.
struct Compressed {
  const py::array& indices;
  const py::array& starts;
  Index stored_values;
  Index lines;
  Index line_length;

  [[nodiscard]] SparseStructure structure() const {
    if (!are_positions(indices) || !are_positions(starts) || starts.size() != lines + 1)
      return SparseStructure::malformed;
    using Narrow = py::array_t<std::int32_t>;
    return Narrow::check_(indices) && Narrow::check_(starts) ? structure_as<std::int32_t>()
                                                             : structure_as<Index>();
  }

 private:
  static bool are_positions(const py::array& array) {
    const char kind = array.dtype().kind();
    return array.ndim() == 1 && (kind == 'i' || kind == 'u');
  }

  template <class Position>
  [[nodiscard]] SparseStructure structure_as() const {
    const Array<Position> own_starts = as_positions<Position>(starts);
    const Array<Position> own_indices = as_positions<Position>(indices);
    const py::gil_scoped_release release;
    return sparse_structure(
        std::span(own_starts.data(), own_starts.size()),
        std::span(own_indices.data(), std::min(stored_values, own_indices.size())), line_length);
  }
};

bool is_compressed(const py::array& indices, const py::array& starts, Index stored_values,
                   Index lines, Index line_length) {
  const Compressed given{.indices = indices,
                         .starts = starts,
                         .stored_values = stored_values,
                         .lines = lines,
                         .line_length = line_length};
  return given.structure() != SparseStructure::malformed;
}

/// The only way to sparse rows, so kernels need not check an index. Throws if the structure is
/// malformed, and gives nothing if it is only unsorted.
std::optional<Rows> sparse_rows(const py::array& values, const py::array& indices,
                                const py::array& starts, Index rows, Index columns, char name) {
  const Compressed given{.indices = indices,
                         .starts = starts,
                         .stored_values = values.size(),
                         .lines = rows,
                         .line_length = columns};
  const SparseStructure found = values.ndim() == 1 ? given.structure() : SparseStructure::malformed;
  if (found == SparseStructure::malformed) reject_indices(name);
  if (found == SparseStructure::unsorted) return std::nullopt;
  const Array<std::int32_t> column_indices = as_positions<std::int32_t>(indices);
  const Array<Index> row_starts = as_positions<Index>(starts);
  return Rows{.table = {.values = values.data(),
                        .single_precision = values.itemsize() == 4,
                        .rows = rows,
                        .columns = columns,
                        .row_starts = row_starts.data(),
                        .column_indices = column_indices.data(),
                        .name = name},
              .weights = {},
              .owners = {values, column_indices, row_starts}};
}

Rows selected(Rows rows, const Array<Index>& numbers) {
  rows.table = rows.table.select(numbers.data(), numbers.size());
  rows.owners.push_back(numbers);
  return rows;
}

Rows weighted(Rows rows, const Array<double>& weights) {
  rows.weights = {weights.data()};
  rows.owners.push_back(weights);
  return rows;
}

}  // namespace

Matrix to_matrix(const Array<double>& array) {
  return {array.shape(0), array.shape(1), array.data()};
}

Array<double> to_array(Matrix matrix) {
  const auto* const owned = new Matrix(std::move(matrix));
  const py::capsule owner(owned, [](void* held) { delete static_cast<Matrix*>(held); });
  return Array<double>({owned->rows(), owned->columns()}, (*owned)[0], owner);
}

Array<double> to_array(const std::vector<double>& values) {
  return Array<double>(std::ssize(values), values.data());
}

std::vector<double> to_vector(const Array<double>& array) {
  return {array.data(), array.data() + array.size()};
}

const char* to_text(Status status) {
  constexpr std::array names{"converged", "max_iter", "stopped",
                             "stalled",   "diverged", "separable"};
  return names[static_cast<std::size_t>(status)];
}

Observer to_observer(const py::object& observer) {
  if (observer.is_none()) return {};
  return [call = py::handle(observer)](const char* stage, Index steps, double objective) {
    const py::gil_scoped_acquire acquire;
    return call(stage, steps, objective).cast<bool>();
  };
}

Progress to_progress(const py::object& observer) { return Progress(to_observer(observer)); }

void raise_pending_signal() {
  const py::gil_scoped_acquire acquire;
  if (PyErr_CheckSignals() != 0) throw py::error_already_set();
}

void bind_core(py::module_& module) {
  py::native_enum<Status> statuses(module, "Status", "enum.Enum");
  for (Status status : {Status::converged, Status::max_iter, Status::stopped, Status::stalled,
                        Status::diverged, Status::separable})
    statuses.value(to_text(status), status);
  statuses.finalize();
  py::class_<Rows>(module, "Rows")
      .def_static("dense", dense_rows)
      .def_static("encoded", encoded_rows)
      .def_static("sparse", sparse_rows)
      .def("selected", selected)
      .def("weighted", weighted);
  module.def("thread_count", thread_count);
  module.def("set_thread_count", set_thread_count);
  module.def("work_alone", work_alone);
  module.def("is_compressed", is_compressed);
  module.def("available_levels", available_levels);
  module.def("level", current_level_name);
  module.def("set_level", set_level);
  module.attr("compiler") = MLOPT_COMPILER;
}

}  // namespace mlopt
