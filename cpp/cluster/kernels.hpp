// The vectorised entry points of clustering. kernels/entry.cpp is compiled once for each level.
#pragma once

#include <cstdint>
#include <memory>

#include "cluster/passes.hpp"
#include "core/dispatch.hpp"
#include "core/matrix.hpp"

namespace mlopt {

/// The provider for rows in this process's memory.
class LocalPasses : public Passes {
 public:
  /// The labels of the last pass, one for each row.
  [[nodiscard]] virtual const std::int32_t* labels() const = 0;
};

/// What the rows add up to, as seen from one point. Rows at the point count only in `distance`.
struct Pull {
  /// Weighted sum of distances.
  double distance = 0;
  /// Sum of weight over distance.
  double stiffness = 0;
  /// Weighted sum of unit vectors towards the rows.
  std::vector<double> force;
  /// The nearest row's number and distance, and the weight of all rows equal to it.
  Index nearest_row = 0;
  double nearest_distance = 0;
  double nearest_weight = 0;
};

struct ClusterKernels {
  /// The table and the weights must outlive the provider.
  std::unique_ptr<LocalPasses> (*local_passes)(const Table& table, Weights weights);
  /// Writes the nearest centre of each row. `strict` refuses rows whose distances overflow.
  void (*nearest)(const Table& table, const Matrix& centres, bool strict, std::int32_t* labels);
  /// Weighted squared distances to the labelled centres, from direct differences.
  double (*inertia)(const Table& table, Weights weights, const Matrix& centres,
                    const std::int32_t* labels);
  /// Writes all distances, rows by centres, as float32 if `single_precision` and else float64.
  void (*distances)(const Table& table, const Matrix& centres, bool single_precision, void* output);
  double (*squared_distance)(const double* left, const double* right, Index columns);
  void (*copy_row)(const Table& table, Index row, double* target);
};

MLOPT_DECLARE_PER_LEVEL(extern const ClusterKernels cluster_entries)

inline const ClusterKernels& cluster_kernels() { return MLOPT_DISPATCH(cluster_entries); }

}  // namespace mlopt
