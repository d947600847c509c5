// The two uses of kernel values: summed with coefficients, and stored as lines.
#pragma once

#include <algorithm>
#include <vector>

#include "svm/kernels/kernel_blocks.hpp"

MLOPT_KERNELS_BEGIN

/// Adds `factor` times the kernel sums to a value for each row of the table.
template <class Value>
void add_kernel_sums(const KernelFrame& frame, const Table& sources, const Values& coefficients,
                     double factor, const Table& table, double* values) {
  if (sources.rows == 0) return;
  using Kernels = KernelBlocks<Value>;
  const Kernels blocks(frame, sources);
  // Scaled to at most 1, so that any units fit float32.
  const double unit =
      std::max({std::ranges::max(coefficients), -std::ranges::min(coefficients), 1e-300});
  std::vector<Value> amounts(blocks.padded());
  for (Index i = 0; i < sources.rows; ++i) amounts[i] = static_cast<Value>(coefficients[i] / unit);
  struct Scratch {
    typename Kernels::Scratch kernels;
    std::vector<Value> totals;
  };
  PerWorker<Scratch> scratch;
  const Blocks runs = blocks.runs(table);
  parallel_for(runs.count(), blocks.cycles(table), [&](Index run, int worker) {
    auto& [kernels, totals] = scratch[worker];
    totals.assign(runs.length(run) * Kernels::width, 0);
    blocks.visit(table, runs.first(run), runs.end(run), kernels,
                 [sums = totals.data(), weights = amounts.data()](Index i, Index slot, auto low,
                                                                  auto high) MLOPT_INLINE_LAMBDA {
                   Value* const total = sums + (i * Kernels::width);
                   store(total, load(total) + (low * load(weights + slot)) +
                                    (high * load(weights + slot + Kernels::width)));
                 });
    for (Index i = 0; i < runs.length(run); ++i)
      values[runs.first(run) + i] +=
          factor * unit * sum(load(totals.data() + (i * Kernels::width)));
  });
}

/// Writes `factor` times the values of source j with the table's rows to `lines[j]`.
template <class Value>
void write_kernel_lines(const KernelFrame& frame, const Table& sources, double factor,
                        const Table& table, float* const* lines) {
  if (sources.rows == 0) return;
  using Kernels = KernelBlocks<Value>;
  const Kernels blocks(frame, sources);
  struct Scratch {
    typename Kernels::Scratch kernels;
    Buffer<float> values;
  };
  PerWorker<Scratch> scratch;
  const Blocks runs = blocks.runs(table);
  const Index stride = round_up(blocks.padded(), lanes) + lanes;
  parallel_for(runs.count(), blocks.cycles(table), [&](Index run, int worker) {
    auto& [kernels, values] = scratch[worker];
    values.reserve(runs.size * stride);
    blocks.visit(table, runs.first(run), runs.end(run), kernels,
                 [stride, start = values.data(), by = static_cast<Value>(factor)](
                     Index i, Index slot, auto low, auto high) MLOPT_INLINE_LAMBDA {
                   using Narrow = Vector<float, Kernels::width>;
                   store(start + (i * stride) + slot, __builtin_convertvector(low * by, Narrow));
                   store(start + (i * stride) + slot + Kernels::width,
                         __builtin_convertvector(high * by, Narrow));
                 });
    for (Index slot = 0; slot < sources.rows; slot += lanes) {
      for (Index i = 0; i < runs.length(run); i += lanes) {
        Floats square[lanes];
        MLOPT_UNROLL
        for (Index lane = 0; lane < lanes; ++lane)
          square[lane] =
              load(values.data() + (std::min(i + lane, runs.length(run) - 1) * stride) + slot);
        transpose(square);
        MLOPT_UNROLL
        for (Index lane = 0; lane < lanes; ++lane) {
          if (slot + lane < sources.rows)
            store(lines[slot + lane] + runs.first(run) + i, square[lane]);
        }
      }
    }
  });
}

MLOPT_KERNELS_END
