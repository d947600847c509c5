// The filter for a few columns: direct differences in float32. See filter.hpp.
#pragma once

#include <algorithm>
#include <cstddef>

#include "cluster/kernels/filter.hpp"
#include "core/buffer.hpp"

MLOPT_KERNELS_BEGIN

struct NarrowFilter {
  static constexpr Index most_columns = 6;

  static int least_group_bits(const Table& /*table*/) { return 4; }
  static Index bytes_per_row(const Table& table) { return 4 * table.columns; }
  static double cycles_per_distance(const Table& table) {
    return static_cast<double>(table.columns + 3) / (1.5 * lanes);
  }

  /// Column after column.
  struct Tile {
    float* values = nullptr;
    Index stride = 0;
    Index columns = 0;
    bool trusted = false;

    static Index bytes(const Table& table, Index /*first*/, Index count) {
      return round_up(count, lanes) * bytes_per_row(table);
    }

    void pack(const Table& table, const Frame& frame, Index first, Index count,
              std::byte* storage) {
      values = reinterpret_cast<float*>(storage);
      stride = round_up(count, lanes);
      columns = table.columns;
      if (table.sparse() || table.encoded()) {
        pack_by_row(table, frame, first, count);
      } else {
        const auto pack_one = table.single_precision ? pack_column<float> : pack_column<double>;
        for (Index column = 0; column < columns; ++column) {
          store(values + ((column + 1) * stride) - lanes, Floats{});
          pack_one(table, frame, column, first, count, values + (column * stride));
        }
      }
      Ints in_range = ~Ints{};
      for (Index position = 0; position < stride * columns; position += lanes) {
        const Floats value = load(values + position);
        in_range &= value * value < largest_squared_norm / most_columns;
      }
      trusted = lane_bits(~in_range) == 0;
    }

    void prefetch(const Offset* /*rows*/) const {}

   private:
    void pack_by_row(const Table& table, const Frame& frame, Index first, Index count) const {
      std::fill_n(values, stride * columns, 0.0F);
      with_reader(table, [&](auto& reader) {
        for (Index row = 0; row < count; ++row) {
          reader[first + row].for_each([&](Index column, double value) {
            values[(column * stride) + row] =
                static_cast<float>((value - frame.origin[column]) * frame.scale);
          });
        }
      });
    }

    template <class Value>
    static void pack_column(const Table& table, const Frame& frame, Index column, Index first,
                            Index count, float* target) {
      constexpr int width = lanes_of<double>;
      const Value* source =
          static_cast<const Value*>(table.values) + (column * table.column_stride);
      const double origin = frame.origin[column];
      const double scale = frame.scale;
      const Index step = table.row_stride;
      Index row = 0;
      if (table.selection == nullptr) {
        Index positions[width];
        for (int lane = 0; lane < width; ++lane) positions[lane] = lane * step;
        for (; row + width <= count; row += width) {
          Doubles read{};
          MLOPT_UNROLL
          for (int lane = 0; lane < width; ++lane) {
            read[lane] = source[((first + row) * step) + positions[lane]];
          }
          store(target + row,
                __builtin_convertvector((read - origin) * scale, Vector<float, width>));
        }
      }
      for (; row < count; ++row) {
        target[row] =
            static_cast<float>((source[table.stored_row(first + row) * step] - origin) * scale);
      }
    }
  };

  struct Centres {
    Tile tile;
    Buffer<std::byte> storage;
    bool trusted = false;

    void pack(const Table& centres, const Frame& frame, const std::uint8_t* /*changed*/) {
      storage.reserve(Tile::bytes(centres, 0, centres.rows));
      tile.pack(centres, frame, 0, centres.rows, storage.data());
      trusted = tile.trusted;
    }
  };

  class Batch {
   public:
    template <class Rows>
    MLOPT_INLINE Batch(const Tile& tile, const Centres& centres, Rows rows, float caution = 1)
        : centres_(centres.tile), relative_(caution * 16 * rounding) {
      // Packing moves a row by `rounding` times its norm, and a centre likewise. The centre's
      // norm is at most the row's plus their distance.
      Floats norm{};
      for (Index column = 0; column < tile.columns; ++column) {
        coordinates_[column] = rows.read(tile.values + (column * tile.stride));
        norm += abs(coordinates_[column]);
      }
      absolute_ = (norm * (caution * 2.5F * rounding)) + 1e-18F;
    }

    template <class Visit>
    MLOPT_INLINE void scan(Index first, Index count, const Visit& visit) const {
      const Index end = first + count;
      for (Index slot = first; slot < end; slot += 4) {
        Floats estimates[4];
        const float* centre = centres_.values + slot;
        MLOPT_UNROLL
        for (int i = 0; i < 4; ++i) {
          const Floats difference = coordinates_[0] - centre[i];
          estimates[i] = difference * difference;
        }
        for (Index column = 1; column < centres_.columns; ++column) {
          centre += centres_.stride;
          MLOPT_UNROLL
          for (int i = 0; i < 4; ++i) {
            const Floats difference = coordinates_[column] - centre[i];
            estimates[i] += difference * difference;
          }
        }
        MLOPT_UNROLL
        for (int i = 0; i < 4; ++i) {
          if (i == 0 || slot + i < end) visit(slot + i, estimates[i]);
        }
      }
    }

    [[nodiscard]] MLOPT_INLINE Floats lower(Floats estimate) const {
      return (sqrt(estimate) * (1 - relative_)) - absolute_;
    }
    [[nodiscard]] MLOPT_INLINE Floats upper(Floats estimate) const {
      return (sqrt(estimate) * (1 + relative_)) + absolute_;
    }
    [[nodiscard]] MLOPT_INLINE Floats blur() const { return (200 * absolute_) * (200 * absolute_); }

   private:
    Floats coordinates_[most_columns];
    Floats absolute_;
    const Tile& centres_;
    float relative_;
  };
};

MLOPT_KERNELS_END
