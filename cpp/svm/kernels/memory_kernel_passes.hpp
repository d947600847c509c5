// The provider of the kernel passes for rows in memory.
#pragma once

#include <algorithm>
#include <stdexcept>
#include <vector>

#include "svm/kernels/kernel_sums.hpp"
#include "svm/kernels/line_cache.hpp"
#include "svm/kernels/pair_steps.hpp"

MLOPT_KERNELS_BEGIN

/// The table has no selection and, if it is a precomputed kernel, is dense and symmetric.
class MemoryKernelPasses final : public KernelPasses {
 public:
  MemoryKernelPasses(const Table& table, const Kernel& kernel, Index cache_bytes)
      : table_(table),
        frame_(kernel, table),
        precomputed_(kernel.kind == Kernel::Kind::precomputed),
        cache_(table.rows, cache_bytes) {
    if (kernel.kind == Kernel::Kind::polynomial)
      unit_ = std::pow(frame_.largest_square + std::abs(kernel.offset), kernel.degree);
    if (precomputed_) {
      unit_ = 0;
      with_dense_reader(table, [&](auto& reader) {
        for (Index row = 0; row < table.rows; ++row)
          unit_ = std::max<double>(unit_, std::abs(reader[row].values[row]));
      });
    }
    if (!(unit_ < 1e200))
      throw std::invalid_argument(
          "The kernel's values overflow. Scale X, or lower gamma or degree.");
    if (unit_ == 0) unit_ = 1;
    beyond_float32_ = unit_ > 1e20 || unit_ < 1e-20 ||
                      frame_.largest_square > (table.sparse() ? 256 : 1e8) || kernel.gamma > 1e20 ||
                      kernel.gamma < 1e-20;
  }

  void set_active(const std::vector<Index>& rows) override {
    active_ = rows;
    cache_.reset(std::ssize(rows));
  }

  void subtract(const Combination& change, bool precise, Values& values) override {
    if (precomputed_) {
      subtract_stored(change, active_.data(), values);
    } else if (precise || beyond_float32_) {
      add_kernel_sums<double>(frame_, view(change.rows), change.coefficients, -1, view(active_),
                              values.data());
    } else if (table_.values_per_row() * (table_.sparse() ? 4 : 1) > 24 &&
               cache_.capacity() >= 2 * std::ssize(change.rows)) {
      subtract_cached(change, values);
    } else {  // Short rows are as quick to measure again as to fetch.
      add_kernel_sums<float>(frame_, view(change.rows), change.coefficients, -1, view(active_),
                             values.data());
    }
  }

  void subtract_exactly(const Combination& change, Values& values) override {
    if (precomputed_) {
      subtract_stored(change, nullptr, values);
    } else {
      add_kernel_sums<double>(frame_, view(change.rows), change.coefficients, -1, table_,
                              values.data());
    }
  }

  Index optimise(Subproblem& problem, bool precise) override {
    const Index count = std::ssize(problem.rows);
    const Index stride = round_up(count, 16) + 16;
    square_.reserve(count * stride);
    std::vector<float*> lines(count);
    for (Index i = 0; i < count; ++i) lines[i] = square_.data() + (i * stride);
    const Table rows = view(problem.rows);
    if (precomputed_) {
      copy_stored(problem.rows, lines);
    } else if (precise || beyond_float32_) {
      write_kernel_lines<double>(frame_, rows, 1 / unit_, rows, lines.data());
    } else {
      write_kernel_lines<float>(frame_, rows, 1 / unit_, rows, lines.data());
    }
    return PairSteps(problem, lines.data(), unit_).run();
  }

 private:
  [[nodiscard]] Table view(const std::vector<Index>& rows) const {
    return table_.select(rows.data(), std::ssize(rows));
  }

  void subtract_cached(const Combination& change, Values& values) {
    std::vector<const float*> lines;
    std::vector<float*> empty_lines;
    std::vector<Index> missing;
    for (const Index row : change.rows) {
      const auto [line, empty] = cache_.line(row);
      lines.push_back(line);
      if (empty) empty_lines.push_back(line);
      if (empty) missing.push_back(row);
    }
    write_kernel_lines<float>(frame_, view(missing), 1, view(active_), empty_lines.data());
    const Blocks parts{.total = std::ssize(values), .size = 1024};
    parallel_for(parts.count(), static_cast<double>(values.size() * lines.size()) / 2,
                 [&](Index part, int) {
                   double* __restrict const target = values.data() + parts.first(part);
                   for (Index j = 0; j < std::ssize(lines); ++j) {
                     const float* line = lines[j] + parts.first(part);
                     const double coefficient = change.coefficients[j];
                     for (Index i = 0, count = parts.length(part); i < count; ++i)
                       target[i] -= coefficient * line[i];
                   }
                 });
  }

  /// `columns` is null for all of them.
  void subtract_stored(const Combination& change, const Index* columns, Values& values) const {
    const Blocks parts{.total = std::ssize(values), .size = 1024};
    parallel_for(parts.count(), static_cast<double>(values.size() * change.rows.size()),
                 [&](Index part, int) {
                   with_dense_reader(table_, [&](auto& reader) {
                     for (Index j = 0; j < std::ssize(change.rows); ++j) {
                       const auto* line = reader[change.rows[j]].values;
                       const double coefficient = change.coefficients[j];
                       for (Index i = parts.first(part), end = parts.end(part); i < end; ++i)
                         values[i] -= coefficient * line[columns != nullptr ? columns[i] : i];
                     }
                   });
                 });
  }

  void copy_stored(const std::vector<Index>& rows, const std::vector<float*>& lines) const {
    const Index count = std::ssize(rows);
    parallel_ranges(count, 4 * count, [&](Index first, Index end) {
      with_dense_reader(table_, [&](auto& reader) {
        for (Index i = first; i < end; ++i) {
          const auto* line = reader[rows[i]].values;
          const double by = 1 / unit_;
          for (Index j = 0; j < count; ++j) lines[i][j] = static_cast<float>(line[rows[j]] * by);
          std::fill_n(lines[i] + count, 16, 0.0F);
        }
      });
    });
  }

  Table table_;
  KernelFrame frame_;
  bool precomputed_;
  /// The largest kernel value.
  double unit_ = 1;
  bool beyond_float32_ = false;
  std::vector<Index> active_;
  LineCache cache_;
  Buffer<float> square_;
};

MLOPT_KERNELS_END
