// A few rows of a regression as row-major float64: shifted features, shifted targets, and 1.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "core/buffer.hpp"
#include "core/rows.hpp"
#include "linear/kernels.hpp"

MLOPT_KERNELS_BEGIN

class ShiftedRows {
 public:
  /// Blocks are whole sets of this many rows. Those past a block's end hold finite values.
  static constexpr Index together = 4;

  /// `shift` is in the order of `Moments`, which has the constant first.
  ShiftedRows(const Regression& problem, const std::vector<double>& shift,
              Index least_rows = together)
      : problem_(problem),
        shift_(shift.data() + 1),
        width_(round_up(std::ssize(shift), lanes)),
        capacity_(together * std::clamp<Index>(400 / width_, least_rows / together, 16)),
        values_(capacity_ * width_) {
    std::fill_n(values_.data(), capacity_ * width_, 0.0);
    for (Index row = 0; row < capacity_; ++row) values_[(row * width_) + std::ssize(shift) - 1] = 1;
  }

  /// Of a row, with zeros up to a whole vector of floats.
  [[nodiscard]] Index width() const { return width_; }
  [[nodiscard]] Index capacity() const { return capacity_; }
  const double* operator[](Index row) const { return values_.data() + (row * width_); }

  /// Shifts the block further, by amounts too small to have been added to the shift.
  void subtract(const std::vector<double>& offsets, Index count) {
    for (Index row = 0; row < count; ++row) {
      double* const values = values_.data() + (row * width_);
      std::transform(values, values + offsets.size(), offsets.begin(), values, std::minus{});
    }
  }

  /// Loads each block of the rows in turn, and calls `visit(its first row, its length)`.
  void for_each_block(Index first, Index end, const std::function<void(Index, Index)>& visit) {
    with_reader(problem_.features, [&](auto& reader) {
      for (Index row = first; row < end; row += capacity_) {
        const Index count = std::min(capacity_, end - row);
        copy(reader, row, count, 0);
        copy_targets(row, count);
        visit(row, count);
      }
    });
  }

 private:
  template <class Reader>
  void copy(Reader& reader, Index first, Index count, Index offset) {
    for (Index row = 0; row < count; ++row)
      reader[first + row].write_difference(values_.data() + (row * width_) + offset,
                                           shift_ + offset);
  }

  [[gnu::noinline]] void copy_targets(Index first, Index count) {
    const Table& targets = problem_.targets;
    const Index offset = problem_.features.columns;
    if (targets.columns > 1) {
      with_dense_reader(targets, [&](auto& reader) {
        reader.expect_run(first, count, true);
        copy(reader, first, count, offset);
      });
    } else {
      with_dense_reader<1>(targets, [&](auto& reader) { copy(reader, first, count, offset); });
    }
  }

  const Regression& problem_;
  const double* shift_;
  Index width_;
  Index capacity_;
  Buffer<double> values_;
};

MLOPT_KERNELS_END
