// An approximate Hessian of a sum over rows, for preconditioning.
#pragma once

#include <algorithm>
#include <span>
#include <utility>
#include <vector>

#include "core/matrix_product.hpp"
#include "core/metric.hpp"
#include "search/kernels/losses.hpp"
#include "search/kernels/scaled_columns.hpp"

MLOPT_KERNELS_BEGIN

/// Rows drawn at even steps through the total of `bends`, each with the weight that it stands for.
inline std::vector<std::pair<std::int32_t, float>> draw_rows(const float* bends, Index rows,
                                                             double step) {
  std::vector<std::pair<std::int32_t, float>> drawn;
  double due = step / 2;
  for (std::int32_t row = 0; row < rows; ++row) {
    due -= std::min<double>(bends[row], step);
    if (due >= 0) continue;
    drawn.emplace_back(row, std::max(bends[row], static_cast<float>(step)));
    due += step;
  }
  return drawn;
}

/// Calls `visit(i, value)` with a column's value in each drawn row.
template <class Visit>
void visit_drawn(const ScaledColumns& columns, Index number,
                 std::span<const std::pair<std::int32_t, float>> drawn, const Visit& visit) {
  const ScaledColumn& column = columns[number];
  if (!column.listed && !column.values.empty()) {
    for (Index i = 0; i < std::ssize(drawn); ++i) visit(i, column.values[drawn[i].first]);
    return;
  }
  auto next = std::ranges::lower_bound(column.rows, drawn[0].first);
  for (Index i = 0; i < std::ssize(drawn); ++i) {
    const std::int32_t row = drawn[i].first;
    float value = 0;
    while (next != column.rows.end() && *next < row) ++next;
    if (!column.listed) {
      value = *columns.span(number, row, 1, &value);
    } else if (next != column.rows.end() && *next == row) {
      value = column.values[next - column.rows.begin()];
    }
    visit(i, value);
  }
}

/// The lower triangle of the drawn rows' weighted products. The last column is the constant.
inline Matrix drawn_products(const ScaledColumns& columns,
                             const std::vector<std::pair<std::int32_t, float>>& drawn) {
  const Index size = columns.size() + 1;
  const Index width = round_up(size, lanes);
  const Blocks parts{.total = std::ssize(drawn), .size = 256};
  std::vector<float> rows(std::min(parts.size, parts.total) * width);
  std::vector<float> roots(parts.size);
  std::vector<float> part_products(size * width);
  Matrix products(size, width);
  for (Index part = 0; part < parts.count(); ++part) {
    const auto* some = drawn.data() + parts.first(part);
    const Index count = parts.length(part);
    for (Index i = 0; i < count; ++i)
      rows[(i * width) + size - 1] = roots[i] = std::sqrt(some[i].second);
    const Blocks bands{.total = size, .size = 32};
    parallel_for(bands.count(), static_cast<double>(4 * count * size), [&](Index band, int) {
      for (Index number = bands.first(band); number < std::min(bands.end(band), size - 1);
           ++number) {
        visit_drawn(columns, number, {some, static_cast<std::size_t>(count)},
                    [&](Index i, float value) { rows[(i * width) + number] = value * roots[i]; });
      }
    });
    parallel_for(bands.count(), static_cast<double>(count * size * size) / 32,
                 [&](Index band, int) {
                   const Index top = bands.first(bands.count() - 1 - band);  // The longest first.
                   const Index height = std::min(bands.size, size - top);
                   write_product<float>({rows.data() + top, 1, width}, {rows.data(), width},
                                        {.rows = height, .depth = count, .columns = top + height},
                                        {&part_products[top * width], width});
                   for (Index row = top; row < top + height; ++row) {
                     for (Index column = 0; column <= row; ++column)
                       products[row][column] += part_products[(row * width) + column];
                   }
                 });
  }
  return products;
}

MLOPT_KERNELS_END
