// A few packed rows, with a line of values for each thing that a pass knows of them.
#pragma once

#include <algorithm>
#include <span>
#include <utility>

#include "convex/problem.hpp"
#include "core/elementary.hpp"
#include "core/matrix.hpp"
#include "core/read_ahead.hpp"
#include "design/kernels/gram.hpp"

MLOPT_KERNELS_BEGIN

/// Lines run on to a whole number of vectors, with rows of weight 0.
class Batch {
 public:
  static constexpr Index width = lanes_of<double>;

  ScaledRows<double> rows;
  Index size = 0;
  /// The c_i.
  Values weights;
  /// Numbers, class numbers for the softmax, or else -1 and 1.
  Values targets;
  /// One for each row: the size of the greatest of its `amounts`.
  Values sizes;
  /// These have a line for each output. Rows are added to sums in their `amounts`.
  Matrix scores;
  Matrix changes;
  Matrix amounts;
  /// The loss's second derivative, or the softmax's probabilities. Neither is weighted.
  Matrix curvatures;
  /// Working space.
  std::vector<Index> listed;
  GramSums gram;

  void prepare(const Examples& examples, const Objective& objective, Index capacity) {
    examples_ = &examples;
    objective_ = &objective;
    rows.reserve(capacity, layout().head_width);
    const Index length = round_up(capacity, 4 * width) + (4 * width) + 8;
    if (std::ssize(weights) >= length) return;
    for (Values* line : {&weights, &targets, &sizes}) line->resize(length);
    for (Matrix* lines : {&scores, &changes, &amounts, &curvatures})
      *lines = Matrix(objective.outputs, length);
  }

  /// Without the rows' values.
  void describe(Index first, Index count) {
    const Examples& examples = *examples_;
    std::copy_n(examples.targets + first, count, targets.begin());
    if (examples.weights.values == nullptr) {
      std::fill_n(weights.begin(), count, 1.0);
    } else {
      std::copy_n(examples.weights.values + first, count, weights.begin());
    }
    encode(count);
  }

  void load_run(Index first, Index count) {
    rows.load(examples_->table, layout(), first, count);
    describe(first, count);
    columns_known_ = false;
    // The next run is fetched during the arithmetic on this one.
    ahead_.clear();
    if (examples_->table.rows * layout().head_width > 1 << 18)
      ahead_.add_rows(examples_->table, first + count, count);
    lines_per_step_ = ahead_.share(2 * divide_up(count, width));
  }

  void load_rows(std::span<const Index> numbers) {
    rows.load_runs(examples_->table, layout(), numbers, 1);
    for (Index slot = 0; slot < rows.size(); ++slot) {
      targets[slot] = examples_->targets[numbers[slot]];
      weights[slot] = examples_->weights[numbers[slot]];
    }
    encode(rows.size());
    columns_known_ = false;
  }

  /// The rows' products with each packed line of `model`, or 0 if that is empty.
  [[gnu::noinline]] void predict(const Matrix& model, Matrix& products) {
    if (model.rows() > 0 && by_matrices()) {
      transpose_rows();
      write_product<double>(
          {model[0], model.columns()}, {columns_.data(), products.columns()},
          {.rows = model.rows(), .depth = layout().columns() + 1, .columns = size},
          {products[0], products.columns()});
      return;
    }
    for (Index output = 0; output < products.rows(); ++output) {
      double* const line = products[output];
      if (model.rows() == 0) {
        std::fill_n(line, size + width, 0.0);
        continue;
      }
      store(line + size, Doubles{});
      for_each_slot(0, size, true, [&](auto together, Index slot) MLOPT_INLINE_LAMBDA {
        ahead_.fetch(lines_per_step_);
        const Doubles dots =
            dot_rows<decltype(together)::value>(rows, layout(), slot, model[output]);
        together == 1 ? store(line + slot, dots[0]) : store(line + slot, dots);
      });
    }
  }

  /// Adds the rows times their `amounts` to a packed line of `sums` for each output.
  [[gnu::noinline]] void add_to(double* sums) {
    if (by_matrices()) {
      ahead_.fetch(lines_per_step_ * size);
      products_.reserve(amounts.rows() * layout().size);
      const Index length = round_up(layout().columns() + 1, width);
      write_product<double>({amounts[0], amounts.columns()}, {rows.head(0), rows.stride()},
                            {.rows = amounts.rows(), .depth = size, .columns = length},
                            {products_.data(), layout().size});
      for (Index first = 0; first < amounts.rows() * layout().size; first += layout().size) {
        for (Index i = first; i < first + length; i += width)
          store(sums + i, load(sums + i) + load(&products_[i]));
      }
      return;
    }
    for (Index output = 0; output < amounts.rows(); ++output)
      add_lines(amounts[output], sums + (output * layout().size), Unchanged{});
  }

  /// The same with the squares of the rows' values.
  [[gnu::noinline]] void add_squares_to(double* sums) {
    for (Index output = 0; output < amounts.rows(); ++output)
      add_lines(amounts[output], sums + (output * layout().size),
                [](auto x) MLOPT_INLINE_LAMBDA { return x * x; });
  }

  /// Adds the magnitudes of the rows' values, times their `sizes`, to one line.
  [[gnu::noinline]] void add_magnitudes_to(double* sums) {
    add_lines(sizes.data(), sums, [](auto x) MLOPT_INLINE_LAMBDA { return magnitude(x); });
  }

  [[nodiscard]] const Layout& layout() const { return *examples_->layout; }
  [[nodiscard]] const Objective& objective() const { return *objective_; }

 private:
  /// Several outputs on dense rows take whole matrix products.
  [[nodiscard]] bool by_matrices() const { return amounts.rows() > 1 && !layout().has_tail(); }

  /// Sets `columns_`, with lines as long as the others.
  void transpose_rows() {
    if (std::exchange(columns_known_, true)) return;
    const Index stride = scores.columns();
    columns_.reserve(layout().head_width * stride);
    for (Index slot = 0; slot < size; slot += width) {
      for (Index column = 0; column <= layout().columns(); column += width) {
        Doubles square[width];
        MLOPT_UNROLL
        for (Index i = 0; i < width; ++i)
          square[i] = slot + i < size ? load(rows.head(slot + i) + column) : Doubles{};
        transpose(square);
        MLOPT_UNROLL
        for (Index i = 0; i < width; ++i)
          store(&columns_[((column + i) * stride) + slot], square[i]);
      }
    }
  }

  void encode(Index count) {
    const Objective& goal = objective();
    size = count;
    store(weights.data() + size, Doubles{});
    store(targets.data() + size, Doubles{});
    for (Index slot = 0; slot < size && goal.against_rest(); slot += width) {
      const auto own = load(targets.data() + slot) == goal.positive_class;
      const Doubles given = load(weights.data() + slot);
      store(weights.data() + slot, own ? given * goal.positive_weight : given);
      store(targets.data() + slot, own ? broadcast(1.0) : broadcast(-1.0));
    }
    for (Index slot = 0; slot < size; slot += width)
      store(weights.data() + slot, load(weights.data() + slot) * goal.loss_factor);
  }

  template <class Transform>
  MLOPT_INLINE void add_lines(const double* factors, double* sums, Transform transform) {
    for_each_slot(0, size, true, [&](auto together, Index slot) MLOPT_INLINE_LAMBDA {
      ahead_.fetch(lines_per_step_);
      add_rows<decltype(together)::value>(rows, layout(), slot, load(factors + slot), sums,
                                          transform);
    });
  }

  const Examples* examples_ = nullptr;
  const Objective* objective_ = nullptr;
  ReadAhead ahead_;
  Index lines_per_step_ = 0;
  Buffer<double> columns_;
  bool columns_known_ = false;
  Buffer<double> products_;
};

MLOPT_KERNELS_END
