// The vectorised entry points of clustering. kernels/entry.cpp is compiled once for each level.
#pragma once

#include <cstdint>
#include <limits>
#include <memory>
#include <vector>

#include "cluster/passes.hpp"
#include "core/dispatch.hpp"
#include "core/matrix.hpp"

namespace mlopt {

/// Some of a table's rows, weighted to stand for all.
struct Sample {
  std::vector<Index> stored_rows;
  std::vector<double> weights;

  [[nodiscard]] Table of(const Table& table) const {
    return table.select(stored_rows.data(), std::ssize(stored_rows));
  }
};

/// The provider for rows in this process's memory.
class LocalPasses : public Passes {
 public:
  /// The labels of the last pass, one for each row.
  [[nodiscard]] virtual const std::int32_t* labels() const = 0;
  /// The rows that `seed_pool` would hold after just these seeds. None if all rows are seeds.
  virtual Sample draw_by_potential(const Matrix& seeds, Index size, std::uint64_t seed) = 0;
  /// The sample for `explore`, which favours far rows and small clusters. Follows `assign` with
  /// these centres.
  virtual Sample draw_coreset(const Matrix& centres, Index size, std::uint64_t seed) = 0;
};

/// What the rows add up to, as seen from one point.
struct Pull {
  double weight = 0;
  double weight_at_point = 0;
  /// The weighted sum of distances.
  double distance = 0;
  /// Over the rows that are not at the point: the sum of weight over distance, and the weighted
  /// sum of unit vectors towards them.
  double stiffness = 0;
  std::vector<double> force;
  Index nearest_row = 0;
  double nearest_distance = std::numeric_limits<double>::infinity();
};

/// What a batch of rows did to the centres.
struct Absorbed {
  double weight = 0;
  /// Of the batch, before they moved.
  double inertia = 0;
  double squared_step = 0;
};

struct ClusterKernels {
  /// The table and the weights must outlive the provider.
  std::unique_ptr<LocalPasses> (*local_passes)(const Table& table, Weights weights);
  /// Writes the nearest centre of each row. `strict` refuses rows whose distances overflow.
  void (*nearest)(const Table& table, const Matrix& centres, bool strict, std::int32_t* labels);
  /// Weighted squared distances to the labelled centres, from direct differences.
  double (*inertia)(const Table& table, Weights weights, const Matrix& centres,
                    const std::int32_t* labels);
  /// Adds labelled rows to clusters that already stand for others.
  Absorbed (*absorb)(const Table& table, Weights weights, const std::int32_t* labels,
                     Summary& clusters);
  /// Writes all distances, rows by centres, as float32 if `single_precision` and else float64.
  void (*distances)(const Table& table, const Matrix& centres, bool single_precision, void* output);
  /// For pairs of neighbouring centres, the weight in equal slabs at one, midway, and at the other.
  Matrix (*valley)(const Table& table, Weights weights, const Matrix& centres);
  Pull (*pull)(const Table& table, Weights weights, const double* point);
  double (*squared_distance)(const double* left, const double* right, Index columns);
  void (*copy_row)(const Table& table, Index row, double* target);
};

MLOPT_DECLARE_PER_LEVEL(extern const ClusterKernels cluster_entries)

inline const ClusterKernels& cluster_kernels() { return MLOPT_DISPATCH(cluster_entries); }

}  // namespace mlopt
