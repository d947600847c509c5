// Sums over a table's rows, batch by batch, with the same bits on any number of threads.
#pragma once

#include <algorithm>
#include <functional>
#include <vector>

#include "convex/kernels/batch_loss.hpp"
#include "core/interrupt.hpp"
#include "core/threads.hpp"

MLOPT_KERNELS_BEGIN

class Stripes {
 public:
  /// Handles some rows from `first` on, no later than `end`, and returns the row after them.
  using Step = std::function<Index(Batch& batch, Index first, Index end, double* sums)>;

  Stripes(const Examples& examples, const Objective& objective)
      : examples_(examples),
        objective_(objective),
        row_size_(examples.layout->row_size(examples.table)) {}

  [[nodiscard]] const Examples& examples() const { return examples_; }
  [[nodiscard]] const Objective& objective() const { return objective_; }
  [[nodiscard]] const Layout& layout() const { return *examples_.layout; }
  [[nodiscard]] Index rows() const { return examples_.table.rows; }

  /// So many packed rows fit the first-level cache.
  [[nodiscard]] Index batch_rows() const {
    return std::clamp<Index>(3072 / (row_size_ + (2 * objective_.outputs)) / 8 * 8, 16, 128);
  }

  /// The cycles that a row takes in a product with the model.
  [[nodiscard]] double row_cycles() const {
    return static_cast<double>(objective_.outputs * (24 + row_size_)) / 2;
  }

  Batch& batch(int worker, Index capacity) {
    batches_[worker].prepare(examples_, objective_, std::min(capacity, rows()));
    return batches_[worker];
  }

  /// Each stripe of rows has `size` sums of its own, so there are only as many as repay that.
  [[gnu::noinline]] Values sum(Index size, double row_cycles, Index capacity, const Step& step) {
    const double cycles = static_cast<double>(rows()) * row_cycles;
    const auto affordable = static_cast<Index>(cycles) / (64 * (size + 512));
    const Index copies = cycles < 3e4 ? 1 : 2 * std::clamp<Index>(affordable, 1, 8);
    const Blocks stripes{.total = rows(), .size = round_up(divide_up(rows(), copies), 8)};
    if (std::ssize(sums_) < stripes.count()) sums_.resize(stripes.count());
    parallel_for(stripes.count(), cycles, [&](Index stripe, int worker) {
      sums_[stripe].assign(size + 8, 0.0);
      Batch& own = batch(worker, capacity);
      for (Index row = stripes.first(stripe), turn = 1; row < stripes.end(stripe); ++turn) {
        row = step(own, row, stripes.end(stripe), sums_[stripe].data());
        if (turn % 256 == 0 || row_cycles > 1e4) check_interrupt();
      }
    });
    for (Index stripe = 1; stripe < stripes.count(); ++stripe)
      add_multiple(sums_[0], 1, sums_[stripe]);
    sums_[0].resize(size);
    return std::move(sums_[0]);
  }

  /// A packed line for each output of a model, or none if that is empty.
  void pack(const Values& model, Matrix& lines) const {
    const Index outputs = model.empty() ? 0 : objective_.outputs;
    if (lines.rows() != outputs) lines = Matrix(outputs, layout().size);
    for (Index k = 0; k < outputs; ++k)
      layout().pack(model.data() + (k * (layout().columns() + 1)), lines[k]);
  }

  [[nodiscard]] Values unpacked(const double* lines, Index count) const {
    const Index length = layout().columns() + 1;
    Values model(count * length);
    for (Index k = 0; k < count; ++k)
      layout().unpack(lines + (k * layout().size), model.data() + (k * length));
    return model;
  }

  /// `differentiate(batch, first, totals, flows)` is given each run of rows, with its `scores`.
  [[gnu::noinline]] LossSummary summarise(
      const Matrix& model, bool keep_slopes,
      const std::function<void(Batch&, Index, LossTotals&, double*)>& differentiate) {
    constexpr Index totals_size = sizeof(LossTotals) / sizeof(double);
    const Index outputs = objective_.outputs;
    const Index magnitudes = outputs * layout().size;
    const Index flows = magnitudes + layout().size;
    const Index totals = flows + (objective_.sides() * objective_.sides());
    LossSummary summary;
    summary.row_slopes.resize(keep_slopes ? rows() : 0);
    const Values sums = sum(
        totals + totals_size, 2 * row_cycles(), batch_rows(),
        [&](Batch& batch, Index first, Index end, double* own) {
          batch.load_run(first, std::min(batch_rows(), end - first));
          batch.predict(model, batch.scores);
          // The scores show every NaN and infinity, at no cost to clean data.
          if (!std::isfinite(squared_norm(batch.scores[0], batch.size)))
            require_finite(examples_.table, first, first + batch.size);
          LossTotals so_far;
          std::memcpy(static_cast<void*>(&so_far), own + totals, sizeof(so_far));
          so_far.weight += std::reduce(batch.weights.begin(), batch.weights.begin() + batch.size);
          differentiate(batch, first, so_far, own + flows);
          std::memcpy(own + totals, &so_far, sizeof(so_far));
          batch.add_to(own);
          batch.add_magnitudes_to(own + magnitudes);
          if (keep_slopes) std::copy_n(batch.amounts[0], batch.size, &summary.row_slopes[first]);
          return first + batch.size;
        });
    std::memcpy(static_cast<void*>(&summary.totals), &sums[totals], sizeof(LossTotals));
    summary.gradient = unpacked(sums.data(), outputs);
    summary.magnitudes = unpacked(&sums[magnitudes], 1);
    summary.flows.assign(&sums[flows], &sums[totals]);
    return summary;
  }

 private:
  Examples examples_;
  Objective objective_;
  Index row_size_;
  PerWorker<Batch> batches_;
  std::vector<Values> sums_;
};

MLOPT_KERNELS_END
