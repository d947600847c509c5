// What kernel support vector regression may ask of the rows.
#pragma once

#include <cstdint>
#include <vector>

#include "core/vectors.hpp"

namespace mlopt {

struct Kernel {
  /// A precomputed kernel's table holds its values, with a column for each training row.
  enum class Kind : std::uint8_t { gaussian, polynomial, precomputed };

  Kind kind = Kind::gaussian;
  double gamma = 1;
  double offset = 0;
  Index degree = 1;
};

/// Some rows, by their numbers, each with a coefficient.
struct Combination {
  std::vector<Index> rows;
  Values coefficients;
};

/// The dual problem on a few rows, with all other coefficients fixed.
struct Subproblem {
  std::vector<Index> rows;
  /// Targets less the kernel sums.
  Values residuals;
  Values coefficients;
  Values limits;
  double epsilon = 0;
  double tolerance = 0;
  Index max_steps = 0;
};

class KernelPasses {
 public:
  virtual ~KernelPasses() = default;

  /// Chooses the rows for `subtract`.
  virtual void set_active(const std::vector<Index>& rows) = 0;
  /// Subtracts the kernel sums from a value for each active row, in float32 unless `precise`.
  virtual void subtract(const Combination& change, bool precise, Values& values) = 0;
  /// The same in float64, for all the rows.
  virtual void subtract_exactly(const Combination& change, Values& values) = 0;
  /// Improves the coefficients until no pair is further than the tolerance from optimal. Returns
  /// the number of steps.
  virtual Index optimise(Subproblem& problem, bool precise) = 0;
};

}  // namespace mlopt
