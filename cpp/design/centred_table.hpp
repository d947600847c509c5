// A table as Newton's method reads it.
#pragma once

#include "design/kernels.hpp"

namespace mlopt {

/// The user's table, less its columns' medians if it is `centred`. Where that leaves few cells
/// other than 0, as with dummies whether standardised or not, passes read a sparse copy of them.
class CentredTable {
 public:
  CentredTable(const Table& table, bool centred);

  [[nodiscard]] const Scaling& scaling() const { return scaling_; }
  /// These two are read together.
  [[nodiscard]] const Table& table() const { return table_; }
  [[nodiscard]] const Layout& layout() const { return layout_; }

 private:
  [[nodiscard]] bool looks_sparse() const;

  Table table_;
  Scaling scaling_;
  Layout layout_;
  CompressedRows copy_;
};

}  // namespace mlopt
