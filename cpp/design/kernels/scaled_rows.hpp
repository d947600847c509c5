// Some rows, centred and scaled into a `Layout`. Solvers then see one form, whatever the input's.
#pragma once

#include <algorithm>
#include <bit>
#include <numeric>
#include <span>
#include <type_traits>
#include <vector>

#include "core/buffer.hpp"
#include "core/rows.hpp"
#include "design/layout.hpp"

MLOPT_KERNELS_BEGIN

template <class Value>
class ScaledRows {
 public:
  /// `stride` is at least the head's width.
  void reserve(Index capacity, Index stride) {
    if (capacity <= std::ssize(numbers_)) return;
    stride_ = stride;
    heads_.reserve(capacity * stride);
    std::fill_n(heads_.data(), capacity * stride, Value{0});
    numbers_.resize(capacity);
    tails_.resize(capacity);
  }

  /// Loads runs of `length` rows. Their rows are interleaved, so that neighbours come from
  /// different runs.
  [[gnu::noinline]] void load_runs(const Table& table, const Layout& layout,
                                   std::span<const Index> starts, Index length) {
    const Index runs = std::ssize(starts);
    count_ = runs * length;
    used_ = 0;
    with_reader(table, [&](auto& reader) {
      for (Index run = 0; run < runs; ++run) {
        if (length == 1 && run + 8 < runs) reader.prefetch(starts[run + 8]);
        const Index first = starts[run];
        reader.expect_run(first, length, runs == 1);
        for (Index i = 0; i < length; ++i) {
          const auto row = reader[first + i];
          if (runs == 1 && !row.sparse) row.fetch_beyond();
          numbers_[(i * runs) + run] = first + i;
          pack(row, layout, (i * runs) + run);
        }
      }
    });
  }

  void load(const Table& table, const Layout& layout, Index first, Index count) {
    if (table.sparse() || table.column_stride != 1 || table.columns < lanes_of<double>) {
      load_runs(table, layout, {&first, 1}, count);
      return;
    }
    count_ = count;
    std::iota(numbers_.begin(), numbers_.begin() + count, first);
    table.single_precision ? pack_run<float>(table, layout, first)
                           : pack_run<double>(table, layout, first);
  }

  [[nodiscard]] Index size() const { return count_; }
  [[nodiscard]] Index stride() const { return stride_; }
  /// Of a slot's row in the table.
  [[nodiscard]] Index number(Index slot) const { return numbers_[slot]; }
  [[nodiscard]] const Value* head(Index slot) const { return heads_.data() + (slot * stride_); }

  MLOPT_INLINE void prefetch(Index slot) const {
    __builtin_prefetch(head(slot));
    const SparseRow<Value> row = tail(slot);
    for (Index i = 0; i < std::min<Index>(row.count, 128); i += 8) {
      __builtin_prefetch(row.values + i);
      __builtin_prefetch(row.indices + i);
    }
  }

  /// Its indices are the table's columns. In a packed vector, those follow the head.
  [[nodiscard]] MLOPT_INLINE SparseRow<Value> tail(Index slot) const {
    const Tail& found = tails_[slot];
    return {found.in_place != nullptr ? found.in_place : values_.data() + found.first,
            found.indices, found.count, 0};
  }

 private:
  /// Its values are read in place if they need no change, and otherwise from `values_`.
  struct Tail {
    const Value* in_place = nullptr;
    Index first = 0;
    const std::int32_t* indices = nullptr;
    Index count = 0;
  };

  /// For a vector of columns or more. The last vector may overlap the one before.
  template <class Input>
  MLOPT_INLINE static void pack_vectors(const Input* source, Index columns, const double* centres,
                                        const double* factors, Value* target) {
    constexpr Index width = lanes_of<double>;
    const auto pack_from = [&](Index column) MLOPT_INLINE_LAMBDA {
      const Doubles values = (widen(source + column) - MLOPT_LEVEL::load(centres + column)) *
                             MLOPT_LEVEL::load(factors + column);
      store(target + column, __builtin_convertvector(values, Vector<Value, width>));
    };
    for (Index column = 0; column + width < columns; column += width) pack_from(column);
    pack_from(columns - width);
  }

  /// The commonest load, with all that it needs in registers.
  template <class Input>
  [[gnu::noinline]] void pack_run(const Table table, const Layout& layout, Index first) {
    const double* const centres = layout.centres.data();
    const double* const factors = layout.factors.data();
    const auto constant = static_cast<Value>(layout.constant);
    Value* target = heads_.data();
    for (Index row = first, end = first + count_, stride = stride_; row < end;
         ++row, target += stride) {
      const Input* source =
          static_cast<const Input*>(table.values) + (table.stored_row(row) * table.row_stride);
      pack_vectors(source, table.columns, centres, factors, target);
      target[table.columns] = constant;
    }
  }

  template <class Input>
  MLOPT_INLINE void pack(DenseRow<Input> row, const Layout& layout, Index slot) {
    Value* const target = heads_.data() + (slot * stride_);
    const double* centres = layout.centres.data();
    const double* factors = layout.factors.data();
    if (row.columns >= lanes_of<double>)
      pack_vectors(row.values, row.columns, centres, factors, target);
    for (Index column = 0; column < row.columns && row.columns < lanes_of<double>; ++column)
      target[column] = static_cast<Value>((row.values[column] - centres[column]) * factors[column]);
    target[row.columns] = static_cast<Value>(layout.constant);
  }

  template <class Input>
  MLOPT_INLINE void pack(SparseRow<Input> row, const Layout& layout, Index slot) {
    Value* const head = heads_.data() + (slot * stride_);
    const Index centred = std::ssize(layout.head_columns);
    const double* factors = layout.factors.data();
    for (Index i = 0; i < centred; ++i) {
      const Index column = layout.head_columns[i];
      head[i] = static_cast<Value>(-layout.centres[column] * factors[column]);
    }
    head[centred] = static_cast<Value>(layout.constant);
    tails_[slot] = {.first = used_, .indices = row.indices, .count = row.count};
    if constexpr (std::is_same_v<Input, Value>) {
      if (layout.plain) {
        tails_[slot].in_place = row.values;
        return;
      }
    }
    if (std::ssize(values_) <= used_ + row.count) {
      values_.resize((2 * (used_ + row.count)) + 1);
      listed_.resize(centred + 1);
    }
    Value* const values = values_.data() + used_;
    const std::uint16_t* codes = layout.tail_factors.data();
    // Entries of the head's columns stay in the tail as zeros, and are listed without branching.
    std::int32_t* const listed = listed_.data();
    Index found = 0;
    MLOPT_PRAGMA(GCC unroll 4)
    for (Index i = 0; i < row.count; ++i) {
      const std::uint64_t code = codes[row.indices[i]];
      values[i] = static_cast<Value>(row.values[i] * std::bit_cast<double>(code << 48U));
      listed[found] = static_cast<std::int32_t>(i);
      found += static_cast<Index>(code == 0);
    }
    for (Index i = 0; i < found; ++i) {
      const Index column = row.indices[listed[i]];
      head[layout.positions[column]] =
          static_cast<Value>((row.values[listed[i]] - layout.centres[column]) * factors[column]);
    }
    used_ += row.count;
  }

  Index count_ = 0;
  Index stride_ = 0;
  Buffer<Value> heads_;
  std::vector<Index> numbers_;
  std::vector<Tail> tails_;
  std::vector<Value> values_;
  std::vector<std::int32_t> listed_;
  Index used_ = 0;
};

/// The products of `Rows` consecutive slots with a packed vector, one to a lane.
template <int Rows>
MLOPT_INLINE Doubles dot_rows(const ScaledRows<double>& rows, const Layout& layout, Index slot,
                              const double* vector) {
  constexpr Index width = lanes_of<double>;
  Doubles sums[Rows][2] = {};
  const double* head = rows.head(slot);
  const Index stride = rows.stride();
  Index column = 0;
  for (; column + (2 * width) <= layout.head_width; column += 2 * width) {
    MLOPT_UNROLL
    for (Index half = 0; half < 2; ++half) {
      const Doubles factors = load(vector + column + (half * width));
      MLOPT_UNROLL
      for (Index row = 0; row < Rows; ++row)
        sums[row][half] += load(head + (row * stride) + column + (half * width)) * factors;
    }
  }
  Doubles totals[width] = {};
  MLOPT_UNROLL
  for (Index row = 0; row < Rows; ++row) {
    if (width == 8 && column < layout.head_width)
      sums[row][0] += load(head + (row * stride) + column) * load(vector + column);
    totals[row] = sums[row][0] + sums[row][1];
  }
  Doubles result{};
  if constexpr (Rows == 1) {
    result[0] = sum(totals[0]);
  } else {
    transpose(totals);
    MLOPT_UNROLL
    for (const Doubles total : totals) result += total;
  }
  if (!layout.has_tail()) return result;
  double tails[width] = {};
  for (Index row = 0; row < Rows; ++row)
    tails[row] = rows.tail(slot + row).dot(vector + layout.head_width);
  return result + load(tails);
}

struct Unchanged {
  template <class Any>
  MLOPT_INLINE Any operator()(Any values) const {
    return values;
  }
};

/// Adds the same slots, each times its lane of `amounts`, to a packed vector. Their values first go
/// through `transform`, which keeps 0.
template <int Rows, class Transform = Unchanged>
MLOPT_INLINE void add_rows(const ScaledRows<double>& rows, const Layout& layout, Index slot,
                           Doubles amounts, double* vector, Transform transform = {}) {
  Doubles factors[Rows];
  MLOPT_UNROLL
  for (Index row = 0; row < Rows; ++row) factors[row] = broadcast(amounts[row]);
  const double* head = rows.head(slot);
  const Index stride = rows.stride();
  for (Index column = 0, end = layout.head_width; column < end; column += lanes_of<double>) {
    Doubles total = load(vector + column);
    MLOPT_UNROLL
    for (Index row = 0; row < Rows; ++row)
      total += factors[row] * transform(load(head + (row * stride) + column));
    store(vector + column, total);
  }
  for (Index row = 0; row < Rows && layout.has_tail(); ++row) {
    const double amount = amounts[row];
    if (amount == 0) continue;
    rows.tail(slot + row)
        .for_each([=, sums = vector + layout.head_width](Index column, double value)
                      MLOPT_INLINE_LAMBDA { sums[column] += amount * transform(value); });
  }
}

/// Calls `action(rows at once, slot)` on whole vectors of slots if `together`, and then singly.
template <class Action>
MLOPT_INLINE void for_each_slot(Index first, Index end, bool together, const Action& action) {
  constexpr int width = lanes_of<double>;
  for (; together && first + width <= end; first += width)
    action(std::integral_constant<int, width>{}, first);
  for (; first < end; ++first) action(std::integral_constant<int, 1>{}, first);
}

MLOPT_KERNELS_END
