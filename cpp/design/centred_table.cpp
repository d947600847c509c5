#include "design/centred_table.hpp"

#include <numeric>

namespace mlopt {

CentredTable::CentredTable(const Table& table, bool centred)
    : table_(table),
      scaling_(centred ? Scaling::at_medians(table) : Scaling::none(table.columns)),
      layout_(table, scaling_, centred ? 1 : 0) {
  if (!looks_sparse()) return;
  // An entry takes twelve bytes, so the copy is smaller than a table of float32.
  const Index most_entries = table.rows * table.columns / 4;
  if (!design_kernels().compress(table, Layout(table, scaling_, 0), most_entries, copy_)) {
    copy_ = {};
    return;
  }
  table_ = {.values = copy_.values.data(),
            .rows = table.rows,
            .columns = table.columns,
            .row_starts = copy_.starts.data(),
            .column_indices = copy_.indices.data()};
  layout_ = Layout(table_, Scaling::none(table.columns), layout_.constant);
}

/// A sparse entry costs about as much as six dense cells.
bool CentredTable::looks_sparse() const {
  if (table_.sparse() || table_.mapped || table_.columns < 32 || table_.rows < 1024) return false;
  std::vector<Index> columns(table_.columns);
  std::iota(columns.begin(), columns.end(), 0);
  const Matrix cells = design_kernels().sampled_columns(table_, columns, 32);
  Index filled = 0;
  for (const Index column : columns)
    filled +=
        cells.columns() - std::count(cells[column], cells[column + 1], scaling_.centres[column]);
  return 6 * filled < cells.rows() * cells.columns();
}

}  // namespace mlopt
