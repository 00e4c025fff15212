// Products in which one side keeps two of every four values along the axis that
// is summed. docs/products.md is the manual.
//
//   absl::StatusOr<OwnedTensor> meta = NmPack({mask, {64, 128}});
//   absl::StatusOr<OwnedTensor> product =
//       NmSpmm({kept, {64, 64}}, {dense, {128, 32}}, meta->view());

#ifndef SPARSE_MATMUL_LAYERS_NM_SPMM_H_
#define SPARSE_MATMUL_LAYERS_NM_SPMM_H_

#include <cstdint>
#include <vector>

#include "absl/status/statusor.h"
#include "sparse_matmul/export.h"
#include "sparse_matmul/layers/nm_matrix.h"
#include "sparse_matmul/numerics/tensor.h"

namespace sparse_matmul {

// Turns a bool mask of [..., n] into uint16 metadata of [..., n / 16]. Group j
// of a word, which keeps positions a < b, is `a | b << 2` in bits 4j to 4j + 3.
// A group that does not keep exactly two is an error that gives its position.
SPARSE_MATMUL_EXPORT absl::StatusOr<OwnedTensor> NmPack(const TensorView& mask);

// Each side has one contracting axis, any number of batch axes, which pair up
// in the order given, and one more axis that is free.
struct DimensionNumbers {
  std::vector<int64_t> lhs_contracting = {1};
  std::vector<int64_t> rhs_contracting = {0};
  std::vector<int64_t> lhs_batch;
  std::vector<int64_t> rhs_batch;
};

enum class SparseOperand { kLhs, kRhs };

struct NmSpmmOptions : NmPlacement {
  DimensionNumbers dimension_numbers;
  // It holds only the kept values, and its contracting axis must be its last.
  SparseOperand sparse_operand = SparseOperand::kLhs;
  DType output_type = DType::kBfloat16;  // Or kFloat32.
};

// Returns [batch..., lhs free, rhs free], summed in float32 and rounded once.
// Each side is int8, int16, float16 or bfloat16. `metadata` is the sparse
// side's. Every call packs that side afresh, which NmMatrix does only once.
//
//   InvalidArgument    A type, an axis or a size does not fit, or the metadata
//                      is not 2:4
//   OutOfRange         A size, or the number of threads, is past its limit
//   ResourceExhausted  There is not enough memory, or a thread cannot start
//
// On Device::kCuda there are also the errors of CudaNmMatrix::Create.
SPARSE_MATMUL_EXPORT absl::StatusOr<OwnedTensor> NmSpmm(
    const TensorView& lhs, const TensorView& rhs, const TensorView& metadata,
    const NmSpmmOptions& options = {});

}  // namespace sparse_matmul

#endif  // SPARSE_MATMUL_LAYERS_NM_SPMM_H_
