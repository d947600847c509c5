// The provider of the convex solvers' passes for rows in memory.
#pragma once

#include <algorithm>
#include <vector>

#include "convex/kernels/column_lists.hpp"
#include "convex/kernels/stripes.hpp"

MLOPT_KERNELS_BEGIN

/// A line of values for each output, over all the rows. A pass that finds it unfilled works the
/// values out again.
class RowCache {
 public:
  RowCache(Index rows, Index outputs, bool kept) : stride_(rows), outputs_(outputs), kept_(kept) {}

  [[nodiscard]] bool filled() const { return filled_; }
  void forget() { filled_ = false; }
  /// These two go before and after a pass that puts every row.
  void open() { values_.reserve(kept_ ? stride_ * outputs_ : 0); }
  void close() { filled_ = kept_; }

  void put(const Matrix& lines, Index first, Index count) {
    for (Index k = 0; k < outputs_ && kept_; ++k) std::copy_n(lines[k], count, line(k) + first);
  }

  void get(Matrix& lines, Index first, Index count) const {
    for (Index k = 0; k < outputs_; ++k)
      store(std::copy_n(line(k) + first, count, lines[k]), Doubles{});
  }

  [[nodiscard]] double* line(Index output) { return values_.data() + (output * stride_); }
  [[nodiscard]] const double* line(Index output) const {
    return values_.data() + (output * stride_);
  }

 private:
  Index stride_;
  Index outputs_;
  bool kept_;
  bool filled_ = false;
  Buffer<double> values_;
};

class MemoryConvexPasses final : public ConvexPasses {
 public:
  MemoryConvexPasses(const Examples& examples, const Objective& objective, PassOptions options)
      : stripes_(examples, objective),
        loss_(batch_loss(objective.loss)),
        outputs_(objective.outputs),
        keep_slopes_(options.keep_slopes),
        curvatures_(examples.table.rows, outputs_, options.cached_lines >= 1),
        scores_(examples.table.rows, outputs_, options.cached_lines >= 3),
        rates_(examples.table.rows, outputs_, options.cached_lines >= 3) {}

  void move_to(const ModelPoint& point) override {
    stripes_.pack(point.model, model_);
    stripes_.pack(point.correction, correction_);
    smoothing_ = point.smoothing;
    curvatures_.forget();
    scores_.forget();
    curved_share_ = 1;
  }

  LossSummary evaluate(const Values& shares) override {
    curvatures_.open();
    LossSummary summary = stripes_.summarise(
        model_, keep_slopes_, [&](Batch& batch, Index first, LossTotals& totals, double* flows) {
          batch.predict(correction_, batch.changes);
          loss_->differentiate(batch, smoothing_, shares, totals, flows);
          curvatures_.put(batch.curvatures, first, batch.size);
        });
    curvatures_.close();
    curved_share_ = summary.totals.curved_rows / static_cast<double>(stripes_.rows());
    return summary;
  }

  /// The softmax's Hessian is the sum over pairs of classes of p_k p_l (e_k - e_l)(e_k - e_l)', so
  /// it takes one weighted Gram matrix for each pair.
  Values hessian(const std::vector<Index>& columns, double thinning) override {
    const ColumnChoice choice(stripes_.layout(), columns);
    const Index count = choice.count();
    const Index square = count * round_up(count, 8);
    const Index pairs = std::max<Index>(outputs_ * (outputs_ - 1) / 2, 1);
    const Index entries = std::min(stripes_.examples().table.values_per_row() + 1, count);
    const bool by_entries = GramSums::goes_by_entries(entries, count);
    const Index cycles = pairs * (by_entries ? entries * entries : square / 16);
    const double share = std::min(1 / (thinning + 1e-300), 1.0);
    Values sums = sum_curved(
        pairs * square, share * static_cast<double>(cycles), gram_rows,
        [&](Batch& batch, double* own) {
          loss_->take_diagonal(batch);
          if (batch.size == 0) return;
          const Index seed = batch.rows.number(0) * pairs;
          Values least(outputs_);
          for (Index k = 0; k < outputs_; ++k)
            least[k] = thinning * std::reduce(batch.amounts[k], batch.amounts[k] + batch.size) /
                       static_cast<double>(batch.size);
          if (outputs_ == 1)
            batch.gram.add(batch.rows, batch.amounts[0], least[0], seed, choice, by_entries, own);
          double* const weights = batch.sizes.data();
          for_each_pair([&](Index pair, Index k, Index l) {
            for (Index slot = 0; slot < batch.size; slot += Batch::width) {
              store(weights + slot, load(batch.weights.data() + slot) *
                                        load(batch.curvatures[k] + slot) *
                                        load(batch.curvatures[l] + slot));
            }
            batch.gram.add(batch.rows, weights, std::min(least[k], least[l]), seed + pair, choice,
                           by_entries, own + (pair * square));
          });
        });
    for (Index pair = 0; pair < pairs && by_entries; ++pair)
      GramSums::fold(&sums[pair * square], count);
    return assembled(sums, count);
  }

  Values hessian_diagonal() override {
    return sum_of_rows([&](Batch& batch, double* own) {
      loss_->take_diagonal(batch);
      batch.add_squares_to(own);
    });
  }

  Values hessian_times(const Values& vector) override {
    stripes_.pack(vector, vector_);
    return sum_of_rows([&](Batch& batch, double* own) {
      batch.predict(vector_, batch.changes);
      loss_->apply_hessian(batch);
      batch.add_to(own);
    });
  }

  std::vector<ColumnBlock> column_blocks(const std::vector<Index>& columns) override {
    const ColumnChoice choice(stripes_.layout(), columns);
    const Blocks parts{.total = stripes_.rows(),
                       .size = std::clamp<Index>(divide_up(stripes_.rows(), 2), 1024, 1 << 18)};
    std::vector<ColumnBlock> blocks(parts.count());
    parallel_for(parts.count(), 4 * stripes_.row_cycles() * static_cast<double>(parts.total),
                 [&](Index part, int worker) {
                   Batch& batch = stripes_.batch(worker, stripes_.batch_rows());
                   ColumnLists lists(choice);
                   for (Index row = parts.first(part); row < parts.end(part);) {
                     row = load_curved(batch, row, parts.end(part), stripes_.batch_rows());
                     lists.add(batch);
                   }
                   blocks[part] = lists.by_column();
                 });
    return blocks;
  }

  void aim(const Values& direction) override {
    stripes_.pack(direction, vector_);
    scores_.forget();
  }

  LineSlope slope_at(double step) override {
    const bool known = scores_.filled();
    scores_.open();
    rates_.open();
    const Index capacity = known ? 256 : stripes_.batch_rows();
    const Values sums =
        stripes_.sum(2, known ? 4.0 * static_cast<double>(outputs_) : 2 * stripes_.row_cycles(),
                     capacity, [&](Batch& batch, Index first, Index end, double* own) {
                       const Index count = std::min(capacity, end - first);
                       known ? recall_line(batch, first, count) : measure_line(batch, first, count);
                       const LineSlope found = loss_->slope_at(batch, smoothing_, step);
                       own[0] += found.slope;
                       own[1] += found.curvature;
                       return first + count;
                     });
    scores_.close();
    return {.slope = sums[0], .curvature = sums[1]};
  }

 private:
  /// Enough for the product to repay its additions to the sums.
  static constexpr Index gram_rows = 128;

  template <class Visit>
  void for_each_pair(const Visit& visit) const {
    for (Index k = 1, pair = 0; k < outputs_; ++k) {
      for (Index l = 0; l < k; ++l) visit(pair++, k, l);
    }
  }

  [[nodiscard]] Values assembled(const Values& grams, Index count) const {
    const Index stride = round_up(count, 8);
    const Index size = outputs_ * count;
    Values lower(size * size);
    for (Index i = 0; i < count && outputs_ == 1; ++i)
      std::copy_n(&grams[i * stride], i + 1, &lower[i * size]);
    for_each_pair([&](Index pair, Index k, Index l) {
      const auto at = [&](Index top, Index i, Index left, Index j) -> double& {
        return lower[(((top * count) + i) * size) + (left * count) + j];
      };
      for (Index i = 0; i < count; ++i) {
        for (Index j = 0; j <= i; ++j) {
          const double entry = grams[(((pair * count) + i) * stride) + j];
          at(k, i, k, j) += entry;
          at(l, i, l, j) += entry;
          at(k, i, l, j) = at(k, j, l, i) = -entry;
        }
      }
    });
    return lower;
  }

  void measure_line(Batch& batch, Index first, Index count) {
    batch.load_run(first, count);
    batch.predict(model_, batch.scores);
    if (correction_.rows() > 0) {
      batch.predict(correction_, batch.changes);
      batch.scores.add(batch.changes);
    }
    batch.predict(vector_, batch.changes);
    scores_.put(batch.scores, first, count);
    rates_.put(batch.changes, first, count);
  }

  void recall_line(Batch& batch, Index first, Index count) const {
    batch.describe(first, count);
    scores_.get(batch.scores, first, count);
    rates_.get(batch.changes, first, count);
  }

  /// Loads some rows with their `curvatures`, and returns the row after them. It skips rows that
  /// are known to have none.
  Index load_curved(Batch& batch, Index first, Index end, Index capacity) const {
    if (curvatures_.filled() && curved_share_ < 0.8) {
      const double* const known = curvatures_.line(0);
      batch.listed.resize(capacity);
      Index count = 0;
      for (; first < end && count < capacity; ++first) {
        batch.listed[count] = first;
        count += static_cast<Index>(known[first] > 0);
      }
      batch.load_rows({batch.listed.data(), static_cast<std::size_t>(count)});
      for (Index slot = 0; slot < count; ++slot)
        batch.curvatures[0][slot] = known[batch.listed[slot]];
      return first;
    }
    batch.load_run(first, std::min(capacity, end - first));
    if (curvatures_.filled()) {
      curvatures_.get(batch.curvatures, first, batch.size);
    } else {
      batch.predict(model_, batch.scores);
      batch.predict(correction_, batch.changes);
      LossTotals unused;
      Values flows(stripes_.objective().sides() * stripes_.objective().sides());
      loss_->differentiate(batch, smoothing_, {}, unused, flows.data());
    }
    return first + batch.size;
  }

  Values sum_curved(Index size, double row_cycles, Index capacity,
                    const std::function<void(Batch&, double*)>& add) {
    return stripes_.sum(size, 1 + (curved_share_ * (stripes_.row_cycles() + row_cycles)), capacity,
                        [&](Batch& batch, Index first, Index end, double* own) {
                          const Index next = load_curved(batch, first, end, capacity);
                          add(batch, own);
                          return next;
                        });
  }

  /// A sum that has the shape of the model.
  Values sum_of_rows(const std::function<void(Batch&, double*)>& add) {
    const Index size = outputs_ * stripes_.layout().size;
    return stripes_.unpacked(sum_curved(size, 0, stripes_.batch_rows(), add).data(), outputs_);
  }

  Stripes stripes_;
  std::unique_ptr<BatchLoss> loss_;
  Index outputs_;
  bool keep_slopes_;
  /// Packed. `vector_` is the line's direction, or what the Hessian multiplies.
  Matrix model_;
  Matrix correction_;
  Matrix vector_;
  Smoothing smoothing_;
  RowCache curvatures_;
  RowCache scores_;
  RowCache rates_;
  double curved_share_ = 1;
};

MLOPT_KERNELS_END
