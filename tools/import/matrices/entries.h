// A sparse matrix as a list of its entries, which is what its readers give.

#ifndef TOOLS_IMPORT_MATRICES_ENTRIES_H_
#define TOOLS_IMPORT_MATRICES_ENTRIES_H_

#include <cstdint>
#include <vector>

#include "absl/status/status.h"
#include "absl/status/statusor.h"
#include "absl/types/span.h"
#include "sparse_matmul/internal/block_csr.h"

namespace sparse_matmul::internal {

class Entries {
 public:
  // Fails unless a model's matrix may have this shape.
  static absl::StatusOr<Entries> Create(absl::Span<const int64_t> shape);

  int rows() const { return rows_; }
  int cols() const { return cols_; }

  // They count from zero, and may come in any order. Those at one place add up.
  absl::Status Add(int64_t row, int64_t col, double value);

  // In float32, and without zeros.
  absl::StatusOr<BlockCsr> Finish() &&;

 private:
  struct Entry {
    int32_t row;
    int32_t col;
    double value;
  };

  Entries(int rows, int cols) : rows_(rows), cols_(cols) {}

  int rows_;
  int cols_;
  std::vector<Entry> entries_;
};

}  // namespace sparse_matmul::internal

#endif  // TOOLS_IMPORT_MATRICES_ENTRIES_H_
