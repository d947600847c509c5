// What the three filters share. A filter estimates squared distances in low precision, and turns
// an estimate into rigorous bounds on the true distance. Each one has the same three parts:
//
//   Tile     a packed copy of some rows, in storage that the caller provides
//   Centres  a packed copy of the centres
//   Batch    one vector's worth of a tile's rows. `scan(first, count, visit)` calls
//            `visit(slot, estimates)` for each centre in a range, with the rows across the lanes;
//            `lower` and `upper` bound the distance; estimates below `blur` may be 1% out.
//
// A tile or a set of centres that leaves float32's range is not `trusted`, and callers measure
// its distances exactly. Batches may ask for `caution` 2, which keeps the bounds rigorous for
// estimates that were multiplied by factors from 1/2 to 2.
#pragma once

#include <cstdint>

#include "cluster/kernels/frame.hpp"
#include "core/lanes.hpp"

MLOPT_KERNELS_BEGIN

/// A row's position in its tile.
using Offset = std::uint16_t;

/// The rows of a batch: a run that starts at a multiple of `lanes`...
struct Run {
  Index first;

  Index operator[](int lane) const { return first + lane; }
  template <class Value>
  MLOPT_INLINE Vector<Value> read(const Value* values) const {
    return load(values + first);
  }
};

/// ...or a list of `lanes` offsets, of which the first `count` matter.
struct Listed {
  const Offset* offsets;
  Index count;

  Index operator[](int lane) const { return offsets[lane]; }
  template <class Value>
  MLOPT_INLINE Vector<Value> read(const Value* values) const {
    return gather(values, offsets);
  }
  /// The lanes that do not matter repeat the last offset, so they are written first.
  template <class Value>
  MLOPT_INLINE void write(Value* values, Vector<Value> vector) const {
    Value parts[lanes];
    store(parts, vector);
    MLOPT_UNROLL
    for (int lane = lanes - 1; lane >= 0; --lane) values[offsets[lane]] = parts[lane];
  }
};

/// Covers what underflow can hide from a squared distance.
constexpr float smallest_resolved = 1e-21F;

/// Bounds for a filter that knows `error(estimate)`, a limit on the error of a squared distance.
template <class Batch>
MLOPT_INLINE Floats lower_from_error(const Batch& batch, Floats estimate) {
  return sqrt(max(estimate - batch.error(estimate), Floats{}));
}

template <class Batch>
MLOPT_INLINE Floats upper_from_error(const Batch& batch, Floats estimate) {
  return sqrt(estimate + batch.error(estimate));
}

MLOPT_KERNELS_END
