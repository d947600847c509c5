// A dense network's weights and activations, and its forward pass.
#pragma once

#include <algorithm>
#include <limits>
#include <vector>

#include "core/elementary.hpp"
#include "core/matrix_product.hpp"
#include "descent/network_passes.hpp"
#include "design/kernels/scaled_rows.hpp"

MLOPT_KERNELS_BEGIN

/// Zeros at first. Rows are an odd number of cache lines apart, so that columns share no cache set.
template <class Value>
class Sheet {
 public:
  Sheet() = default;
  Sheet(Index rows, Index columns) : stride_(stride_for(columns)), values_(rows * stride_) {
    std::fill_n(values_.data(), rows * stride_, Value{0});
  }

  static Index stride_for(Index columns) {
    constexpr Index line = 64 / sizeof(Value);
    return (divide_up(columns, line) | 1) * line;
  }

  [[nodiscard]] Index stride() const { return stride_; }
  Value* operator[](Index row) const { return values_.data() + (row * stride_); }

 private:
  Index stride_ = 0;
  Buffer<Value> values_;
};

template <Activation Kind, class Values>
MLOPT_INLINE Values activate(Values sums) {
  if constexpr (Kind == Activation::relu) return max(Values{}, sums);
  if constexpr (Kind == Activation::logistic) return Logistic<Values>{sums}.value();
  if constexpr (Kind == Activation::tanh) return (2 * Logistic<Values>{2 * sums}.value()) - 1;
  return sums;
}

/// The activation's slope, from its value.
MLOPT_INLINE Floats activation_slope(Activation kind, Floats values) {
  if (kind == Activation::relu) return values > 0 ? broadcast(1.0F) : Floats{};
  if (kind == Activation::identity) return broadcast(1.0F);
  return kind == Activation::tanh ? 1 - (values * values) : values * (1 - values);
}

template <class Value>
class Network {
 public:
  /// The first layer's rows are in the layout's order.
  Network(const Layers& layers, const Layout& layout, Activation activation)
      : layout_(layout), activation_(activation), weights_(sheets_of(layers)) {
    for (const Matrix& layer : layers) units_.push_back(layer.columns());
  }

  [[nodiscard]] Index depth() const { return std::ssize(units_); }
  [[nodiscard]] Index units(Index layer) const { return units_[layer]; }
  /// Of a layer's sheet.
  [[nodiscard]] Index rows(Index layer) const {
    return layer == 0 ? layout_.size : units_[layer - 1] + 1;
  }
  /// The leading rows, which meet dense inputs. The last of them is the biases.
  [[nodiscard]] Index dense_rows(Index layer) const {
    return layer == 0 ? layout_.positions.back() + 1 : rows(layer);
  }
  [[nodiscard]] Index place(Index layer, Index row) const {
    return layer == 0 ? layout_.positions[row] : row;
  }
  [[nodiscard]] const std::vector<Sheet<Value>>& weights() const { return weights_; }

  [[nodiscard]] std::vector<Sheet<Value>> sheets_of(const Layers& layers) const {
    std::vector<Sheet<Value>> sheets;
    for (Index layer = 0; layer < std::ssize(layers); ++layer) {
      const Matrix& source = layers[layer];
      sheets.emplace_back(layer == 0 ? layout_.size : source.rows(), source.columns());
      for (Index row = 0; row < source.rows(); ++row)
        std::copy_n(source[row], source.columns(), sheets.back()[place(layer, row)]);
    }
    return sheets;
  }

  [[nodiscard]] Layers layers_of(const std::vector<Sheet<Value>>& sheets) const {
    Layers layers;
    for (Index layer = 0; layer < std::ssize(sheets); ++layer) {
      Matrix& target =
          layers.emplace_back(layer == 0 ? layout_.columns() + 1 : rows(layer), units_[layer]);
      for (Index row = 0; row < target.rows(); ++row)
        std::copy_n(sheets[layer][place(layer, row)], target.columns(), target[row]);
    }
    return layers;
  }

  /// A sheet for each layer's outputs, with room for a constant after them.
  [[nodiscard]] std::vector<Sheet<Value>> output_sheets(Index capacity) const {
    std::vector<Sheet<Value>> sheets;
    sheets.reserve(units_.size());
    for (const Index count : units_) sheets.emplace_back(capacity, count + 1);
    return sheets;
  }

  /// Fills the sheets from row `first` on. The last layer gets no activation.
  void forward(const ScaledRows<Value>& inputs, const std::vector<Sheet<Value>>& outputs,
               Index first) const {
    const Index count = inputs.size();
    for (Index layer = 0; layer < depth(); ++layer) {
      const Strided<Value> left =
          layer == 0 ? Strided<Value>{inputs.head(0), inputs.stride()}
                     : Strided<Value>{outputs[layer - 1][first], outputs[layer - 1].stride()};
      Value* const start = outputs[layer][first];
      const Index stride = outputs[layer].stride();
      const bool hidden = layer + 1 < depth();
      const bool has_tail = layer == 0 && layout_.has_tail();
      // The commonest activation is applied while the sums are in registers.
      const bool fused = hidden && !has_tail && activation_ == Activation::relu;
      write_product<Value>(left, {weights_[layer][0], weights_[layer].stride()},
                           {.rows = count, .depth = dense_rows(layer), .columns = units_[layer]},
                           {start, stride},
                           fused ? Value{0} : -std::numeric_limits<Value>::infinity());
      for (Index row = 0; row < count; ++row) {
        if (has_tail) add_tail(inputs.tail(row), start + (row * stride));
        if (hidden && !fused) activate_hidden(start + (row * stride), units_[layer]);
        if (hidden) start[(row * stride) + units_[layer]] = 1;
      }
    }
  }

 private:
  static constexpr Index width = lanes_of<Value>;

  void add_tail(SparseRow<Value> tail, Value* sums) const {
    Index unit = 0;
    for (; unit + (7 * width) < units_[0]; unit += 8 * width) add_tail<8>(tail, unit, sums);
    for (; unit + (3 * width) < units_[0]; unit += 4 * width) add_tail<4>(tail, unit, sums);
    for (; unit + width < units_[0]; unit += 2 * width) add_tail<2>(tail, unit, sums);
    if (unit < units_[0]) add_tail<1>(tail, unit, sums);
  }

  template <int Vectors>
  MLOPT_INLINE void add_tail(SparseRow<Value> tail, Index unit, Value* sums) const {
    Vector<Value> totals[Vectors];
    MLOPT_UNROLL
    for (int i = 0; i < Vectors; ++i) totals[i] = load(sums + unit + (i * width));
    tail.for_each([&, start = weights_[0][layout_.head_width] + unit,
                   stride = weights_[0].stride()](Index column, Value value) MLOPT_INLINE_LAMBDA {
      MLOPT_UNROLL
      for (int i = 0; i < Vectors; ++i)
        totals[i] += value * load(start + (column * stride) + (i * width));
    });
    MLOPT_UNROLL
    for (int i = 0; i < Vectors; ++i) store(sums + unit + (i * width), totals[i]);
  }

  MLOPT_INLINE void activate_hidden(Value* values, Index count) const {
    const auto apply = [=]<Activation Kind>() MLOPT_INLINE_LAMBDA {
      for (Index i = 0; i < count; i += width) store(values + i, activate<Kind>(load(values + i)));
    };
    if (activation_ == Activation::relu) apply.template operator()<Activation::relu>();
    if (activation_ == Activation::tanh) apply.template operator()<Activation::tanh>();
    if (activation_ == Activation::logistic) apply.template operator()<Activation::logistic>();
  }

  const Layout& layout_;
  Activation activation_;
  std::vector<Sheet<Value>> weights_;
  std::vector<Index> units_;
};

/// Turns `count` scores, which can be read and written to a whole vector, into their softmax.
/// Returns their log-sum-exp.
template <class Value>
MLOPT_INLINE Value softmax(Value* scores, Index count) {
  constexpr Index width = lanes_of<Value>;
  Value top = scores[0];
  for (Index i = 1; i < count; ++i) top = std::max(top, scores[i]);
  Vector<Value> numbers{};
  for (int lane = 0; lane < width; ++lane) numbers[lane] = static_cast<Value>(lane);
  Vector<Value> totals{};
  for (Index i = 0; i < count; i += width) {
    const Vector<Value> shares = numbers < static_cast<Value>(count - i)
                                     ? exp_of_negative(min(Vector<Value>{}, load(scores + i) - top))
                                     : Vector<Value>{};
    store(scores + i, shares);
    totals += shares;
  }
  const Value total = sum(totals);
  for (Index i = 0; i < count; i += width) store(scores + i, load(scores + i) * (1 / total));
  return top + std::log(total);
}

MLOPT_KERNELS_END
